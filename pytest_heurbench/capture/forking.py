"""Forks a child for isolated runs, and says when that is not safe."""

from __future__ import annotations

import ctypes
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

if sys.platform != "win32":
    _LIBC = ctypes.CDLL(None)
_BY_LINE = 1  # _IOLBF
_HARMLESS_THREADS = ("jemalloc_bg_thd",)  # pyarrow's allocator, which copes with a fork


def fork_is_safe(own_threads: int, memory_limit: int | None) -> bool:
    """Say whether a forked child would behave as this process does.

    A child has none of its parent's other threads, so it would wait for ever on a pool of them
    (OpenMP, HiGHS, an executor). ``own_threads`` are those that the runs are known not to need.
    """
    if sys.platform != "linux":
        return False
    if memory_limit is not None:  # what other tests left in memory must not use up the limit
        memory = psutil.Process().memory_info()
        if memory.rss - memory.shared > memory_limit / 2:
            return False
    if _thread_count() <= own_threads:
        return True
    os.waitpid(fork(lambda: None), 0)  # pools that survive a fork, as OpenBLAS's, disband for it
    return _thread_count() <= own_threads


def _thread_count() -> int:
    count = 0
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            count += not (thread / "comm").read_text().startswith(_HARMLESS_THREADS)
    return count


def fork(work: Callable[[], object]) -> int:
    """Do the work in a child that leads its own session, and return the child's id."""
    _flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, which are checked
        pid = os.fork()
    if pid == 0:
        work_and_exit(_detach, work)
    return pid


def _detach() -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":  # so that a crash loses none of the lines that C code printed
        _LIBC.setvbuf(ctypes.c_void_p.in_dll(_LIBC, "stdout"), None, _BY_LINE, ctypes.c_size_t(0))


def work_and_exit(*steps: Callable[[], object]) -> NoReturn:
    """Leave without the clean-up of pytest and its plugins, which belongs to the parent."""
    code = 1
    try:
        for step in steps:
            step()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            _flush()
        finally:
            os._exit(code)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if sys.platform != "win32":
        _LIBC.fflush(None)
