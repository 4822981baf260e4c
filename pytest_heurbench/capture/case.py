"""One algorithm on one instance, with everything that its runs share."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.record import BOUND_TOLERANCE, Sense


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """The marker's settings, checked and resolved for one item."""

    experiment: str
    algorithm: str
    instance: Instance
    sense: Sense | None = None  # None when neither marker nor instances say: "min" by default
    deterministic: bool = False
    time_limit: float | None = None  # seconds on the run's timer
    max_evaluations: int | None = None
    memory_limit: int | None = None  # resident bytes of the process tree
    bound_tolerance: float = BOUND_TOLERANCE
    isolate: bool | str = False  # True picks the way; "fork" or "spawn" (a fresh process) insists
    warmup: int = 0
