"""The regression gate: has an algorithm become worse than its baseline?"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

from msgspec import structs

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import CannotJudge, InputError, unknown
from pytest_heurbench.gates.advice import USUAL, Advice
from pytest_heurbench.gates.comparison import AlgorithmComparison
from pytest_heurbench.gates.comparison import Comparison as Comparison
from pytest_heurbench.gates.findings import Rule, findings
from pytest_heurbench.gates.matching import Match, matches
from pytest_heurbench.gates.measures import measures_of
from pytest_heurbench.gates.regression_text import regression_verdict
from pytest_heurbench.gates.verdict import ALPHA
from pytest_heurbench.store.results import Results

# One number, or numbers by algorithm, by instance, or by (algorithm, instance).
Tolerance: TypeAlias = float | Mapping[str | tuple[str, str], float]


def compare_tables(
    baseline: RunTable,
    head: RunTable,
    *,
    alpha: float = ALPHA,
    tolerance: Tolerance | None = None,
    max_slowdown: float | None = None,
    anytime: bool | None = None,
    deterministic: Collection[str] = (),
) -> Comparison:
    """Judge one experiment against its baseline. An option left out is what the marker said.

    Raises ``CannotJudge`` if no algorithm can be judged.
    """
    __tracebackhide__ = True
    settings = _Settings(tolerance, max_slowdown, anytime, deterministic)
    found = list(matches(head.name, baseline.results, head.results))
    comparison = judge(settings.applied(found), Rule(alpha), USUAL)
    if not any(verdict.outcome in ("passed", "failed") for verdict in comparison.verdicts):
        raise CannotJudge(str(comparison))
    return comparison


def compare_results(
    baseline: Results,
    head: Results,
    *,
    alpha: float = ALPHA,
    advice: Advice = USUAL,
    **options: Any,
) -> Comparison:
    """Judge a whole suite, with a chance of at most ``alpha`` of any false alarm.

    A baseline entry that ``head`` lacks has vanished, unless its plan has it as not selected.
    The options are those of ``compare_tables``.
    """
    found = _Settings(**options).applied(suite_matches(baseline, head))
    return judge(found, Rule(alpha), advice)


def suite_matches(baseline: Results, head: Results) -> list[Match]:
    """Match every algorithm of every experiment on either side."""
    old, new, nothing = baseline.by_experiment(), head.by_experiment(), Results(records=[])
    return [
        match
        for name in sorted({*old, *new})
        for match in matches(name, old.get(name, nothing), new.get(name, nothing))
    ]


def judge(found: list[Match], rule: Rule, advice: Advice) -> Comparison:
    """Judge the matched algorithms as one family."""
    measures = [measures_of(match) for match in found]
    judged = iter(findings([measure for group in measures for measure in group], rule))
    compared = []
    for match, group in zip(found, measures, strict=True):
        own = {measure.name: next(judged) for measure in group}
        verdict = regression_verdict(match, own, found, advice)
        compared.append(
            AlgorithmComparison(algorithm=match.algorithm, verdict=verdict, findings=own)
        )
    return Comparison(tuple(compared))


@dataclass(frozen=True, slots=True)
class _Settings:
    """Options that override the markers'."""

    tolerance: Tolerance | None = None
    max_slowdown: float | None = None
    anytime: bool | None = None
    deterministic: Collection[str] = ()

    def applied(self, found: list[Match]) -> list[Match]:
        self._check(found)
        for match in found:
            match.deterministic |= match.algorithm in self.deterministic
            for at, pair in enumerate(match.pairs):
                given = {
                    "tolerance": self._tolerance(match.algorithm, pair.item.instance),
                    "max_slowdown": self.max_slowdown,
                    "anytime": self.anytime,
                }
                changes = {name: value for name, value in given.items() if value is not None}
                match.pairs[at] = replace(pair, item=structs.replace(pair.item, **changes))
        return found

    def _tolerance(self, algorithm: str, instance: str) -> float | None:
        if not isinstance(self.tolerance, Mapping):
            return self.tolerance
        keys: list[str | tuple[str, str]] = [(algorithm, instance), instance, algorithm]
        return next((self.tolerance[key] for key in keys if key in self.tolerance), None)

    def _check(self, found: list[Match]) -> None:
        by_name = self.tolerance if isinstance(self.tolerance, Mapping) else {}
        for value in by_name.values() if by_name is self.tolerance else [self.tolerance]:
            _require_at_least(0, value, "tolerance is the rise in gap to accept, such as 0.005")
        _require_at_least(1, self.max_slowdown, "max_slowdown is a factor, such as 1.1 for 10%")
        if not isinstance(self.deterministic, list | tuple | set | frozenset):
            raise InputError("deterministic takes a list of the algorithms' names.")
        algorithms = [match.algorithm for match in found]
        _require_known("algorithm", self.deterministic, algorithms)
        names = [name for key in by_name for name in (key if isinstance(key, tuple) else [key])]
        instances = dict.fromkeys(name for match in found for name in match.table.instances)
        _require_known("algorithm or instance", names, [*algorithms, *instances])


def _require_at_least(least: float, value: object, meaning: str) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) < math.inf):
        raise InputError(f"{meaning}. It must be a number of at least {least}, not {value!r}.")


def _require_known(kind: str, names: Iterable[str], known: list[str]) -> None:
    for name in set(names).difference(known):
        raise InputError(unknown(kind, name, known))
