"""The regression gate in rounds of seeds, which stops each algorithm once it is decided.

Each look spends a share of alpha, so the chance of a false alarm over all looks stays below it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from msgspec import structs

from pytest_heurbench.gates.advice import USUAL, Advice
from pytest_heurbench.gates.comparison import AlgorithmComparison, Comparison, Finding
from pytest_heurbench.gates.findings import Rule
from pytest_heurbench.gates.matching import Match
from pytest_heurbench.gates.measures import measures_of
from pytest_heurbench.gates.regression import judge, suite_matches
from pytest_heurbench.gates.verdict import ALPHA
from pytest_heurbench.store.results import Results

Decision: TypeAlias = Literal["fail", "pass", "continue", "cannot judge"]
AlgorithmKey: TypeAlias = tuple[str, str]  # experiment, algorithm


@dataclass(frozen=True, slots=True)
class Look:
    """One round. An algorithm passes early if its p-value is above ``passes_above``."""

    seeds: int
    share: float  # of alpha
    passes_above: float | None  # None in the last look, which passes whatever does not fail


LOOKS = (Look(5, 0.1, 0.8), Look(10, 0.2, 0.3), Look(20, 0.7, None))
# A commit has no 40 stored runs to start from, so its early looks take as many more seeds as keep
# an unchanged algorithm below 10 on average. Both sides get the same even number: in an uneven
# rhythm, one side's short runs find colder caches.
PAIRED_LOOKS = (Look(6, 0.1, 0.8), Look(12, 0.2, 0.3), Look(20, 0.7, None))


@dataclass(frozen=True, slots=True)
class Progress:
    """Where each algorithm stands after a look."""

    decisions: dict[AlgorithmKey, Decision]  # one that is not gated yet has "pass"
    comparison: Comparison  # each algorithm at its latest look; final once none is undecided
    family: int  # how many gates share alpha; fixed at the first look

    @property
    def undecided(self) -> list[AlgorithmKey]:
        """The algorithms that need the next look's seeds."""
        return [key for key, decision in self.decisions.items() if decision == "continue"]


def take_look(
    baseline: Results,
    head: Results,
    look: Look,
    earlier: Progress | None = None,
    *,
    alpha: float = ALPHA,
    advice: Advice = USUAL,
) -> Progress:
    """Judge the first ``look.seeds`` runs of each algorithm that ``earlier`` left undecided.

    Go through ``LOOKS`` in order, passing each result to the next call, while any is undecided.
    After the first look, ``head`` need hold only those.
    """
    found = suite_matches(baseline, _first_seeds(head, look.seeds))
    if earlier:
        found = [m for m in found if (m.experiment, m.algorithm) in earlier.undecided]
    family = earlier.family if earlier else _family_size(found)
    decisions = dict(earlier.decisions) if earlier else {}
    compared = {(c.experiment, c.algorithm): c for c in earlier.comparison} if earlier else {}
    judged = judge(found, Rule(alpha, family, look.share), advice)
    for match, result in zip(found, judged, strict=True):
        key = match.experiment, match.algorithm
        compared[key], decisions[key] = result, _decision(match, result, look)
        if decisions[key] == "continue":  # which must not read as a pass
            summary = f"Undecided after {look.seeds} seeds."
            verdict = replace(result.verdict, outcome="cannot judge", summary=summary, details=())
            compared[key] = replace(result, verdict=verdict)
    return Progress(decisions, Comparison(tuple(compared.values())), family)


def _family_size(found: list[Match]) -> int:
    return max(1, sum(measure.tested for match in found for measure in measures_of(match)))


def _first_seeds(head: Results, count: int) -> Results:
    plan = [
        structs.replace(item, seeds=seeds[:count] if isinstance(seeds, list) else min(seeds, count))
        for item in head.plan
        for seeds in [item.seeds]
    ]
    return replace(head, records=[run for run in head.records if run.repeat < count], plan=plan)


def _decision(match: Match, result: AlgorithmComparison, look: Look) -> Decision:
    outcome, findings = result.verdict.outcome, result.findings.values()
    if outcome == "failed":
        return "fail"
    if look.passes_above is None:
        return "cannot judge" if outcome == "cannot judge" else "pass"
    if outcome == "cannot judge":
        refused = [finding for finding in findings if finding.outcome == "cannot judge"]
        curable = match.whole and refused and all(finding.too_few_runs for finding in refused)
        return "continue" if curable else "cannot judge"
    clear = all(_is_clear(finding, look.passes_above) for finding in findings)
    return "pass" if clear else "continue"


def _is_clear(finding: Finding, threshold: float) -> bool:
    return finding.raw_p_value is None or finding.unchanged or finding.raw_p_value > threshold
