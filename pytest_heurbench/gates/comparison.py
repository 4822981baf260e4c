"""What comparing runs with a baseline finds: by measure, by algorithm, and in all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pytest_heurbench.analysis.effects import Detectable
from pytest_heurbench.errors import CannotJudge, InputError, unknown
from pytest_heurbench.gates.verdict import Outcome, Verdict

MeasureName: TypeAlias = Literal["quality", "failures", "time", "anytime"]

OUTCOMES: tuple[Outcome, ...] = ("failed", "cannot judge", "passed", "not gated")  # worst first


@dataclass(frozen=True, slots=True, kw_only=True)
class InstanceChange:
    """One instance on both sides. Means leave out the failed runs, which are counted."""

    instance: str
    old: float | None
    new: float | None
    old_runs: int
    new_runs: int
    old_failed: int
    new_failed: int
    absolute: bool  # the values are not shares of a reference
    p_value: float | None  # of this instance alone, uncorrected
    worse: bool = False  # in an exact comparison

    @property
    def change(self) -> float | None:
        return None if self.old is None or self.new is None else self.new - self.old


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One measure of one algorithm. Changes are rises in gap; for time they are factors."""

    measure: MeasureName
    outcome: Outcome
    reason: str = ""  # why it cannot be judged
    too_few_runs: bool = False  # more seeds would lift that reason
    unfit_baseline: bool = False  # lifting it takes other runs on the old side
    exact: bool = False  # compared run against run, without statistics
    unchanged: bool = False  # every run equals the stored run of its seed
    improved: bool = False
    allowed: float | None = None  # the tolerance or slowdown, if all the instances have the same
    p_value: float | None = None  # corrected for all the gates of the comparison
    raw_p_value: float | None = None
    test: str | None = None  # the one with the smallest p-value
    effect: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    detectable: Detectable | None = None
    instances: tuple[InstanceChange, ...] = ()  # those that moved most come first


@dataclass(frozen=True, slots=True, kw_only=True)
class AlgorithmComparison:
    """One algorithm against its baseline. The short names are about its quality."""

    algorithm: str
    verdict: Verdict
    findings: dict[MeasureName, Finding]

    @property
    def experiment(self) -> str:
        return self.verdict.experiment

    @property
    def regressed(self) -> bool:
        """Whether it got worse. Raises ``CannotJudge`` if that is not known."""
        __tracebackhide__ = True
        return Comparison((self,)).regressed

    @property
    def improved(self) -> bool:
        passed = self.verdict.outcome == "passed"
        return passed and any(finding.improved for finding in self.findings.values())

    @property
    def quality(self) -> Finding:
        """The finding on gaps and failures; on failures alone where there are no objectives."""
        nothing = Finding(measure="quality", outcome=self.verdict.outcome)
        return self.findings.get("quality") or self.findings.get("failures") or nothing

    @property
    def p_value(self) -> float | None:
        return self.quality.p_value

    @property
    def effect(self) -> float | None:
        return self.quality.effect

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.quality.interval

    @property
    def smallest_detectable(self) -> float | None:
        """The rise in gap on every instance that so many runs find four times in five."""
        return self.quality.detectable.everywhere if self.quality.detectable else None


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    """Runs against a baseline. Index it by an algorithm's name, or by (experiment, algorithm)."""

    algorithms: tuple[AlgorithmComparison, ...]

    @property
    def outcome(self) -> Outcome:
        """The worst algorithm's. With nothing compared it is "cannot judge"."""
        outcome = worst(verdict.outcome for verdict in self.verdicts)
        return "cannot judge" if outcome == "not gated" else outcome

    @property
    def regressed(self) -> bool:
        """Whether any algorithm got worse. Raises ``CannotJudge`` if that is not known.

        One regression makes it true, even if other algorithms cannot be judged.
        """
        __tracebackhide__ = True
        if self.outcome == "cannot judge":
            raise CannotJudge(str(self))
        return self.outcome == "failed"

    @property
    def verdicts(self) -> list[Verdict]:
        return [compared.verdict for compared in self.algorithms]

    def __iter__(self) -> Iterator[AlgorithmComparison]:
        return iter(self.algorithms)

    def __getitem__(self, name: str | tuple[str, str]) -> AlgorithmComparison:
        found = [c for c in self if name in (c.algorithm, (c.experiment, c.algorithm))]
        if len(found) > 1:
            raise InputError(
                f"Several experiments have {name!r}. Index by (experiment, algorithm)."
            )
        if not found:
            raise InputError(unknown("compared algorithm", name, (c.algorithm for c in self)))
        return found[0]

    def __bool__(self) -> bool:
        raise TypeError("A comparison is neither true nor false. Use `not comparison.regressed`.")

    def __repr__(self) -> str:
        return "\n".join(map(str, self.verdicts)) or "There are no runs to compare."


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """Return the outcome of several gates taken together."""
    return min(outcomes, key=OUTCOMES.index, default="not gated")
