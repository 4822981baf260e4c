"""The scaling gate: a cost grows no faster than a declared power of the size."""

from __future__ import annotations

import numpy as np

from pytest_heurbench.analysis.measures import at_budget, finished
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.scaling import Line, ScalingFit, fit_scaling
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.limits import failed_runs, refusal, require_number
from pytest_heurbench.gates.timing import untrusted_times
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.wording import column_label, value_text

_LEAST_SIZES = 4
_ALLOWANCE = 0.25  # on the exponent, for logarithmic factors and caches


def scaling_verdict(
    table: RunTable, algorithm: str, exponent: float, of: str = "cpu_time"
) -> Verdict:
    """Fail if the exponent is surely too high, over all sizes or over the largest three."""
    require_number("exponent", exponent)
    runs = table.of(algorithm)
    gate = f"{algorithm}: {column_label(of)} grows no faster than n^{exponent:g}"
    if (failed := ~finished(table)[runs]).any():
        summary = f"{failed_runs(table, runs, failed)} Their cost has no limit."
        return Verdict(experiment=table.name, gate=gate, outcome="failed", summary=summary)
    if (cut := at_budget(table, runs, of)).any():
        names = listed(table.instances[i] for i in np.unique(table.instance[runs][cut]))
        reason = (
            f"Runs on {names} stopped at their budget, which hides their growth. "
            "Raise the budget, or leave those sizes out with where()."
        )
        return refusal(table, gate, reason)
    try:
        fit = fit_scaling(table, algorithm, of)
    except InputError as error:
        return refusal(table, gate, str(error))
    if len(fit.sizes) < _LEAST_SIZES:
        reason = f"There are {counted(len(fit.sizes), 'size')}. It needs at least {_LEAST_SIZES}."
        return refusal(table, gate, reason)
    if untrusted := untrusted_times(table, runs, of):
        return refusal(table, gate, untrusted)

    outcome, conclusion = _decide(fit, exponent)
    means = (f"{n:g}: {value_text(mean, of)}" for n, mean in zip(fit.sizes, fit.means, strict=True))
    return Verdict(
        experiment=table.name,
        gate=gate,
        outcome=outcome,
        summary=(
            f"The exponent is {_slope_text(fit.polynomial)} over {len(fit.sizes)} sizes and "
            f"{_slope_text(fit.tail)} over the largest three{conclusion}"
        ),
        details=() if outcome == "passed" else (f"By size: {listed(means, 12)}.",),
        warnings=_advice(fit, exponent),
    )


def _decide(fit: ScalingFit, exponent: float) -> tuple[Outcome, str]:
    lowest = max(fit.exponent_interval[0], fit.tail.slope_interval[0])
    if lowest > exponent + _ALLOWANCE:
        return "failed", f": at least {lowest:.2f}, where {exponent + _ALLOWANCE:g} is allowed."
    if fit.pooled_tail.slope_interval[0] > exponent + _ALLOWANCE:
        return "cannot judge", (
            f", which is further above {exponent + _ALLOWANCE:g} than noise explains. "
            "Add larger sizes, or keep the start-up outside run.timer()."
        )
    if fit.exponent_interval[1] >= exponent + 1:
        return "cannot judge", (
            f", too uncertain to rule out n^{exponent + 1:g}. "
            "Use more sizes, a wider range of them, or more runs."
        )
    return "passed", "."


def _advice(fit: ScalingFit, exponent: float) -> tuple[str, ...]:
    advice = []
    if fit.tail.slope > max(fit.exponent, exponent) + _ALLOWANCE:
        advice.append(
            "Growth is steeper at the largest sizes, so a start-up cost may hide it. "
            "Use sizes at which that cost is negligible."
        )
    if fit.model == "exponential":
        advice.append(f"An exponential law, {fit.base:.4g}^n, fits far better than a power.")
    return tuple(advice)


def _slope_text(line: Line) -> str:
    low, high = line.slope_interval
    return f"{line.slope:.2f} ({low:.2f} to {high:.2f})"
