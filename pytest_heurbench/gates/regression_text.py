"""The regression gate's verdict in words: what changed, by how much, and what to do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.advice import Advice
from pytest_heurbench.gates.comparison import Finding, InstanceChange, MeasureName
from pytest_heurbench.gates.matching import Match
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.record import components
from pytest_heurbench.wording import digits_apart, gap_text, number_text, time_text

QUANTITY = {"quality": "mean gap", "time": "time", "anytime": "mean primal integral"}
_DECIDED_BY = {
    "rank": "runs rank worse across the instances",
    "size": "runs are worse on average",
    "worst instance": "single instances are much worse",
    "failures": "more runs fail",
    "far outliers": "more runs are far outliers",
}


def regression_verdict(
    match: Match, findings: Mapping[MeasureName, Finding], family: Sequence[Match], advice: Advice
) -> Verdict:
    """Word one algorithm's findings. ``family`` shows what a vanished one may have become."""
    failed, refused, passed, reported = (
        [finding for finding in findings.values() if finding.outcome == outcome]
        for outcome in ("failed", "cannot judge", "passed", "not gated")
    )
    problems = [*_problems(match, family, advice), *(_refusal(f, advice) for f in refused)]
    outcome: Outcome
    if failed:
        outcome, lines = "failed", [line for finding in failed for line in _regression(finding)]
        lines += [*problems, *(_headline(f, advice) for f in passed), advice.on_regression]
    elif problems:
        outcome, lines = "cannot judge", problems
    elif passed:
        outcome, lines = "passed", [line for f in passed for line in _pass(f, advice)]
    else:
        where = f" on {listed(match.added)}" if match.stored else ""
        absent = f"It is new: {advice.against} does not hold it yet{where}."
        outcome, lines = "not gated", [f"{absent} {advice.on_new_entry}"]
    lines += [f.reason or f"Reported only: {_figures(f)}." for f in reported]
    summary, *details = dict.fromkeys(line.strip() for line in lines if line)
    return Verdict(
        experiment=match.experiment,
        gate=f"{match.algorithm} against {advice.against}",
        outcome=outcome,
        summary=summary,
        details=(*details, *_lexicographic(match)),
        warnings=tuple(_coverage(match, advice)),
    )


def value_of(finding: Finding, row: InstanceChange, value: float | None, digits: int = 3) -> str:
    """Return one side's mean on an instance, with its unit."""
    if value is None:
        return "failed"
    if finding.measure == "time":
        return time_text(value, digits)
    return gap_text(value, row.absolute, digits)


def change_text(finding: Finding, change: float, row: InstanceChange | None = None) -> str:
    """Return a change on one instance or on all, with its unit."""
    if finding.measure == "time":
        return f"×{change:.2f}" if 0.1 <= change < 100 else f"×{number_text(change)}"
    absolute = row.absolute if row else any(row.absolute for row in finding.instances)
    return gap_text(change, absolute, signed=True)


def interval_text(finding: Finding) -> str | None:
    if finding.interval is None:
        return None
    return " to ".join(change_text(finding, end) for end in finding.interval)


def _detectable(finding: Finding) -> str:
    """Say what the smallest regression is that so many runs could have seen."""
    least = finding.detectable
    if finding.exact:
        return "Compared exactly: any rise beyond the tolerance fails."
    if least is None:
        return "The baseline has no spread, so it gives no smallest detectable regression."
    quantity = "" if finding.measure == "quality" else f" in {QUANTITY[finding.measure]}"
    return (
        f"Smallest detectable regression{quantity}: {change_text(finding, least.everywhere)} on "
        f"every instance ({least.everywhere_in_sd:.2f} standard deviations), "
        f"{change_text(finding, least.on_one_instance)} on one ({least.on_one_instance_in_sd:.2f})."
    )


def _refusal(finding: Finding, advice: Advice) -> str:
    return f"{finding.reason} {advice.on_unfit_baseline if finding.unfit_baseline else ''}"


def _problems(match: Match, family: Sequence[Match], advice: Advice) -> Iterator[str]:
    """Yield the reasons why some of the baseline could not be compared."""
    if match.vanished:
        gone = len(match.vanished) == match.stored and not match.added
        new = [_name(other, match) for other in family if gone and not other.stored] or match.added
        files = sorted(set(match.vanished.values()) - {""})
        tests = f", from {listed(files)}," if files else ""
        yield (
            f"{advice.mismatch}: {match.algorithm} on {listed(match.vanished)}{tests} is missing "
            f"now. {f'New: {listed(new)}. ' if new else ''}{advice.on_mismatch}"
        )
    for change in dict.fromkeys(match.stale.values()):
        where = listed(name for name, found in match.stale.items() if found == change)
        yield f"{advice.mismatch} on {where}: {change}. {advice.on_mismatch}"
    if match.incomplete:
        yield (
            f"Runs are missing on {listed(match.incomplete)}: skipped, or stopped early. "
            "--heurbench-resume=DIR runs what is missing."
        )


def _name(other: Match, match: Match) -> str:
    same = other.experiment == match.experiment
    return other.algorithm if same else f"{other.algorithm} in {other.experiment}"


def _coverage(match: Match, advice: Advice) -> Iterator[str]:
    if match.pairs and len(match.pairs) < match.stored:
        stored = counted(match.stored, "instance")
        yield f"Judged on {len(match.pairs)} of {advice.against}'s {stored}."
    if match.added and match.pairs and not match.vanished:
        yield f"Not gated yet: {listed(match.added)}. {advice.on_new_entry}".strip()


def _lexicographic(match: Match) -> Iterator[str]:
    """Explain the large gaps of runs that differ before an objective's last component."""
    for pair in match.pairs:
        reference = match.table.facts[pair.item.instance].reference
        if isinstance(reference, tuple):
            runs = match.table.records[pair.old] + match.table.records[pair.new]
            if any(r.objective and components(r.objective)[:-1] != reference[:-1] for r in runs):
                yield "A step in an objective's leading components counts as a gap of 100% or more."
                return


def _regression(finding: Finding) -> Iterator[str]:
    if finding.exact:
        worse = [row for row in finding.instances if row.worse]
        instances = counted(len(finding.instances), "instance")
        yield f"Worse{_beyond(finding)} on {len(worse)} of {instances}: {_figures(finding)}."
        yield from (_moved(finding, row) for row in worse[:5])
        yield (
            "It is declared deterministic, so one run is compared exactly. If its code has not "
            "changed, it is not deterministic: remove it from deterministic=."
        )
        return
    assert finding.test is not None
    worse_word = "Slower" if finding.measure == "time" else "Worse"
    yield f"{worse_word}{_beyond(finding)}: {_figures(finding)}."
    yield f"Decided by the {finding.test} test: {_DECIDED_BY[finding.test]}."
    rows = sorted(finding.instances, key=lambda row: row.p_value or 1)
    if finding.test in ("size", "failures", "far outliers"):  # ranks hardly notice rare runs
        rows = [r for r in finding.instances if r.new_failed or (r.change or 0) > 0]
    yield from (_moved(finding, row) for row in rows[:3])


def _pass(finding: Finding, advice: Advice) -> Iterator[str]:
    yield _headline(finding, advice)
    moved = [row for row in finding.instances[:3] if row.change or row.new_failed != row.old_failed]
    if moved and not finding.unchanged and finding.measure == "quality":
        changes = (f"{row.instance} {_movement(finding, row)}" for row in moved)
        yield f"Moved most: {'; '.join(changes)}."
    if finding.measure != "failures" and not (finding.exact and finding.unchanged):
        yield _detectable(finding)
    if finding.improved:
        yield advice.on_improvement


def _headline(finding: Finding, advice: Advice) -> str:
    """Word a pass."""
    if finding.unchanged and finding.measure == "quality":
        return f"Every result equals {advice.against}'s."
    if finding.measure == "failures" and not any(
        row.old_failed or row.new_failed for row in finding.instances
    ):
        return "No run failed on either side, and there are no objectives to compare."
    if finding.improved:
        return f"Improved: {_figures(finding)}."
    opening = "No" if finding.exact else "Not significantly"
    worse = "slower" if finding.measure == "time" else "worse"
    return f"{opening} {worse}{_beyond(finding)}: {_figures(finding)}."


def _beyond(finding: Finding) -> str:
    if finding.allowed is None:
        return ""
    return f" beyond the {change_text(finding, finding.allowed)} allowed"


def _figures(finding: Finding) -> str:
    parts = []
    if finding.effect is not None:
        interval = f" (95% interval {text})" if (text := interval_text(finding)) else ""
        parts.append(
            f"{QUANTITY[finding.measure]} {change_text(finding, finding.effect)}{interval}"
        )
    rows = finding.instances
    old, new = sum(row.old_failed for row in rows), sum(row.new_failed for row in rows)
    if not parts or (finding.measure == "quality" and old + new):
        old_runs, new_runs = sum(row.old_runs for row in rows), sum(row.new_runs for row in rows)
        parts.append(f"{new:,} of {new_runs:,} runs failed, against {old:,} of {old_runs:,}")
    if finding.p_value is not None and not finding.improved:
        parts.append(f"p = {finding.p_value:.2g}")
    return ", ".join(parts)


def _moved(finding: Finding, row: InstanceChange) -> str:
    p = "" if row.p_value is None else f" (p = {row.p_value:.2g})"
    return f"{row.instance}: {_movement(finding, row)}{p}"


def _movement(finding: Finding, row: InstanceChange) -> str:
    parts = []
    if finding.measure != "failures":
        digits = digits_apart(100 * (row.old or 0), 100 * (row.new or 0))
        parts.append(
            " -> ".join(value_of(finding, row, mean, digits) for mean in (row.old, row.new))
        )
    if (row.old_failed or row.new_failed) and not (finding.exact and parts):
        failures = f"{row.old_failed}/{row.old_runs} -> {row.new_failed}/{row.new_runs}"
        parts.append(f"failed runs {failures}")
    return ", ".join(parts) or "no failed runs"
