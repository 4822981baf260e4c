"""Lets two sides' runs take turns, so that a change in the machine's load meets both alike."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener, wait
from queue import SimpleQueue

import msgspec

from pytest_heurbench.plugin.check.messages import Turn

_POLL_SECONDS = 0.05  # for new processes and ended sides; requests wake the referee at once


class Referee:
    """Grants the turns of one round. As many runs go at once as one side has workers."""

    def __init__(self) -> None:
        # A socket's path holds 108 bytes, too few for some TMPDIRs. Linux needs no path.
        name = f"\0heurbench-{os.urandom(8).hex()}" if sys.platform == "linux" else None
        self._listener = Listener(name, backlog=128)
        self.address = name or str(self._listener.address)
        self._arrivals: SimpleQueue[Connection] = SimpleQueue()
        self._closing = False
        self._doorman = threading.Thread(target=self._admit, daemon=True)
        self._doorman.start()
        self._connections: list[Connection] = []
        self._waiting: dict[Connection, Turn] = {}
        self._running: dict[Connection, Turn] = {}

    def serve(self, at_work: Callable[[], set[bool]]) -> None:
        """Grant turns while any side is ``at_work``, which names them by ``is_reference``."""
        while sides := at_work():
            while not self._arrivals.empty():
                self._connections.append(self._arrivals.get())
            self._grant(sides)
            for connection in wait(self._connections, _POLL_SECONDS):
                self._hear(connection)  # type: ignore[arg-type]

    def close(self) -> None:
        self._closing = True
        Client(self.address).close()  # wakes the doorman
        self._doorman.join()
        self._listener.close()
        for connection in self._connections:
            connection.close()

    def _admit(self) -> None:
        while not self._closing:
            self._arrivals.put(self._listener.accept())

    def _hear(self, connection: Connection) -> None:
        self._running.pop(connection, None)
        self._waiting.pop(connection, None)
        try:
            if request := connection.recv_bytes():
                self._waiting[connection] = msgspec.json.decode(request, type=Turn)
        except (EOFError, OSError):
            self._connections.remove(connection)
            connection.close()

    def _grant(self, sides: set[bool]) -> None:
        # A side that neither runs nor waits is collecting or setting up, and may be next.
        turns = [*self._waiting.values(), *self._running.values()]
        if not sides <= {turn.is_reference for turn in turns}:
            return
        for connection in sorted(self._waiting, key=self._waiting.__getitem__):
            if len(self._running) < self._waiting[connection].workers:
                self._running[connection] = self._waiting.pop(connection)
                with suppress(OSError):  # it has died, as _hear will find
                    connection.send_bytes(b"")
