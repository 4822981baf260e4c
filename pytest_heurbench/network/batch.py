"""Consecutive snapshots, with what several metrics share computed once."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.problem import Problem
from pytest_heurbench.network.scores import SCORES

_BLOCK = 2**16  # numbers in a temporary array that stays in the CPU's cache


class Batch:
    """Snapshots along the first axis of each array. A state that is not finite scores NaN."""

    def __init__(self, problem: Problem, states: Floats, server: Floats, selected: Floats) -> None:
        self.problem = problem
        self.states = states  # snapshots × agents × dimension
        self.server = server  # snapshots × dimension; NaN until there is one
        self.selected = selected  # the fraction of clients selected so far
        self.mean: Floats = states.sum(axis=1) / states.shape[1]
        self.all_finite = bool(np.isfinite(self.mean).all())  # a sum keeps any NaN or infinity

    @cached_property
    def finite(self) -> NDArray[np.bool_]:
        """Whether each agent's state is finite, as snapshots × agents."""
        if self.all_finite:
            return np.ones(self.states.shape[:2], dtype=bool)
        return np.asarray(np.isfinite(self.states).all(axis=2))

    def at_mean(self, measure: Callable[[Floats], Any]) -> Floats:
        """Apply a function of stacked points to the agents' mean state."""
        return measure(self.mean) if self.all_finite else _where_finite(measure, self.mean)

    def by_agent(self, measure: Callable[[int, Floats], Any]) -> Floats:
        """Apply a function of an agent and stacked points to each agent's own states."""
        values = np.full(self.finite.shape, np.nan)
        for agent in range(self.states.shape[1]):
            rows = self._finite_rows(agent)
            values[rows, agent] = measure(agent, self.states[rows, agent])
        return values

    def distances(self, centres: Floats) -> Floats:
        """Return each agent's distance from one point a snapshot."""
        result = np.empty(self.finite.shape)
        for agents in self._blocks(self.states.shape[2]):
            result[:, agents] = norms(self.states[:, agents] - centres[:, None])
        result[~(self.finite & np.isfinite(centres).all(axis=1, keepdims=True))] = np.nan
        return result

    @cached_property
    def scores(self) -> dict[str, Floats]:
        """Each agent's scores on the test data, by name."""
        assert self.problem.held_out is not None
        samples = len(self.problem.held_out.targets)
        scores = np.empty((len(SCORES), *self.finite.shape))
        for agents in self._blocks(samples):
            predicted = np.zeros((*self.finite[:, agents].shape, samples))
            for column in range(predicted.shape[1]):
                agent = agents.start + column
                rows = self._finite_rows(agent)
                if len(points := self.states[rows, agent]):
                    predicted[rows, column] = self.problem.predictions(agent, points)
            scores[:, :, agents] = self._score(predicted)
        scores[:, ~self.finite] = np.nan
        return dict(zip(SCORES, scores, strict=True))

    @cached_property
    def server_scores(self) -> dict[str, Floats]:
        """The server's scores on the test data, by the prediction rule of the first cost."""
        scores = np.full((len(SCORES), len(self.server)), np.nan)
        rows = np.isfinite(self.server).all(axis=1)
        if rows.any():
            scores[:, rows] = self._score(self.problem.predictions(None, self.server[rows]))
        return dict(zip(SCORES, scores, strict=True))

    def _score(self, predicted: NDArray[Any]) -> Floats:
        assert self.problem.held_out is not None
        return self.problem.held_out.scores(predicted, labels="labels" not in self.problem.lacking)

    def _finite_rows(self, agent: int) -> Any:
        return slice(None) if self.all_finite else self.finite[:, agent]

    def _blocks(self, width: int) -> list[slice]:
        snapshots, agents = self.finite.shape
        step = max(1, _BLOCK // (snapshots * width))
        return [slice(start, start + step) for start in range(0, agents, step)]


def norms(vectors: Floats) -> Floats:
    """Return Euclidean norms along the last axis."""
    return np.asarray(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)))


def _where_finite(measure: Callable[[Floats], Any], points: Floats) -> Floats:
    values = np.full(len(points), np.nan)
    rows = np.isfinite(points).all(axis=1)
    values[rows] = measure(points[rows])
    return values
