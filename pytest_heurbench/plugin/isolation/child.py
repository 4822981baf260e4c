"""The isolated process: it makes runs, and sends each record to its parent."""

from __future__ import annotations

import faulthandler
import inspect
import os
from dataclasses import dataclass
from types import CodeType

import pytest

from pytest_heurbench.capture.budget import out_of_memory
from pytest_heurbench.capture.mirror import WARM_UP, Mirror
from pytest_heurbench.capture.processes import OwnPeak, adopt_orphans, kill_descendants
from pytest_heurbench.capture.state import RunState
from pytest_heurbench.capture.watchdog import WATCHDOG
from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.isolation import relay
from pytest_heurbench.plugin.running import fixture_reset
from pytest_heurbench.plugin.running.failures import failure_of
from pytest_heurbench.plugin.running.item_runs import ItemRuns
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord

__tracebackhide__ = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """What one child is to do."""

    seeds: list[int]
    warmup: int
    owns_fixtures: bool  # False: the parent has set up the one run, and will tear it down
    forwards_prints: bool


class Child:
    """It sends "record", "file", "log", "warmed", "raise", "done" and the messages of relay."""

    def __init__(self, runs: ItemRuns, task: Task, mirror: Mirror) -> None:
        self._runs, self._task, self._mirror = runs, task, mirror
        self._case = runs.job.case
        self._expects_timer = _mentions_timer(runs.item)
        self._peak = OwnPeak()

    def serve(self, whole_session: bool = False) -> None:
        """Make the runs. A child with a ``whole_session`` of its own also tears that down."""
        mirror = self._mirror
        WATCHDOG.needed = False
        adopt_orphans(True)
        faulthandler.enable(2)
        relay.forward_output(self._runs.item, mirror.send, self._task.forwards_prints)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._let_go)
        try:
            try:
                mirror.rest(self._case.time_limit)
                self._make_runs()
            finally:
                if whole_session:
                    fixture_reset.tear_down_session(self._runs.item.session)
        except BaseException as error:
            mirror.send("raise", relay.packed(error))
        finally:
            kill_descendants()
        mirror.send("done")

    def _let_go(self) -> None:
        """Keep a process that the solver forks from speaking for this one."""
        self._mirror.unfollow()
        self._mirror.connection.close()

    def _make_runs(self) -> None:
        runs, task, mirror = self._runs, self._task, self._mirror
        for state in runs.warm_ups(task.seeds[0], task.warmup):
            mirror.unfollow()
            mirror.follow(state, WARM_UP, self._expects_timer)
        if task.warmup:
            mirror.rest(self._case.time_limit)
            mirror.send("warmed")
        limit = self._case.memory_limit
        at_start = self._require_room(limit) if limit is not None else 0
        for number, seed in enumerate(task.seeds, 1):
            mirror.unfollow()
            self._make_run(runs.begin(seed), number)
            if limit is not None and self._peak.restart() > at_start + limit / 20:
                return  # what this run left in memory must not count against the next

    def _require_room(self, limit: int) -> int:
        resident = self._peak.restart()
        if resident >= limit:
            raise InputError(
                f"memory_limit is {limit / 1e6:,.0f} MB, but Python, its modules and the instance "
                f"hold {resident / 1e6:,.0f} MB before the run begins, and they count. Raise it."
            )
        return resident

    def _make_run(self, state: RunState, number: int) -> None:
        runs, mirror = self._runs, self._mirror
        if not self._task.owns_fixtures:
            fixture_reset.disown_finalizers(runs.item)
            state.clock.restart_cpu()
        mirror.follow(state, number, self._expects_timer)
        self._peak.reset()
        error = runs.play(state)
        if mirror.connection.closed:  # this is a process that the body forked
            os._exit(0 if error is None else 1)
        self._note_peak(state)
        teardown_error = runs.end()
        error = error or teardown_error
        record = state.finish(error)
        if mirror.told_to_stop:  # it outlived SIGTERM, and the parent has the last word
            os._exit(1)
        for name, content in state.files.items():  # attached by fixtures, before it was followed
            mirror.send("file", name, content)
        mirror.send("record", record, self._failure(record, error))
        mirror.rest(self._case.time_limit)

    def _note_peak(self, state: RunState) -> None:
        peak, limit = self._peak.read(), self._case.memory_limit
        state.peak_memory = peak or None
        if limit is not None and peak > limit:  # too briefly for the parent to see
            state.ending = out_of_memory(peak, limit)
            state.given.objective = None

    def _failure(self, record: RunRecord, error: BaseException | None) -> object:
        if record.status not in FAILS_THE_ITEM:
            return None
        failure = failure_of(record, error)
        self._runs.failures.add(failure)
        longrepr = None
        if error is not None and self._runs.failures.shown is failure:
            longrepr = self._runs.item.repr_failure(pytest.ExceptionInfo.from_exception(error))
        return relay.packed(failure.error), longrepr


def _mentions_timer(item: pytest.Function) -> bool:
    """Say whether the test or its algorithm will call ``run.timer()``, after some preparation."""
    functions = filter(inspect.isfunction, (item.function, item.callspec.params.get("algorithm")))
    waiting = [f.__code__ for f in map(inspect.unwrap, functions) if inspect.isfunction(f)]
    while waiting:
        code = waiting.pop()
        if "timer" in code.co_names:
            return True
        waiting += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return False
