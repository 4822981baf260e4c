"""Each option and command, whole process, on runs with traces and with network series.

The large suite has ten times the instances, so ten times the time is linear growth.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, process, show
from store import ALONE, project

SUITE = """
import numpy as np, pytest, pytest_heurbench as hb
INSTANCES = [hb.Instance(f"i{{n}}", size=10 << n % 5, optimum=100) for n in range({instances})]
FEW = range({instances} // 10)

@pytest.mark.heuristic(instances=INSTANCES, algorithms=dict(a=1, b=2, c=3, d=4))
def test_traced(algorithm, run):
    cost = run.track(lambda excess: 100 + algorithm * excess)
    for excess in run.rng.random(50).tolist():
        cost(excess)

@pytest.mark.heuristic(instances=FEW, algorithms=dict(a=0.5, b=0.9), experiment="network")
def test_network(algorithm, run, network):
    network.attach(10, x_optimal=np.zeros(5), objective="x_error")
    states = run.rng.random((10, 5))
    for step in range(50):
        network.message(0, 1)
        network.snapshot(step, states * algorithm**step)
"""
QUIET = "--heurbench-no-report"
JOBS = [
    "pytest",
    f"pytest --heurbench-out=all {QUIET}",
    "pytest --heurbench-out=reported",
    f"pytest --heurbench-resume=all {QUIET}",
    f"pytest --heurbench-resume=all --heurbench-rerun=d {QUIET}",
    "pytest --heurbench-replay=1 -k a-i0]",
    f"pytest --heurbench-shard=1/2 --heurbench-out=one {QUIET}",
    f"pytest --heurbench-shard=2/2 --heurbench-out=two {QUIET}",
    "heurbench merge one two -o both",
    f"pytest --heurbench-update-baseline {QUIET}",
    f"pytest --heurbench-baseline=heurbench-baseline.json {QUIET}",
    "heurbench compare heurbench-baseline.json all",
    "heurbench check",
    "heurbench report all -o report",
    "heurbench export all -o runs.csv",
    "heurbench export all -o runs.parquet",
    "heurbench export all -o tables.tex",
    "heurbench export all --iohprofiler ioh",
    "heurbench init starter",
]
PROGRAMS = {"pytest": ALONE, "heurbench": (sys.executable, "-m", "pytest_heurbench.cli")}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            project(Path(scratch), f"suite{count}", SUITE.format(instances=count))
            for count in (50, 500)
        )
        for job in JOBS:
            program, *words = job.split()
            usual, tenfold = (
                process(*PROGRAMS[program], *words, cwd=folder).cpu for folder in (small, large)
            )
            name = job.replace(f" {QUIET}", "")
            yield Figure(f"`{name}`, 2,100 runs", usual, "s")
            yield Figure("… 21,000 runs", tenfold, "s", at_most=round(10 * usual, 1))


if __name__ == "__main__":
    show(measure())
