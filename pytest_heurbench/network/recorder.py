"""The ``network`` fixture: what a decentralised or federated algorithm reports to."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from pytest_heurbench.capture.budget import budget_spent
from pytest_heurbench.capture.run import Run
from pytest_heurbench.errors import InputError
from pytest_heurbench.network import outcome
from pytest_heurbench.network.choice import Wanted, choose_metrics
from pytest_heurbench.network.counted_cost import CountedCost
from pytest_heurbench.network.counters import INTEGERS, Counters
from pytest_heurbench.network.counters import SERVER as SERVER
from pytest_heurbench.network.history import History, States
from pytest_heurbench.network.layout import Layout, as_model
from pytest_heurbench.network.metric import Metric
from pytest_heurbench.network.problem import COST_METHODS, Problem
from pytest_heurbench.network.state_file import StateFile
from pytest_heurbench.record import NetworkFacts

__tracebackhide__ = True

_NUMBERS = (int, float, np.integer, np.floating)


class Network:
    """Records one run's states, calls and messages, and measures metrics from them."""

    def __init__(self, run: Run, metrics: Iterable[Metric]) -> None:
        self._run = run
        self._offered = metrics
        self._attached: Counters | None = None
        self._history: History | None = None
        self._timed_explicitly = False

    def attach(
        self,
        costs: Iterable[Any] | int,
        x_optimal: Any = None,
        test_data: tuple[Any, Any] | None = None,
        metrics: Iterable[Wanted] | None = None,
        *,
        objective: Wanted | None = None,
        average: Literal["binary", "macro", "micro"] | None = None,
        keep_states: str | os.PathLike[str] | None = None,
    ) -> list[Any]:
        """Declare the agents, and return their costs wrapped to count calls.

        Parameters
        ----------
        costs
            One cost for each agent, or only the number of agents.
        x_optimal
            The point that minimises the plain mean of the costs.
        test_data
            ``(features, targets)``.
        metrics
            Names or ``Metric``s; by default all that are available.
        objective
            The metric whose final value is the run's objective.
        average
            For precision and recall; by default ``"binary"`` for two classes, else ``"macro"``.
        keep_states
            A folder in which to keep the raw states of every snapshot.
        """
        run = self._run
        with run.paused():
            if self._attached:
                raise InputError("network.attach() was called twice in one run. Call it once.")
            bare = _bare_costs(costs)
            self._problem = Problem(bare, x_optimal, test_data, average)
            self._metrics, self._objective = choose_metrics(self._offered, metrics, objective)
            if self._objective:
                self._require_objective(self._objective, yet_to_come=("server", "selections"))
                run.adopt_sense("min" if self._objective.better == "lower" else "max")
            name = f"{run.case.algorithm}-{run.case.instance.name}-{run.seed}"
            self._state_file = None if keep_states is None else StateFile(keep_states, name)
            self._attached = counters = Counters(len(bare))
            run.at_end(self._finish)
            return [CountedCost(cost, agent, counters) for agent, cost in enumerate(bare)]

    def snapshot(self, iteration: int, states: Any, server: Any = None) -> None:
        """Measure the agents' states, off the run's timer.

        ``states`` is agents × dimension, or one model for each agent. A mapping of agent to state,
        or ``None`` for a state, leaves the other agents at their latest snapshot; so it is with
        the server. Calls with the same iteration add up to one snapshot. One past the time limit
        ends a run that does not watch its budget itself.
        """
        with self._run.paused():
            counters = self._counters
            self._check_iteration(iteration)
            layout, checked = self._checked(states, iteration)
            what = f"the server's state at iteration {iteration}"
            server_layers = None if server is None else layout.layers(server, what)
            if not self._history:
                self._problem.adopt(layout)
                self._history = History(
                    self._problem, counters, layout, self._metrics, self._state_file
                )
            self._follow_timer(self._history)
            self._history.add(int(iteration), self._run.elapsed, checked, server_layers)
        state = self._run.state
        if self._history.times[-1] >= state.clock.limit and not state.watches_budget:
            state.watches_budget = True
            raise budget_spent()  # or the hard limit would kill the run, and its snapshots with it

    def message(self, sender: Any, receiver: Any, size: Any = 1, dropped: Any = False) -> None:
        """Count a message, or arrays of them. ``size`` is in models: 0.1 is a tenth of one."""
        counters = self._counters
        alike = isinstance(size, _NUMBERS) and isinstance(dropped, (bool, np.bool_))
        if alike and (pairs := counters.few_pairs(sender, receiver)):
            counters.messages_alike(pairs, float(size), bool(dropped))  # quicker than a pause
            return
        with self._run.paused():
            counters.messages(sender, receiver, size, dropped)

    def select(self, clients: Any) -> None:
        """Count one federated round, and the clients selected for it: indices or a mask."""
        with self._run.paused():
            self._counters.select(clients)

    def count(self, counter: str, amounts: Any) -> None:
        """Add to a counter: one amount for each agent, or one number for all of them."""
        with self._run.paused():
            self._counters.add(counter, amounts)

    @property
    def _counters(self) -> Counters:
        if self._attached is None:
            raise InputError("Call network.attach(costs) first, so that the agents are known.")
        return self._attached

    def _follow_timer(self, history: History) -> None:
        """The first ``run.timer()`` declares all earlier time to be preparation."""
        if self._run.state.clock.explicit and not self._timed_explicitly:
            self._timed_explicitly = True
            history.times[:] = [0.0] * len(history.times)

    def _check_iteration(self, iteration: Any) -> None:
        if not isinstance(iteration, INTEGERS) or not 0 <= int(iteration) < 2**63:
            raise InputError(f"The iteration must be an integer of 0 or more, not {iteration!r}.")
        if self._history and self._history.iterations and iteration < self._history.iterations[-1]:
            raise InputError(
                f"The iteration goes backwards, from {self._history.iterations[-1]} to "
                f"{iteration}. Number the snapshots of a run in rising order."
            )

    def _checked(self, states: Any, iteration: int) -> tuple[Layout, States]:
        """Return the run's layout, and the states as a matrix or as arrays by agent."""
        if self._history:
            matrix = self._history.layout.matrix(states, self._counters.agents)
            if matrix is not None:
                return self._history.layout, matrix
        layout = self._history.layout if self._history else None
        arrays = {}
        for agent, state in self._by_agent(states, iteration):
            if state is not None:
                what = f"the state of agent {agent} at iteration {iteration}"
                if layout is None:
                    if isinstance(state, Iterator):  # which can be read only once
                        state = list(state)
                    layout = Layout(state, what)
                arrays[agent] = layout.layers(state, what)
        if layout is None:
            raise InputError("The first snapshot has no states. Start with every agent's state.")
        return layout, arrays

    def _by_agent(self, states: Any, iteration: int) -> Iterable[tuple[int, Any]]:
        counters = self._counters
        if isinstance(states, Mapping):
            given = {counters.node(key, "state's key"): state for key, state in states.items()}
            if counters.agents in given:
                raise InputError("Pass the server's state as server=, not among the states.")
            return given.items()
        if hasattr(states, "__array__"):
            states = as_model(states, f"the states at iteration {iteration}")
        rows = list(states) if np.iterable(states) else []
        if len(rows) != counters.agents:
            raise InputError(
                f"The states at iteration {iteration} have the shape "
                f"{getattr(states, 'shape', (len(rows),))}, but there are {counters.agents} "
                "agents. Pass agents × dimension, or a mapping of agent to state."
            )
        return enumerate(rows)

    def _require_objective(self, objective: Metric, yet_to_come: Iterable[str] = ()) -> None:
        if reason := self._problem.reason(objective, yet_to_come):
            raise InputError(f"The objective {objective.name!r} is unavailable: {reason}.")

    def _finish(self) -> None:
        history, self._history = self._history, None
        try:
            if history:
                history.finish()
        finally:
            if self._state_file:
                self._state_file.close()
            self._hand_over(history)

    def _hand_over(self, history: History | None) -> None:
        run, objective = self._run, self._objective
        run.network_facts = facts = NetworkFacts(objective=objective.name if objective else None)
        if not history or not history.iterations:
            reason = "the run took no snapshot: call network.snapshot()"
            facts.unavailable = {metric.name: reason for metric in self._metrics}
            if objective:
                raise InputError(f"The objective {objective.name!r} is unavailable: {reason}.")
            return
        reasons = {metric.name: self._problem.reason(metric) for metric in self._metrics}
        facts.unavailable = {name: reason for name, reason in reasons.items() if reason}
        facts.iteration = history.iterations[-1]
        available = [metric for metric in self._metrics if not reasons[metric.name]]
        kept = self._state_file.path if self._state_file else None
        finals = outcome.store_series(run, history, self._counters, available, kept)
        outcome.record_finals(run, finals)
        if message := outcome.divergence(history, available, finals):
            facts.diverged = True
            run.fail_softly(message)
        elif objective:
            self._require_objective(objective)
            outcome.record_objective(run, objective.name, finals[objective.name])


def _bare_costs(costs: Any) -> list[Any]:
    if isinstance(costs, INTEGERS):
        costs = [None] * int(costs)
    if isinstance(costs, Mapping) or not np.iterable(costs) or not (given := list(costs)):
        raise InputError(
            f"network.attach() takes a list of one cost for each agent, not {costs!r:.80}."
        )
    for agent, cost in enumerate(given):
        if cost is not None and not any(hasattr(cost, method) for method in COST_METHODS):
            raise InputError(
                f"The cost of agent {agent} is a {type(cost).__name__}. A cost is an object with "
                "the methods function(x) and gradient(x)."
            )
    return [cost.__wrapped__ if isinstance(cost, CountedCost) else cost for cost in given]
