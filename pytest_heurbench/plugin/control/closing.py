"""The end of an invocation: the baseline's update, the report, and the lines for the terminal."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_heurbench.errors import counted
from pytest_heurbench.experiment import Experiment, experiments_of
from pytest_heurbench.plugin.control.judging import Judging
from pytest_heurbench.plugin.control.regression import BaselineGates
from pytest_heurbench.plugin.messages import Collected
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.publish import publish, terminal_summary
from pytest_heurbench.report.text.terminal import wrapped
from pytest_heurbench.store.commands import resume_command


class Closing:
    """Each method does what is left to do, and returns what to print."""

    def __init__(
        self, config: pytest.Config, settings: Settings, command: list[str], folder: Path | None
    ) -> None:
        self._config = config
        self._settings = settings
        self._command = command
        self._folder = folder

    def interrupted(self) -> list[str]:
        if self._folder is None:
            return []
        return [
            "Stopped early. Every finished run is stored. For the rest, and all the gates:",
            f"  {resume_command(self._command, self._shown(self._folder))}",
        ]

    def finished(
        self,
        collected: Collected,
        judging: Judging,
        baseline: BaselineGates | None,
        *,
        resumed: int,
        runs_failed: bool,
        completed: bool,
    ) -> list[str]:
        results, verdicts = judging.results, judging.verdicts
        experiments = self._experiments(collected, judging)
        notes = [*results.notes]
        if resumed:
            notes.append(f"Resumed: {counted(resumed, 'run')} came from earlier invocations.")
        lines = terminal_summary(experiments, notes) if experiments else []
        lines += wrapped(self._on_gates(collected, judging))
        if baseline:
            lines += baseline.finish(
                results, verdicts, runs_failed=runs_failed, interrupted=not completed
            )
        if self._folder is None:
            return lines
        lines += publish(
            experiments,
            self._folder,
            verdicts=verdicts,
            sections=baseline.sections() if baseline else {},
            notes=notes,
            hook=self._config.hook,
            full=self._settings.report and completed,
            formats=self._settings.figure_formats,
        )
        if completed:
            self._config.hook.pytest_heurbench_experiments_finished(
                config=self._config, experiments=experiments
            )
        lines.append(f"Results: {self._shown(self._folder)}")
        if (report := self._folder / "report.html").exists():
            lines.append(f"Report:  {self._shown(report)}")
        return lines if completed else lines + self.interrupted()

    def _experiments(self, collected: Collected, judging: Judging) -> dict[str, Experiment]:
        experiments = judging.experiments
        if self._settings.shard:  # the other shards' runs are not missing from this one
            share = set(collected.share)
            plan = [item for item in judging.results.plan if item.key in share]
            experiments = experiments_of(replace(judging.results, plan=plan))
        return {
            name: experiment for name, experiment in experiments.items() if len(experiment.table)
        }

    def _on_gates(self, collected: Collected, judging: Judging) -> list[str]:
        if shard := self._settings.shard:
            return [f"Shard {shard[0]} of {shard[1]}: the gates wait for heurbench merge."]
        if not self._settings.gates:
            return ["No gate was run: --heurbench-no-gates."]
        verdicts = judging.verdicts
        outcomes = Counter([*(verdict.outcome for verdict in verdicts), *judging.excused.values()])
        counts = [f"{count} {outcome}" for outcome, count in outcomes.most_common()]
        if collected.deselected_gates:
            counts.append(f"{collected.deselected_gates} deselected")
        warnings = [f"{v.gate}: {warning}" for v in verdicts for warning in v.warnings]
        return [f"Gates: {', '.join(counts) or 'none'}.", *warnings]

    def _shown(self, path: Path) -> Path:
        here = self._config.invocation_params.dir
        return path.relative_to(here) if path.is_relative_to(here) else path
