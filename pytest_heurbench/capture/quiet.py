"""Waits for other threads to fall quiet, so that a run is not charged with their CPU time.

A BLAS library's threads spin for up to a tenth of a second after it is loaded or used, on every
core. That would go on the account of whichever algorithm comes next.
"""

from __future__ import annotations

import time

_NOTICEABLE = 0.002  # seconds of CPU time
_PROBE = 0.012  # seconds; other threads' CPU time moves only with the scheduler's tick
_MOST_PROBES = 25


class OtherThreads:
    """The process's threads besides the one that makes the runs."""

    def __init__(self) -> None:
        self._seen = 0.0
        self._restless = False  # they never stop, so waiting is no use

    def await_quiet(self) -> None:
        """Return at once, unless they have worked since the last call."""
        if self._restless:
            return
        for _ in range(_MOST_PROBES):
            before, self._seen = self._seen, time.process_time() - time.thread_time()
            if self._seen - before < _NOTICEABLE:
                return
            time.sleep(_PROBE)
        self._restless = True
