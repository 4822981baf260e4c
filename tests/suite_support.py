"""One toy suite that the plugin's tests vary, and ways to run it and read what it stored."""

import re
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest_heurbench as hb

QUIET = ("--heurbench-no-report", "-p", "no:cacheprovider")

# Each run costs its instance's optimum, plus its algorithm's handicap, plus up to 1 of noise.
TOY = """
import pytest
import pytest_heurbench as hb

INSTANCES = [hb.Instance(f"n{n}", n, size=n, optimum=100) for n in (30, 10, 20)]

@pytest.mark.heuristic(
    instances=INSTANCES, seeds=4, algorithms={"good": 1, "poor": 5}, max_gap={"good": 0.03}
)
def test_solve(algorithm, instance, run):
    pass  # body
    run.record(objective=100 + algorithm + run.rng.random())

def test_good_wins(experiment):
    experiment.assert_dominates("good", "poor", kind="strict")

def test_unit():
    assert True
"""
FAILING_GATE = """
def test_poor_is_close(experiment):
    experiment.assert_gap("poor", at_most=0.02)
"""


def toy(pytester, body="pass", extra="", **replacements):
    source = TOY.replace("pass  # body", body) + extra
    for old, new in replacements.values():
        assert old in source
        source = source.replace(old, new)
    return pytester.makepyfile(test_toy=source)


def measure(pytester, *args, out="out"):
    return pytester.runpytest(f"--heurbench-out={out}", *QUIET, *args)


def resume(pytester, *args, folder="out"):
    return pytester.runpytest(f"--heurbench-resume={folder}", *QUIET, *args)


def rows(pytester, folder="out"):
    """Return the stored rows without what differs between honest repeats."""
    varying = ("wall_time", "cpu_time", "peak_memory")
    return [
        {name: value for name, value in row.items() if name not in varying}
        for experiment in hb.load(pytester.path / folder).values()
        for row in experiment.rows()
    ]


def stored_lines(pytester, folder="out"):
    files = sorted((pytester.path / folder).glob("*.jsonl"))
    return [line for file in files for line in file.read_bytes().splitlines()]


def junit_outcomes(path):
    """Return each test's name with "passed", or the tag of what else happened to it."""
    outcomes = {}
    for case in ElementTree.parse(path).iter("testcase"):
        tags = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
        outcomes[case.get("name")] = tags[0] if tags else "passed"
    return outcomes


def said(result):
    """Return all output on one line, so that checks do not depend on wrapping."""
    return re.sub(r"\s+", " ", f"{result.stdout} {result.stderr}")


def start(pytester, *args, **options):
    """Start pytest as a process of its own."""
    command = [sys.executable, "-m", "pytest", *QUIET, *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=pytester.path, text=True, **pipes, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
