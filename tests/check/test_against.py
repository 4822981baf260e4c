"""``heurbench check --against``, from the command line to the verdict."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from check_support import WORSE, Project, check
from suite_support import junit_outcomes, wait_for

LOGGED = "print(solver.SIDE, algorithm, run.seed, file=open({!r}, 'a'))"


def leftovers(project):
    worktrees = project.git("worktree", "list").splitlines()[1:]
    return [*worktrees, *(project.top.parent / "scratch").glob("heurbench-*")]


def test_uncommitted_changes_are_judged_and_the_checkout_is_left_alone(project, capfd, monkeypatch):
    project.commit()
    project.edit(*WORSE)
    trace = project.top.parent / "hook-ran"
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        project.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {trace}\n").chmod(0o755)
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.top / ".git" / "index"))  # as in a git hook
    before = project.files()
    outputs = "--heurbench-out=../out", "--junitxml=../j.xml"
    code, said = check(capfd, "--against", "main", "--", *outputs, project.top / "test_toy.py")
    assert code == 1
    assert "tuned against main: failed" in said
    assert "update-baseline" not in said
    assert project.files() == before
    assert not trace.exists()
    assert not leftovers(project)
    assert project.seeds("../out") == project.seeds("../out/reference") == {"steady": 6, "tuned": 6}
    assert junit_outcomes(project.top.parent / "j.xml")["tuned against main"] == "failure"


@pytest.mark.parametrize("marker", ["", "isolate=True,"])
def test_the_sides_take_turns_run_by_run(project, capfd, marker):
    log = project.top.parent / "log"
    project.edit("test_toy.py", "pass  # body", LOGGED.format(str(log)))
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1, 2)")
    project.edit("test_toy.py", "=INSTANCES,", f"=INSTANCES, {marker}")
    project.edit("solver.py", "HANDICAP = ", "SIDE = 'old'\nHANDICAP = ")
    project.commit()
    project.edit("solver.py", "'old'", "'new'")
    project.edit("test_toy.py", "(1, 2)", "(2, 1, 0)")  # a new instance must not shift the sides
    code, said = check(capfd, "--against", "HEAD")
    assert code == 0
    assert "Not gated yet: n0." in said
    runs = [line.split() for line in log.read_text().splitlines()]
    assert [side for side, *_ in runs] == ["new"] * 12 + ["old", "new", "new", "old"] * 12
    assert [run[1:] for run in runs[12::2]] == [run[1:] for run in runs[13::2]]


def test_a_fresh_process_runs_its_own_side(project, capfd):
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1,)")
    project.edit("test_toy.py", "=INSTANCES,", '=INSTANCES, isolate="spawn", deterministic=True,')
    project.commit()
    project.edit(*WORSE)
    code, said = check(capfd, "--against", "main", "--", "-k", "tuned")
    assert code == 1
    assert "tuned against main: failed. Worse on 1 of 1 instance: mean gap +1%." in said


def test_workers_run_their_own_side_with_ignored_data_in_a_subfolder(project, capfd, monkeypatch):
    pytest.importorskip("xdist")
    reads = "open('data/n1.txt').close(); open('data/cache.txt', 'w').close()"
    project.edit("test_toy.py", "pass  # body", reads)
    outer = Project(project.top.parent / "outer")
    outer.write(".gitignore", "data/\n")
    inner = Project(project.top.rename(outer.top / "python"))
    monkeypatch.chdir(inner.top)
    inner.write("data/n1.txt", "an instance")
    cache = inner.write("data/cache.txt", "the user's")
    outer.commit()
    inner.edit(*WORSE)
    inner.write("test_new.py", (inner.top / "test_toy.py").read_text())
    words = "-p", "xdist", "-n", "2", "test_toy.py", "test_new.py"
    code, said = check(capfd, "--against", "main", "--", *words)
    assert code == 1
    assert "toy: tuned against main: failed" in said
    assert "new: tuned against main: not gated" in said
    assert cache.read_text() == "the user's"


def test_each_side_is_built_in_its_own_folder(project, capfd):
    project.git("init", "-q", "-b", "main")
    (project.top / "solver.py").rename("solver.c")
    project.write(".gitignore", "solver.py\n")
    project.commit()
    stale = project.write("solver.py", (project.top / "solver.c").read_text())
    project.edit("solver.c", *WORSE[1:])
    code, said = check(capfd, "--against", "main")
    assert code == 2
    assert "Compiled sources differ from main: solver.c" in said
    code, said = check(capfd, "--against", "main", "--build", "exit 3")
    assert code == 2
    assert "exited with 3" in said
    code, said = check(capfd, "--against", "main", "--build", "cp solver.c solver.py")
    assert code == 1
    assert WORSE[1] in stale.read_text()
    assert not leftovers(project)


def test_both_sides_get_more_seeds_until_it_is_decided(project, capfd):
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1,)")  # 6 runs against 6 cannot reach this level
    project.commit()
    project.edit(*WORSE)
    words = "--heurbench-out=out", "-o", "heurbench_alpha=0.001"
    code, _ = check(capfd, "--against", "main", "--", *words)
    assert code == 1
    assert project.seeds() == project.seeds("out/reference") == {"steady": 6, "tuned": 12}


def test_a_program_that_neither_side_has_is_no_regression(project, capfd):
    project.edit("test_toy.py", "pass  # body", "assert algorithm == 'steady' or open('solve')")
    project.write(".gitignore", "solve")
    project.write("solve", "#!/bin/sh\n").chmod(0o755)
    project.commit()
    code, said = check(capfd, "--against", "main")
    assert code == 2
    assert "add --build COMMAND" in said


def test_a_reference_that_cannot_run_is_no_improvement(project, capfd):
    project.edit("test_toy.py", "=INSTANCES,", "=INSTANCES, deterministic=True,")
    project.edit(
        "solver.py", "    return", "    assert algorithm == 'steady', 'broken'\n    return"
    )
    project.commit()
    project.edit("solver.py", "assert", "# assert")
    code, said = check(capfd, "--against", "main", "--", "-x")
    assert code == 2
    assert "Every run on main failed or was skipped: test_toy.py::test_solve[tuned-n1]" in said
    assert "AssertionError: broken" in said


def test_code_loaded_from_the_checkout_by_its_path_is_refused(project, capfd):
    loads = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("solver", {str(project.top / "solver.py")!r})
sys.modules["solver"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["solver"])
"""
    program = project.write("bin/solve", "#!/bin/sh\n")
    program.chmod(0o755)
    project.write("conftest.py", loads)
    project.write("test_program.py", f"import subprocess; subprocess.run([{str(program)!r}])")
    project.commit()
    project.edit(*WORSE)
    code, said = check(capfd, "--against", "main")
    assert code == 2
    assert f"the sides may share it: {program}, {project.top / 'solver.py'}." in said


def test_a_solver_that_was_installed_beforehand_is_refused(project, capfd, monkeypatch):
    installed = Project(project.top.parent).write("local/bin/solve", "#!/bin/sh\n")
    installed.chmod(0o755)
    monkeypatch.setenv("PATH", str(installed.parent), prepend=os.pathsep)
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1,)")
    project.edit("test_toy.py", "=INSTANCES,", "=INSTANCES, deterministic=True,")
    project.edit("test_toy.py", "pass  # body", "__import__('subprocess').run(['solve'])")
    project.write("main.c", "#!/bin/sh\n")
    project.commit()
    project.write("main.c", "#!/bin/sh\n# changed\n")
    code, said = check(capfd, "--against", "main", "--build", "install main.c solve")
    assert code == 2
    assert f"the sides may share it: {installed}." in said
    build = 'mkdir -p "$HEURBENCH_BUILT/bin" && install main.c "$HEURBENCH_BUILT/bin/solve"'
    assert check(capfd, "--against", "main", "--build", build)[0] == 0


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs cc on Linux")
def test_a_library_that_was_installed_beforehand_is_refused(project, capfd):
    installed = project.top.parent / "libcost.so"
    project.write("cost.c", "int cost(void) { return 1; }")
    subprocess.run(["cc", "-shared", "cost.c", "-o", installed], check=True)
    project.write("conftest.py", f"import ctypes; ctypes.CDLL({str(installed)!r})")
    project.commit()
    code, said = check(capfd, "--against", "main", "--build", "cc -shared cost.c -o libcost.so")
    assert code == 2
    assert f"the sides may share it: {installed}." in said


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_worktree_and_no_process(project, number):
    started = project.top.parent / "started"
    waits = f"open({str(started)!r}, 'w').close(); __import__('time').sleep(600)"
    project.edit("test_toy.py", "pass  # body", waits)
    project.commit()
    process = subprocess.Popen(
        [sys.executable, "-m", "pytest_heurbench.cli", "check", "--against", "main"],
        env=os.environ | {"TMPDIR": str(project.top.parent / "scratch")},
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # ignored in background jobs
    )
    try:
        wait_for(started.exists)
        children = psutil.Process(process.pid).children()
        assert len(children) == 2
        assert leftovers(project)
    finally:
        process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert not leftovers(project)
    assert not any(child.is_running() for child in children)


def test_an_unknown_commit_gets_its_cure(project, capfd, monkeypatch):
    assert "--against needs a git checkout" in check(capfd, "--against", "main")[1]
    project.commit()
    project.git("branch", "release")
    project.edit(*WORSE)
    project.commit()
    code, said = check(capfd, "--against", "mian")
    assert code == 2
    assert "no commit, branch or tag 'mian'. Check the name" in said
    project.git("clone", "-q", "--depth=1", project.top.as_uri(), "../shallow")
    project.git("clone", "-q", project.top, "../full")
    monkeypatch.chdir("../shallow")
    assert "fetch-depth: 0" in check(capfd, "--against", "HEAD~1")[1]
    monkeypatch.chdir("../full")
    assert "Did you mean origin/release?" in check(capfd, "--against", "release")[1]
