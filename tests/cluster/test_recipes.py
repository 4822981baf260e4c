"""The scripts of docs/cluster.md, against stand-ins for Slurm, GitHub and SSH."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from suite_support import measure, rows

pytestmark = [pytest.mark.docs, pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")]

# Runs the job on standard input at once, for each index of --array.
SBATCH = """#!/bin/bash
job=$(cat) last=1
for option in "$@"; do [[ $option == --array=1-* ]] && last=${option#--array=1-}; done
for task in $(seq "$last"); do
    SLURM_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_MAX=$last bash -c "$job" >&2 || exit
done
echo 7
"""
SSH = '#!/bin/bash\ncd / && exec bash -c "${!#}"\n'


@pytest.fixture
def shell(pytester, tmp_path, monkeypatch):
    """Lay out the page's files, store the serial result, and return a function to run commands."""
    subprocess.run([sys.executable, Path(__file__).with_name("extract.py"), "."], check=True)
    measure(pytester, out="serial")
    for name, script in {"sbatch": SBATCH, "ssh": SSH}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    for folder in (Path(sys.executable).parent, tmp_path):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def run(command):
        done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_the_slurm_array_and_its_gate_job(pytester, shell):
    assert "Gates: 1 passed" in shell("bash submit.sh")
    assert rows(pytester, "merged-7") == rows(pytester, "serial")


def test_the_actions_matrix(pytester, shell):
    workflow = Path(".github/workflows/study.yml").read_text()
    shard, *gate = re.findall(r"run: ((?:pytest|heurbench) .*)", workflow)
    for number in re.search(r"shard: \[(.*)\]", workflow)[1].split(", "):
        shell(shard.replace("${{ matrix.shard }}", number))
    assert "Gates: 1 passed" in shell("\n".join(gate))
    assert rows(pytester, "merged") == rows(pytester, "serial")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_is_valid(shell):
    assert shell("actionlint .github/workflows/study.yml") == ""


def test_workers_over_ssh(pytester, shell, tmp_path):
    copy = shutil.copytree(pytester.path, tmp_path / "copy")
    assert "Gates: 1 passed" in shell(f"bash remote.sh {sys.executable} {copy} first second")
    assert rows(pytester, "remote") == rows(pytester, "serial")
