"""Turns snapshots into metric values as they come, and keeps only a few states at a time."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.batch import Batch
from pytest_heurbench.network.counters import Counters
from pytest_heurbench.network.layout import Layers, Layout, as_numbers, write
from pytest_heurbench.network.metric import BulkMetric, CounterMetric, Metric, Snapshot
from pytest_heurbench.network.problem import COST_METHODS, Problem
from pytest_heurbench.network.state_file import StateFile
from pytest_heurbench.network.tensors import is_tensor, restored

__tracebackhide__ = True

States: TypeAlias = NDArray[Any] | Mapping[int, Layers]  # all agents' rows, or some by number

_BUFFERED_NUMBERS = 2**18  # 2 MiB of states, or one snapshot if that is larger
_MOST_BUFFERED = 256


class History:
    """The snapshots of one run.

    Metrics that run users' code are measured at once: that code may read variables which the
    loop goes on to change, and its errors belong to the snapshot that caused them. The others
    wait for the buffer to fill, and are measured in bulk.
    """

    def __init__(
        self,
        problem: Problem,
        counters: Counters,
        layout: Layout,
        metrics: Sequence[Metric],
        state_file: StateFile | None,
    ) -> None:
        self.iterations: list[int] = []
        self.times: list[float] = []
        self.totals: list[Floats] = []
        self.layout = layout
        self.diverged_at: int | None = None  # since when some state has not been finite
        self.diverged_node = ""
        self._problem, self._counters, self._state_file = problem, counters, state_file
        measured = [metric for metric in metrics if not isinstance(metric, CounterMetric)]
        self._prompt = [metric for metric in measured if self._runs_users_code(metric)]
        self._bulk = [metric for metric in measured if not self._runs_users_code(metric)]
        self._chunks: dict[str, list[tuple[int, Floats]]] = {m.name: [] for m in measured}

        width = max(counters.agents * layout.size, problem.widest)
        capacity = min(max(_BUFFERED_NUMBERS // width, 1), _MOST_BUFFERED)
        self._states = np.empty((capacity, counters.agents, layout.size))
        self._server = np.full((capacity, layout.size), np.nan)
        self._selected = np.empty(capacity)
        self._first = 0  # the position, among all snapshots, of the buffer's first row
        self._row = 0  # of the latest states
        self._unseen = set(range(counters.agents))
        self._server_from: int | None = None  # a position
        self._open = False  # the latest snapshot may still be added to
        self._live: dict[int, Layers] = {}  # the latest tensors, which the loop may still train
        self._measured = False  # its prompt metrics are up to date

    def add(
        self,
        iteration: int,
        time: float,
        states: States,
        server: Layers | None,
    ) -> None:
        """Take checked states. Agents that they leave out keep their latest ones."""
        whole = len(states) == self._counters.agents
        if not (self._open and iteration == self.iterations[-1]):
            self._begin(iteration, carry=not whole)
        self.times[-1], self.totals[-1] = time, self._counters.totals.copy()
        self._selected[self._row] = self._counters.selected_fraction
        if self._counters.rounds:
            self._problem.lacking.discard("selections")
        if isinstance(states, np.ndarray):
            self._states[self._row] = states
            self._unseen.clear()
        else:
            for agent, layers in states.items():
                write(layers, self._states[self._row, agent])
            self._unseen -= states.keys()
            if self.layout.has_tensors:
                self._live.update(states)
        if server is not None:
            write(server, self._server[self._row])
            if self.layout.has_tensors:
                self._live[self._counters.agents] = server
            self._counters.has_server = True
            self._problem.lacking.discard("server")
            if self._server_from is None:
                self._server_from = len(self.iterations) - 1
        self._measured = False
        if whole:
            self._measure_latest()

    def finish(self) -> None:
        """Measure what is left. Whatever goes wrong, the earlier snapshots keep their values."""
        try:
            self._close()
        finally:
            self._flush()
            del self._states, self._server, self._live  # tracebacks can keep a finished run alive

    def values(self, metric: Metric) -> Floats:
        """Return a measured metric as snapshots × (agents or 1)."""
        chunks = self._chunks[metric.name]
        width = chunks[0][1].shape[1] if chunks else 1
        values = np.full((len(self.iterations), width), np.nan)
        for start, chunk in chunks:
            values[start : start + len(chunk)] = chunk
        return values

    def _runs_users_code(self, metric: Metric) -> bool:
        if not isinstance(metric, BulkMetric):
            return True
        return not self._problem.ready and not COST_METHODS.isdisjoint(metric.needs)

    def _begin(self, iteration: int, *, carry: bool) -> None:
        self._close()
        if len(self.iterations) - self._first == len(self._states):
            self._flush()
        previous, self._row = self._row, len(self.iterations) - self._first
        if previous != self._row:
            self._server[self._row] = self._server[previous]
            if carry:
                self._states[self._row] = self._states[previous]
        self.iterations.append(iteration)
        self.times.append(0.0)
        self.totals.append(self._counters.totals)
        self._open = True

    def _close(self) -> None:
        if not self._open:
            return
        if self._unseen:
            iteration = self._discard_latest()
            raise InputError(
                f"The first snapshot, at iteration {iteration}, lacks the states of the agents "
                f"{listed(sorted(self._unseen))}. Start with every agent's state."
            )
        if not self._measured:
            self._measure_latest()
        self._open = False
        if self._state_file:
            server = None if self._server_from is None else self._server[self._row]
            self._state_file.add(self.iterations[-1], self._states[self._row], server)

    def _discard_latest(self) -> int:
        self._open = False
        self.times.pop()
        self.totals.pop()
        for chunks in self._chunks.values():
            if chunks and chunks[-1][0] == len(self.times):
                chunks.pop()
        return self.iterations.pop()

    def _measure_latest(self) -> None:
        if self._prompt:
            counted = self._counters.totals.copy()
            try:
                with self._training_restored():
                    self._measure(self._prompt, self._row, self._row + 1)
            except BaseException:
                self._discard_latest()
                raise
            finally:  # a user's metric may have called the counted costs
                self._counters.totals[:] = counted
        self._measured = True

    def _training_restored(self) -> AbstractContextManager[None]:
        if not self._live:
            return nullcontext()
        return restored(filter(is_tensor, chain.from_iterable(self._live.values())))

    def _flush(self) -> None:
        if count := len(self.iterations) - self._first:
            # BLAS threads spin on after their work, and would add that to the run's CPU time.
            with _thread_pools().limit(limits=1, user_api="blas"):
                self._watch(self._measure(self._bulk, 0, count))
            self._first += count

    def _measure(self, metrics: Sequence[Metric], start: int, stop: int) -> Batch:
        rows, position = slice(start, stop), self._first + start
        buffered = self._states[rows], self._server[rows], self._selected[rows]
        with np.errstate(all="ignore"):  # divergence is a result, not a warning
            batch = Batch(self._problem, *buffered)
            for metric in metrics:
                if self._problem.lacking.isdisjoint(metric.needs):
                    self._keep(metric, batch, position)
        return batch

    def _keep(self, metric: Metric, batch: Batch, position: int) -> None:
        try:
            bulk = isinstance(metric, BulkMetric)
            values = metric.compute(batch) if bulk else self._users_values(metric, batch)
        except Exception as error:
            ours = isinstance(error, InputError)
            cause = error if ours else f"it raised {type(error).__name__}: {error}"
            raise InputError(
                f"Cannot measure {metric.name!r} at iteration {self.iterations[position]}: {cause}"
            ) from (error.__cause__ if ours else error)
        chunks = self._chunks[metric.name]
        if chunks and chunks[-1][0] == position:  # a second snapshot of one iteration
            chunks.pop()
        if values is not None:
            chunks.append((position, values.reshape(len(batch.states), -1)))

    def _users_values(self, metric: Metric, batch: Batch) -> Floats | None:
        server = None if self._server_from is None else batch.server[0]
        if not batch.all_finite or (server is not None and not np.isfinite(server).all()):
            return None
        problem, agents = self._problem, self._counters.agents
        snapshot = Snapshot(
            iteration=self.iterations[-1],
            states=_read_only_copy(batch.states[0]),
            mean=_read_only_copy(batch.mean[0]),
            server=_read_only_copy(server),
            x_optimal=_read_only_copy(problem.x_optimal),
            costs=problem.costs,
            test_data=problem.test_data,
            counters=self._counters.by_name(_read_only_copy(self.totals[-1])),
        )
        values = as_numbers(metric.compute(snapshot), "its result").astype(float)
        chunks = self._chunks[metric.name]
        sizes = chunks[0][1].shape[1:] if chunks else (1, agents, agents + 1)
        if values.ndim > 1 or values.size not in sizes:
            raise InputError(
                f"its result has the shape {values.shape}. Return one number at every snapshot, or "
                f"at every snapshot one for each of the {agents} agents."
            )
        return values

    def _watch(self, batch: Batch) -> None:
        """Note since when states have not been finite. A run that recovers has not diverged."""
        serverless = len(self.iterations) if self._server_from is None else self._server_from
        server_fine = np.asarray(np.isfinite(batch.server).all(axis=1))
        server_fine[: max(serverless - self._first, 0)] = True
        fine = np.flatnonzero(batch.finite.all(axis=1) & server_fine)
        if len(fine):
            self.diverged_at = None
        row = fine[-1] + 1 if len(fine) else 0
        if self.diverged_at is None and row < len(server_fine):
            self.diverged_at = self.iterations[self._first + row]
            agents = np.flatnonzero(~batch.finite[row])
            self.diverged_node = f"agent {agents[0]}" if len(agents) else "the server"


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()  # finding the libraries takes milliseconds


def _read_only_copy(array: Floats | None) -> Any:
    if array is None:
        return None
    copy = array.copy()
    copy.flags.writeable = False
    return copy
