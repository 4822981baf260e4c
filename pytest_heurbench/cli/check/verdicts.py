"""The verdicts that ``heurbench check`` adds to the regression gate's: on the runs themselves."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_heurbench.cli.check.rounds import BUILD_HINT, Side
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.record import FAILS_THE_ITEM
from pytest_heurbench.store.results import Results


def verdict_on_runs(outcome: Outcome, summary: str, *details: str) -> Verdict:
    return Verdict(
        experiment="pytest", gate="runs", outcome=outcome, summary=summary, details=details
    )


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
        if item.key in planned or item.file in skipped
    ]
    if lacking:
        yield verdict_on_runs(
            "cannot judge",
            f"Every run on {reference.name} failed or was skipped: {listed(lacking, 3)}.",
            BUILD_HINT,
            'If this change repairs the test, leave it out of this check with -- -k "not NAME".',
        )
