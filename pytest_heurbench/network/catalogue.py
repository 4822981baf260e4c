"""The 21 built-in metrics. Their formulas are in docs/network.md."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.batch import Batch, norms
from pytest_heurbench.network.counters import COUNTERS
from pytest_heurbench.network.metric import BulkMetric, CounterMetric, Metric


def _regret(batch: Batch) -> Floats:
    return batch.at_mean(batch.problem.mean_value) - batch.problem.optimal_value


def _gradient_norm(batch: Batch) -> Floats:
    return batch.at_mean(lambda points: norms(batch.problem.mean_gradient(points)))


def _x_error(batch: Batch) -> Floats:
    optimum = np.asarray(batch.problem.x_optimal)
    return batch.at_mean(lambda points: norms(points - optimum))


def _consensus_error(batch: Batch) -> Floats:
    return batch.distances(batch.mean)


def _loss(batch: Batch) -> Floats:
    return batch.by_agent(batch.problem.own_value)


def _client_drift(batch: Batch) -> Floats:
    return batch.distances(batch.server)


def _counter(name: str) -> Metric:
    return CounterMetric(name, lambda snapshot: snapshot.counters[name], format=",.6g")


def _score(name: str) -> Metric:
    return BulkMetric(name, lambda batch: batch.scores[name], **_scoring(name))


def _server_score(name: str) -> Metric:
    return BulkMetric(
        f"server_{name}", lambda batch: batch.server_scores[name], **_scoring(name, "server")
    )


def _scoring(name: str, *whose: str) -> dict[str, Any]:
    needs = (*whose, "test_data", "predict")
    if name == "mse":
        return {**_ERROR, "needs": needs, "label": " ".join((*whose, "MSE"))}
    return {"needs": (*needs, "labels"), "better": "higher", "format": ".2%"}


_ERROR: dict[str, Any] = {"format": ".2e", "log": True}

METRICS = (
    BulkMetric("regret", _regret, needs=("x_optimal", "function"), **_ERROR),
    BulkMetric("gradient_norm", _gradient_norm, needs=("gradient",), **_ERROR),
    BulkMetric("x_error", _x_error, needs=("x_optimal",), **_ERROR),
    BulkMetric("consensus_error", _consensus_error, **_ERROR),
    *map(_counter, COUNTERS),
    *map(_score, ("accuracy", "mse", "precision", "recall")),
    BulkMetric("loss", _loss, needs=("function",), format=".4g"),
    BulkMetric("client_drift_from_server", _client_drift, needs=("server",), **_ERROR),
    BulkMetric(
        "fraction_selected_clients",
        lambda batch: batch.selected,
        needs=("selections",),
        better=None,
        format=".1%",
    ),
    *map(_server_score, ("mse", "accuracy")),
)
