"""Ways to make runs, with and without pytest."""

import sys
import time
from dataclasses import dataclass
from textwrap import dedent

import psutil
import pytest

from pytest_heurbench import Instance, Run
from pytest_heurbench.capture.case import Case
from pytest_heurbench.store.folder import read_folder

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")

HEADER = (
    "import ctypes, os, random, sys, time\nimport numpy as np, pytest, pytest_heurbench as hb\n"
)


def new_run(instance=None, **settings):
    instance = instance or Instance("i")
    return Run(Case(experiment="toy", algorithm="a", instance=instance, **settings), seed=7)


def finished(body, instance=None, **settings):
    """Execute ``body(run)`` and return its record."""
    run = new_run(instance, **settings)
    return run.state.finish(run.state.execute(lambda: body(run)))


@dataclass
class Outcome:
    result: pytest.RunResult
    records: list
    folder: object

    @property
    def statuses(self):
        return [record.status for record in self.records]

    @property
    def output(self):
        return self.result.stdout.str()

    def file(self, record, name):
        return (self.folder / record.files[name]).read_bytes()


def write_test(pytester, source):
    pytester.makepyfile(test_toy=HEADER + dedent(source))


def experiment(pytester, source, *options, subprocess=False, **keywords):
    """Run one test file under --heurbench, and read back what it stored."""
    write_test(pytester, source)
    runner = pytester.runpytest_subprocess if subprocess else pytester.runpytest_inprocess
    result = runner("--heurbench-out=out", "--heurbench-no-report", *options, **keywords)
    folder = pytester.path / "out"
    records = read_folder(folder).records if (folder / "manifest.json").exists() else []
    return Outcome(result, records, folder)


def survivors(notes, patience=5):
    """Return the processes, of those whose ids are in this file, that do not end."""
    pids = list(map(int, notes.read_text().split()))
    assert pids
    for _ in range(100 * patience):
        pids = list(filter(_is_alive, pids))
        if not pids:
            break
        time.sleep(0.01)
    return pids


def _is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
