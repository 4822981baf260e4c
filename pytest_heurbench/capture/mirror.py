"""Shared memory in which an isolated run keeps its progress, for its parent to read if it dies.

The child may be killed between any two steps, so content is written first and a single aligned
number then makes it visible.
"""

from __future__ import annotations

import math
import mmap
from multiprocessing.connection import Connection
from threading import RLock
from time import perf_counter

import msgspec

from pytest_heurbench.capture.budget import grace, untimed_allowance
from pytest_heurbench.capture.clock import Clock
from pytest_heurbench.capture.state import Given, RunState
from pytest_heurbench.capture.trace import Point

_HALF = 2**19
_HEADER = 4096
SIZE = _HEADER + 4 * _HALF

IDLE, WARM_UP = 0, -1  # in place of a run's number, which counts from 1
_EVALUATIONS, _NUMBER, _STOP, _RUNNING, _POINTS, _GIVEN = range(6)
_DEADLINE, _WALL, _CPU = range(3)

_encode = msgspec.json.Encoder().encode


class _Journal:
    """JSON lines in one of two halves of a region, so that a rewrite never harms the old ones."""

    def __init__(self, memory: mmap.mmap, start: int, ends: memoryview, slot: int) -> None:
        self._memory, self._start, self._ends, self._slot = memory, start, ends, slot

    def append(self, line: bytes) -> bool:
        end = self._ends[self._slot]
        if end % _HALF + len(line) >= _HALF:
            return False
        self._write(end, line)
        return True

    def rewrite(self, lines: bytes) -> None:
        if len(lines) < _HALF:
            self._write(0 if self._ends[self._slot] >= _HALF else _HALF, lines)

    def read(self) -> bytes:
        end = self._ends[self._slot]
        return self._memory[self._start + end - end % _HALF : self._start + end]

    def _write(self, at: int, text: bytes) -> None:
        self._memory[self._start + at : self._start + at + len(text)] = text
        self._ends[self._slot] = at + len(text)


class Mirror:
    """Both processes hold one on the same memory. Only the child's has a connection."""

    connection: Connection

    def __init__(self, memory: mmap.mmap) -> None:
        self._integers = memoryview(memory)[:64].cast("q")
        self._reals = memoryview(memory)[64:128].cast("d")
        self._points = _Journal(memory, _HEADER, self._integers, _POINTS)
        self._given = _Journal(memory, _HEADER + 2 * _HALF, self._integers, _GIVEN)
        self._sending = RLock()
        self._state: RunState | None = None

    # The child's side

    def follow(self, state: RunState, number: int, expects_timer: bool) -> None:
        """Mirror this run from now on. With ``expects_timer``, its first stretch is preparation."""
        limit = state.case.time_limit
        self._allowance = untimed_allowance(limit)
        self._grace = self._allowance if number == WARM_UP or limit is None else grace(limit)
        self._first_grace = self._allowance if expects_timer else self._grace
        self._state = state
        self._integers[_EVALUATIONS] = state.tracer.count[0]
        state.tracer.count = self._integers  # type: ignore[assignment]
        state.mirror = state.tracer.mirror = self
        state.clock.on_switch = self._on_switch
        self._on_switch(state.clock)
        self.rewrite(state.tracer.points)
        self.publish(state.given)
        self._integers[_NUMBER] = number

    def unfollow(self) -> None:
        """Give the run its own memory back, so that nothing it left running reaches the next."""
        if state := self._state:
            state.tracer.count = [self._integers[_EVALUATIONS]]
            self._state = state.mirror = state.tracer.mirror = state.clock.on_switch = None

    def rest(self, time_limit: float | None) -> None:
        self._reals[_DEADLINE] = perf_counter() + untimed_allowance(time_limit)
        self._integers[_NUMBER] = IDLE

    def append(self, point: Point) -> bool:
        return self._points.append(_encode(point) + b"\n")

    def rewrite(self, points: list[Point]) -> None:
        self._points.rewrite(b"".join([_encode(point) + b"\n" for point in points]))

    def publish(self, given: Given) -> None:
        self._given.rewrite(_encode(given))

    def send(self, *message: object) -> None:
        with self._sending:
            if not self.connection.closed:
                self.connection.send(message)

    @property
    def told_to_stop(self) -> bool:
        return bool(self._integers[_STOP])

    def _on_switch(self, clock: Clock) -> None:
        reals = self._reals
        if clock.running:
            extra = self._grace if clock.explicit else self._first_grace
            reals[_DEADLINE] = clock.deadline + extra
            reals[_WALL], reals[_CPU] = clock.origins()
        else:
            reals[_DEADLINE] = perf_counter() + self._allowance
            reals[_WALL], reals[_CPU] = clock.wall, clock.cpu
        self._integers[_RUNNING] = clock.running

    # The parent's side

    @property
    def number(self) -> int:
        return self._integers[_NUMBER]

    @property
    def deadline(self) -> float:
        """The reading of perf_counter, which all processes share, at which to kill the child."""
        return self._reals[_DEADLINE] or math.inf

    def tell_to_stop(self) -> None:
        self._integers[_STOP] = 1

    def times(self, tree_cpu: float) -> tuple[float, float]:
        """Return the wall and CPU time on the run's timer now."""
        wall, cpu = self._reals[_WALL], self._reals[_CPU]
        return (perf_counter() - wall, tree_cpu - cpu) if self._integers[_RUNNING] else (wall, cpu)

    def restore(self, state: RunState) -> None:
        """Bring the parent's copy of the run up to what the dead child had found."""
        state.given = msgspec.json.decode(self._given.read(), type=Given)
        state.tracer.minimise = state.sense == "min"
        state.tracer.count[0] = self._integers[_EVALUATIONS]
        state.tracer.replace(msgspec.json.Decoder(Point).decode_lines(self._points.read()))
