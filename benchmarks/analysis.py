"""Analysis and import: against iohinspector, and each public method at two sizes."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import Figure, cpu_time, peer_python, process, show

import pytest_heurbench as hb
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.cli.export_iohprofiler import write_iohprofiler
from pytest_heurbench.record import RunRecord, Trace
from pytest_heurbench.store.csv_table import csv_bytes
from pytest_heurbench.store.frames import parquet_bytes
from pytest_heurbench.store.results import Results

# Two searches on ten BBOB functions, logged by ioh itself.
LOG = """
import sys, ioh, numpy as np
rng = np.random.default_rng(0)
for name, shrink in (("random", 1.0), ("local", 0.6)):
    logger = ioh.logger.Analyzer(root=sys.argv[1], folder_name=name, algorithm_name=name)
    for function, dimension, instance in np.ndindex(10, 2, 5):
        problem = ioh.get_problem(function + 1, instance + 1, (2, 5)[dimension])
        problem.attach_logger(logger)
        for _ in range(int(sys.argv[2]) // 200):
            centre = np.zeros(problem.meta_data.n_variables)
            for step in range(20):
                problem(centre + rng.uniform(-5, 5, (20, len(centre))) * shrink**step)
                centre = problem.state.current_best.x * (shrink < 1)
            problem.reset()
        problem.detach_logger()
    logger.close()
"""
THEIRS = """
import sys, iohinspector
from iohinspector.metrics import aggregate_running_time, get_data_ecdf
manager = iohinspector.DataManager()
manager.add_folder(sys.argv[1])
data = manager.load(monotonic=True, include_meta_data=True)
get_data_ecdf(data, f_min=1e-8, f_max=1e2)
aggregate_running_time(data, f_min=1e-8, f_max=1e2)
"""
OURS = """
import sys, numpy as np, pytest_heurbench as hb
(experiment,) = hb.load(sys.argv[1]).values()
targets = np.geomspace(1e-8, 1e2, 50)
for algorithm in experiment.algorithms:
    experiment.time_to_target(algorithm, targets)
    [experiment.ert(algorithm, target) for target in targets]
"""

METHODS: dict[str, Callable[[hb.Experiment], object]] = {
    "rows": lambda e: e.rows(),
    "to_pandas": lambda e: e.to_pandas(),
    "where": lambda e: e.where(kind="ring").sqd("a0"),
    "with_bounds": lambda e: e.with_bounds(dict.fromkeys(e.instances, (900, 1001))).new_records(),
    "rtd": lambda e: e.rtd("a0"),
    "sqd": lambda e: e.sqd("a0"),
    "scaling": lambda e: e.scaling("a0").model,
    "sqd_at": lambda e: e.sqd_at("a0", 0.1),
    "convergence": lambda e: e.convergence("a0"),
    "time_to_target, 50 targets": lambda e: e.time_to_target("a0", np.linspace(0, 1, 50)),
    "ert, 50 calls": lambda e: [e.ert("a0", gap) for gap in np.linspace(0, 1, 50)],
    "primal_integral": lambda e: e.primal_integral("a0"),
    "par": lambda e: e.par("a0", gap=0.1),
    "ranking": lambda e: e.ranking(),
    "mean_interval": lambda e: e.mean_interval("a0"),
    "performance_profiles": lambda e: e.performance_profiles(gap=0.1),
    "data_profiles": lambda e: e.data_profiles(),
    "assert_gap": lambda e: e.assert_gap("a0", 1),
    "assert_metric": lambda e: e.assert_metric("a0", "loss", at_most=1),
    "assert_scaling": lambda e: e.assert_scaling("a0", 1),
    "assert_time_to_target": lambda e: e.assert_time_to_target("a0", 1, 100),
    "assert_primal_integral": lambda e: e.assert_primal_integral("a0", 100),
}


def measure() -> Iterator[Figure]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, which would count on both sides
    peer = peer_python("iohinspector", "iohinspector==0.0.8", "polars<2", "ioh")
    for traces in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            process(peer, "-c", LOG, folder, traces)
            ours = min(process(sys.executable, "-c", OURS, folder).cpu for _ in range(3))
            theirs = min(process(peer, "-c", THEIRS, folder).cpu for _ in range(2))
        job = f"Load {traces:,} IOHprofiler traces, ECDFs and ERTs at 50 targets"
        yield Figure(job, ours, "s", "iohinspector 0.0.8", theirs, speedup=5)
    for count in (2_000, 200_000):
        yield from _methods(count)
        yield from _exchange(count)


def _methods(count: int) -> Iterator[Figure]:
    """Time each method on an experiment that has computed nothing yet."""
    results = _results(count)
    for name, method in METHODS.items():
        fresh = (hb.Experiment(RunTable("bench", results)) for _ in range(1 + (count < 10_000)))
        seconds = min(cpu_time(partial(method, experiment), repeats=1) for experiment in fresh)
        yield Figure(f"`{name}`, {count:,} runs", seconds, "s")


def _exchange(count: int) -> Iterator[Figure]:
    table = RunTable("bench", _results(count))
    rows = table.rows()
    with tempfile.TemporaryDirectory() as name:
        csv, parquet, ioh = (Path(name) / file for file in ("runs.csv", "runs.parquet", "ioh"))
        jobs: dict[str, Callable[[], object]] = {
            "`from_rows`": lambda: hb.Experiment.from_rows(rows),
            "Export CSV": lambda: csv.write_bytes(csv_bytes(table.rows())),
            "Load CSV": lambda: hb.load(csv),
            "Export Parquet": lambda: parquet.write_bytes(parquet_bytes(table.rows())),
            "Load Parquet": lambda: hb.load(parquet),
            "Export IOHprofiler": lambda: write_iohprofiler([table], ioh),
            "Load that export": lambda: hb.load(ioh),
        }
        for job, call in jobs.items():
            yield Figure(f"{job}, {count:,} runs", cpu_time(call, repeats=1), "s")


def _results(count: int) -> Results:
    """Four algorithms with 20 seeds an instance, and ten points a trace."""
    rng = np.random.default_rng(0)
    objectives = 1000 + np.sort(rng.exponential(300, (count, 10)))[:, ::-1]
    evaluations = rng.integers(1, 100, (count, 10)).cumsum(axis=1)
    records = []
    for run, (values, counts) in enumerate(
        zip(objectives.tolist(), evaluations.tolist(), strict=True)
    ):
        instance, rest = divmod(run, 80)
        size = 10 * 2 ** (instance % 6)
        times = [n * size * 1e-5 for n in counts]
        records.append(
            RunRecord(
                experiment="bench", algorithm=f"a{rest % 4}", instance=f"i{instance}",
                seed=rest // 4, repeat=rest // 4, status="ok", objective=values[-1],
                wall_time=times[-1], cpu_time=times[-1], evaluations=counts[-1], time_limit=10.0,
                size=size, features={"kind": ("ring", "grid")[instance % 2]},
                metrics={"loss": 1 / values[0]}, known_lb=990, known_ub=1000,
                trace=Trace(objective=values, time=times, evaluations=counts),
            )
        )  # fmt: skip
    return Results(records=records)


if __name__ == "__main__":
    show(measure())
