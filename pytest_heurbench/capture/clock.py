"""A run's timer: wall and CPU time, with child processes, over the stretches that count."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable
from time import perf_counter, process_time

if sys.platform == "win32":
    _own_and_finished_cpu = process_time  # Windows keeps no total of finished children
else:
    from resource import RUSAGE_CHILDREN, getrusage

    def _own_and_finished_cpu() -> float:
        finished = getrusage(RUSAGE_CHILDREN)
        return process_time() + finished[0] + finished[1]


def has_children() -> bool:
    """Say, far quicker than listing them, whether this process has children."""
    if sys.platform != "linux":
        pools = sys.modules.get("multiprocessing")
        return bool(pools and pools.active_children())
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _living_cpu() -> float:
    """Return the CPU time of children that have not ended, such as a pool of workers."""
    if not has_children():
        return 0.0
    from pytest_heurbench.capture.processes import cpu_time, own_descendants

    return cpu_time(own_descendants())


class Clock:
    """Times the whole body, until a ``Timer`` says which stretches of it count instead."""

    wall = 0.0  # of the stretches that have ended
    cpu = 0.0
    running = False
    explicit = False  # a Timer has been entered
    pauses = 0
    deadline = math.inf  # the reading of perf_counter at which the limit is reached
    on_switch: Callable[[Clock], None] | None = None
    _open = 0
    _since = 0.0
    _cpu_since = 0.0
    _living_since = 0.0

    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit

    @property
    def elapsed(self) -> float:
        return self.wall + (perf_counter() - self._since) if self.running else self.wall

    def origins(self) -> tuple[float, float]:
        """Return what to subtract from perf_counter and the tree's CPU time, while it runs."""
        return self._since - self.wall, self._cpu_since + self._living_since - self.cpu

    def restart_cpu(self) -> None:
        """Carry on in a forked child, whose CPU time starts from zero."""
        self._cpu_since, self._living_since = _own_and_finished_cpu(), 0.0

    def open(self) -> None:
        """Begin a timed stretch. Stretches may nest."""
        self._open += 1
        if self._open == 1:
            self._living_since = _living_cpu()
            self.resume()

    def close(self) -> None:
        if self._open == 1:
            self.halt()
            self.cpu += _living_cpu() - self._living_since
        self._open = max(self._open - 1, 0)

    def close_all(self) -> None:
        self._open = min(self._open, 1)
        self.close()

    def make_explicit(self) -> None:
        """Forget the time so far: it was preparation."""
        self.explicit, self.running = True, False
        self._open, self.wall, self.cpu = 0, 0.0, 0.0

    def resume(self) -> None:
        if self._open and not self.pauses and not self.running:
            self.running = True
            self._cpu_since = _own_and_finished_cpu()
            self._since = perf_counter()
            self.deadline = self._since + self.limit - self.wall
            if self.on_switch:
                self.on_switch(self)

    def halt(self) -> None:
        if self.running:
            self.wall += perf_counter() - self._since
            self.cpu += _own_and_finished_cpu() - self._cpu_since
            self.running = False
            self.deadline = math.inf if self.wall < self.limit else -math.inf
            if self.on_switch:
                self.on_switch(self)


class Timer:
    """The context of ``run.timer()``. A class, as a generator's overhead would be timed too."""

    __slots__ = ("_clock",)

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def __enter__(self) -> None:
        self._clock.open()

    def __exit__(self, *exception: object) -> None:
        self._clock.close()


class Pause:
    """The context of ``run.paused()``."""

    __slots__ = ("_clock",)

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def __enter__(self) -> None:
        self._clock.pauses += 1
        self._clock.halt()

    def __exit__(self, *exception: object) -> None:
        self._clock.pauses -= 1
        self._clock.resume()
