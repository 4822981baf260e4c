"""All 21 metrics against four runs of decent-bench 0.2.3, replayed through the fixture."""

import json

import numpy as np
import pytest

import pytest_heurbench as hb

RUNS = ["p2p_linear", "p2p_logistic", "fed_linear", "fed_logistic"]
REASONS = {
    "x_optimal": "x_optimal", "test_data": "test_data", "integer_labels": "integer labels",
    "server": "server",
}  # fmt: skip

REPLAY = """
import json
from pathlib import Path

import numpy as np
import pytest

import pytest_heurbench as hb


class Plain:
    def __init__(self, features, targets, logistic):
        self.A, self.b, self.logistic = np.array(features), np.array(targets), logistic

    def function(self, x):
        z = self.A @ x
        losses = np.logaddexp(0, z) - self.b * z if self.logistic else (z - self.b) ** 2 / 2
        return losses.mean()

    def gradient(self, x):
        z = self.A @ x
        return self.A.T @ ((1 / (1 + np.exp(-z)) if self.logistic else z) - self.b) / len(z)

    def predict(self, x, features):
        z = np.array(features) @ x
        return (z >= 0).astype(int) if self.logistic else z


def ready(features, targets, logistic):
    return (hb.Logistic if logistic else hb.LeastSquares)(features, targets)


VARIANTS = {
    "ready": (ready, None), "plain": (Plain, None),
    "micro": (ready, "micro"), "macro": (Plain, "macro"),
}


@pytest.mark.heuristic(instances=RUNS, algorithms=VARIANTS, seeds=1)
def test_replay(algorithm, instance, network):
    make, average = algorithm
    file = json.loads(Path(FOLDER, instance.name + ".json").read_text())
    logistic, events = "logistic" in file["cost"]["kind"], file["events"]
    bare = [make(agent["features"], agent["targets"], logistic) for agent in file["agents"]]
    test_data = file["test_data"]["features"], file["test_data"]["targets"]
    costs = network.attach(bare, file["x_optimal"], test_data, average=average)
    one_hot, x = np.eye(len(costs)), np.zeros(file["network"]["dim"])

    for step in range(file["iterations"][-1] + 1):
        for _, node in (e for e in events["x_updates"] if e[0] == step and e[1] >= 0):
            network.count("x_updates", one_hot[node])
        for _, agent, kind, samples, times in (e for e in events["calls"] if e[0] == step):
            if make is ready and kind != "proximal":
                for _ in range(times):
                    getattr(costs[agent], kind)(x, np.arange(samples))
            else:
                network.count(kind + "_calls", samples * times * one_hot[agent])
        sent = [
            (hb.SERVER if a < 0 else a, hb.SERVER if b < 0 else b, size / len(x), bool(lost))
            for at, a, b, size, lost in events["messages"] if at == step
        ]
        if make is ready and sent:
            network.message(*zip(*sent))
        else:
            for message in sent:
                network.message(*message)
        if step and file["selections"]:
            network.select(file["selections"][step - 1])
        if step in file["iterations"]:
            row, server = file["iterations"].index(step), file["server"]
            states = {
                agent: file["states"][row][agent] for agent in range(len(costs))
                if step in file["agents"][agent]["snapshot_iterations"]
            }
            saved = server and step in server["snapshot_iterations"]
            network.snapshot(step, states, server["states"][row] if saved else None)
"""


def wanted_values(file, metric, variant):
    """Return the reference's curve, in the cases where its README says that ours differs too."""
    expected, server = file["expected"][metric], file["server"]
    if metric in file["counters"]:
        curve = np.array(file["counters"][metric], dtype=float)
        final = np.array(expected["values"][-1])
        if server and expected["scope"] == "per_node":
            curve, final = np.column_stack([curve, server["counters"][metric]]), np.roll(final, -1)
        np.testing.assert_allclose(curve[-1], final, rtol=0, atol=1e-10)
        return curve
    if metric == "fraction_selected_clients":
        chosen = np.cumsum([len(clients) for clients in file["selections"]])
        curve = np.r_[np.nan, chosen / np.arange(1, len(chosen) + 1) / len(file["agents"])]
        assert curve[-1] == pytest.approx(expected["values"][-1], abs=1e-10)
        return curve[file["iterations"]]
    if metric in ("precision", "recall") and variant != "micro":
        return file["expected_sklearn"][f"{metric}_{'macro' if variant == 'macro' else 'binary'}"]
    return expected["values"]


def test_every_metric_agrees_with_the_reference_runs(pytester, data):
    folder = data / "network"
    pytester.makepyfile(test_replay=f"RUNS, FOLDER = {RUNS!r}, {str(folder)!r}\n{REPLAY}")
    result = pytester.runpytest("--heurbench-out=out", "--heurbench-no-report")
    assert result.ret == 0
    experiment = hb.load(pytester.path / "out")["replay"]
    compared = set()
    for row in experiment.rows():
        name, variant = row["instance"], row["algorithm"]
        file = json.loads((folder / f"{name}.json").read_text())
        unavailable = experiment.where(instance=name, algorithm=variant).unavailable
        for metric, expected in file["expected"].items():
            where = f"{metric} of {variant} on {name}"
            if not expected["available"]:
                assert any(REASONS[need] in unavailable[metric] for need in expected["missing"])
                assert row[metric] is None, where
                continue
            series = experiment.series(metric, variant, name)
            wanted = np.reshape(wanted_values(file, metric, variant), (len(file["iterations"]), -1))
            assert series.iterations.tolist() == file["iterations"]
            assert series.values.shape == (1, *wanted.shape), where
            np.testing.assert_allclose(series.values[0], wanted, rtol=0, atol=1e-10, err_msg=where)
            assert row[metric] == pytest.approx(wanted[-1].mean(), abs=1e-10), where
            compared.add((metric, variant))
    assert len(compared) == 21 * 4
