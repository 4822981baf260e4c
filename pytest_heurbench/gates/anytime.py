"""Gates that fail the same quality, reached later."""

from __future__ import annotations

import numpy as np

from pytest_heurbench.analysis import anytime
from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.measures import budget, group_means
from pytest_heurbench.analysis.run_table import Mask, RunTable
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.limits import Limit, failed_runs, refusal, require_number
from pytest_heurbench.gates.thresholds import unusable_gaps
from pytest_heurbench.gates.timing import untrusted_times
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.wording import digits_apart, gap_text, value_text


def time_to_target_verdict(
    table: RunTable,
    algorithm: str,
    gap: float,
    at_most: float,
    of: str | None = None,
    share: float = 0.9,
) -> Verdict:
    """Require that ``share`` of all the runs reach ``gap`` at a cost of at most ``at_most``."""
    for name, value in {"gap": gap, "at_most": at_most, "share": share}.items():
        require_number(name, value)
    if not 0 < share <= 1:
        raise InputError(f"share must be above 0 and at most 1, not {share}.")
    runs = table.of(algorithm)
    absolute = all(table.facts[name].absolute for name in table.cells(algorithm))
    gate = f"{algorithm}: {100 * share:g}% of runs reach a gap of {gap_text(gap, absolute, 6)}"
    if reason := _unjudgeable(table, algorithm, of):
        return refusal(table, gate, reason)
    axis = anytime.axis_of(table, algorithm, of)
    hits = anytime.hitting_times(table, algorithm, gap, axis)[:, 0]
    curve, late = StepFunction.of(hits), hits > at_most
    needed = curve.quantile(share)
    passed = needed <= at_most
    if np.isfinite(needed):
        rest = f"{100 * share:g}% had by {_cost_text(needed, axis, digits_apart(needed, at_most))}"
    else:
        rest = f"only {int(np.isfinite(hits).sum()):,} ever did"
    failed = ~table.valid[runs]
    notes = (failed_runs(table, runs, failed),) if failed.any() else ()
    return Verdict(
        experiment=table.name,
        gate=f"{gate} within {_cost_text(at_most, axis, 6)}",
        outcome="passed" if passed else "failed",
        summary=f"{int((~late).sum()):,} of {counted(len(hits), 'run')} did so in time; {rest}.",
        details=() if passed else (*notes, _late_instances(table, runs, late)),
        warnings=notes if passed else (),
    )


def primal_integral_verdict(
    table: RunTable,
    algorithm: str,
    at_most: float,
    of: str | None = None,
    until: float | None = None,
) -> Verdict:
    """Require that the mean primal integral, up to the budget or ``until``, is within a limit."""
    require_number("at_most", at_most)
    runs, gate = table.of(algorithm), f"{algorithm}: mean primal integral"
    if reason := _unjudgeable(table, algorithm, of):
        return refusal(table, gate, reason)
    axis = anytime.axis_of(table, algorithm, of)
    limit = Limit(
        subject="primal integral",
        of="mean",
        bound=at_most,
        text=lambda value, digits: _cost_text(value, axis, digits),
    )
    gate = f"{gate} {limit}"
    if until is None and np.isnan(budget(table, axis)[runs]).any():
        setting = "max_evaluations" if axis == "evaluations" else "time_limit"
        reason = (
            f"The runs have no {setting}, so the integral has no fixed end. "
            "Pass until=, or choose the budget that they have with of=."
        )
        return refusal(table, gate, reason)
    traces, facts = traces_of(table), [table.facts[name] for name in table.cells(algorithm)]
    if all(fact.absolute for fact in facts) and not traces.primal_gap_moves(runs):
        reason = (
            "The reference is 0 and no run reaches it exactly, so the primal gap stays 1 "
            "whatever the runs do. Use assert_time_to_target."
        )
        return refusal(table, gate, reason)
    integrals = anytime.primal_integrals(table, axis, until, algorithm)
    # The integral of a failed run is finite, and must not pass by being averaged away.
    return limit.judge(table, runs, np.where(table.valid[runs], integrals, np.nan), gate)


def _unjudgeable(table: RunTable, algorithm: str, of: str | None) -> str | None:
    if reason := unusable_gaps(table, algorithm):
        return reason
    try:
        axis = anytime.axis_of(table, algorithm, of)
    except InputError as error:
        return str(error)
    return untrusted_times(table, table.of(algorithm), axis)


def _cost_text(cost: float, axis: str, digits: int) -> str:
    return value_text(cost, axis, digits) + (" evaluations" if axis == "evaluations" else "")


def _late_instances(table: RunTable, runs: slice, late: Mask) -> str:
    shares = group_means(table.instance[runs], late.astype(float), len(table.instances))
    worst = [position for position in np.argsort(-shares, kind="stable") if shares[position] > 0]
    shown = (f"{table.instances[position]} {shares[position]:.0%}" for position in worst)
    return f"Runs that were late or never got there: {listed(shown)}."
