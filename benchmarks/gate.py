"""The speed and memory of the regression gate, through each interface.

The peers do less: scipy runs one of the gate's five tests, and asv tests each instance alone.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
from gate_pools import STORED, Pool, experiment
from harness import Figure, cpu_time, peer_python, process, show
from scipy import stats

from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.baseline import write_baseline
from pytest_heurbench.store.results import Results

ASV = "0.6.6"
SEEDS = 10

# Each prints the CPU time of a process's first comparison, in which nothing is cached yet.
OURS = """
import sys, time
import pytest_heurbench as hb
base, head = (hb.load(path)["pool"] for path in sys.argv[1:])
started = time.process_time()
head.compare(base).regressed
print(time.process_time() - started)
"""
THEIRS = """
import json, sys, time
from asv._stats import is_different
from asv_runner.statistics import compute_stats
sides = json.load(open(sys.argv[1]))
started = time.process_time()
for old, new in zip(*sides):
    is_different(old, new, compute_stats(old, 1)[1], compute_stats(new, 1)[1])
print(time.process_time() - started)
"""


def scipy_size_test(old: np.ndarray, new: np.ndarray) -> float:
    """Permute within each instance, and add up the null distributions."""
    tests = [
        stats.permutation_test(sides, lambda _, after, axis: after.sum(axis=axis), vectorized=True)
        for sides in zip(old, new, strict=True)
    ]
    return float(np.mean(sum(test.null_distribution - test.statistic for test in tests) >= 0))


def store(path: Path, runs: list[RunRecord]) -> Path:
    plan = [
        PlannedItem(experiment=name, algorithm=algorithm, instance=instance, test="t.py", seeds=0)
        for name, algorithm, instance in {run.item for run in runs}
    ]
    write_baseline(path, Results(records=runs, plan=plan))
    return path


def at_size(instances: int, seconds: float, folder: Path) -> Iterator[Figure]:
    pool = Pool.named("tsp").repeated(instances // 20)
    old, new = pool.draw(np.random.default_rng(0), "unchanged", SEEDS)
    files = store(folder / "base.json", pool.runs(old)), store(folder / "head.json", pool.runs(new))
    (folder / "asv.json").write_text(json.dumps([old.tolist(), new.tolist()]))
    size = f"{instances:,} instances × ({STORED} + {SEEDS}) runs"

    ours = float(process(sys.executable, "-c", OURS, *files).output)
    peer = f"scipy {version('scipy')} permutation_test"
    theirs = cpu_time(lambda: scipy_size_test(pool.gaps(old), pool.gaps(new)), repeats=1)
    yield Figure(f"Experiment.compare, {size}", ours, "s", peer, theirs, 4, seconds)
    python = peer_python("asv", f"asv=={ASV}")
    theirs = float(process(python, "-c", THEIRS, folder / "asv.json").output)
    yield Figure(f"Experiment.compare, {size}", ours, "s", f"asv {ASV} is_different", theirs)

    command = process(sys.executable, "-m", "pytest_heurbench.cli", "compare", *files)
    yield Figure(f"heurbench compare, whole process, {size}", command.cpu, "s")
    yield Figure(f"its memory, {size}", command.mebibytes, "MiB", at_most=500)

    old, new = pool.draw(np.random.default_rng(0), "diffuse", 20, 20)
    both = experiment(pool.runs(old, name="a") + pool.runs(new, name="b"))
    job = f"assert_dominates, {instances:,} instances × (20 + 20) runs"
    yield Figure(job, cpu_time(lambda: both.assert_dominates("a", "b"), repeats=1), "s")


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from at_size(20, 0.3, Path(folder))
        yield from at_size(1000, 10, Path(folder))


if __name__ == "__main__":
    show(measure())
