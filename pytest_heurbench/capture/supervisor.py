"""Watches one child that makes runs, and kills its process tree at a hard limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from time import perf_counter
from typing import Any

from pytest_heurbench.capture.budget import Ending, out_of_memory, out_of_time, untimed_allowance
from pytest_heurbench.capture.case import Case
from pytest_heurbench.capture.mirror import IDLE, Mirror
from pytest_heurbench.capture.processes import ProcessTree, cpu_time, describe_exit
from pytest_heurbench.capture.state import RunState

_SAMPLE_SECONDS = 0.02
_EXIT_SECONDS = 2.0
_MOST_SAMPLING = 0.1  # of this process's time, as measuring a large tree is slow


class Supervisor:
    """``messages`` lasts as long as the child. ``salvage`` then has the run that it was on."""

    def __init__(
        self, case: Case, mirror: Mirror, connection: Connection, pid: int, wait: Callable[[], int]
    ) -> None:
        self._case, self._mirror, self._connection, self._wait = case, mirror, connection, wait
        self._tree = ProcessTree(pid)
        self._next_sample = perf_counter() + _SAMPLE_SECONDS
        self._exit_code: int | None = None
        self._ending: Ending | None = None
        self._times = 0.0, 0.0
        self.last_number = 0  # of the run that the child was on when it was stopped
        self.peaks: dict[int, int] = {}  # by run number: the most resident bytes in a sample

    def messages(self) -> Iterator[tuple[Any, ...]]:
        """Yield what the child sends, until it is done, dies or is killed."""
        while True:
            wake = min(self._next_sample, self._mirror.deadline)
            try:
                if self._connection.poll(max(wake - perf_counter(), 0)):
                    message = self._connection.recv()
                    yield message
                    if message == ("done",):
                        self._exit_code = self._wait()
                        return
            except (EOFError, OSError):
                self._tree.wait_for_root(_EXIT_SECONDS)  # else our signal would be its exit code
                self.last_number = self._mirror.number
                break
            if perf_counter() >= wake and self._must_end():
                break
        self._tree.search()
        self._times = self._mirror.times(cpu_time(self._tree.members))
        self.close()
        yield from self._drain()

    def close(self) -> None:
        """Make sure that the child and all that it started are gone."""
        if self._exit_code is None:
            self._mirror.tell_to_stop()
            self._tree.stop()
            self._exit_code = self._wait()
        elif self._tree.has_leftovers():
            self._tree.stop()

    @property
    def ending(self) -> Ending:
        assert self._exit_code is not None
        return self._ending or ("crash", f"Its process {describe_exit(self._exit_code)}.")

    def salvage(self, state: RunState) -> None:
        """Give the parent's copy of the last run its best so far, its times and its ending."""
        self._mirror.restore(state)
        state.clock.wall, state.clock.cpu = self._times
        state.peak_memory = self.peaks.get(self.last_number) or None
        state.ending = self.ending

    def _must_end(self) -> bool:
        case, number, started = self._case, self._mirror.number, perf_counter()
        if case.time_limit is not None and started >= self._mirror.deadline:
            self._ending = self._overtime(case.time_limit)
        elif started >= self._next_sample:
            resident = self._tree.resident()
            if number != self._mirror.number:  # it may be either run's
                return False
            self.peaks[number] = max(resident, self.peaks.get(number, 0))
            took = perf_counter() - started
            self._next_sample = started + max(_SAMPLE_SECONDS, took / _MOST_SAMPLING)
            if number != IDLE and case.memory_limit is not None and resident > case.memory_limit:
                self._ending = out_of_memory(resident, case.memory_limit)
        self.last_number = number
        return self._ending is not None or self._tree.pid not in self._tree.alive()

    def _overtime(self, limit: float) -> Ending:
        if limit <= self._mirror.times(0.0)[0] < untimed_allowance(limit) + limit:
            return out_of_time(limit)
        return "timeout", f"Killed after {untimed_allowance(limit):g} s outside run.timer()."

    def _drain(self) -> Iterator[tuple[Any, ...]]:
        try:
            while self._connection.poll():
                yield self._connection.recv()
        except (EOFError, OSError):
            return
