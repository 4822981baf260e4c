"""The ``run`` fixture: one algorithm on one instance with one seed."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from pytest_heurbench.capture.attachments import as_file
from pytest_heurbench.capture.case import Case
from pytest_heurbench.capture.clock import Pause, Timer
from pytest_heurbench.capture.state import RunState
from pytest_heurbench.capture.tracking import tracked
from pytest_heurbench.capture.values import as_number
from pytest_heurbench.errors import InputError
from pytest_heurbench.record import RESERVED_NAMES, NetworkFacts, Sense, json_safe

if TYPE_CHECKING:
    from pytest_heurbench.capture.command import CommandResult
    from pytest_heurbench.capture.solver_log import Pattern

__tracebackhide__ = True

Function = TypeVar("Function", bound=Callable[..., Any])
_NOTHING: Any = object()


class Run:
    """What a test uses to time its algorithm and to hand in the result.

    Whoever executes the run does so through ``state``, which also builds the record.
    """

    def __init__(self, case: Case, seed: int, repeat: int = 0) -> None:
        self.seed = seed
        self.repeat = repeat
        self.case = case
        self.state = RunState(case, seed, repeat)

    def __repr__(self) -> str:
        return f"<Run of {self.case.algorithm} on {self.case.instance.name}, seed {self.seed}>"

    def __deepcopy__(self, memo: object) -> Run:
        return self  # solvers copy their callbacks, which must still report to this run

    @cached_property
    def rng(self) -> np.random.Generator:
        """``numpy.random.default_rng(seed)``, made off the timer."""
        with self.paused():
            return np.random.default_rng(self.seed)

    # Time

    def timer(self) -> AbstractContextManager[None]:
        """Time only what is inside such blocks, rather than the whole body."""
        if not self.state.clock.explicit:
            self.state.start_explicit_timing()
        return Timer(self.state.clock)

    def paused(self) -> AbstractContextManager[None]:
        """Keep a block off the timer."""
        return Pause(self.state.clock)

    @property
    def elapsed(self) -> float:
        """The seconds on the timer so far."""
        return self.state.clock.elapsed

    # Budget

    @property
    def evaluations(self) -> int:
        """How many evaluations have been counted so far."""
        return self.state.tracer.count[0]

    def should_stop(self) -> bool:
        """Say whether the time or the evaluations are used up."""
        state = self.state
        state.watches_budget = True
        tracer = state.tracer
        return perf_counter() >= state.clock.deadline or tracer.count[0] >= tracer.max_evaluations

    @property
    def remaining(self) -> float:
        """The seconds left. With only ``max_evaluations``, the evaluations; with neither, inf."""
        if self.case.time_limit is None:
            return self.remaining_evaluations
        self.state.watches_budget = True
        return max(self.case.time_limit - self.elapsed, 0.0)

    @property
    def remaining_evaluations(self) -> float:
        """The evaluations left: an integer, or inf without ``max_evaluations``."""
        return max(self.state.tracer.max_evaluations - self.evaluations, 0)

    # Results

    def record(
        self,
        objective: Any = None,
        *,
        lb: Any = None,
        ub: Any = None,
        feasible: Any = None,
        evaluations: Any = None,
        **metrics: Any,
    ) -> None:
        """Hand in the result, the bounds that the run proved, and further numbers.

        A later call replaces the values that it gives again. ``evaluations`` is for a solver
        that counts its own.
        """
        state = self.state
        given = state.given
        if objective is not None:
            given.objective = state.checked(objective, "objective")
            given.unsolved = given.objective is None
            given.time = state.clock.elapsed
        if lb is not None:
            given.lb = state.checked(lb, "lb")
        if ub is not None:
            given.ub = state.checked(ub, "ub")
        if feasible is not None:
            given.feasible = bool(feasible)
        if evaluations is not None:
            self._count_up_to(evaluations)
        for name, value in metrics.items():
            if name in RESERVED_NAMES or name in self.case.instance.features:
                owner = (
                    "a column of the results"
                    if name in RESERVED_NAMES
                    else "the instance's feature"
                )
                raise InputError(f"{name!r} is {owner}. Give the metric another name.")
            if value is not None:
                given.metrics[name] = json_safe(as_number(value, f"The metric {name!r}"))
        state.publish()

    def improve(
        self,
        objective: Any = None,
        lb: Any = None,
        ub: Any = None,
        *,
        time: Any = None,
        evaluations: Any = None,
    ) -> None:
        """Add a point to the trace, if it improves the objective or a bound within the budget.

        ``time`` and ``evaluations`` are for a solver that reports its own, perhaps afterwards.
        """
        state = self.state
        tracer = state.tracer
        if objective is not None:
            objective = state.checked(objective, "objective")
        if lb is not None:
            lb = state.checked(lb, "lb")
        if ub is not None:
            ub = state.checked(ub, "ub")
        count = tracer.count[0] if evaluations is None else self._count_up_to(evaluations)
        moment = state.clock.elapsed if time is None else _amount(time, "time")
        tracer.offer(objective, lb, ub, moment, count)

    def track(self, function: Function) -> Function:
        """Wrap an objective function: count its evaluations, trace it, and stop at the budget.

        A function that returns a list or an array has evaluated that many points.
        """
        if not callable(function):
            raise InputError(f"run.track takes the objective function, not {function!r}.")
        self.state.watches_budget = True
        return cast(Function, tracked(function, self.state.tracer))

    def command(
        self,
        argv: Sequence[object],
        objective: Pattern | None = None,
        lb: Pattern | None = None,
        ub: Pattern | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        exit_codes: int | Sequence[int] = 0,
        no_solution: Pattern | None = None,
    ) -> CommandResult:
        """Run a program without a shell, and trace the lines of its output that match.

        Each pattern's first group is the number. A line that matches ``no_solution`` excuses a
        log without objectives. ``env`` adds to the environment.
        """
        with self.paused():
            from pytest_heurbench.capture.command import Command
            from pytest_heurbench.capture.solver_log import SolverLog

            log = SolverLog(self, objective=objective, lb=lb, ub=ub, no_solution=no_solution)
            command = Command(argv, cwd, env, exit_codes)
        return command.execute(self.state, log)

    def attach(self, name: Any, value: Any = _NOTHING, /) -> None:
        """Keep a solution with the run: ``attach(solution)`` or ``attach("name", value)``.

        Lists, arrays and dicts become JSON. Text, bytes and a ``Path``'s content stay as they are.
        """
        with self.paused():
            if value is _NOTHING:
                name, value = "solution", name
            self.attach_file(*as_file(name, value))

    def _count_up_to(self, evaluations: Any) -> int:
        count = self.state.tracer.count
        reported = int(_amount(evaluations, "evaluations"))
        count[0] = max(count[0], reported)
        return reported

    # For recorders that build on a run, such as `network`

    def attach_file(self, name: str, content: bytes) -> None:
        """Keep a file with the run, under exactly this name."""
        self.state.keep_file(name, content)

    def at_end(self, callback: Callable[[], object]) -> None:
        """Call ``callback`` once the body has ended, however it did, with the timer stopped."""
        self.state.callbacks.append(callback)

    def adopt_sense(self, sense: Sense) -> None:
        """Set the sense, where the marker and the instances left it open."""
        tracer = self.state.tracer
        settled = self.case.sense or (self.state.sense if tracer.points else sense)
        if settled != sense:
            raise InputError(
                f"This objective needs sense={sense!r}, but the run has sense={settled!r}. "
                "Change the marker's sense, or choose another objective."
            )
        self.state.given.sense = sense
        tracer.minimise = sense == "min"
        self.state.publish()

    def fail_softly(self, message: str) -> None:
        """Mark the run ``infeasible``, which ranks it worst and does not fail the test."""
        self.state.given.soft_failure = message
        self.state.publish()

    @property
    def network_facts(self) -> NetworkFacts | None:
        return self.state.network_facts

    @network_facts.setter
    def network_facts(self, facts: NetworkFacts | None) -> None:
        self.state.network_facts = facts


def _amount(value: Any, name: str) -> float:
    amount = as_number(value, name)
    if not 0 <= amount < 2**62:
        raise InputError(f"{name} must be finite and at least 0, not {amount}.")
    return amount
