"""Judging measures: each one's test, and one error rate for all of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pytest_heurbench.analysis.effects import detectable, effect, finite_mean
from pytest_heurbench.analysis.holm import holm
from pytest_heurbench.analysis.permutation import draws_for, require_alpha
from pytest_heurbench.analysis.samples import Block, Sample
from pytest_heurbench.analysis.worsening import Worsening, smallest_p, worsening
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.comparison import Finding, InstanceChange
from pytest_heurbench.gates.measures import Measure
from pytest_heurbench.gates.verdict import Outcome

_MOST_SEEDS = 200
_SHORTEST_TIME = 1e-7  # a coarse clock reads 0, which has no logarithm


@dataclass(frozen=True, slots=True)
class Rule:
    """How p-values become verdicts."""

    alpha: float
    family: int | None = None  # for a sequential look: divide alpha by this, in place of Holm
    share: float = 1.0  # of alpha, that such a look spends


@np.errstate(over="ignore")  # a best observed value near 0 makes gaps too large to square
def findings(measures: Sequence[Measure], rule: Rule) -> list[Finding]:
    """Judge measures as one family, whose chance of any false alarm is at most alpha."""
    require_alpha(rule.alpha)
    level = (
        rule.share * rule.alpha / max(1, rule.family or sum(measure.tested for measure in measures))
    )
    found = [_finding(measure, level, sequential=rule.family is not None) for measure in measures]
    raw = {at: f.raw_p_value for at, f in enumerate(found) if f.raw_p_value is not None}
    values = list(raw.values())
    factor = rule.family and rule.family / rule.share
    corrected = [min(1.0, p * factor) for p in values] if factor else holm(values)
    for at, p in zip(raw, corrected, strict=True):
        found[at] = replace(found[at], p_value=float(p))
        if p <= rule.alpha:
            found[at] = replace(found[at], outcome="failed", improved=False)
    return found


def _finding(measure: Measure, level: float, *, sequential: bool) -> Finding:
    if measure.refusal:
        outcome: Outcome = "cannot judge" if measure.gated else "not gated"
        return Finding(
            measure=measure.name,
            outcome=outcome,
            reason=measure.refusal,
            unfit_baseline=measure.unfit_baseline,
        )
    if measure.exact:
        return _exact(measure)
    if not measure.gated:
        return _described(measure, Finding(measure=measure.name, outcome="not gated"), {})

    unchanged = all(sample.unchanged for sample in measure.samples)
    shortfall = _shortfall(measure, level)
    if shortfall and not (sequential and unchanged):
        refused = Finding(
            measure=measure.name,
            outcome="cannot judge",
            reason=shortfall,
            too_few_runs=True,
            unfit_baseline=_lacks_stored_runs(measure, level),
        )
        return _described(measure, refused, {})
    result = worsening(measure.blocks, draws_for(level))
    finding = Finding(
        measure=measure.name,
        outcome="passed",
        unchanged=unchanged,
        raw_p_value=result.p_value,
        test=result.deciding_test(draws_for(level)),
    )
    finding = _described(measure, finding, result.instances, level)
    return replace(finding, improved=_improved(measure, finding, result, level))


def _shortfall(measure: Measure, level: float) -> str | None:
    """Say why the gate could not fail, even if every new run had."""
    single = [s.instance for s in measure.samples if min(len(s.old), len(s.new)) < 2]
    if single and not measure.deterministic:
        return (
            f"One run says nothing about chance, and one side has only one on {listed(single)}. "
            f"Use at least {max(2, _seeds_needed(measure.blocks, level) or 0)} seeds, or declare "
            "the algorithm deterministic."
        )
    if smallest_p(measure.blocks) <= level:
        return None
    seeds = _seeds_needed(measure.blocks, level)
    if seeds is None:
        cure = "Nearly all the stored runs failed: add instances that it solves"
    elif measure.deterministic:
        cure = f"Times vary even where results do not: it needs max_slowdown and {seeds} seeds"
    else:
        cure = f"It needs {seeds} seeds on both sides, or more instances"
    if any(len(block) > 1 for block in measure.blocks):
        cure += " with seeds of their own (a count of seeds gives them that, a list does not)"
    old = sum(len(sample.old) for sample in measure.samples)
    new = counted(sum(len(sample.new) for sample in measure.samples), "new run")
    return (
        f"Too few runs: with {new} against {old:,} stored, the gate could not fail at the "
        f"level {level:.2g} even if every new run had failed. {cure}."
    )


def _lacks_stored_runs(measure: Measure, level: float) -> bool:
    needed = max(2, _seeds_needed(measure.blocks, level) or _MOST_SEEDS)
    return any(len(sample.old) < needed for sample in measure.samples)


def _seeds_needed(blocks: Sequence[Block], level: float) -> int | None:
    return next((n for n in range(1, _MOST_SEEDS) if smallest_p(blocks, n) <= level), None)


def _exact(measure: Measure) -> Finding:
    worse = {s.instance for s in measure.samples if s.pooled[-1] > s.pooled[0]}
    better = any(s.pooled[-1] > s.pooled[0] for s in map(Sample.swapped, measure.samples))
    finding = Finding(
        measure=measure.name,
        outcome="failed" if worse else "passed",
        exact=True,
        unchanged=all(sample.old[0] == sample.new[0] for sample in measure.samples),
        improved=better and not worse,
    )
    finding = _described(measure, finding, {})
    instances = [replace(row, worse=row.instance in worse) for row in finding.instances]
    return replace(finding, instances=tuple(sorted(instances, key=lambda row: not row.worse)))


def _improved(measure: Measure, finding: Finding, result: Worsening, level: float) -> bool:
    """Run the same tests the other way round, where the runs look better."""
    if finding.unchanged or measure.as_measured or result.p_value <= level:
        return False
    fewer_failures = sum(_failure_rise(row) for row in finding.instances) < 0
    no_change = 1 if measure.name == "time" else 0
    if not fewer_failures and (finding.effect is None or finding.effect >= no_change):
        return False
    blocks = [[replace(s.swapped(), factor=s.factor) for s in block] for block in measure.blocks]
    return worsening(blocks, draws_for(level)).p_value <= level


def _described(
    measure: Measure, finding: Finding, p_values: dict[str, float], level: float | None = None
) -> Finding:
    """Add the effect, the instances and, given a level, the smallest detectable regression."""
    blocks = measure.as_measured or measure.blocks
    rows = [_row(sample, p_values.get(sample.instance)) for block in blocks for sample in block]
    unit: Callable[[float], float] = float
    if measure.name == "time":
        blocks, unit = [[_logarithms(sample) for sample in block] for block in blocks], math.exp
    rows.sort(key=lambda row: (-abs(_failure_rise(row)), -abs(row.change or 0)))
    finding = replace(finding, instances=tuple(rows))
    if measure.name == "failures":
        return finding
    allowances = {sample.tolerance + math.log(sample.factor) for sample in measure.samples}
    if len(allowances) == 1 and (allowed := allowances.pop()):
        finding = replace(finding, allowed=unit(allowed))
    if finding.unchanged and not finding.exact:
        finding = replace(finding, effect=unit(0), interval=(unit(0), unit(0)))
    elif found := effect(blocks):
        interval = found.interval and (unit(found.interval[0]), unit(found.interval[1]))
        finding = replace(finding, effect=unit(found.change), interval=interval)
    if level and (least := detectable([s for block in blocks for s in block], level)):
        shifts = unit(least.everywhere), unit(least.on_one_instance)
        least = replace(least, everywhere=shifts[0], on_one_instance=shifts[1])
        finding = replace(finding, detectable=least)
    return finding


def _logarithms(sample: Sample) -> Sample:
    old, new = (np.log(np.maximum(side, _SHORTEST_TIME)) for side in (sample.old, sample.new))
    return replace(sample, old=old, new=new, tolerance=math.log(sample.factor), factor=1.0)


def _row(sample: Sample, p_value: float | None) -> InstanceChange:
    old, new = sample.old, sample.new
    if sample.unchanged:  # the other stored seeds would show a change that is none
        old = old[sample.pairs[0]]
    return InstanceChange(
        instance=sample.instance,
        old=finite_mean(old),
        new=finite_mean(new),
        old_runs=len(old),
        new_runs=len(new),
        old_failed=int(np.count_nonzero(old == np.inf)),
        new_failed=int(np.count_nonzero(new == np.inf)),
        absolute=sample.absolute,
        p_value=p_value,
    )


def _failure_rise(row: InstanceChange) -> float:
    return row.new_failed / row.new_runs - row.old_failed / row.old_runs
