"""What tracking, tracing, isolation and external commands cost."""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Usage, peer_python, process, show

from pytest_heurbench.capture.budget import grace
from pytest_heurbench.store.folder import read_folder

RUN = """
from pytest_heurbench import Instance, Run
from pytest_heurbench.capture.case import Case

def new_run(**budget):
    run = Run(Case(experiment="e", algorithm="a", instance=Instance("i"), **budget), 0)
    run.state.clock.open()
    return run
"""
# Both sides count and trace the same Python function. On ioh's own C++ problems, where no Python
# function is wrapped, its logger adds next to nothing.
EVALUATE = """
import math, random, time
plain = lambda: lambda x: math.hypot(*x)
points = [[random.uniform(-5, 5) for _ in range(5)] for _ in range(100_000)]

def nanoseconds(function):
    started = time.process_time()
    for x in points:
        function(x)
    return (time.process_time() - started) / len(points) * 1e9

pairs = [(nanoseconds(plain()), nanoseconds(watched())) for _ in range(9)]
print(min(pair[1] for pair in pairs) - min(pair[0] for pair in pairs))
"""
TRACK = """
watched = lambda: new_run({budget}).track(plain())
"""
IOH = """
import ioh
loggers = []

def watched():
    problem = ioh.wrap_problem(plain(), "sphere", dimension=5, lb=-5, ub=5)
    loggers.append(ioh.logger.Analyzer(root=".", folder_name="log"))
    problem.attach_logger(loggers[-1])
    return problem
"""
IMPROVE = """
run = new_run()
for step in range({calls}):
    run.improve(-float(step))
run.state.finish()
"""
TRIVIAL = """
import pytest

@pytest.fixture
def server():
    yield

@pytest.mark.heuristic(instances=range(1, {items} + 1), seeds={seeds}, isolate={isolate!r})
def test_it(run, {fixture}):
    run.record(objective=1)
"""
HANG = """
import ctypes, signal, time, pytest

@pytest.fixture
def end(run):
    yield
    print(time.perf_counter(), file=open("times", "a"), flush=True)

@pytest.mark.heuristic(instances=[1], seeds=5, time_limit=0.2)
def test_it(end):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(time.perf_counter(), file=open("times", "a"), flush=True)
    ctypes.PyDLL(None).sleep(60)
"""
LOG = """
import pytest

@pytest.mark.heuristic(instances=[1], seeds=1)
def test_it(run):
    run.command(["seq", "-f", "node %g cost 7", {lines}], objective=r"cost (\\d+)")
"""


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from tracking(folder)
        yield from isolation(folder)
        yield from commands(folder)


def tracking(folder: Path) -> Iterator[Figure]:
    theirs = float(
        process(peer_python("ioh", "ioh==0.4.*"), "-c", IOH + EVALUATE, cwd=folder).output
    )
    for budget in ("max_evaluations=10**9", "time_limit=1e4"):
        script = RUN + TRACK.format(budget=budget) + EVALUATE
        ours = float(process(sys.executable, "-c", script).output)
        job = f"track, added to an evaluation under {budget.partition('=')[0]}"
        yield Figure(job, ours, "ns", "ioh 0.4 wrap_problem with Analyzer", theirs, speedup=4)
    many, none = (process(sys.executable, "-c", RUN + IMPROVE.format(calls=n)) for n in (10**7, 0))
    yield Figure("10 million improving calls, whole process", many.mebibytes, "MiB", at_most=50)
    yield Figure("an improving call", (many.cpu - none.cpu) / 10**7 * 1e9, "ns")


def isolation(folder: Path) -> Iterator[Figure]:
    def cost(items: int, seeds: int, isolate: object, fixture: str = "") -> float:
        source = TRIVIAL.format(items=items, seeds=seeds, isolate=isolate, fixture=fixture)
        return min(experiment(folder, source).cpu for _ in range(2))

    def each_run(runs: int, isolate: object, fixture: str = "") -> float:
        return (cost(1, runs + 1, isolate, fixture) - cost(1, 1, isolate, fixture)) / runs * 1e6

    def each_item(items: int, isolate: object) -> float:
        return (cost(items + 1, 1, isolate) - cost(1, 1, isolate)) / items * 1e3

    run, item = each_run(20_000, False), each_item(200, False)
    yield Figure("a stored trivial run", run, "µs")
    yield Figure("isolation, added to a run", each_run(20_000, True) - run, "µs", at_most=100)
    yield Figure("isolation, added to an item", each_item(200, True) - item, "ms", at_most=10)
    yield Figure("a fresh process, added to an item", each_item(3, "spawn") - item, "ms")
    yield Figure("a run with a fixture", each_run(2000, False, "monkeypatch"), "µs")
    yield Figure("an isolated run with a fixture", each_run(2000, True, "monkeypatch"), "µs")
    yield Figure("an isolated run with a teardown", each_run(200, True, "server") / 1e3, "ms")

    experiment(folder, HANG)
    times = list(map(float, (folder / "times").read_text().split()))
    late = max(end - start for start, end in zip(times[::2], times[1::2], strict=True))
    job = "a hang in C that ignores SIGTERM: gone after limit and grace"
    yield Figure(job, late - 0.2 - grace(0.2), "s", at_most=0.2)


def commands(folder: Path) -> Iterator[Figure]:
    many, one = (experiment(folder, LOG.format(lines=lines)) for lines in (10**6, 1))
    yield Figure("a matching line of a solver's log", many.cpu - one.cpu, "µs")


def experiment(folder: Path, source: str) -> Usage:
    (folder / "test_it.py").write_text(source)
    out = folder / f"results-{time.time_ns()}"
    options = ["-q", "--heurbench-no-report", f"--heurbench-out={out}"]
    usage = process(sys.executable, "-m", "pytest", *options, cwd=folder)
    assert read_folder(out).records
    return usage


if __name__ == "__main__":
    show(measure())
