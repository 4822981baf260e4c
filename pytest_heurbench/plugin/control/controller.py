"""The process that stores, judges and reports the runs: the only one, or xdist's controller."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import nullcontext
from functools import partial

import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.plan import ItemKey
from pytest_heurbench.plugin.collecting.collection import WRITTEN_GATE
from pytest_heurbench.plugin.control.closing import Closing
from pytest_heurbench.plugin.control.gate_items import DeclaredGate, GateItem
from pytest_heurbench.plugin.control.intake import Intake
from pytest_heurbench.plugin.control.judging import Judging
from pytest_heurbench.plugin.control.late_items import collect_late, run_late
from pytest_heurbench.plugin.control.recorder import Recorder
from pytest_heurbench.plugin.control.regression import BaselineGates
from pytest_heurbench.plugin.messages import Collected, without_group
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.record import RunRecord

_DURATIONS = "heurbench/durations"
_LAST_FAILED = "cache/lastfailed"


class Controller:
    """Also the ``Link`` of a runner in the same process."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        self._command = ["pytest", *map(str, config.invocation_params.args)]
        option = config.option
        self._dry = bool(option.collectonly or option.setuponly or option.setupplan)
        self._baseline = BaselineGates(settings) if settings.gates else None
        self._recorder = Recorder(settings, self._command, self._dry)
        config.add_cleanup(self._recorder.close)
        self.durations: dict[str, float] = self._cache.get(_DURATIONS, {}) if self._cache else {}
        self.intake = Intake(self._recorder, self.durations, self._say)
        self._judging: Judging | None = None
        self._watched = False  # a hook wants to see each run at once
        self._gates_are_placed = False
        self._failed: set[str] = set()  # node ids
        self._skipped: set[str] = set()
        self._collection_failed = False
        self._completed = False
        self._lines: list[str] = []

    def judging(self) -> Judging:
        # No property: pytest 8 reads every attribute of a plugin as it registers it.
        if self._judging is None:
            collected = self.intake.collected
            assert collected is not None
            read_results = partial(self._recorder.results, collected, self.covers)
            self._judging = Judging(collected, read_results)
        return self._judging

    def announce(self, collected: Collected) -> dict[ItemKey, list[int]] | None:
        self._watched = bool(self._config.hook.pytest_heurbench_run_finished.get_hookimpls())
        stored = self.intake.announce(collected)
        self._stop_on_problem()
        return stored

    def settled(self, item: ItemKey) -> list[int]:
        return []

    def deliver(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        self.intake.deliver(record, files)
        if self._watched or self.intake.problem:
            self._catch_up()

    def gates(self, session: pytest.Session, written: list[pytest.Item]) -> list[pytest.Item]:
        """Return every gate as an item, the written ones first."""
        self._gates_are_placed = True
        collected = self.intake.collected
        assert collected is not None
        declared: list[DeclaredGate] = []
        if self._recorder.stored_failures:
            declared.append(self.judging().stored_failures_gate(self._recorder.stored_failures))
        if self._baseline:
            declared += self.judging().gap_gates()
            declared += self._baseline.gates(
                collected.plan,
                self.covers,
                lambda: self.judging().results,
                skipped_files=collected.skipped_files,
            )
        return [*written, *(GateItem.of(session, gate) for gate in declared)]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collection_failed |= report.failed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, GateItem) or WRITTEN_GATE in item.stash:
            self.judging().note(item, report, call)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.add(without_group(report.nodeid))
        elif report.skipped and not hasattr(report, "wasxfail"):
            self._skipped.add(without_group(report.nodeid))
        self._catch_up()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            result = yield
        except KeyboardInterrupt as stop:
            if type(stop) is KeyboardInterrupt or not session.shouldfail:
                raise
            raise session.Failed(session.shouldfail) from None  # xdist's -x poses as Ctrl-C
        self._catch_up()
        if self._collection_failed and not self._config.option.continue_on_collection_errors:
            raise session.Interrupted("errors during collection")  # as pytest does without xdist
        if not self._dry and (collected := self.intake.collected):
            self._run_late_gates(session, collected)
            self._completed = True
        return result

    @pytest.hookimpl(trylast=True)  # after the cache plugin has written its last failures
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        collected = self.intake.collected
        refused = isinstance(self.intake.problem, InputError)
        if self._dry or collected is None or refused:
            return
        if exitstatus == pytest.ExitCode.OK and not self._completed:  # pytest.exit(returncode=0)
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        closing = Closing(self._config, self._settings, self._command, self._recorder.folder)
        if self.intake.problem or not (self._completed or session.shouldfail):
            self._lines = closing.interrupted()
            return
        if self._completed:
            self._catch_up()
        skipped = self._skipped - self._failed
        self._recorder.note_skipped([item.key for item in collected.plan if item.test in skipped])
        run_failed = any(item.test in self._failed for item in collected.plan)
        failed = run_failed or self._collection_failed or bool(self._recorder.stored_failures)
        self._lines = closing.finished(
            collected,
            self.judging(),
            self._baseline,
            resumed=self.intake.resumed,
            runs_failed=failed,
            completed=self._completed,
        )
        if self._baseline and self._baseline.update_refused and not session.testsfailed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:  # all was stored, or another shard's
            session.exitstatus = pytest.ExitCode.OK
        self._remember()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.write_sep("=", "heurbench")
            for line in self._lines:
                terminalreporter.write_line(line)

    def covers(self, file: str) -> bool:
        """Say whether every heuristic test that this file has today is in the plan."""
        collected = self.intake.collected
        assert collected is not None
        deleted = not (collected.outside_root or (self._settings.root / file).exists())
        return deleted or file in collected.whole_files

    def _run_late_gates(self, session: pytest.Session, collected: Collected) -> None:
        if not self._gates_are_placed:  # xdist ran the rest
            ids = collected.written_gates if self._settings.gates else []
            written = collect_late(session, ids, collected.outside_root)
            run_late(session, self.gates(session, written))
        if not session.testsfailed and (cause := self._why_nothing_was_measured(collected)):
            run_late(session, [GateItem.of(session, Judging.nothing_measured_gate(cause))])

    def _why_nothing_was_measured(self, collected: Collected) -> str | None:
        if not any(item.selected for item in collected.plan):
            return (
                "No run was selected, so nothing was measured. Mark a test with "
                "@pytest.mark.heuristic, or check the paths, -k and -m."
            )
        measured = self.intake.resumed or self.intake.progress.durations()
        if not measured and not self._settings.shard:  # shards are judged together
            return "Every selected run was skipped, so nothing was measured. -rs shows why."
        return None

    def _catch_up(self) -> None:
        """Do in pytest's own thread what the intake may not do in others."""
        unseen = self.intake.unseen
        hook = self._config.hook.pytest_heurbench_run_finished
        records = unseen[:]
        del unseen[: len(records)]
        if hook.get_hookimpls():
            for record in records:
                hook(config=self._config, record=record)
        self._stop_on_problem()

    def _stop_on_problem(self) -> None:
        problem = self.intake.problem
        if isinstance(problem, InputError):
            raise pytest.UsageError(str(problem))
        if problem:
            reason = f"The results cannot be written: {problem}. Make room, and resume."
            pytest.exit(reason, returncode=pytest.ExitCode.INTERRUPTED)

    def _remember(self) -> None:
        if self._cache is None:
            return
        if durations := self.intake.progress.durations():
            self._cache.set(_DURATIONS, self.durations | durations)
        if runs := self.judging().runs_behind_failed_gates():
            last_failed = self._cache.get(_LAST_FAILED, {})
            self._cache.set(_LAST_FAILED, last_failed | dict.fromkeys(runs, True))

    def _say(self, line: str) -> None:
        plugins = self._config.pluginmanager
        reporter, capture = (
            plugins.get_plugin("terminalreporter"),
            plugins.get_plugin("capturemanager"),
        )
        if reporter and self._config.option.verbose >= -1:
            in_a_test = self._gates_are_placed  # xdist's controller places them after the runs
            with capture.global_and_fixture_disabled() if capture and in_a_test else nullcontext():
                if reporter._tw.width_of_current_line:
                    reporter.write("\n")
                reporter.write(f"{line}\n", flush=True)
