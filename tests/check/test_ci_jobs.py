"""The CI jobs that docs/ci.md shows."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "ci.md"
JOBS = dict(re.findall(r'^```yaml title="(.+?)"\n(.*?)^```', PAGE.read_text(), re.M | re.S))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("name", ["heurbench", "against"])
def test_actionlint_accepts_the_workflow(name):
    workflow = JOBS[f".github/workflows/{name}.yml"]
    done = subprocess.run(["actionlint", "-"], input=workflow, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("name", [".github/workflows/heurbench.yml", ".gitlab-ci.yml"])
def test_the_job_fails_without_its_baseline(pytester, name):
    (command,) = re.findall(r" pytest (.*)", JOBS[name])
    result = pytester.runpytest(*shlex.split(command))
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*heurbench-baseline.json does not exist*"])
