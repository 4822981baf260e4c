"""The baseline inside pytest: one gate item an algorithm, the update, and the job's summary."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial

from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.advice import DURING_AN_UPDATE, for_baseline
from pytest_heurbench.gates.comparison import AlgorithmComparison, Comparison
from pytest_heurbench.gates.matching import uncollected_entries
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.gates.update import updated
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.plan import ItemKey, PlannedItem
from pytest_heurbench.plugin.control.gate_items import DeclaredGate
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.report.comparison import (
    append_to_job_summary,
    comparison_markdown,
    comparison_sections,
)
from pytest_heurbench.report.model import Section
from pytest_heurbench.report.text.regression import comparison_lines, folded_lines
from pytest_heurbench.store.baseline import BASELINE_FILE, UPDATE, read_baseline, write_baseline
from pytest_heurbench.store.folder import read_folder
from pytest_heurbench.store.results import Results


class BaselineGates:
    """Reads the baseline before any run, so that a bad one costs no time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = settings.baseline or settings.root / BASELINE_FILE
        inside = self._path.is_relative_to(settings.root)
        self._shown = self._path.relative_to(settings.root) if inside else self._path
        self._advice = DURING_AN_UPDATE if settings.update_baseline else for_baseline(self._shown)
        self._baseline = self._read()
        self._vanished: dict[ItemKey, bool] = {}  # whether an update may drop the entry
        self._skipped: list[PlannedItem] = []  # entries whose test file was skipped
        self._unselected = 0
        self._compared: list[AlgorithmComparison] = []  # those whose gate has run
        self.update_refused = False

    def gates(
        self,
        plan: list[PlannedItem],
        covers: Callable[[str], bool],
        results: Callable[[], Results],
        *,
        skipped_files: Collection[str] = (),
    ) -> list[DeclaredGate]:
        """Return a gate for each algorithm that is selected, or of which something is missing.

        ``covers`` says whether ``plan`` has all the heuristic tests that a file has today.
        """
        baseline = self._baseline
        if not baseline.records:
            return []
        skipped = () if self._settings.update_baseline else skipped_files
        gone, unseen = uncollected_entries(baseline, plan, covers, skipped)
        vanished = {item.key: item for item in gone}
        self._skipped = [item for item in unseen if item.selected]
        plan = plan + unseen
        stored = {run.item for run in baseline.records}
        selected = {item.key: item for item in plan if item.selected}
        self._unselected = len(stored - vanished.keys() - selected.keys())
        # What took an entry's place may be among the tests that were left out.
        left_out = {item.file for item in plan if not item.selected}.difference(skipped_files)
        whole = {item.file for item in selected.values()} - left_out
        self._vanished = {k: not left_out or i.file in whole for k, i in vanished.items()}

        @cache
        def comparison() -> Comparison:
            records = [run for run in results().records if run.item in selected]
            head = replace(results(), records=records, plan=plan)
            return compare_results(baseline, head, alpha=self._settings.alpha, advice=self._advice)

        return [
            DeclaredGate(nodeid, *key, partial(self._judge, comparison, key))
            for key, nodeid in _node_ids([*selected.values(), *vanished.values()]).items()
        ]

    def finish(
        self, results: Results, verdicts: list[Verdict], *, runs_failed: bool, interrupted: bool
    ) -> list[str]:
        """Write the update and the Markdown. Return lines for the terminal."""
        trouble = "A run failed its item." if runs_failed else "It stopped early." * interrupted
        notes = []
        if self._settings.update_baseline:
            notes.append(self._update(results, trouble))
        elif not self._baseline.records:
            notes.append(
                f"Regressions are not gated: there is no baseline. Make one with: {UPDATE}"
            )
        elif self._unselected:
            pairs = counted(self._unselected, "pair")
            notes.append(
                f"Not run, so not judged: {pairs} of algorithm and instance in the baseline."
            )

        own = [result.verdict for result in self._compared]
        others = [verdict for verdict in verdicts if verdict not in own]
        if trouble or self.update_refused:  # the page must not say "passed" over a red build
            summary = trouble or "The baseline was not updated."
            others.append(
                Verdict(experiment="pytest", gate="runs", outcome="failed", summary=summary)
            )
        markdown = comparison_markdown(self._compared, others, notes)
        try:
            append_to_job_summary(markdown)
            if results.folder:
                (results.folder / "comparison.md").write_text(markdown, encoding="utf-8")
        except OSError as error:  # the verdicts stand without it
            notes.append(f"The Markdown comparison could not be written: {error}")
        # pytest shows the failures by itself.
        quiet = [c for c in self._compared if c.verdict.outcome in ("passed", "not gated")]
        several = len({result.experiment for result in self._compared}) > 1
        return comparison_lines(quiet, with_experiment=several) + folded_lines(notes)

    def sections(self) -> dict[str, list[Section]]:
        """Return the report's comparison with the baseline, by experiment."""
        return comparison_sections(self._compared)

    def _read(self) -> Results:
        path, updating = self._path, self._settings.update_baseline
        if not path.exists():
            if (self._settings.baseline or path.is_symlink()) and not updating:
                raise InputError(
                    f"The baseline {path} does not exist. Check the path and that the file is "
                    "committed, or make it by adding --heurbench-update-baseline."
                )
            return Results(records=[])
        if path.is_dir() and updating:
            raise InputError(f"{path} is a folder. An update writes a file: name one.")
        baseline = read_folder(path) if path.is_dir() else read_baseline(path)
        if not baseline.records and not updating:
            raise InputError(f"The baseline {path} holds no runs. Make one with: {UPDATE}")
        return baseline

    def _judge(self, comparison: Callable[[], Comparison], key: tuple[str, str]) -> Verdict:
        result = comparison()[key]
        verdict = result.verdict
        if self._settings.update_baseline:  # the gate only reports
            outcome = verdict.outcome if verdict.outcome == "passed" else "not gated"
            verdict = replace(verdict, outcome=outcome, warnings=())
        if files := {i.file for i in self._skipped if (i.experiment, i.algorithm) == key}:
            cause = f"{listed(sorted(files))} was skipped. --ignore leaves a file out on purpose."
            verdict = replace(verdict, details=(*verdict.details, cause))
        self._compared = [c for c in self._compared if (c.experiment, c.algorithm) != key]
        self._compared.append(replace(result, verdict=verdict))
        return verdict

    def _update(self, results: Results, trouble: str) -> str:
        try:
            if trouble:
                raise InputError(trouble)
            # Read again: another invocation may have updated other entries in the meantime.
            update = updated(self._read(), results, self._vanished)
            write_baseline(self._path, update.baseline)
        except (InputError, OSError) as error:
            self.update_refused = True
            return f"The baseline was not updated. {error}"
        accepted = [
            result.algorithm
            for result in self._compared
            if any(finding.outcome == "failed" for finding in result.findings.values())
        ]
        regression = f" It accepts the regression of {listed(accepted)}." if accepted else ""
        return f"Wrote the baseline {self._shown}: {update.description}{regression}"


def _node_ids(items: list[PlannedItem]) -> dict[tuple[str, str], str]:
    """Name each algorithm's gate after the first test that makes its runs."""
    ids: dict[tuple[str, str], str] = {}
    for item in items:
        if (item.experiment, item.algorithm) not in ids:
            test = item.test.removeprefix(item.file).partition("[")[0]
            stem = f"{item.file}{test}[regression-{item.algorithm}"
            twin = f"{stem}]" in ids.values()  # the test's experiment was renamed
            ids[item.experiment, item.algorithm] = (
                f"{stem}-{item.experiment}]" if twin else f"{stem}]"
            )
    return ids
