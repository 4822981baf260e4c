"""The side that makes runs: it settles which items run in this process, and gives each its job."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from _pytest.skipping import evaluate_xfail_marks

from pytest_heurbench.plan import seeds_of
from pytest_heurbench.plugin.collecting import selection
from pytest_heurbench.plugin.collecting.collection import (
    ENTRY,
    GAP_GATE,
    WRITTEN_GATE,
    Collection,
    Entry,
)
from pytest_heurbench.plugin.collecting.selection import deselect, without
from pytest_heurbench.plugin.messages import Collected, Link, without_group
from pytest_heurbench.plugin.running.job import JOB, Job
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.code_version import source_digests
from pytest_heurbench.store.conditions import Conditions
from pytest_heurbench.store.environment import machine_key, this_machine


@dataclass(frozen=True, kw_only=True)
class Crew:
    """This process's place among xdist's workers."""

    size: int = 1
    on_this_host: int = 1
    threads: int | None = None
    mode: str = "no"
    durations: Mapping[str, float] = field(default_factory=dict)  # seconds a run, by node id


class Runner:
    """Runs every selected seed, and hands the records to ``link``."""

    def __init__(
        self,
        settings: Settings,
        collection: Collection,
        link: Link,
        crew: Crew,
        gates_to_run: Callable[[pytest.Session, list[pytest.Item]], list[pytest.Item]],
    ) -> None:
        self._settings = settings
        self._collection = collection
        self._link = link
        self._crew = crew
        self._gates_to_run = gates_to_run  # given the written ones; none on a worker
        self._machine: str | None = None
        self._files: dict[str, str] = {}  # the outcome of collecting each

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if "::" not in report.nodeid:
            self._files[report.nodeid] = report.outcome

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, None, None]:
        # Here every plugin has had its turn at filtering and shuffling.
        broken = session.testsfailed and not session.config.option.continue_on_collection_errors
        if not broken:
            self._arrange(session)
        elif self._crew.mode != "no":  # pytest alone stops at a collection error; xdist goes on
            session.items[:] = []
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if job := item.stash.get(JOB, None):
            for seed in self._link.settled(item.stash[ENTRY].planned.key):
                job.seeds.pop(seed, None)
            if not job.seeds:
                del item.stash[JOB]
                item.add_marker(pytest.mark.skip("its seeds were run or lost before a worker died"))
        yield
        if _is_marked_unittest(item):
            pytest.fail(
                "The heuristic marker cannot loop over a unittest.TestCase method, so nothing "
                "would be measured. Make it a plain test function or class.",
                pytrace=False,
            )

    def _arrange(self, session: pytest.Session) -> None:
        handles = [item for item in session.items if GAP_GATE in item.stash]
        written = [item for item in session.items if WRITTEN_GATE in item.stash]
        tests = without(session.items, [*handles, *written])
        selected = {item.stash[ENTRY].planned.key for item in tests if ENTRY in item.stash}
        for key, collected in self._collection.entries.items():
            collected.planned.selected = key in selected
        if self._settings.shard:
            share = selection.shard_of(tests, *self._settings.shard)
            tests = without(tests, without(tests, share))
        stored = self._link.announce(self._describe(session, tests, handles, written))
        if stored is None:
            session.items[:] = []
            return

        finished = []
        for item in tests:
            if entry := item.stash.get(ENTRY, None):
                done = set(stored.get(entry.planned.key, ()))
                seeds = seeds_of(entry.planned.instance, entry.planned.seeds)
                todo = {seed: repeat for repeat, seed in enumerate(seeds) if seed not in done}
                item.stash[JOB] = Job(case=entry.case, seeds=todo, deliver=self._deliver)
                if not todo:
                    finished.append(item)
        tests = without(tests, finished)
        crew = self._crew
        tests = selection.longest_first(tests, crew.durations, crew.size, crew.mode)
        gates = [*handles, *written] if self._settings.gates else []
        deselect(session, without(session.items, [*tests, *gates]))
        session.items[:] = tests + self._gates_to_run(session, written if gates else [])

    def _describe(
        self,
        session: pytest.Session,
        tests: list[pytest.Item],
        handles: list[pytest.Item],
        written: list[pytest.Item],
    ) -> Collected:
        config, entries = session.config, list(self._collection.entries.values())
        facts: dict[str, str] = {}
        for answer in reversed(config.hook.pytest_heurbench_environment(config=config)):
            facts.update({str(name): str(value) for name, value in answer.items()})
        machine = this_machine(self._crew.on_this_host, self._crew.threads, facts)
        self._machine = machine_key(machine)
        # A node id or --lf may collect only a part of a file.
        partial = config.getoption("lf", False) or any("::" in arg for arg in config.args)
        whole = [] if partial else [name for name, how in self._files.items() if how == "passed"]
        share = {item.stash[ENTRY].planned.key: item for item in tests if ENTRY in item.stash}
        resuming = self._settings.resume is not None
        paths = {item.path for item in session.items}
        return Collected(
            plan=[entry.planned for entry in entries],
            share=list(share),
            conditions=list(_conditions(entries)) if resuming else [],
            expected_to_fail=[key for key in share if resuming and _may_fail_anyhow(share[key])],
            gap_gates=[handle.stash[GAP_GATE] for handle in handles],
            written_gates=[without_group(item.nodeid) for item in written],
            deselected_gates=len(self._collection.gate_ids) - len(handles) - len(written),
            whole_files=whole,
            skipped_files=[name for name, how in self._files.items() if how == "skipped"],
            outside_root=not all(path.is_relative_to(config.rootpath) for path in paths),
            machine=machine,
            sources=source_digests(self._settings.root),
        )

    def _deliver(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        record.machine = self._machine
        self._link.deliver(record, files)


def _conditions(entries: list[Entry]) -> Iterable[Conditions]:
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        case, instance = entry.case, entry.case.instance
        yield Conditions(
            fingerprint=instance.fingerprint,
            size=instance.size,
            features=dict(instance.features),
            sense=case.sense,
            time_limit=case.time_limit,
            max_evaluations=case.max_evaluations,
            memory_limit=case.memory_limit,
            bounds=(instance.lb, instance.ub),
        )
        if following is None or following.case.instance is not instance:
            instance.release()


def _may_fail_anyhow(item: pytest.Item) -> bool:
    """Say whether an ``xfail`` mark applies that names no particular exception."""
    with suppress(pytest.fail.Exception):  # a faulty condition, which the item's setup reports
        mark = evaluate_xfail_marks(item)
        return mark is not None and mark.raises is None
    return False


def _is_marked_unittest(item: pytest.Item) -> bool:
    return hasattr(item, "_testcase") and item.get_closest_marker("heuristic") is not None
