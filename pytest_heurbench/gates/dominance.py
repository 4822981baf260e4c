"""Gates on one algorithm against another."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_heurbench.analysis.crossing import crossing
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.permutation import draws_for, require_alpha
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.samples import Block, Sample, blocks_of, merge_ties, sample_of
from pytest_heurbench.analysis.worsening import rank_p, smallest_rank_p
from pytest_heurbench.errors import InputError, counted, listed, unknown
from pytest_heurbench.gates.limits import refusal, require_number
from pytest_heurbench.gates.measures import (
    not_deterministic,
    outcome_values,
    time_values,
    varying_instances,
)
from pytest_heurbench.gates.timing import untrusted_times
from pytest_heurbench.gates.verdict import ALPHA, Verdict
from pytest_heurbench.wording import column_label, digits_apart, gap_text, time_text

_TIME_MARGIN = 1.1


def dominance_verdict(
    table: RunTable,
    a: str,
    b: str,
    *,
    kind: str = "probabilistic",
    ties: bool = False,
    tolerance: float = 0.0,
    alpha: float = ALPHA,
) -> Verdict:
    """Judge whether ``a`` dominates ``b`` in quality, given a head start of ``tolerance``."""
    if kind not in ("probabilistic", "strict"):
        raise InputError(unknown("kind of dominance", kind, ["probabilistic", "strict"]))
    require_number("tolerance", tolerance)
    duel = _Duel(table, a, b, alpha, f"{a} {'strictly ' * (kind == 'strict')}dominates {b}")
    if not table.has_objectives:
        return duel.refuse("No run recorded an objective. Call run.record(objective=...).")
    if obstacle := duel.unequal_instances() or duel.false_determinism():
        return duel.refuse(obstacle)
    if kind == "strict":
        return _strict(duel, tolerance)
    if duel.both_deterministic:
        return _literal(duel, tolerance, ties)
    return _probabilistic(duel, tolerance, ties)


def better_verdict(table: RunTable, a: str, b: str, *, alpha: float = ALPHA) -> Verdict:
    """Judge whether ``a`` is significantly better in quality or time, and worse in neither."""
    duel = _Duel(table, a, b, alpha, f"{a} is better than {b}")
    if obstacle := duel.unequal_instances() or duel.false_determinism():
        return duel.refuse(obstacle)
    # Either of two wins passes, so each gets half of alpha.
    aspects = {"quality": duel.quality_p()} if table.has_objectives else {}
    details = [duel.mean_gaps()] if table.has_objectives else []
    if timed := time_values(table, [table.of(a), table.of(b)]):
        clock, times = timed
        untrusted = (untrusted_times(table, table.of(name), clock) for name in (a, b))
        cpus = {machine.cpu for name in (a, b) for machine in table.machines(table.of(name))}
        mixed = untrusted_times(table, slice(None), clock) if len(cpus) > 1 else None
        if reason := next(filter(None, untrusted), mixed):
            return duel.refuse(reason)
        aspects[column_label(clock)] = duel.time_p(times)
        means = (f"{name} {time_text(duel.mean(name, times))}" for name in (a, b))
        details.append(f"Mean {column_label(clock)}: {', '.join(means)}.")
    if not aspects:
        return duel.refuse("The runs have neither objectives nor times.")

    known = {name: p for name, p in aspects.items() if p is not None}
    wins = [f"{n}{_p_text(p)}" for n, (p, _) in known.items() if p <= alpha / len(aspects)]
    losses = [f"{n}{_p_text(p)}" for n, (_, p) in known.items() if p <= alpha]
    won, lost = " and ".join(wins), " and ".join(losses)
    if wins and losses:
        summary = f"They are incomparable: {a} is better in {won}, and worse in {lost}."
    elif losses:
        summary = f"{a} is worse in {lost}."
    elif len(known) < len(aspects):
        return duel.too_few_runs(next(name for name in aspects if name not in known))
    elif wins:
        summary = f"{a} is better in {won}, and worse in nothing."
    else:
        summary = f"{a} is not significantly better in quality, or by over 10% in time."
    warnings = () if timed else ("The runs have no times, so only quality was compared.",)
    return replace(duel.verdict(bool(wins) and not losses, summary, *details), warnings=warnings)


class _Duel:
    """Two algorithms' runs. In its samples ``a`` is the old side, so "worse" means ``a`` wins."""

    def __init__(self, table: RunTable, a: str, b: str, alpha: float, gate: str) -> None:
        require_alpha(alpha)
        if a == b:
            raise InputError(f"Name two different algorithms, not {a!r} twice.")
        self.table, self.a, self.b, self.alpha, self.gate = table, a, b, alpha, gate
        self.cells = {name: table.cells(name) for name in (a, b)}
        self.deterministic = [table.records[table.of(name).start].deterministic for name in (a, b)]
        self.both_deterministic = all(self.deterministic)
        self.absolute = any(table.facts[name].absolute for name in self.cells[a])
        self.draws = draws_for(alpha / 10)

    def verdict(self, passed: bool, summary: str, *details: str) -> Verdict:
        return Verdict(
            experiment=self.table.name,
            gate=self.gate,
            outcome="passed" if passed else "failed",
            summary=summary,
            details=details,
        )

    def refuse(self, reason: str) -> Verdict:
        return refusal(self.table, self.gate, reason)

    def too_few_runs(self, aspect: str) -> Verdict:
        instances = counted(len(self.cells[self.a]), "instance")
        return self.refuse(
            f"Too few runs: on {instances}, no difference in {aspect} could reach significance "
            f"at {self.alpha:g}. Use more seeds (8 are enough at 0.01) or more instances"
            f"{', or drop deterministic=' if any(self.deterministic) else ''}."
        )

    def unequal_instances(self) -> str | None:
        lone = self.cells[self.a].keys() ^ self.cells[self.b].keys()
        if not lone:
            return None
        return (
            f"Only one of the two ran on {listed(n for n in self.table.instances if n in lone)}. "
            "Give both the same instances, or narrow the experiment with where()."
        )

    def false_determinism(self) -> str | None:
        """Object to a literal comparison if an algorithm's repeats differ."""
        for name in self.cells if self.both_deterministic else ():
            if varying := varying_instances(self.table, name):
                return not_deterministic(name, varying)
        return None

    def samples(self, values: Floats, **options: Any) -> list[Sample]:
        return [
            sample_of(self.table, values, runs, self.cells[self.b][name], **options)
            for name, runs in self.cells[self.a].items()
        ]

    def gaps(self, tolerance: float = 0.0) -> list[Sample]:
        """Return the gaps. A deterministic run stands for every seed of the other algorithm."""
        samples = []
        for s in self.samples(outcome_values(self.table), tolerance=-tolerance):
            if self.deterministic[0] and len(s.old) == 1:
                s = replace(s, old=s.old.repeat(len(s.new)), old_seeds=s.new_seeds)
            elif self.deterministic[1] and len(s.new) == 1:
                s = replace(s, new=s.new.repeat(len(s.old)), new_seeds=s.old_seeds)
            samples.append(replace(s, absolute=self.table.facts[s.instance].absolute))
        return samples

    def blocks(self, samples: list[Sample]) -> list[Block]:
        own = [item for item in self.table.results.plan if item.algorithm in self.cells]
        listed_seeds = any(isinstance(item.seeds, list) for item in own)
        if self.both_deterministic:  # no seed to tie instances together
            return [[sample] for sample in samples]
        return blocks_of(samples, listed_seeds=listed_seeds)

    def quality_p(self) -> tuple[float, float] | None:
        """Return the p-values of "a is better" and "a is worse"; 0 or 1 if there is no chance."""
        samples = self.gaps()
        if self.both_deterministic:
            signs = {int(s.doubled_ranks[-1] - s.doubled_ranks[0]) for s in samples}
            return float(max(signs) <= 0), float(min(signs) >= 0)
        return self._both_ways(samples, 1.0)

    def time_p(self, times: Floats) -> tuple[float, float] | None:
        samples = self.samples(times, absolute=True)
        if any(self.deterministic):  # pairing would use only one run of the other
            samples = [replace(s, new_seeds=tuple(-1 - n for n in s.new_seeds)) for s in samples]
        return self._both_ways(samples, _TIME_MARGIN)

    def mean(self, algorithm: str, values: Floats) -> float:
        return float(np.mean([values[runs].mean() for runs in self.cells[algorithm].values()]))

    def mean_gaps(self) -> str:
        gaps = self.table.gap
        means = (f"{name} {gap_text(self.mean(name, gaps), self.absolute)}" for name in self.cells)
        return f"Mean gap: {', '.join(means)}."

    def _both_ways(self, samples: list[Sample], factor: float) -> tuple[float, float] | None:
        blocks = self.blocks(samples)
        if smallest_rank_p(blocks) > self.alpha / 2:
            return None
        better = [[replace(s, factor=factor) for s in block] for block in blocks]
        worse = [[replace(s.swapped(), factor=factor) for s in block] for block in blocks]
        return rank_p(better, self.draws), rank_p(worse, self.draws)


def _strict(duel: _Duel, tolerance: float) -> Verdict:
    samples, behind = duel.gaps(), []
    for sample in samples:
        ours, theirs = float(sample.old.mean()), float(sample.new.mean())
        merged = merge_ties(np.array([ours, theirs + tolerance]), float(not sample.absolute))
        if ours == np.inf or merged[0] > merged[1]:
            digits = digits_apart(100 * ours, 100 * theirs)
            shown = (gap_text(mean, sample.absolute, digits) for mean in (ours, theirs))
            text = "{}: {} against {}".format(sample.instance, *shown)
            behind.append((np.inf if ours == np.inf else ours - theirs, text))
    instances = counted(len(samples), "instance")
    if not behind:
        summary = f"Its mean gap is no worse on any of {instances}."
        return duel.verdict(True, summary, duel.mean_gaps())
    worst = [text for _, text in sorted(behind, reverse=True)[:5]]
    summary = f"Its mean gap is worse, or a run failed, on {len(behind)} of {instances}."
    return duel.verdict(False, summary, *worst)


def _literal(duel: _Duel, tolerance: float, ties: bool) -> Verdict:
    samples = duel.gaps()
    pooled = np.array([[s.old[0] for s in samples], [s.new[0] + tolerance for s in samples]])
    merged = merge_ties(pooled.ravel(), float(not duel.absolute))
    ours, theirs = np.sort(merged.reshape(2, -1))
    if (ours > theirs).any():
        summary = _crosses(duel, float(theirs[ours > theirs][0]), "")
        return duel.verdict(False, summary, duel.mean_gaps(), *_behind(duel, samples))
    if ours[0] == np.inf:
        return duel.refuse("Every run of both failed.")
    if not ties and (ours == theirs).all():
        return duel.verdict(False, "Their gaps are the same. ties=True accepts that.")
    return duel.verdict(True, "Its SQD is nowhere below the other's.", duel.mean_gaps())


def _probabilistic(duel: _Duel, tolerance: float, ties: bool) -> Verdict:
    samples = duel.gaps(tolerance)
    blocks = duel.blocks(samples)
    if smallest_rank_p(blocks) > duel.alpha:
        return duel.too_few_runs("quality")
    if all(sample.pooled.min() == np.inf for sample in samples):
        return duel.refuse("Every run of both failed.")
    p = rank_p(blocks, duel.draws)
    mirrored = [[replace(s.swapped(), tolerance=tolerance) for s in block] for block in blocks]
    crossed = crossing(mirrored, duel.draws)
    details = [duel.mean_gaps(), *_behind(duel, samples)]
    if crossed and crossed.p_value <= duel.alpha:
        summary = _crosses(duel, crossed.gap, _p_text(crossed.p_value))
        if (ahead := crossing(blocks, duel.draws)) and ahead.p_value <= duel.alpha:
            dispersed = duel.a if crossed.gap > ahead.gap else duel.b
            summary = f"The SQD curves cross, and {dispersed} is the more dispersed. {summary}"
        return duel.verdict(False, summary, *details)
    if p <= duel.alpha:
        summary = f"It is better{_p_text(p)}, and its SQD is nowhere significantly below."
        return duel.verdict(True, summary, details[0])
    # Pooled curves hide a small loss on every seed. A tenth of alpha adds few false alarms.
    if (worse := rank_p(mirrored, duel.draws)) <= duel.alpha / 10:
        return duel.verdict(False, f"It is significantly worse{_p_text(worse)}.", *details)
    if ties:
        return duel.verdict(True, "Its SQD is nowhere significantly below.", details[0])
    summary = f"It is not significantly better{_p_text(p)}. ties=True accepts equal quality."
    return duel.verdict(False, summary, *details)


def _crosses(duel: _Duel, gap: float, p: str) -> str:
    return f"{duel.b} reaches a gap of {gap_text(gap, duel.absolute)} more often than {duel.a}{p}."


def _behind(duel: _Duel, samples: list[Sample]) -> list[str]:
    """Name the instances on which the first algorithm has the worse mean, worst first."""
    lag = {s.instance: float(s.old.mean()) - float(s.new.mean()) for s in samples}
    behind = sorted((name for name in lag if lag[name] > 0), key=lag.__getitem__, reverse=True)
    return [f"{duel.a} has the worse mean on {listed(behind)}."] if behind else []


def _p_text(p: float) -> str:
    return f" (p = {p:.2g})" if p else ""
