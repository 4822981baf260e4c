"""A small process that kills the solvers if pytest dies without doing so, as after kill -9.

It reads process ids from a pipe. When the pipe closes, it stops the trees that are still listed.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Watchdog:
    """The end of the pipe that pytest holds."""

    def __init__(self) -> None:
        self._pipe: int | None = None
        self.needed = True  # False in an isolated child, whose whole tree is watched already

    def start(self) -> None:
        if self._pipe is not None or not self.needed:
            return
        read_end, self._pipe = os.pipe()
        command = [sys.executable, "-m", __name__]
        if sys.platform != "win32":  # as a grandchild, it stays out of the runs' CPU time
            command = ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", *command]
        self._starter = subprocess.Popen(
            command,
            stdin=read_end,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=Path(__file__).parents[2],
            start_new_session=True,
        )
        os.close(read_end)
        if sys.platform != "win32":
            self._starter.wait()
            os.register_at_fork(after_in_child=self._let_go)

    @contextmanager
    def watching(self, pid: int) -> Iterator[None]:
        self._tell(pid)
        try:
            yield
        finally:
            self._tell(-pid)

    def _tell(self, pid: int) -> None:
        if self._pipe is not None:
            with suppress(OSError):  # someone killed it, which must not fail a run
                os.write(self._pipe, b"%d\n" % pid)

    def _let_go(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None


WATCHDOG = Watchdog()


def _watch() -> None:
    pids: set[int] = set()
    for pid in map(int, sys.stdin.buffer):
        if pid > 0:
            pids.add(pid)
        else:
            pids.discard(-pid)
    for pid in pids:
        from pytest_heurbench.capture.processes import ProcessTree

        ProcessTree(pid).stop()


if __name__ == "__main__":
    _watch()
