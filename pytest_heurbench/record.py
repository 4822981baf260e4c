"""What one run leaves behind. The same record crosses a process, an xdist link and the disk."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

import msgspec

Sense: TypeAlias = Literal["min", "max"]
Status: TypeAlias = Literal["ok", "infeasible", "timeout", "memory", "invalid", "error", "crash"]
Number: TypeAlias = int | float
Objective: TypeAlias = Number | tuple[Number, ...]  # a tuple is compared lexicographically
Feature: TypeAlias = bool | int | float | str | None
Bounds: TypeAlias = tuple[Objective | None, Objective | None]  # (lb, ub)
NotFinite: TypeAlias = Literal["nan", "inf", "-inf"]  # JSON has no such numbers

FAILS_THE_ITEM: frozenset[Status] = frozenset({"invalid", "error", "crash"})
BOUND_TOLERANCE = 1e-6

# The columns of Experiment.rows(), before features and metrics.
COLUMNS = (
    "experiment", "algorithm", "instance", "seed", "status", "sense", "objective", "lb", "ub",
    "gap", "gap_low", "gap_high", "size", "wall_time", "cpu_time", "evaluations", "peak_memory",
)  # fmt: skip
# No feature or metric may take these names, which exports and imports use.
RESERVED_NAMES = frozenset({*COLUMNS, "optimum", "bound_tolerance"})


class Trace(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The best objective and bounds so far, as parallel lists in order of time."""

    objective: list[Objective | None]  # None while only a bound is known
    time: list[float] | None = None  # seconds on the run's timer
    evaluations: list[int] | None = None
    lb: list[Objective | None] | None = None
    ub: list[Objective | None] | None = None


class NetworkFacts(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """How far a network run got. Its series are in the file ``network.npz``."""

    iteration: int | None = None  # of the last snapshot
    diverged: bool = False
    objective: str | None = None  # the metric that serves as the run's objective
    unavailable: dict[str, str] = {}


class RunRecord(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One algorithm on one instance with one seed. ``None`` means unknown."""

    experiment: str
    algorithm: str
    instance: str
    seed: int
    repeat: int = 0  # the seed's position k among the item's seeds
    status: Status
    message: str | None = None  # why the status is not "ok"

    objective: Objective | None = None  # finite
    lb: Objective | None = None  # bounds that this run proved
    ub: Objective | None = None
    wall_time: float | None = None  # seconds
    cpu_time: float | None = None
    evaluations: int | None = None
    peak_memory: int | None = None  # resident bytes
    metrics: dict[str, Number | NotFinite] | None = None
    trace: Trace | None = None
    network: NetworkFacts | None = None
    files: dict[str, str] | None = None  # name -> path inside the results folder

    sense: Sense = "min"
    size: Number | None = None
    features: dict[str, Feature] | None = None
    known_lb: Objective | None = None  # bounds that came with the instance
    known_ub: Objective | None = None
    fingerprint: str | None = None  # of the instance's content

    deterministic: bool = False
    time_limit: float | None = None
    max_evaluations: int | None = None
    memory_limit: int | None = None
    bound_tolerance: float = BOUND_TOLERANCE
    machine: str | None = None  # a key of the manifest's machines

    @property
    def key(self) -> tuple[str, str, str, int]:
        """The run's identity."""
        return self.experiment, self.algorithm, self.instance, self.seed

    @property
    def item(self) -> tuple[str, str, str]:
        """The identity of the pytest item that made the run."""
        return self.experiment, self.algorithm, self.instance

    def metric(self, name: str) -> Number | None:
        """Return a further number that the run recorded, which may be NaN or infinite."""
        value = self.metrics.get(name) if self.metrics else None
        return float(value) if isinstance(value, str) else value


def json_safe(value: Number) -> Number | NotFinite:
    """Return a metric's value as the record holds it."""
    if isinstance(value, int) or math.isfinite(value):
        return value
    return "nan" if math.isnan(value) else "inf" if value > 0 else "-inf"


def components(value: Objective) -> tuple[Number, ...]:
    """Return an objective as a tuple, so that plain and lexicographic ones compare alike."""
    return value if isinstance(value, tuple) else (value,)


def exceeds(high: Objective, low: Objective, tolerance: float) -> bool:
    """Say whether ``high`` lies above ``low`` by more than a relative (near 0: absolute) margin."""
    for left, right in zip(components(high), components(low), strict=False):
        if abs(left - right) > tolerance * max(1, min(abs(left), abs(right))):
            return left > right
    return False


def bound_violation(record: RunRecord) -> str | None:
    """Return why the run's result contradicts a proven bound, or None.

    The instance's bound on the solution side is no proof: beating it is a new record.
    """
    lb, ub = ("the run's lb", record.lb), ("the run's ub", record.ub)
    known_lb, known_ub = (
        ("the instance's lb", record.known_lb),
        ("the instance's ub", record.known_ub),
    )
    objective = ("the objective", record.objective)
    if record.sense == "min":
        ordered = [(lb, ub), (lb, objective), (known_lb, objective), (lb, known_ub), (known_lb, ub)]
    else:
        ordered = [(lb, ub), (objective, ub), (objective, known_ub), (known_lb, ub), (lb, known_ub)]
    for (low_name, low), (high_name, high) in ordered:
        if low is not None and high is not None and exceeds(low, high, record.bound_tolerance):
            return (
                f"{low_name} {low} is above {high_name} {high}, which cannot be. Check the "
                f"objective, the bounds and sense={record.sense!r}; for rounding, raise "
                "bound_tolerance."
            )
    return None
