"""What goes wrong in a long study, against a real pytest process."""

import os
import random
import shlex
import signal
import sys
import time

import pytest
from suite_support import measure, resume, rows, said, start, stored_lines, toy, wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Holds the run on n20 until the file `go` exists.
HOLD = (
    "import os, time\n"
    "    while instance.size == 20 and not os.path.exists('go'): open('held', 'w').close(); "
    "time.sleep(0.01)"
)


def test_kill_9_at_random_moments_loses_and_doubles_nothing(pytester):
    toy(pytester, body="import time; time.sleep(0.01)")
    measure(pytester, out="whole")
    pytester.mkdir("out")
    moments = random.Random(0)
    for _ in range(3):
        before = stored_lines(pytester)
        process = start(pytester, "--heurbench-resume=out")
        wait_for(lambda: stored_lines(pytester) != before or process.poll() is not None)  # noqa: B023
        time.sleep(moments.uniform(0, 0.04))
        process.kill()
        process.communicate()
    assert resume(pytester).ret == 0
    assert len(stored_lines(pytester)) == 24
    assert rows(pytester) == rows(pytester, "whole")


@pytest.mark.parametrize("workers", ["0", "2"])
def test_ctrl_c_keeps_the_runs_and_prints_the_resume_command(pytester, workers):
    toy(pytester, body=HOLD)
    process = start(
        pytester,
        "--heurbench-out",
        "out",
        f"-n{workers}",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_for(lambda: len(stored_lines(pytester)) == 16 and (pytester.path / "held").exists())
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    (command,) = [line for line in output.splitlines() if "--heurbench-resume=out" in line]
    (pytester.path / "go").touch()
    pytester.runpytest(*shlex.split(command)[1:]).assert_outcomes(passed=5)
    assert len(stored_lines(pytester)) == 24


def test_two_invocations_on_one_folder_do_not_harm_each_other(pytester):
    toy(pytester, body=HOLD)
    first = start(pytester, "--heurbench-out=out")
    wait_for((pytester.path / "held").exists)
    second = resume(pytester)
    (pytester.path / "go").touch()
    first.communicate()
    assert second.ret == pytest.ExitCode.USAGE_ERROR
    assert "Another invocation is writing" in said(second)
    assert first.returncode == 0
    assert len(stored_lines(pytester)) == 24


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_full_disk_stops_the_study_and_keeps_what_was_stored(pytester, workers):
    import resource

    toy(pytester, seeds=("seeds=4", "seeds=100"))
    room = 60_000  # bytes that any one file may hold
    process = start(
        pytester,
        "--heurbench-out=out",
        f"-n{workers}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    output = process.communicate()[0]
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert "cannot be written" in output
    assert "--heurbench-resume=out" in output
    assert 100 < len(rows(pytester)) < 600
    assert resume(pytester).ret == 0
    assert len(rows(pytester)) == 600
