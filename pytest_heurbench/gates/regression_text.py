"""The regression gate's verdict in words: what changed, by how much, and what to do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.comparison import Finding, InstanceChange, MeasureName, worst
from pytest_heurbench.gates.matching import Match
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.store.baseline import UPDATE
from pytest_heurbench.wording import digits_apart, gap_text, number_text, time_text

_ADVICE = re.compile(rf"[^.]*: {UPDATE}$")  # a closing sentence
_QUANTITY = {"quality": "mean gap", "time": "time", "anytime": "mean primal integral"}
_DECIDED_BY = {
    "rank": "runs rank worse across the instances",
    "size": "runs are worse on average",
    "worst instance": "single instances are much worse",
    "failures": "more runs fail",
    "far outliers": "more runs are far outliers",
}


def regression_verdict(
    match: Match, findings: Mapping[MeasureName, Finding], family: Sequence[Match]
) -> Verdict:
    """Word one algorithm's findings. ``family`` shows what a vanished one may have become."""
    problems = list(_problems(match, family))
    problems += [f.reason for f in findings.values() if f.outcome == "cannot judge"]
    failed = [finding for finding in findings.values() if finding.outcome == "failed"]
    passed = [finding for finding in findings.values() if finding.outcome == "passed"]
    outcome = worst([*(f.outcome for f in findings.values()), *("cannot judge" for _ in problems)])  # type: ignore[list-item]
    if failed:
        lines = [line for finding in failed for line in _regression(finding)]
        lines += [*problems, *(_headline(finding) for finding in passed)]
        lines.append(f"If this is intended, accept it with: {UPDATE}")
    elif problems:
        lines = list(dict.fromkeys(problems))
    elif passed:
        lines = [line for finding in passed for line in _pass(finding)]
    else:
        where = f" on {listed(match.added)}" if match.stored else ""
        lines = [f"The baseline does not hold it yet{where}. Add it with: {UPDATE}"]
    lines += [f.reason or _headline(f) for f in findings.values() if f.outcome == "not gated"]
    return Verdict(
        experiment=match.experiment,
        gate=f"{match.algorithm} against the baseline",
        outcome=outcome,
        summary=lines[0],
        details=tuple(lines[1:]),
        warnings=tuple(_coverage(match)),
    )


def as_report(verdict: Verdict) -> Verdict:
    """Return the verdict for an update, which cannot fail and need not be told to update."""
    lines = (_ADVICE.sub("", line).strip() for line in (verdict.summary, *verdict.details))
    summary, *details = filter(None, lines)
    outcome = verdict.outcome if verdict.outcome == "passed" else "not gated"
    return replace(verdict, outcome=outcome, summary=summary, details=tuple(details), warnings=())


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
        return "The baseline has no spread, so there is no smallest detectable regression to give."
    quantity = "" if finding.measure == "quality" else f" in {_QUANTITY[finding.measure]}"
    return (
        f"Smallest detectable regression{quantity}: {change_text(finding, least.everywhere)} on "
        f"every instance ({least.everywhere_in_sd:.2f} standard deviations), "
        f"{change_text(finding, least.on_one_instance)} on one ({least.on_one_instance_in_sd:.2f})."
    )


def _problems(match: Match, family: Sequence[Match]) -> Iterator[str]:
    """Yield the reasons why some of the baseline could not be compared."""
    if match.vanished:
        gone = len(match.vanished) == match.stored and not match.added
        new = [_name(other, match) for other in family if gone and not other.stored] or match.added
        files = sorted(set(match.vanished.values()) - {""})
        tests = f", from {listed(files)}" if files else ""
        yield (
            f"The baseline is stale: it has {match.algorithm} on {listed(match.vanished)}{tests}, "
            f"which did not run. {f'New: {listed(new)}. ' if new else ''}"
            f"If that was renamed or removed, run: {UPDATE}"
        )
    for change in dict.fromkeys(match.stale.values()):
        where = listed(name for name, found in match.stale.items() if found == change)
        yield f"The baseline is stale on {where}: {change}. If that is intended, run: {UPDATE}"
    if match.incomplete:
        yield (
            f"Runs are missing on {listed(match.incomplete)}: skipped, or stopped early. "
            "--heurbench-resume=DIR runs what is missing."
        )


def _name(other: Match, match: Match) -> str:
    same = other.experiment == match.experiment
    return other.algorithm if same else f"{other.algorithm} in {other.experiment}"


def _coverage(match: Match) -> Iterator[str]:
    if match.pairs and len(match.pairs) < match.stored:
        yield f"Judged on {len(match.pairs)} of the baseline's {counted(match.stored, 'instance')}."
    if match.added and match.pairs and not match.vanished:
        yield f"Not gated yet: {listed(match.added)}. Add to the baseline with: {UPDATE}"


def _regression(finding: Finding) -> Iterator[str]:
    if finding.exact:
        worse = [row for row in finding.instances if row.worse]
        yield f"Worse on {len(worse)} of {counted(len(finding.instances), 'instance')}."
        yield from (_moved(finding, row) for row in worse[:5])
        yield (
            "It is declared deterministic, so one run is compared exactly. If its code has not "
            "changed, it is not deterministic: remove it from deterministic=."
        )
        return
    assert finding.test is not None
    yield _headline(finding)
    yield f"Decided by the {finding.test} test: {_DECIDED_BY[finding.test]}."
    rows = sorted(finding.instances, key=lambda row: row.p_value or 1)
    if finding.test in ("size", "failures", "far outliers"):  # ranks hardly notice rare runs
        rows = [r for r in finding.instances if r.new_failed or (r.change or 0) > 0]
    yield from (_moved(finding, row) for row in rows[:3])


def _pass(finding: Finding) -> Iterator[str]:
    yield _headline(finding)
    moved = [row for row in finding.instances[:3] if row.change or row.new_failed != row.old_failed]
    if moved and not finding.unchanged and finding.measure == "quality":
        changes = (f"{row.instance} {_movement(finding, row)}" for row in moved)
        yield f"Moved most: {'; '.join(changes)}."
    if finding.measure != "failures" and not (finding.exact and finding.unchanged):
        yield _detectable(finding)
    if finding.improved:
        yield f"Lock the improvement in with: {UPDATE}"


def _headline(finding: Finding) -> str:
    if finding.unchanged and finding.measure == "quality":
        return "Every result equals the stored one."
    parts = []
    if finding.effect is not None:
        interval = f" (95% interval {text})" if (text := interval_text(finding)) else ""
        parts.append(
            f"{_QUANTITY[finding.measure]} {change_text(finding, finding.effect)}{interval}"
        )
    rows = finding.instances
    old, new = sum(row.old_failed for row in rows), sum(row.new_failed for row in rows)
    if not parts or (finding.measure == "quality" and old + new):
        old_runs, new_runs = sum(row.old_runs for row in rows), sum(row.new_runs for row in rows)
        parts.append(f"{new:,} of {new_runs:,} runs failed, against {old:,} of {old_runs:,}")
    if finding.p_value is not None and not finding.improved:
        parts.append(f"p = {finding.p_value:.2g}")
    if finding.outcome == "not gated":
        return f"Reported only: {', '.join(parts)}."
    if finding.outcome == "failed":
        opening = "Slower" if finding.measure == "time" else "Worse"
    elif finding.improved:
        opening = "Improved"
    else:
        opening = "No worse" if finding.exact else "Not significantly worse"
    return f"{opening}: {', '.join(parts)}."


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
