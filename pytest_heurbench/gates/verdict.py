"""The one result of every gate, which pytest, the command line and the reports all show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pytest_heurbench.errors import CannotJudge, GateFailed

Outcome: TypeAlias = Literal["passed", "failed", "cannot judge", "not gated"]

ALPHA = 0.01


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """A gate's decision with its reasons, in plain text."""

    experiment: str
    gate: str  # what was asked, such as "annealing: mean gap at most 3%"
    outcome: Outcome  # "not gated" is for an algorithm that the baseline does not hold yet
    summary: str  # one sentence: what was measured, and by how much it passed or failed
    details: tuple[str, ...] = ()  # one line each: the instances at fault, the way out
    warnings: tuple[str, ...] = ()  # shown with a pass too, such as a mean close to its limit

    def __str__(self) -> str:
        lines = [f"  {line}" for line in (*self.details, *self.warnings)]
        return "\n".join([f"{self.gate}: {self.outcome}. {self.summary}", *lines])

    def enforce(self) -> None:
        """Raise ``GateFailed`` or ``CannotJudge`` if that is the outcome."""
        __tracebackhide__ = True
        if self.outcome == "failed":
            raise GateFailed(str(self))
        if self.outcome == "cannot judge":
            raise CannotJudge(str(self))
