"""Starts an external program so that its output arrives line by line, on each platform."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

_CHUNK = 2**16

if sys.platform == "win32":

    class Program:
        """Writes to a file, as a pipe cannot be read with a timeout here."""

        peak_memory = 0

        def __init__(self, argv: list[str], **options: Any) -> None:
            self._file = tempfile.NamedTemporaryFile()  # noqa: SIM115
            self._output = os.open(self._file.name, os.O_RDONLY | os.O_BINARY | os.O_TEMPORARY)
            self.process = _start(argv, self._file.fileno(), options)

        def read(self, timeout: float) -> bytes:
            chunk = os.read(self._output, _CHUNK)
            if not chunk:
                time.sleep(min(timeout, 0.005))
            return chunk

        def poll(self) -> int | None:
            return self.process.poll()

        def close(self) -> None:
            os.close(self._output)
            self._file.close()

else:
    import resource
    import selectors
    import tty

    class Program:
        """Writes to a terminal. Into a pipe, C holds lines back, and loses them when killed."""

        peak_memory = 0  # once it has ended, if the system can tell

        def __init__(self, argv: list[str], **options: Any) -> None:
            self._output, terminal = os.openpty()
            try:
                tty.setraw(terminal)
                self.process = _start(argv, terminal, options)
            except BaseException:
                os.close(self._output)
                raise
            finally:
                os.close(terminal)
            self._selector = selectors.DefaultSelector()
            self._selector.register(self._output, selectors.EVENT_READ)
            self._nap = 0.0001

        def read(self, timeout: float) -> bytes:
            if not self._selector.select(timeout):
                return b""
            try:
                chunk = os.read(self._output, _CHUNK)
            except OSError:  # how Linux says that a terminal was closed
                chunk = b""
            if not chunk:  # the program is about to end, most likely
                self._nap = min(2 * self._nap, timeout)
                time.sleep(self._nap)
            return chunk

        def poll(self) -> int | None:
            pid, status, usage = os.wait4(self.process.pid, os.WNOHANG)
            if pid:
                self.process.returncode = os.waitstatus_to_exitcode(status)
                if sys.platform == "darwin":
                    self.peak_memory = usage.ru_maxrss
                # Linux starts a program's peak from its parent's, so a lower one is not known.
                elif usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + 1024:
                    self.peak_memory = 1024 * usage.ru_maxrss
            return self.process.returncode

        def close(self) -> None:
            self._selector.close()
            os.close(self._output)


def _start(argv: list[str], output: int, options: dict[str, Any]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        **options,
    )
