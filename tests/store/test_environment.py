import json
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest
from suite_support import measure, toy

from pytest_heurbench.store.code_version import source_digests
from pytest_heurbench.store.environment import git_state, masked, this_machine


def test_the_manifest_holds_what_it_takes_to_reproduce_and_no_secret(pytester, monkeypatch):
    monkeypatch.setenv("SOLVER_LICENCE", "hunter2")
    toy(pytester)
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--api-token')")
    measure(pytester, "--api-token=hunter2")
    folder = pytester.path / "out"
    manifest = json.loads((folder / "manifest.json").read_text())
    (machine,) = manifest["machines"].values()
    assert machine["packages"]["numpy"] == np.__version__
    assert machine["python"].endswith(platform.python_version())
    assert machine["compiler"] == platform.python_compiler()
    assert machine["memory"] > 10**8
    assert "--api-token=***" in manifest["invocations"][0]["command"]
    assert not any(b"hunter2" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--password abc -k x", "--password *** -k x"),
        ("-o db_secret=abc", "-o db_secret=***"),
        ("--db=postgres://me:abc@host/db", "--db=postgres://***@host/db"),
        ("--tx popen//env:GRB=abc", "--tx popen//env:GRB=***"),
        ("--api-key=abc --apikey abc", "--api-key=*** --apikey ***"),
        ("-k token tests/test_auth.py --keep-duplicates", None),
    ],
)
def test_credentials_in_the_command_line_are_masked(command, expected):
    assert " ".join(masked(command.split())) == (expected or command)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_and_whether_sources_differ_from_it(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True).strip()

    def state():
        return git_state(tmp_path, source_digests(tmp_path))

    assert state() == (None, None)
    (tmp_path / "solver.py").write_text("a = 1")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    (tmp_path / "slurm.out").touch()
    assert state() == (git("rev-parse", "HEAD"), False)
    (tmp_path / "new.py").touch()
    assert state()[1] is True
    (tmp_path / "new.py").unlink()
    (tmp_path / "solver.py").write_text("a = 2")
    assert state()[1] is True


def test_a_profiler_is_recorded():
    sys.setprofile(lambda *event: None)
    try:
        machine = this_machine(1, None, {})
    finally:
        sys.setprofile(None)
    assert machine.tracer


def test_sources_leave_out_environments_and_builds_but_not_a_bare_program(tmp_path):
    for name in ("a.py", "env/pyvenv.cfg", "env/b.py", ".git/c.py", "notes.txt", "bin/solver"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "bin/solver").chmod(0o755)

    def files():
        return {name for name in source_digests(tmp_path) if not name.startswith("module ")}

    assert files() == {"a.py", "bin/solver"}
    (tmp_path / "solver.cpp").touch()
    assert files() == {"a.py", "solver.cpp"}
