"""Turns what a run attaches into a file: JSON, text or bytes, and never a pickle."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path, PurePath
from typing import Any

from pytest_heurbench.errors import InputError

__tracebackhide__ = True

LOG_END_BYTES = 2**20  # a log keeps this much of its start, and as much of its end


def as_file(name: str, value: object) -> tuple[str, bytes]:
    """Return the file's name, with a suffix for its kind unless it has one, and its content."""
    if not isinstance(name, str) or not name.strip():
        raise InputError('An attachment is named by text, as in run.attach("tour", tour).')
    if isinstance(value, Path):
        try:
            suffix, content = value.suffix, value.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot attach {value}: {error.strerror}.") from None
    elif isinstance(value, str):
        suffix, content = ".txt", value.encode(errors="backslashreplace")
    elif isinstance(value, bytes | bytearray | memoryview):
        suffix, content = ".bin", bytes(value)
    else:
        suffix, content = ".json", _as_json(name, value)
    has_suffix = PurePath(name).suffix[1:2].isalpha()  # "alpha=0.5" has none
    return name if has_suffix else name + suffix, content


def _as_json(name: str, value: object) -> bytes:
    try:
        return json.dumps(_with_plain_keys(value), default=_plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot attach {name!r}: {error}. Attach lists, arrays, dicts, text, bytes or a Path."
        ) from None


def _with_plain_keys(value: Any) -> Any:
    """Allow the keys that solutions have and JSON lacks: numpy integers, and tuples for arcs."""
    if not isinstance(value, dict):
        return value
    return {
        key if isinstance(key, str) else json.dumps(key, default=_plain): _with_plain_keys(entry)
        for key, entry in value.items()
    }


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return list(value) if isinstance(value, range) else sorted(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _with_plain_keys(dataclasses.asdict(value))
    raise TypeError(f"a {type(value).__name__} has no JSON form")


class BoundedLog:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._start = bytearray()
        self._end = bytearray()
        self._length = 0

    def add(self, chunk: bytes) -> None:
        room = LOG_END_BYTES - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        del self._end[:-LOG_END_BYTES]
        self._length += len(chunk)

    def content(self) -> bytes:
        left_out = self._length - len(self._start) - len(self._end)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return bytes(self._start + gap + self._end)
