"""Has an item's runs made by child processes, and replaces each child that dies."""

from __future__ import annotations

import gc
import mmap
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeAlias

import pytest

from pytest_heurbench.capture.forking import fork, fork_is_safe
from pytest_heurbench.capture.mirror import SIZE, WARM_UP, Mirror
from pytest_heurbench.capture.processes import no_orphans_left
from pytest_heurbench.capture.state import RunState
from pytest_heurbench.capture.supervisor import Supervisor
from pytest_heurbench.capture.watchdog import WATCHDOG
from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.isolation import relay
from pytest_heurbench.plugin.isolation.child import Child, Task
from pytest_heurbench.plugin.running.failures import Failure, failure_of
from pytest_heurbench.plugin.running.fixture_reset import has_teardown
from pytest_heurbench.plugin.running.item_runs import ItemRuns
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord

__tracebackhide__ = True

_BYSTANDERS = ("pytest_timeout", "pytest_rerunfailures", "tqdm")  # no run waits on their threads

Started: TypeAlias = tuple[Mirror, int, Callable[[], int]]  # its id, and the wait for its exit code


class IsolatedRuns:
    """One child makes all the runs, unless this process has to keep their fixtures."""

    def __init__(self, runs: ItemRuns) -> None:
        self._runs, self._case = runs, runs.job.case
        self._todo = deque(runs.job.seeds)
        self._warmup = self._case.warmup
        self._forks = _may_fork(runs)
        self._has_teardown = has_teardown(runs.item)
        # Fixtures that stay here are torn down even after a crash. A warm-up needs its own.
        self._keeps_fixtures = self._forks and self._has_teardown and not self._warmup
        self._state: RunState | None = None  # this process's copy of the next run

    def run(self) -> None:
        if "subtests" in self._runs.item.fixturenames:
            raise InputError(
                "A failed subtest would go unseen in an isolated run. Use plain assertions, "
                "or isolate=False."
            )
        if not self._forks or (self._has_teardown and not self._keeps_fixtures):
            self._runs.start_afresh()
        WATCHDOG.start()
        while self._todo:
            if self._keeps_fixtures:
                self._state = self._runs.begin(self._todo[0])
            task = Task(
                seeds=[self._todo[0]] if self._keeps_fixtures else list(self._todo),
                warmup=self._warmup,
                owns_fixtures=not self._keeps_fixtures,
                forwards_prints=relay.prints_need_forwarding(self._runs.item),
            )
            self._supervise(task)
            if self._todo and not self._keeps_fixtures:
                self._runs.start_afresh()

    def _supervise(self, task: Task) -> None:
        waiting, done = len(self._todo), False
        reader, writer = Pipe(duplex=False)
        if self._forks:
            start = _forked
        else:
            from pytest_heurbench.plugin.isolation.fresh_process import started as start
        ended = None
        with (
            reader,
            writer,
            no_orphans_left(),
            start(self._runs, task, reader, writer) as (mirror, pid, wait),
            WATCHDOG.watching(pid),
            closing(Supervisor(self._case, mirror, reader, pid, wait)) as supervisor,
        ):
            writer.close()
            for kind, *content in supervisor.messages():
                if kind == "record":
                    made = waiting - len(self._todo)
                    ended = self._completed(supervisor.peaks.get(made + 1, 0), *content)
                    if not self._keeps_fixtures:
                        self._hand_in(*ended)
                        ended = None
                else:
                    done |= kind == "done"
                    self._receive(kind, *content)
            if not done and ended is None:
                ended = self._salvaged(supervisor, waiting - len(self._todo))
        if ended is not None:
            self._hand_in(*ended)

    def _receive(self, kind: str, *content: Any) -> None:
        if kind == "file":
            self._current().keep_file(*content)
        elif kind == "log":
            self._current().keep_log(*content)
        elif kind == "warmed":
            self._state = None  # with what the warm-up attached
        elif kind == "raise":
            raise relay.unpacked(*content[0])
        elif kind != "done":
            relay.replay_output(kind, *content)

    def _completed(
        self, sampled_peak: int, record: RunRecord, failure: Any
    ) -> tuple[RunRecord, Failure | None]:
        if sampled_peak and not (self._state and self._state.logs):
            record.peak_memory = max(record.peak_memory or 0, sampled_peak)
        return record, failure and Failure(record.seed, relay.unpacked(*failure[0]), failure[1])

    def _salvaged(
        self, supervisor: Supervisor, made: int
    ) -> tuple[RunRecord, Failure | None] | None:
        """Return the run that the child died in, or None if no run is to blame."""
        if supervisor.last_number == WARM_UP:
            self._warmup, self._state = 0, None  # the run itself will show what is wrong
            return None
        if supervisor.last_number == made + 1:
            supervisor.salvage(self._current())
        elif made:
            return None
        else:  # in the first run's setup
            self._current().ending = supervisor.ending
        record = self._current().finish()
        return record, failure_of(record, None) if record.status in FAILS_THE_ITEM else None

    def _hand_in(self, record: RunRecord, failure: Failure | None) -> None:
        state = self._current()
        error = self._runs.end() if self._keeps_fixtures else None
        if error is not None and failure is None:
            record.status, record.message = "error", state.finish(error).message
            failure = failure_of(record, error)
        self._todo.popleft()
        self._state = None
        self._runs.hand_in(record, state, failure)

    def _current(self) -> RunState:
        if self._state is None:
            seed = self._todo[0]
            self._state = RunState(self._case, seed, self._runs.job.seeds[seed])
        return self._state


def _may_fork(runs: ItemRuns) -> bool:
    if runs.isolation == "fork" and not hasattr(os, "fork"):
        raise InputError(f'isolate="fork" does not work on {sys.platform}. Use isolate=True.')
    if isinstance(runs.isolation, str):
        return runs.isolation == "fork"
    return fork_is_safe(_own_threads(runs.item.config), runs.job.case.memory_limit)


def _own_threads(config: pytest.Config) -> int:
    """Count the main thread, xdist's receiver, and the threads of pytest and its plugins."""
    count = 1 + hasattr(config, "workerinput")
    for thread in threading.enumerate():
        work = getattr(thread, "_target", None) or getattr(thread, "function", thread)
        count += str(getattr(work, "__module__", "")).partition(".")[0] in _BYSTANDERS
    if config.pluginmanager.has_plugin("faulthandler"):
        count += float(config.getini("faulthandler_timeout") or 0) > 0
    return count


@contextmanager
def _forked(
    runs: ItemRuns, task: Task, reader: Connection, writer: Connection
) -> Iterator[Started]:
    mirror = Mirror(mmap.mmap(-1, SIZE))

    def serve() -> None:
        gc.freeze()  # a collection would copy all of the parent's memory, on some run's time
        reader.close()
        mirror.connection = writer
        Child(runs, task, mirror).serve()

    pid = fork(serve)
    yield mirror, pid, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
