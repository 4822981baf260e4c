"""Keeps lazy work, such as building a distance matrix, off the clock of the current run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# The running Run puts its ``paused`` here, so that instances need not know about runs.
pauses: list[Callable[[], AbstractContextManager[object]]] = []


def untimed() -> AbstractContextManager[object]:
    """Return a context that pauses the current run's timer, if there is a run."""
    return pauses[-1]() if pauses else nullcontext()
