"""What ``heurbench check`` adds to the regression gate's verdicts, and how it words them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from pytest_heurbench.cli.check.rounds import BUILD_HINT, Side
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.comparison import AlgorithmComparison
from pytest_heurbench.gates.matching import file_of
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.record import FAILS_THE_ITEM
from pytest_heurbench.store.baseline import UPDATE
from pytest_heurbench.store.results import Results

# With no stored baseline there is nothing to update, so the gate's advice needs other words.
_WITHOUT_A_FILE = {
    f"accept it with: {UPDATE}": "allow for it with the marker's tolerance or max_slowdown.",
    f"run: {UPDATE}": 'leave it out of this check with -- -k "not NAME".',
    "The baseline is stale: it has": "The sides differ: the reference has",
    "The baseline is stale on": "The sides differ on",
    "The baseline does not hold it yet": "The reference does not have it",
    "The baseline needs an update. ": "",
    " Then update the baseline.": "",
    "the baseline's": "the reference's",
    "the stored one": "the reference's",
}
_OTHER_ADVICE = re.compile(rf"\s*[^.]*: {UPDATE}$")


def verdict_on_runs(outcome: Outcome, summary: str, *details: str) -> Verdict:
    return Verdict(
        experiment="pytest", gate="runs", outcome=outcome, summary=summary, details=details
    )


def left_out(baseline: Results, head: Side) -> list[PlannedItem]:
    """Return the baseline's entries in files that pytest did not see whole: they have not vanished.

    Those of a skipped file count as selected, so that it cannot pass unmeasured.
    """
    collected, root = head.collected, Path(head.receipts[0].root)
    planned = {item.key for item in collected.plan}
    absent = [item for item in baseline.plan if item.key not in planned]
    files = {file_of(item) for item in absent}.difference(collected.whole_files)
    unseen = {file for file in files if (root / file).exists()}
    return [
        structs.replace(item, selected=file_of(item) in collected.skipped_files)
        for item in absent
        if file_of(item) in unseen
    ]


def failed_runs(head: Side, references: list[Side]) -> Iterator[Verdict]:
    if not (failed := head.failed):
        return
    summary = f"{counted(len(failed), 'item')} failed: {listed(failed, 3)}."
    causes = "pytest's output has the causes."
    if any(set(failed) <= set(reference.failed) for reference in references):
        both = f"So they did on {references[0].name}. {BUILD_HINT}"
        yield verdict_on_runs("cannot judge", summary, causes, both)
    else:
        yield verdict_on_runs("failed", summary, causes)


def unmeasured_reference(reference: Side, stored: Results, head: Results) -> Iterator[Verdict]:
    """Refuse what ran on the head alone by mishap, which would look new or improved."""
    sound = {run.item for run in stored.records if run.status not in FAILS_THE_ITEM}
    planned = {item.key for item in stored.plan if item.selected}
    ran = {run.item for run in head.records if run.status not in FAILS_THE_ITEM}
    skipped = reference.collected.skipped_files
    lacking = [
        item.test
        for item in head.plan
        if item.key in ran and item.key not in sound
        if item.key in planned or file_of(item) in skipped
    ]
    if lacking:
        yield verdict_on_runs(
            "cannot judge",
            f"Every run on {reference.name} failed or was skipped: {listed(lacking, 3)}.",
            BUILD_HINT,
            'If this change repairs the test, leave it out of this check with -- -k "not NAME".',
        )


def against_a_commit(result: AlgorithmComparison, ref: str) -> AlgorithmComparison:
    def reworded(*lines: str) -> tuple[str, ...]:
        for old, new in _WITHOUT_A_FILE.items():
            lines = tuple(line.replace(old, new) for line in lines)
        return tuple(filter(None, (_OTHER_ADVICE.sub("", line) for line in lines)))

    verdict = result.verdict
    verdict = replace(
        verdict,
        gate=f"{result.algorithm} against {ref}",
        summary=" ".join(reworded(verdict.summary)),
        details=reworded(*verdict.details),
        warnings=reworded(*verdict.warnings),
    )
    return replace(result, verdict=verdict)
