"""An instance's reference value, and the gaps of its runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Feature, Number, Objective, RunRecord, components, exceeds

Floats: TypeAlias = NDArray[np.float64]
ReferenceKind: TypeAlias = Literal["best known", "proven bound", "best observed"]


@dataclass(frozen=True, slots=True, kw_only=True)
class InstanceFacts:
    """What the instance's declaration and all its runs together say about it."""

    name: str
    size: Number | None
    features: dict[str, Feature]
    reference: Objective | None  # what `gap` is measured from; None without bounds or solutions
    kind: ReferenceKind  # gap gates refuse "best observed"
    proven: Objective | None  # the tightest bound that no solution can beat
    best: Objective | None  # the best solution's value, known or observed
    contradicted: bool  # a run proved a bound that another run's solution beats

    @property
    def absolute(self) -> bool:
        """Whether gaps are differences, because the reference is 0."""
        return self.reference is not None and components(self.reference)[-1] == 0


def instance_facts(runs: Sequence[RunRecord], objectives: Sequence[Objective]) -> InstanceFacts:
    """Gather the facts of one instance from its runs and their valid objectives."""
    first = runs[0]
    minimise = first.sense == "min"
    trusted = [run for run in runs if run.status != "invalid"]
    lbs = {(run.lb, run.objective) for run in trusted if run.lb is not None}
    ubs = {(run.ub, run.objective) for run in trusted if run.ub is not None}
    known_lbs, known_ubs = {run.known_lb for run in runs}, {run.known_ub for run in runs}
    proofs, claims = (lbs, ubs) if minimise else (ubs, lbs)
    known_proofs, known = (known_lbs, known_ubs) if minimise else (known_ubs, known_lbs)
    stated = [bound for bound, _ in (*lbs, *ubs)]
    _require_one_shape(first.instance, [*objectives, *known_lbs, *known_ubs, *stated])

    proven = _extreme([*known_proofs, *(bound for bound, _ in proofs)], lowest=not minimise)
    best_known = _extreme(known, lowest=minimise)
    best = _extreme([best_known, *objectives, *(bound for bound, _ in claims)], lowest=minimise)
    # A run may state the best known value. Its own objective, or a value that runs beat, is none.
    if best_known is None and any(bound == best != own for bound, own in claims):
        best_known = best

    contradicted = False
    if proven is not None and best is not None:
        low, high = (proven, best) if minimise else (best, proven)
        contradicted = exceeds(low, high, first.bound_tolerance)

    kind: ReferenceKind
    if best_known is not None:
        reference, kind = best_known, "best known"
    elif proven is not None:
        reference, kind = proven, "proven bound"
    else:
        kind = "best observed"
    return InstanceFacts(
        name=first.instance,
        size=first.size,
        features=first.features or {},
        reference=best if kind == "best observed" else reference,
        kind=kind,
        proven=proven,
        best=best,
        contradicted=contradicted,
    )


def gaps(objectives: Sequence[Objective], reference: Objective, sign: int) -> Floats:
    """Return signed relative distances to ``reference``: positive is worse, absolute if it is 0.

    ``sign`` is 1 when minimising and -1 when maximising. Subtraction comes before the conversion
    to floats, so that integers above 2**53 keep their differences.

    Lexicographic objectives get the gap of their last component, plus one step for each distinct
    value of the leading components that lies between theirs and the reference's. A step is 100%,
    or more where that is needed to keep the levels 50 points apart.
    """
    *leading, target = components(reference)
    lasts = [components(value)[-1] for value in objectives] if leading else objectives
    excess: list[Number] = [last - target for last in lasts]  # type: ignore[operator]
    result: Floats = (
        np.array(excess, dtype=np.float64) * sign / (abs(target) or 1) + 0.0
    )  # + 0.0 turns -0.0 into 0.0
    if leading and len(result):
        heads = [components(value)[:-1] for value in objectives]
        level = {head: rank for rank, head in enumerate(sorted({*heads, tuple(leading)}))}
        steps = np.array([level[head] - level[tuple(leading)] for head in heads]) * sign
        result += steps * (math.floor(2 * np.abs(result).max() + 0.5) + 1)
    return result


def gap_range(
    objectives: Sequence[Objective], facts: InstanceFacts, sign: int
) -> tuple[Floats, Floats]:
    """Bound the true gap over every optimum between the proven bound and the best solution."""
    assert facts.best is not None
    unbounded = np.full(len(objectives), np.inf)
    to_best = gaps(objectives, facts.best, sign)
    if isinstance(facts.best, tuple):
        return to_best, to_best if facts.proven == facts.best else unbounded

    best = facts.best
    usable = facts.proven is not None and not facts.contradicted
    proven = components(facts.proven)[0] if usable and facts.proven is not None else -sign * np.inf
    if sign * proven >= sign * best:  # proven optimal, up to rounding
        exact = np.maximum(gaps(objectives, proven, sign), 0.0)
        if facts.absolute:  # in the unit of `gap`, though the runs beat its reference of 0
            exact *= abs(proven) or 1
        return exact, exact
    excess = to_best * (abs(best) or 1)
    if facts.absolute:
        return excess, excess + abs(best - proven)
    if best == 0:
        to_best = np.where(excess == 0, 0.0, np.inf)
    if not usable:
        to_proven = np.ones(len(objectives))  # the limit for an optimum infinitely far away
    else:
        to_proven = gaps(objectives, proven, sign) if proven else unbounded
    encloses_zero = min(best, proven) <= 0 <= max(best, proven)
    high = unbounded if encloses_zero else np.maximum(to_best, to_proven)
    return np.minimum(to_best, to_proven), high


def _extreme(values: Iterable[Objective | None], *, lowest: bool) -> Objective | None:
    present = {value for value in values if value is not None}
    return (min if lowest else max)(present, key=components, default=None)


def _require_one_shape(instance: str, values: Iterable[Objective | None]) -> None:
    lengths = {len(components(value)) for value in set(values) if value is not None}
    if len(lengths) > 1:
        raise InputError(
            f"The objectives and bounds of {instance!r} have {min(lengths)} and {max(lengths)} "
            "components. Give every lexicographic objective and bound the same length."
        )
