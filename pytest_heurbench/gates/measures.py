"""What the regression gate measures of an algorithm: quality, time and the primal integral."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from pytest_heurbench.analysis.anytime import horizons, primal_integrals
from pytest_heurbench.analysis.effects import finite_mean
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import absolute_gaps, finished
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.samples import Block, Sample, blocks_of, merge_ties, sample_of
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import listed
from pytest_heurbench.gates.comparison import MeasureName
from pytest_heurbench.gates.matching import Match, Pair
from pytest_heurbench.gates.timing import untrusted_times
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.baseline import coarse_trace
from pytest_heurbench.store.results import Results
from pytest_heurbench.wording import TIMES

_WALL_TIME_DRIFT = 1.2  # allowed to traces against time, unless the marker has max_slowdown
_AGAINST = "Run both sides on this machine with heurbench check --against REF"


@dataclass(frozen=True)
class Measure:
    """One quantity on every instance, or the reason why it cannot be compared."""

    name: MeasureName
    blocks: list[Block] = field(default_factory=list)
    refusal: str | None = None
    unfit_baseline: bool = False  # lifting the refusal takes other runs on the old side
    gated: bool = True  # else it is only reported
    deterministic: bool = False
    exact: bool = False
    as_measured: list[Block] | None = None  # to report, if ``blocks`` allow for drifting times

    @property
    def samples(self) -> list[Sample]:
        return [sample for block in self.blocks for sample in block]

    @property
    def tested(self) -> bool:
        """Whether it could raise a false alarm, and so takes a share of alpha."""
        return self.gated and not self.exact and self.refusal is None


def measures_of(match: Match) -> list[Measure]:
    """Return what there is to judge or report, quality first."""
    if not match.pairs:
        return []
    found = [_quality(match), _time(match)]
    if traced := [pair for pair in match.pairs if pair.item.anytime]:
        found.append(_anytime(match, traced))
    return [measure for measure in found if measure]


def outcome_values(table: RunTable) -> Floats:
    """Return each run's gap; without objectives, 0 or, for a failed run, +inf."""
    return table.gap if table.has_objectives else np.where(table.valid, 0.0, np.inf)


def time_values(table: RunTable, runs: Sequence[slice]) -> tuple[str, Floats] | None:
    """Return CPU times or, if some of these runs lack one, wall times; +inf for failed runs."""
    for clock in reversed(TIMES):
        values = np.where(finished(table), table.column(clock), np.inf)
        if not any(np.isnan(values[part]).any() for part in runs):
            return clock, values
    return None


def _quality(match: Match) -> Measure:
    table = match.table
    name: MeasureName = "quality" if table.has_objectives else "failures"
    limited = [pair for pair in match.pairs if table.records[pair.new.start].time_limit]
    cure = f"{_AGAINST}, or replace time_limit with max_evaluations."
    if unfair := _unfair(name, "Quality under a time limit", table, limited, "wall_time", cure):
        return unfair
    values = outcome_values(table)
    if _all_failed(values, match.pairs):
        reason = "Every run failed on both sides, so no result was compared. Check their statuses."
        return Measure(name, refusal=reason)
    blocks = _blocks(match, match.pairs, values, lambda pair: {
        "tolerance": pair.item.tolerance,
        "absolute": table.facts[pair.item.instance].absolute,
    })  # fmt: skip
    if match.deterministic and (varying := [s.instance for b in blocks for s in b if s.scatters]):
        return Measure(name, refusal=not_deterministic(match.algorithm, varying))
    return Measure(name, blocks, deterministic=match.deterministic, exact=match.deterministic)


def varying_instances(table: RunTable, algorithm: str) -> list[str]:
    """Return the instances on which an algorithm's results differ by more than rounding."""
    values, cells = outcome_values(table), table.cells(algorithm)
    return [name for name, runs in cells.items() if len(set(merge_ties(values[runs], 1.0))) > 1]


def not_deterministic(algorithm: str, instances: Iterable[str]) -> str:
    return (
        f"{algorithm} is declared deterministic, but is not: its runs on {listed(instances)} "
        "differ from each other. Remove it from deterministic=, or remove its randomness."
    )


def _time(match: Match) -> Measure | None:
    gated = [pair for pair in match.pairs if pair.item.max_slowdown]
    pairs = gated or match.pairs
    timed = time_values(match.table, [side for pair in pairs for side in (pair.old, pair.new)])
    if timed is None:
        reason = "max_slowdown needs the time of every run on both sides, and some are unknown."
        return Measure("time", refusal=reason) if gated else None
    if _all_failed(timed[1], pairs):
        reason = "max_slowdown needs runs that finish, and none did on either side."
        return Measure("time", refusal=reason) if gated else None
    cure = f"{_AGAINST}, or update the baseline on this kind of machine."
    if unfair := _unfair("time", "Time", match.table, pairs, timed[0], cure):
        return replace(unfair, gated=bool(gated))
    blocks = _blocks(match, pairs, timed[1], lambda pair: {
        "factor": pair.item.max_slowdown or 1.0,
        "absolute": True,
    })  # fmt: skip
    return Measure("time", blocks, gated=bool(gated), deterministic=match.deterministic)


def _anytime(match: Match, pairs: list[Pair]) -> Measure:
    table = match.table
    axes = []
    for side in ([pair.new for pair in pairs], [pair.old for pair in pairs]):
        traces = [run.trace for runs in side for run in table.records[runs] if run.trace]
        counted = all(trace.evaluations for trace in traces)
        axes.append(None if not traces else "evaluations" if counted else "wall_time")
    axis, stored_axis = axes
    if axis is None or not table.has_objectives:
        reason = "No run has a trace, which anytime=True needs. Call run.improve or run.track."
        return Measure("anytime", refusal=reason)
    if axis != stored_axis:
        reason = f"The baseline has no traces against {axis}, as the runs now do."
        return Measure("anytime", refusal=reason, unfit_baseline=True)
    cure = f"{_AGAINST}, or count evaluations with run.track."
    timed = pairs if axis in TIMES else []
    if unfair := _unfair("anytime", "Traces against time", table, timed, axis, cure):
        return unfair

    def integrals(allow_drift: bool) -> list[Block]:
        values = _mean_primal_gaps(table, pairs, axis, allow_drift)
        return _blocks(match, pairs, values, lambda pair: {"tolerance": pair.item.tolerance})

    exactly = match.deterministic
    if axis not in TIMES:
        return Measure("anytime", integrals(False), deterministic=exactly, exact=exactly)
    tested = integrals(True)
    shown = _with_allowance(integrals(False), tested)
    return Measure("anytime", tested, deterministic=exactly, as_measured=shown)


def _with_allowance(measured: list[Block], tested: list[Block]) -> list[Block]:
    """Count what the allowance for drift took off the new runs as part of the tolerance."""
    means = {s.instance: finite_mean(s.new) or 0.0 for block in tested for s in block}
    return [
        [
            replace(s, tolerance=s.tolerance + (finite_mean(s.new) or 0.0) - means[s.instance])
            for s in block
        ]
        for block in measured
    ]


def _mean_primal_gaps(table: RunTable, pairs: list[Pair], axis: str, allow_drift: bool) -> Floats:
    """Return the primal integral over its horizon, from traces as coarse as the baseline's."""
    positions: dict[int, RunRecord] = {}
    for pair in pairs:
        drift = (pair.item.max_slowdown or _WALL_TIME_DRIFT) if allow_drift else 1.0
        for runs, factor in ((pair.old, 1.0), (pair.new, drift)):
            for at in range(runs.start, runs.stop):
                positions[at] = _coarse(table.records[at], factor)
    order = sorted(positions)  # as the new table will sort them
    coarse = RunTable(table.name, Results(records=[positions[at] for at in order]))
    coarse.has_objectives = True
    coarse.facts = {name: table.facts[name] for name in coarse.instances}
    # Against a reference of 0 the primal gap is 1 until the very end. Count decades instead.
    traces = traces_of(coarse)
    absolute = absolute_gaps(coarse)[coarse.instance[traces.run]]
    traces.primal_gap[absolute] = (np.log10(traces.gap[absolute].clip(1e-8, 1e8)) + 8) / 16
    values = np.full(len(table), np.inf)
    integrals = primal_integrals(coarse, axis) / np.maximum(horizons(coarse, axis), 1e-300)
    values[order] = np.where(coarse.valid, integrals, np.inf)
    return values


def _coarse(run: RunRecord, speed_up: float) -> RunRecord:
    trace = run.trace and coarse_trace(run.trace)
    if trace and trace.time:
        trace.time = [time / speed_up for time in trace.time]
    return structs.replace(run, trace=trace, wall_time=run.wall_time and run.wall_time / speed_up)


def _blocks(
    match: Match, pairs: list[Pair], values: Floats, options: Callable[[Pair], dict[str, Any]]
) -> list[Block]:
    samples = [sample_of(match.table, values, p.old, p.new, **options(p)) for p in pairs]
    return blocks_of(samples, listed_seeds=any(isinstance(p.item.seeds, list) for p in pairs))


def _all_failed(values: Floats, pairs: list[Pair]) -> bool:
    return all(np.isinf(values[runs]).all() for pair in pairs for runs in (pair.old, pair.new))


def _unfair(
    name: MeasureName, subject: str, table: RunTable, pairs: list[Pair], clock: str, cure: str
) -> Measure | None:
    """Refuse a measure that depends on time, if the two sides' times do not compare."""
    opening = f"{subject} cannot be compared."
    for pair in pairs:
        old, new = ({m.cpu for m in table.machines(runs)} for runs in (pair.old, pair.new))
        if old and new and old != new:
            ours, theirs = listed(sorted(new)), listed(sorted(old))
            cause = f"The baseline ran on {theirs}, and these runs on {ours}."
            return Measure(name, refusal=f"{opening} {cause} {cure}")
        if reason := untrusted_times(table, pair.new, clock):
            return Measure(name, refusal=f"{opening} {reason}")
        if reason := untrusted_times(table, pair.old, clock):
            refusal = f"{opening} The baseline's times are at fault. {reason}"
            return Measure(name, refusal=refusal, unfit_baseline=True)
    return None
