"""How a run ends at its budget, and how long after it a run is killed."""

from __future__ import annotations

import math
import threading
from typing import TypeAlias

from pytest_heurbench.record import Status

Ending: TypeAlias = tuple[Status, str]  # how a run was cut short, and the message for its record

# Under a time limit, this bounds each stretch that is off the timer, and a warm-up's overrun.
UNTIMED_SECONDS = 60.0


class BudgetSpent(BaseException):
    """Unwinds a solver at its budget. Not an ``Exception``, since solvers catch those."""


class _BudgetSpentInThread(BudgetSpent, Exception):
    """A pool of threads passes on only an ``Exception``, and would wait for ever on another."""


def budget_spent() -> BudgetSpent:
    in_main = threading.current_thread() is threading.main_thread()
    return BudgetSpent() if in_main else _BudgetSpentInThread()


def is_budget_spent(error: BaseException | None) -> bool:
    """Recognise ``BudgetSpent``, also after a library has wrapped or grouped it."""
    if error is None or isinstance(error, BudgetSpent):
        return error is not None
    if type(error).__name__ in ("BaseExceptionGroup", "ExceptionGroup"):
        return all(map(is_budget_spent, error.exceptions))  # type: ignore[attr-defined]
    return isinstance(error.__cause__, BudgetSpent)


def grace(time_limit: float) -> float:
    """Return the seconds that a run gets past its limit to wind up, before it is killed."""
    return min(max(0.5, 0.1 * time_limit), 10.0)


def slack(time_limit: float) -> float:
    """Return how late a solver that keeps the same limit on its own clock may hand in."""
    return min(0.1 + 0.05 * time_limit, grace(time_limit))


def untimed_allowance(time_limit: float | None) -> float:
    """Return how long a run may stay off its timer before it counts as hung."""
    return math.inf if time_limit is None else max(UNTIMED_SECONDS, time_limit)


def out_of_time(time_limit: float) -> Ending:
    return "timeout", f"Killed {grace(time_limit):g} s after its time limit of {time_limit:g} s."


def out_of_memory(resident: int, memory_limit: int) -> Ending:
    return "memory", (
        f"It held {resident / 1e6:,.0f} MB, over its memory limit of {memory_limit / 1e6:,.0f} MB."
    )
