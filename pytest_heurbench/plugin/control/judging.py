"""The gates of one invocation: what they are shown, and what they decided."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import NoReturn

import pytest

from pytest_heurbench.errors import CannotJudge, InputError, counted, listed, unknown
from pytest_heurbench.experiment import Experiment, experiments_of
from pytest_heurbench.gates import completeness, thresholds
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.plugin.collecting.collection import WRITTEN_GATE, default_experiment
from pytest_heurbench.plugin.control.gate_items import DeclaredGate, GateItem
from pytest_heurbench.plugin.messages import Collected, GapGate
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.commands import replay_command
from pytest_heurbench.store.results import Results

_OWN_GATES = "heurbench::"  # the prefix of gates that belong to no test file


class _ExperimentsByName(dict[str, Experiment]):
    def __missing__(self, name: str) -> NoReturn:
        __tracebackhide__ = True
        raise CannotJudge(
            f"{unknown('experiment', name, self)} Its test file must be part of this invocation."
        )


class Judging:
    """Reads the runs once, when the first gate asks for them."""

    def __init__(self, collected: Collected, read_results: Callable[[], Results]) -> None:
        self._collected = collected
        self._read_results = read_results
        self._verdicts: dict[str, list[Verdict]] = {}  # by the gate's node id
        self._subjects: dict[str, set[str]] = {}  # the experiments that each gate could read
        self._outcomes: dict[str, str] = {}
        self.excused: dict[str, str] = {}  # written gates that were "skipped" or "xfailed"

    @cached_property
    def results(self) -> Results:
        return self._read_results()

    @cached_property
    def experiments(self) -> dict[str, Experiment]:
        return experiments_of(self.results)

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for verdicts in self._verdicts.values() for verdict in verdicts]

    def experiments_for(self, gate: pytest.Item) -> Mapping[str, Experiment]:
        """Return the experiments as a written gate sees them."""
        __tracebackhide__ = True
        if WRITTEN_GATE not in gate.stash:
            raise InputError(
                "Only a test that names experiment or experiments among its arguments, or its "
                "fixtures' arguments, runs after the runs. Add it there."
            )
        on_verdict = self._verdicts.setdefault(gate.nodeid, []).append
        self._subjects[gate.nodeid] = set(self.experiments)
        views = {name: Experiment(e.table, on_verdict) for name, e in self.experiments.items()}
        return _ExperimentsByName(views)

    def experiment_for(self, gate: pytest.Item) -> Experiment:
        """Return the one experiment of the gate's file."""
        __tracebackhide__ = True
        experiments = self.experiments_for(gate)
        file = f"{gate.nodeid.partition('::')[0]}::"
        names = {item.experiment for item in self.results.plan if item.test.startswith(file)}
        names = names or {default_experiment(gate)}.intersection(experiments)
        if len(names) != 1:
            found = f"has the experiments {listed(sorted(names))}" if names else "has no runs"
            raise CannotJudge(
                f"{gate.path.name} {found}, so `experiment` names no one experiment. Ask for "
                f"`experiments` and use experiments[name]. Known: {listed(experiments) or 'none'}."
            )
        self._subjects[gate.nodeid] = set(names)
        return experiments[names.pop()]

    def gap_gates(self) -> list[DeclaredGate]:
        return [
            DeclaredGate(gate.nodeid, gate.experiment, gate.algorithm, partial(self._gap, gate))
            for gate in self._collected.gap_gates
        ]

    def stored_failures_gate(self, failures: list[RunRecord]) -> DeclaredGate:
        """Return the gate that fails a resumed invocation as the items themselves once did."""
        tests = {item.key: item.test for item in self._collected.plan}
        details = [
            f"{run.status}: {replay_command(tests[run.item], run.seed)}" for run in failures[:10]
        ]
        names = shlex.quote(",".join(dict.fromkeys(run.algorithm for run in failures)))
        verdict = Verdict(
            experiment=failures[0].experiment,
            gate="stored runs",
            outcome="failed",
            summary=f"{counted(len(failures), 'run')} failed in earlier invocations.",
            details=(*details, f"Once the cause is fixed, add --heurbench-rerun={names}"),
        )
        return DeclaredGate(f"{_OWN_GATES}stored_runs", verdict.experiment, None, lambda: verdict)

    @staticmethod
    def nothing_measured_gate(cause: str) -> DeclaredGate:
        verdict = Verdict(experiment="", gate="--heurbench", outcome="cannot judge", summary=cause)
        return DeclaredGate(f"{_OWN_GATES}runs", "", None, lambda: verdict)

    def runs_behind_failed_gates(self) -> list[str]:
        """Return the node ids that ``--lf`` must select along with the gates that failed."""
        failed = [nodeid for nodeid, outcome in self._outcomes.items() if outcome == "failed"]
        names = {name for nodeid in failed for name in self._subjects.get(nodeid, ())}
        return [item.test for item in self._collected.plan if item.experiment in names]

    def note(
        self, item: pytest.Item, report: pytest.TestReport, call: pytest.CallInfo[None]
    ) -> None:
        """Take note of how a gate ended."""
        if report.skipped and WRITTEN_GATE in item.stash:
            self.excused[item.nodeid] = "xfailed" if hasattr(report, "wasxfail") else "skipped"
        if report.when == "call" or (report.when == "setup" and report.failed):
            if isinstance(item, GateItem):
                self._subjects[item.nodeid] = {item.gate.experiment}
                self._verdicts[item.nodeid] = [item.verdict] if item.verdict else []
            self._settle(item, report.outcome, call)

    def _settle(self, item: pytest.Item, outcome: str, call: pytest.CallInfo[None]) -> None:
        """Make the verdicts agree with the test, which may catch one or fail on a plain assert."""
        self._outcomes[item.nodeid] = outcome
        verdicts = list(dict.fromkeys(self._verdicts.get(item.nodeid, ())))
        adverse = [v for v in verdicts if v.outcome in ("failed", "cannot judge")]
        if outcome != "failed":
            verdicts = [verdict for verdict in verdicts if verdict not in adverse]
        if (outcome == "failed" and not adverse) or (outcome == "passed" and not verdicts):
            error = call.excinfo.value if call.excinfo else None
            result: Outcome = "failed" if outcome == "failed" else "passed"
            subjects = self._subjects.get(item.nodeid, set())
            verdicts.append(
                Verdict(
                    experiment=min(subjects) if len(subjects) == 1 else "",
                    gate=item.name,
                    outcome="cannot judge" if isinstance(error, CannotJudge) else result,
                    summary=str(error).partition("\n")[0] if error else "Its own checks hold.",
                )
            )
        self._verdicts[item.nodeid] = verdicts

    def _gap(self, gate: GapGate) -> Verdict:
        table = self.experiments[gate.experiment].table
        instances = set(gate.instances)
        planned = [item for item in table.results.plan if item.algorithm == gate.algorithm]
        if any(item.instance not in instances for item in planned):  # another test's instances
            table = table.where({"instance": instances})
        return completeness.lacking_runs(table, [gate.algorithm]) or thresholds.gap_verdict(
            table, gate.algorithm, at_most=gate.at_most, of="mean", proven=False
        )
