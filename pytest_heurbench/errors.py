"""The exceptions that users see. Each message names the cause and the cure."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class HeurbenchError(Exception):
    """The base of every error of ours."""


class InputError(HeurbenchError, ValueError):
    """An argument, a file or a recorded value cannot be used."""


class GateFailed(HeurbenchError, AssertionError):
    """The runs do not meet a gate's requirement."""


class CannotJudge(HeurbenchError, AssertionError):
    """A gate lacks the runs to decide."""


def listed(names: Iterable[object], most: int = 5) -> str:
    """Join names for a message, counting those beyond ``most``."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return f"{shown} and {len(texts) - most} more" if len(texts) > most else shown


def counted(count: int, noun: str) -> str:
    """Return ``1 run`` or ``2,000 runs``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Word the message for a name that is not among ``known``, with the nearest match."""
    choices = list(known)
    near = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return f"There is no {kind} {name!r}.{hint} Known: {listed(choices, 25) or 'none'}."
