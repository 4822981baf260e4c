"""A run's life: what it has handed in so far, and the record that it ends in."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from pytest_heurbench import untimed
from pytest_heurbench.capture.attachments import BoundedLog
from pytest_heurbench.capture.budget import BudgetSpent, Ending, grace, is_budget_spent, slack
from pytest_heurbench.capture.case import Case
from pytest_heurbench.capture.clock import Clock, Pause
from pytest_heurbench.capture.trace import Tracer
from pytest_heurbench.capture.values import as_objective, first_not_finite
from pytest_heurbench.errors import HeurbenchError
from pytest_heurbench.record import (
    NetworkFacts,
    NotFinite,
    Number,
    Objective,
    RunRecord,
    Sense,
    bound_violation,
)

if TYPE_CHECKING:
    from pytest_heurbench.capture.mirror import Mirror

__tracebackhide__ = True

_LONGEST_MESSAGE = 2000


class ProgramCrashed(HeurbenchError):
    """An external solver died of a signal, or exited with a code that means failure."""


class Given(msgspec.Struct, omit_defaults=True, gc=False):
    """What the body has said about its result, apart from the trace."""

    sense: Sense
    objective: Objective | None = None
    time: float = 0.0  # on the timer, when the objective was recorded
    unsolved: bool = False  # the recorded objective was the worst infinity
    lb: Objective | None = None
    ub: Objective | None = None
    metrics: dict[str, Number | NotFinite] = {}
    feasible: bool = True
    soft_failure: str | None = None
    invalid: str | None = None  # the reason
    program_peak: int | None = None  # resident bytes of its external programs

    @property
    def infeasible(self) -> str | None:
        """The reason, if the run is."""
        return self.soft_failure or (None if self.feasible else "The run recorded feasible=False.")


class RunState:
    """Executes a run's body with ``execute``, and turns it into a record with ``finish``."""

    watches_budget = False
    ending: Ending | None = None
    peak_memory: int | None = None  # of an isolated process; external programs' takes its place
    network_facts: NetworkFacts | None = None
    mirror: Mirror | None = None  # under isolation: what the parent sees if this process dies

    def __init__(self, case: Case, seed: int, repeat: int) -> None:
        self.case, self.seed, self.repeat = case, seed, repeat
        self.given = Given(case.sense or "min")
        self.clock = Clock(case.time_limit)
        self.tracer = Tracer(self.clock, case.sense != "max", case.max_evaluations)
        self.callbacks: list[Callable[[], object]] = []
        self.files: dict[str, bytes] = {}
        self.logs: dict[str, BoundedLog] = {}

    @property
    def sense(self) -> Sense:
        return self.given.sense

    def execute(self, body: Callable[[], object]) -> BaseException | None:
        """Time the body, call the ``at_end`` callbacks, and return the first exception."""
        clock = self.clock
        error: BaseException | None = None
        untimed.pauses.append(self._paused)
        try:
            if not clock.explicit:
                clock.open()
            body()
        except BaseException as raised:
            error = None if is_budget_spent(raised) else raised
        finally:
            clock.close_all()
            untimed.pauses.pop()
        while self.callbacks:
            try:
                self.callbacks.pop(0)()
            except (Exception, BudgetSpent) as raised:
                error = error or (None if is_budget_spent(raised) else raised)
        return error

    def finish(self, error: BaseException | None = None) -> RunRecord:
        """Return the record of the run, which ended in ``error`` if one is given."""
        case, given, instance = self.case, self.given, self.case.instance
        if error is not None:
            self.ending = self._ending_of(error)
        objective = self._objective()
        record = RunRecord(
            experiment=case.experiment, algorithm=case.algorithm, instance=instance.name,
            seed=self.seed, repeat=self.repeat, status="ok", sense=given.sense,
            objective=objective, lb=given.lb, ub=given.ub, metrics=given.metrics or None,
            wall_time=self.clock.wall, cpu_time=max(self.clock.cpu, 0.0),
            evaluations=self.tracer.count[0] or None,
            peak_memory=given.program_peak if self.logs else self.peak_memory,
            network=self.network_facts, size=instance.size, features=instance.features or None,
            known_lb=instance.lb, known_ub=instance.ub, fingerprint=instance.fingerprint,
            deterministic=case.deterministic, time_limit=case.time_limit,
            max_evaluations=case.max_evaluations, memory_limit=case.memory_limit,
            bound_tolerance=case.bound_tolerance,
        )  # fmt: skip
        if self.tracer.points:
            self._add_trace(record)
        if ending := self._status(record):
            record.status, record.message = ending[0], ending[1][:_LONGEST_MESSAGE]
        return record

    def all_files(self) -> dict[str, bytes]:
        if not self.logs:
            return self.files
        return {name: log.content() for name, log in self.logs.items()} | self.files

    # What the body hands in

    def checked(self, value: Any, name: str) -> Objective | None:
        """Return an objective or bound if it is finite. NaN makes the run invalid."""
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return value
        number = as_objective(value, name)
        odd = first_not_finite(number)
        if odd is None:
            return number
        unknown_is_low = name == "lb" or (name == "objective" and self.sense == "max")
        if math.isnan(odd) or (name == "objective" and (odd < 0) != unknown_is_low):
            self.given.invalid = f"the {name} is {number}, which no solution can have."
            self.publish()
        return None

    def start_explicit_timing(self) -> None:
        self.clock.make_explicit()
        self.given.time = 0.0
        if self.tracer.points:
            self.tracer.replace([(0.0, *point[1:]) for point in self.tracer.points])

    def publish(self) -> None:
        if self.mirror:
            self.mirror.publish(self.given)

    def keep_file(self, name: str, content: bytes) -> None:
        if self.mirror:
            self.mirror.send("file", name, content)
        else:
            self.files[name] = content

    def keep_log(self, name: str, chunk: bytes) -> None:
        log = self.logs.setdefault(name, BoundedLog())
        if self.mirror:
            self.mirror.send("log", name, chunk)
        else:
            log.add(chunk)

    def _paused(self) -> Pause:
        return Pause(self.clock)

    # The record

    def _ending_of(self, error: BaseException) -> Ending:
        if isinstance(error, SystemExit):
            return "crash", f"The run called sys.exit({error.code!r})."
        if isinstance(error, ProgramCrashed):
            return "crash", str(error)
        if isinstance(error, MemoryError) and self.case.memory_limit is not None:
            return "memory", "The run raised MemoryError."
        return "error", f"{type(error).__name__}: {error}".removesuffix(": ")

    def _objective(self) -> Objective | None:
        """Return the recorded objective, unless it was found too late; else the trace's best."""
        given, tracer, limit = self.given, self.tracer, self.case.time_limit
        if given.objective is None:
            return None if given.unsolved else tracer.best
        late = tracer.found_late or tracer.count[0] > tracer.max_evaluations
        if limit is not None and given.time > limit:
            late |= given.time > limit + (grace if self.watches_budget else slack)(limit)
        if not late or not tracer.improves(given.objective):
            return given.objective
        if tracer.best is None and self.ending is None:
            self.ending = "timeout", "The run's only result came after its budget."
        return tracer.best

    def _add_trace(self, record: RunRecord) -> None:
        """End the trace on the recorded result, and give the record the best bounds traced."""
        tracer = self.tracer
        if not self.given.infeasible:
            moment = min(self.given.time or self.clock.wall, self.clock.limit)
            count = int(min(tracer.count[0], tracer.max_evaluations))
            tracer.offer(record.objective, record.lb, record.ub, moment, count)
        record.lb, record.ub, record.trace = tracer.lb, tracer.ub, tracer.trace()

    def _status(self, record: RunRecord) -> Ending | None:
        given = self.given
        if self.ending and self.ending[0] in ("error", "crash"):
            return self.ending
        invalid = given.invalid or self._violation(record)
        if invalid:
            return "invalid", invalid[0].upper() + invalid[1:]
        if given.infeasible:
            return "infeasible", given.infeasible
        if given.unsolved and not self.ending:
            return "infeasible", "The run recorded an infinite objective."
        return self.ending

    def _violation(self, record: RunRecord) -> str | None:
        if record.lb is record.ub is record.known_lb is record.known_ub is None:
            return None
        # An infeasible point may well score beyond a bound. The trace's best may not.
        best = self.tracer.best if record.trace else record.objective
        if self.given.infeasible:
            best = None
        if best is not record.objective:
            record = msgspec.structs.replace(record, objective=best)
        return bound_violation(record)
