"""``heurbench check``: the error rates of its two-sided looks, and what its rounds cost.

``python benchmarks/check.py [TRIALS]`` also prints the table of docs/ci.md.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from gate_pools import POOLS, Pool
from harness import Figure, process, show

from pytest_heurbench.gates.sequential import PAIRED_LOOKS, take_look
from pytest_heurbench.store.results import Results

TRIALS = int(sys.argv[1]) if __name__ == "__main__" and sys.argv[1:] else 1000
CASES = ("unchanged", "diffuse", "local", "catastrophic 5%")
RUNS = "tests/test_tsp.py::test_tsp"
EXAMPLE = Path(__file__).parents[1] / "example_project"


def paired_looks(pool: Pool, old: np.ndarray, new: np.ndarray) -> tuple[bool, int]:
    """Return the verdict and the seeds used, where the change has altered the random stream."""
    progress = None
    for look in PAIRED_LOOKS:
        reference, head = (Results(records=pool.runs(runs[:, : look.seeds])) for runs in (old, new))
        progress = take_look(reference, head, look, progress)
        if not progress.undecided:
            break
    return progress.comparison.regressed, look.seeds


@cache
def rates(case: str) -> np.ndarray:
    """Return each pool's percentage of failed trials and mean of seeds."""
    most, trials = PAIRED_LOOKS[-1].seeds, TRIALS if case == "unchanged" else TRIALS // 4
    means = []
    for pool in map(Pool.named, POOLS):
        rng = np.random.default_rng(list(case.encode()))
        found = [paired_looks(pool, *pool.draw(rng, case, most, most)) for _ in range(trials)]
        means.append(np.mean(found, axis=0) * (100, 1))
    return np.array(means)


def costs() -> Iterator[Figure]:
    """Time the example's TSP experiment, unchanged, beside a fixed 20 seeds."""
    pytest = [sys.executable, "-m", "pytest", RUNS, "--heurbench-no-report"]
    check = [sys.executable, "-m", "pytest_heurbench.cli", "check"]
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns(".*", "*baseline.json"))
        process(*pytest, "--heurbench-update-baseline", cwd=project)
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *words], cwd=project, check=True)
        fixed = process(*pytest, "--heurbench-seeds=20", cwd=project).cpu
        for options, sides in (([], 1), (["--against", "HEAD"], 2)):
            ours = process(*check, *options, "--", RUNS, cwd=project).cpu
            job = " ".join(["heurbench check", *options[:1]]) + ", unchanged TSP example"
            yield Figure(job, ours, "s", "pytest with 20 seeds a side", sides * fixed)


def measure() -> Iterator[Figure]:
    most = round(1 + 300 * (0.01 * 0.99 / TRIALS) ** 0.5, 1)  # 1% and three standard errors
    for pool, (alarms, seeds) in zip(POOLS, rates("unchanged"), strict=True):
        yield Figure(f"seeds of 20 that check --against uses, {pool}", seeds, "seeds", at_most=10)
        yield Figure(f"false alarms of check --against, {pool}", alarms, "%", at_most=most)
    for case in CASES[1:]:
        for pool, (found, _) in zip(POOLS, rates(case), strict=True):
            yield Figure(f"missed by check --against, {case}, {pool}", 100 - found, "%")
    yield from costs()


if __name__ == "__main__":
    for case in CASES:
        failed, seeds = (" / ".join(f"{x:.1f}" for x in column) for column in rates(case).T)
        print(f"| {case} | {failed} | {seeds} |", flush=True)
    show(measure())
