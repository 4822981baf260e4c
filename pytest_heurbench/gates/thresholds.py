"""Written limits on the gap and on metrics."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pytest_heurbench.analysis.measures import GAPS, finished
from pytest_heurbench.analysis.network_series import never_reported
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.limits import Limit, failed_runs, refusal, require_number, summary_name
from pytest_heurbench.gates.timing import untrusted_times
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.wording import TIMES, column_label, gap_text, value_text


def gap_verdict(
    table: RunTable, algorithm: str, at_most: float, of: str | float = "mean", proven: bool = False
) -> Verdict:
    """Judge a summary of the gap, or with ``proven`` of the largest gap that the bounds allow."""
    require_number("at_most", at_most)
    runs, names = table.of(algorithm), table.cells(algorithm)
    absolute = [name for name in names if table.facts[name].absolute]
    all_absolute = len(absolute) == len(names)
    limit = Limit(
        subject=("proven " if proven else "") + ("absolute gap" if all_absolute else "gap"),
        of=of,
        bound=at_most,
        text=lambda value, digits: gap_text(value, all_absolute, digits),
        unit=0.0 if all_absolute else 1.0,
    )
    gate = f"{algorithm}: {summary_name(of)} {limit.subject} {limit}"
    if table.valid[runs].any() and (reason := unusable_gaps(table, algorithm, proven)):
        return refusal(table, gate, reason)
    gaps = (table.gap_high if proven else table.gap)[runs]
    verdict = limit.judge(table, runs, np.where(table.valid[runs], gaps, np.nan), gate)
    if absolute and not all_absolute:
        note = f"The reference of {listed(absolute)} is 0, so a difference of 1 counts as 100%."
        return replace(verdict, warnings=(*verdict.warnings, note))
    return verdict


def unusable_gaps(table: RunTable, algorithm: str, proven: bool = False) -> str | None:
    """Return why an algorithm's gaps cannot be held to a limit, with the way out, or None."""
    if not table.has_objectives:
        return "No run recorded an objective. Call run.record(objective=...)."
    facts = [table.facts[name] for name in table.cells(algorithm)]
    if names := [fact.name for fact in facts if fact.kind == "best observed"]:
        return (
            f"There is no optimum, best known value or bound for {listed(names)}, and a gap to "
            "the best run proves nothing. Give the instances optimum=, lb= or ub=, or bounds=."
        )
    if names := [fact.name for fact in facts if fact.contradicted]:
        return (
            f"On {listed(names)}, a solution beats a bound that a run claims to have proved. "
            "Check the objectives and the recorded lb and ub."
        )
    if proven and (names := [fact.name for fact in facts if fact.proven is None]):
        side = "lb" if table.sense == "min" else "ub"
        return f"There is no proven bound for {listed(names)}. Give {side}=, or drop proven=True."
    return None


def metric_verdict(
    table: RunTable,
    algorithm: str,
    metric: str,
    at_most: float | None = None,
    at_least: float | None = None,
    of: str | float = "mean",
) -> Verdict:
    """Judge a summary of a metric. A failed or diverged run, or NaN, counts as the worst value."""
    limits = _metric_limits(metric, at_most, at_least, of)
    runs = table.of(algorithm)
    gate = f"{algorithm}: {summary_name(of)} {column_label(metric)} "
    gate += " and ".join(map(str, limits))
    diverged = np.array([bool(run.network and run.network.diverged) for run in table.records[runs]])
    usable = (finished(table) if metric in TIMES else table.valid)[runs] & ~diverged
    if not usable.any():
        summary = failed_runs(table, runs, ~usable)
        return Verdict(experiment=table.name, gate=gate, outcome="failed", summary=summary)
    reason = _unmeasured(table, runs, usable.tolist(), metric)
    if reason := reason or untrusted_times(table, runs, metric):
        return refusal(table, gate, reason)
    values = table.column(metric)[runs]
    values = np.where(usable & np.isfinite(values), values, np.nan)
    verdicts = [limit.judge(table, runs, values, gate) for limit in limits]
    return next((verdict for verdict in verdicts if verdict.outcome == "failed"), verdicts[-1])


def _metric_limits(
    metric: str, at_most: float | None, at_least: float | None, of: str | float
) -> list[Limit]:
    if metric in GAPS:
        raise InputError(f"Use assert_gap for {metric!r}: it checks what the gap is measured from.")
    limits = []
    for name, bound in {"at_least": at_least, "at_most": at_most}.items():
        if bound is not None:
            require_number(name, bound)
            limits.append(
                Limit(
                    subject=column_label(metric),
                    of=of,
                    bound=bound,
                    upper=name == "at_most",
                    text=lambda value, digits: value_text(value, metric, digits),
                )
            )
    if not limits:
        raise InputError("assert_metric needs at_most=, at_least= or both.")
    if limits[0].bound > limits[-1].bound:
        raise InputError(f"at_least={at_least} is above at_most={at_most}: nothing could pass.")
    return limits


def _unmeasured(table: RunTable, runs: slice, usable: list[bool], metric: str) -> str | None:
    """Return why runs that ended well lack the metric, or None if all have it."""
    records = table.records[runs]
    for run in records:
        if run.network and metric in run.network.unavailable and run.metric(metric) is None:
            return f"{metric} is unavailable on {run.instance}: {run.network.unavailable[metric]}"
    if reason := never_reported(table, metric):
        return reason
    if metric == "objective" and any(isinstance(run.objective, tuple) for run in records):
        return "A lexicographic objective is no single number. Use assert_gap."
    try:
        unknown = np.isnan(table.column(metric)[runs]) & usable
    except InputError as error:
        return str(error)
    lacking = [records[i] for i in np.flatnonzero(unknown) if records[i].metric(metric) is None]
    if lacking:
        names = listed(dict.fromkeys(run.instance for run in lacking))
        return f"{counted(len(lacking), 'run')} did not record {metric}, on {names}."
    return None
