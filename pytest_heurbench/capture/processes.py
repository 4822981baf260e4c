"""Measures and stops a process with everything that it started."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import psutil

from pytest_heurbench.capture.clock import has_children

T = TypeVar("T")

_TERM_SECONDS = 0.1  # between SIGTERM and SIGKILL
_SEARCH_SECONDS = 0.1  # finding descendants reads every process, so it is not done at each sample
_PR_SET_CHILD_SUBREAPER = 36


def _each(processes: Iterable[psutil.Process], ask: Callable[[psutil.Process], T]) -> list[T]:
    """Return the answers of the processes that still exist."""
    answers = []
    for process in processes:
        with suppress(psutil.Error):
            answers.append(ask(process))
    return answers


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def own_descendants() -> list[psutil.Process]:
    """List them anew only if Linux has started a process since, as timers may ask very often."""
    try:
        newest = Path("/proc/loadavg").read_bytes().split()[-1]
    except OSError:
        return descendants(os.getpid())
    return _descendants_as_of(os.getpid(), newest if int(newest) else time.perf_counter())


@lru_cache(maxsize=1)
def _descendants_as_of(pid: int, moment: object) -> list[psutil.Process]:
    return descendants(pid)


def cpu_time(processes: Iterable[psutil.Process]) -> float:
    """Return the CPU seconds of these processes and of the children that they waited for."""
    return sum(_each(processes, lambda process: sum(process.cpu_times()[:4])))


def high_water_mark(pid: int) -> int:
    """Return the most bytes that a live process has had resident, or 0 where it is not kept."""
    try:
        with open(f"/proc/{pid}/status", "rb", buffering=0) as status:  # noqa: PTH123  (quicker)
            return _peak_in(status.read(8192))
    except OSError:
        return 0


def _peak_in(status: bytes) -> int:
    return 1024 * int(status.partition(b"VmHWM:")[2].partition(b"kB")[0] or 0)


class OwnPeak:
    """This process's most resident bytes since ``reset``. Only Linux can tell; elsewhere, 0."""

    def __init__(self) -> None:
        self._status: int | None = None
        with suppress(OSError):
            self._control = os.open("/proc/self/clear_refs", os.O_WRONLY)
            self._status = os.open("/proc/self/status", os.O_RDONLY)

    def reset(self) -> None:
        if self._status is not None:
            os.write(self._control, b"5")

    def read(self) -> int:
        return 0 if self._status is None else _peak_in(os.pread(self._status, 8192, 0))

    def restart(self) -> int:
        """Reset the peak, and return the bytes that are resident now."""
        self.reset()
        return self.read() or psutil.Process().memory_info().rss


def kill_descendants() -> None:
    if has_children():
        _each(descendants(os.getpid()), psutil.Process.kill)


def describe_exit(code: int) -> str:
    """Word how a process ended, from an exit code as ``subprocess`` gives it."""
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"was killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    except ValueError:
        return f"was killed by signal {-code}"


class ProcessTree:
    """A process that leads its own session, and its descendants, even those that leave it."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.members: dict[psutil.Process, None] = {}  # in order, parents first
        with suppress(psutil.Error):
            self.members[psutil.Process(pid)] = None
        self._searched = time.perf_counter()

    def search(self) -> None:
        self.members = {member: None for member in self.members if member.is_running()}
        reached: set[psutil.Process] = set()
        for member in list(self.members):
            if member not in reached:  # the root, or one whose parent has died
                found = descendants(member.pid)
                reached.update(found)
                self.members.update(dict.fromkeys(found))
        self._searched = time.perf_counter()

    def alive(self) -> list[int]:
        states = _each(self.members, lambda p: (p.pid, p.is_running() and p.status()))
        return [pid for pid, state in states if state and state != psutil.STATUS_ZOMBIE]

    def resident(self) -> int:
        """Return the tree's resident bytes. On Linux, pages that members share count once."""
        if time.perf_counter() - self._searched > _SEARCH_SECONDS:
            self.search()
        sizes = _each(self.members, lambda member: member.memory_info().rss)
        if len(sizes) < 2 or sys.platform != "linux":
            return sum(sizes)
        return max(*sizes, sum(_each(self.members, lambda p: p.memory_full_info().pss)))

    def stop(self) -> None:
        """Send every member SIGTERM, and a moment later SIGKILL."""
        self.search()
        _each(self.members, psutil.Process.terminate)
        self._signal_group("SIGTERM")
        _wait_while(self.alive, _TERM_SECONDS)
        if self.alive():
            self.search()
            _each(self.members, psutil.Process.kill)
        self._signal_group("SIGKILL")
        _wait_while(self.alive, 5.0)

    def has_leftovers(self) -> bool:
        """Say whether anything remains now that the root has been waited for."""
        return bool(self.alive()) or self._signal_group("SIGCONT")

    def wait_for_root(self, seconds: float) -> None:
        _wait_while(lambda: self.pid in self.alive(), seconds)

    def _signal_group(self, name: str) -> bool:
        if sys.platform == "win32":
            return False
        try:
            os.killpg(self.pid, getattr(signal, name))
        except (ProcessLookupError, PermissionError):
            return False
        return True


def _wait_while(condition: Callable[[], object], seconds: float) -> None:
    end = time.perf_counter() + seconds
    while condition() and time.perf_counter() < end:
        time.sleep(0.002)


def adopt_orphans(adopt: bool) -> None:
    """On Linux, become the parent of descendants that lose theirs, so that none slips away."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (adopt, 0, 0, 0)))


@contextmanager
def no_orphans_left() -> Iterator[None]:
    """Kill, on the way out, what a child in another session left behind when it died."""
    if sys.platform != "linux":
        yield
        return
    before = set(descendants(os.getpid()) if has_children() else ())
    adopt_orphans(True)
    try:
        yield
    finally:
        while orphans := _orphans(before):
            _each(orphans, psutil.Process.kill)
            if psutil.wait_procs(orphans, timeout=5)[1]:
                break
        adopt_orphans(False)


def _orphans(earlier: set[psutil.Process]) -> list[psutil.Process]:
    orphans = []
    for child in psutil.Process().children() if has_children() else ():
        with suppress(OSError):
            if child not in earlier and os.getsid(child.pid) != os.getsid(0):
                orphans.append(child)
    return orphans
