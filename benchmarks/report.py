"""The summary and the whole report, against benchopt's HTML report of as many runs."""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pluggy
from harness import Figure, peer_python, process, show

from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.plan import PlannedItem, seeds_of
from pytest_heurbench.publish import publish, terminal_summary
from pytest_heurbench.record import RunRecord, Trace
from pytest_heurbench.store.folder_writer import FolderWriter
from pytest_heurbench.store.manifest import Manifest, write_manifest
from pytest_heurbench.store.results import Invocation, Results

BENCHOPT = "benchopt==1.10.0"
POINTS = 10  # of each trace

PEER_PROJECT = {
    "objective.py": """
from benchopt import BaseObjective

class Objective(BaseObjective):
    name = "toy"
    def set_data(self): pass
    def get_objective(self): return {}
    def get_one_result(self): return {"value": 1.0}
    def evaluate_result(self, value): return {"value": value}
""",
    "datasets/generated.py": """
from benchopt import BaseDataset

class Dataset(BaseDataset):
    name = "generated"
    parameters = {"number": list(range(50))}
    def get_data(self): return {}
""",
    "solvers/search.py": """
import random
from benchopt import BaseSolver
from benchopt.stopping_criterion import NoCriterion

class Solver(BaseSolver):
    name = "search"
    parameters = {"number": list(range(4))}
    stopping_criterion = NoCriterion(strategy="iteration")
    def set_objective(self): pass
    def run(self, steps): self.value = 1000 + 100 * (1 + random.random()) / (1 + steps)
    def get_result(self): return {"value": self.value}
""",
}


def study(algorithms: int, instances: int, seeds: int, *, traces: bool) -> Results:
    """Return runs with bounds, five sizes and a feature, so that every figure is drawn."""
    rng, results = np.random.default_rng(0), Results(records=[])
    shares = np.geomspace(0.01, 1, POINTS)
    for number in range(instances):
        name, size = f"i{number}", 20 * 2 ** (number % 5)
        shared = {"experiment": "toy", "instance": name, "size": size}
        shared["features"] = {"clustered": number % 2 == 1}
        for k in range(algorithms):
            shared["algorithm"] = f"search_{k}"
            results.plan.append(PlannedItem(**shared, test="test_toy.py::test_toy", seeds=seeds))
            objectives = (1000 + rng.gamma(4, 5 * (k + 1), seeds)).tolist()
            times = (1e-6 * size ** (2.5 - k / 8) * rng.lognormal(0, 0.2, seeds)).tolist()
            for repeat, seed in enumerate(seeds_of(name, seeds)):
                run = RunRecord(
                    **shared, seed=seed, repeat=repeat, status="ok", objective=objectives[repeat],
                    wall_time=times[repeat], cpu_time=times[repeat], known_lb=990, known_ub=1000,
                )  # fmt: skip
                if traces:
                    run.trace = Trace(
                        objective=(run.objective + 10 * (1 / shares - 1)).tolist(),
                        time=(run.wall_time * shares).tolist(),
                        evaluations=np.rint(100 * size * shares).astype(int).tolist(),
                    )
                results.records.append(run)
    return results


def whole_report(scratch: Path, results: Results) -> tuple[float, float]:
    """Return the CPU time of ``heurbench report`` on these runs, and its page's megabytes."""
    writer = FolderWriter.new(scratch / str(len(results.records)))
    writer.append_all(results.records)
    call = Invocation(runs_file=writer.runs_file, started="2000-01-01T00:00", command=["pytest"])
    write_manifest(writer.path, Manifest(invocations=[call], plan=results.plan))
    writer.close()
    command = [sys.executable, "-m", "pytest_heurbench.cli", "report", writer.path]
    cpu = min(process(*command).cpu for _ in range(2 if len(results.records) < 10_000 else 1))
    return cpu, (writer.path / "report.html").stat().st_size / 1e6


def peer_report() -> tuple[float, float]:
    """Return the same for ``benchopt plot`` on 4 solvers, 50 data sets and 10 repetitions."""
    benchopt = Path(peer_python("benchopt", BENCHOPT)).with_name("benchopt")
    project = benchopt.parents[1] / "project"
    if not any(project.glob("outputs/*.parquet")):  # its runs take a minute, so they are kept
        for name, text in PEER_PROJECT.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        process(benchopt, "run", project, "-r", 10, "-n", POINTS - 1, "--no-plot", "--no-cache")
    cpu = min(process(benchopt, "plot", project, "--no-display").cpu for _ in range(2))
    return cpu, max(page.stat().st_size for page in project.glob("outputs/*.html")) / 1e6


def summary(scratch: Path, results: Results) -> float:
    """Return the CPU time of the terminal's summary and summary.md, once gates have the gaps."""
    experiments = experiments_of(results)
    assert len(experiments["toy"].table.gap)
    started = time.process_time()
    terminal_summary(experiments, [])
    assert not publish(
        experiments, scratch, verdicts=[], sections={}, notes=[], full=False,
        hook=pluggy.HookRelay(),
    )  # fmt: skip
    return time.process_time() - started


def measure() -> Iterator[Figure]:
    peer = BENCHOPT.replace("==", " ")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        their_cpu, their_size = peer_report()
        cpu, size = whole_report(scratch, study(4, 50, 10, traces=True))
        yield Figure("Report of 2,000 traced runs", cpu, "s", peer, their_cpu, 4, at_most=4)
        yield Figure("Its page", size, "MB", peer, their_size, at_most=3)
        cpu, size = whole_report(scratch, study(12, 1667, 10, traces=True))
        yield Figure("Report of 200,000 traced runs, 12 algorithms", cpu, "s", at_most=20)
        yield Figure("Its page", size, "MB", at_most=10)
        cpu = summary(scratch, study(12, 167, 10, traces=False))
        yield Figure("Summary of 20,000 runs, 12 algorithms", cpu, "s", at_most=0.15)
        cpu = summary(scratch, study(12, 834, 100, traces=False))
        yield Figure("Summary of 1,000,000 runs, 12 algorithms", cpu, "s", at_most=3)


if __name__ == "__main__":
    show(measure())
