"""Snapshots, metrics and storing, against decent-bench's ``Metric.compute`` alone; and memory.

decent-bench needs a Python 3.13 that uv can find or download.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Figure, cpu_time, peer_python, process, show

import pytest_heurbench as hb
from pytest_heurbench.capture.case import Case
from pytest_heurbench.network.builtin import pytest_heurbench_metrics

PEER = "decent-bench 0.2.3"
CONVERGENCE = {
    "regret": "Regret", "gradient_norm": "GradientNorm", "x_error": "XError",
    "consensus_error": "ConsensusError",
}  # fmt: skip
LEARNING = {"loss": "Loss", "mse": "MSE"}

LARGE_MODEL = """
import numpy as np
import pytest

import pytest_heurbench as hb


@pytest.mark.heuristic(instances=["large"], seeds=1)
def test_rounds(network, run):
    clients, states = np.arange(100), run.rng.random((100, 100_000))
    network.attach(100, x_optimal=np.zeros(100_000))
    for round_ in range(201):
        states[round_ % 100] /= 2
        network.select(clients)
        network.message(clients, hb.SERVER)
        network.snapshot(round_, states, server=states[0])
"""


class PlainLeastSquares:
    def __init__(self, features, targets):
        self.features, self.targets = features, targets

    def function(self, x):
        residual = self.features @ x - self.targets
        return residual @ residual / (2 * len(residual))

    def gradient(self, x):
        return self.features.T @ (self.features @ x - self.targets) / len(self.targets)

    def predict(self, x, features):
        return features @ x


def regression(agents, dimension, samples):
    rng = np.random.default_rng(0)
    features, truth = rng.normal(size=(agents, samples, dimension)), rng.normal(size=dimension)
    targets = features @ truth + rng.normal(size=(agents, samples))
    test_features = rng.normal(size=(100, dimension))
    return {
        "features": features,
        "targets": targets,
        "optimum": hb.LeastSquares.optimum(map(hb.LeastSquares, features, targets)),
        "test_features": test_features,
        "test_targets": test_features @ truth,
    }


def ours(make_cost, data, steps, metrics, folder):
    agents, _, dimension = data["features"].shape
    states = np.random.default_rng(1).normal(size=(steps + 1, agents, dimension))
    case = Case(experiment="speed", algorithm="replay", instance=hb.Instance("regression"))

    def body(run):
        network = hb.Network(run, pytest_heurbench_metrics())
        costs = map(make_cost, data["features"], data["targets"])
        test_data = data["test_features"], data["test_targets"]
        network.attach(costs, data["optimum"], test_data, metrics)
        for iteration, snapshot in enumerate(states):
            network.snapshot(iteration, snapshot)

    def job():
        run = hb.Run(case, seed=0)
        record = run.state.finish(run.state.execute(lambda: body(run)))
        assert record.status == "ok", record.message
        assert set(record.metrics) == set(metrics)
        (folder / "network.npz").write_bytes(run.state.all_files()["network.npz"])

    return cpu_time(job)


def own_calls(data, steps):
    """Time the calls that regret and gradient norm need of user-written costs, alone."""
    costs = list(map(PlainLeastSquares, data["features"], data["targets"]))
    point = data["optimum"]

    def job():
        for _ in range(steps + 1):
            for cost in costs:
                cost.function(point)
                cost.gradient(point)

    return cpu_time(job)


def theirs(data, steps, metrics, folder):
    python = peer_python("decent-bench", "decent-bench==0.2.3", python="3.13")
    np.savez(folder / "data.npz", **data)
    script = Path(__file__).with_name("network_peer.py")
    usage = process(python, "-P", script, folder / "data.npz", steps, *metrics.values(), cwd=folder)
    return float(usage.output.split()[-1])


def measure():
    jobs = [  # agents, dimension, samples, steps, metrics, the targets with ready and own costs
        (50, 20, 30, 1000, CONVERGENCE, (10, 2)),
        (5, 4, 20, 1000, CONVERGENCE, (4, None)),
        (500, 20, 30, 200, CONVERGENCE, (4, 2)),
        (20, 50, 100, 200, LEARNING, (4, 4)),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for agents, dimension, samples, steps, metrics, targets in jobs:
            data = regression(agents, dimension, samples)
            peer = theirs(data, steps, metrics, folder)
            job = f"{', '.join(metrics)}: {agents} agents × {dimension} × {steps + 1:,} snapshots"
            costs = {"ready": hb.LeastSquares, "user-written": PlainLeastSquares}
            for (kind, make), speedup in zip(costs.items(), targets, strict=True):
                seconds = ours(make, data, steps, list(metrics), folder)
                yield Figure(f"{job}, {kind} costs", seconds, "s", PEER, peer, speedup=speedup)
            if metrics is CONVERGENCE:  # the most that any caller of those costs could gain
                seconds = own_calls(data, steps)
                yield Figure(f"{job}, the user-written costs' own time", seconds, "s", PEER, peer)
        (folder / "test_large.py").write_text(LARGE_MODEL)
        usage = process(sys.executable, "-m", "pytest", "--heurbench-no-report", cwd=folder)
        job = "peak memory of pytest: 100 clients × 100,000 parameters × 200 rounds"
        yield Figure(job, usage.mebibytes, "MiB", at_most=1024)


if __name__ == "__main__":
    show(measure())
