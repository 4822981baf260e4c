"""Gives each run its own copy of an instance's data, at the least cost that is safe.

``copy.deepcopy`` visits every number again for each run. Here the data is examined once. Its
structure is pickled, and its bulk stays out of the pickle, to be shared or copied in one call.
"""

from __future__ import annotations

import copy
import dataclasses
import enum
import functools
import gc
import io
import pickle
import types
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.untimed import untimed

Treatment: TypeAlias = Callable[[Any, dict[int, Any]], Any]  # called like copy.deepcopy

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_SHARED = (type, types.FunctionType, types.ModuleType, enum.Enum, PurePath, np.number, np.bool_)
_BULK = 24  # from this length, copying a flat container beats unpickling it
_FILE = "Let the run work on a copy of the file, for example in tmp_path."
_UNCOPYABLE = (
    "It cannot be copied for each run. Leave it unchanged, give its class a __deepcopy__ "
    "method, or use Instance(load=...), which then loads it for each run."
)


def copier(name: str, data: Any, load: Callable[[], Any] | None) -> Callable[[], Any]:
    """Return a function that gives ``data`` as it is now, whatever became of earlier results."""
    if isinstance(data, Path) and data.is_file():
        return _guarded(name, data, lambda: (data.stat().st_mtime_ns, data.stat().st_size), _FILE)
    if _is_immutable(data):
        return lambda: data
    if _is_flat(data):
        return _off_the_clock(lambda: copy.copy(data))
    try:
        template = _Template(data)
        template.copy()
    except Exception:  # too deeply linked, or a class whose pickling is broken
        return _off_the_clock(load or _guarded(name, data, lambda: _state(data), _UNCOPYABLE))
    if not template.uncopyable:
        return _off_the_clock(template.copy)
    if load is not None:
        return _off_the_clock(load)
    for part in template.uncopyable:
        if isinstance(part, Iterator):
            raise InputError(
                f"The data of {name!r} holds a {type(part).__name__}, which the first run would "
                "use up. Give a list or a path instead, or make it anew with Instance(load=...)."
            )
    check = _guarded(name, data, lambda: _state(template.uncopyable), _UNCOPYABLE)
    return _off_the_clock(lambda: (check(), template.copy())[1])


def _guarded(name: str, data: Any, state: Callable[[], object], cure: str) -> Callable[[], Any]:
    before = state()

    def unchanged_data() -> Any:
        if state() != before:
            raise InputError(f"An earlier run changed the data of {name!r}. {cure}")
        return data

    return unchanged_data


def _off_the_clock(make: Callable[[], Any]) -> Callable[[], Any]:
    def fresh_data() -> Any:
        with untimed():
            return make()

    return fresh_data


def _is_immutable(value: Any, depth: int = 8) -> bool:
    kind = type(value)
    if kind in _ATOMS or kind is object or isinstance(value, _SHARED):
        return True
    if isinstance(value, np.ndarray):
        return not value.flags.writeable and not value.dtype.hasobject
    if isinstance(value, tuple | frozenset) and not hasattr(value, "__dict__"):
        return _ATOMS.issuperset(map(type, value)) or (
            depth > 0 and all(_is_immutable(part, depth - 1) for part in value)
        )
    if _is_frozen_record(kind):  # type: ignore[arg-type]
        parts = tuple(getattr(value, field.name, None) for field in dataclasses.fields(value))
        return depth > 0 and _is_immutable(parts, depth - 1) and _has_only_fields(value)
    return False


@functools.cache
def _is_frozen_record(kind: type) -> bool:
    """Say whether a class is a frozen dataclass that cannot grow a cache."""
    is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
    members = (member for base in kind.__mro__ for member in vars(base).values())
    return is_frozen and not any(isinstance(m, functools.cached_property) for m in members)


def _has_only_fields(record: Any) -> bool:
    return set(getattr(record, "__dict__", ())) <= set(record.__dataclass_fields__)


def _is_flat(value: Any) -> bool:
    """Say whether a shallow copy is a whole one."""
    kind = type(value)
    if kind is np.ndarray:
        return not value.dtype.hasobject
    if kind is dict:
        return _is_immutable(tuple(value.values())) and _is_immutable(tuple(value))
    return (kind is list or kind is set) and _is_immutable(tuple(value))


class _Template(pickle.Pickler):
    """The data's structure as a pickle that never leaves this process."""

    def __init__(self, data: Any) -> None:
        self._stream = io.BytesIO()
        super().__init__(self._stream, protocol=4)
        self._parts: list[tuple[Any, Treatment]] = []
        self._places: dict[int, int] = {}  # keeps two references to one part as two to one copy
        self.uncopyable: list[Any] = []
        self.dump(data)
        self.clear_memo()
        self._pickle = self._stream.getvalue()

    def persistent_id(self, part: Any) -> int | None:
        if type(part) in _ATOMS and not (isinstance(part, str | bytes) and len(part) > 1000):
            return None
        if id(part) not in self._places:
            treatment = self._treatment(part)
            if treatment is None:
                return None
            self._places[id(part)] = len(self._parts)
            self._parts.append((part, treatment))
        return self._places[id(part)]

    def _treatment(self, part: Any) -> Treatment | None:
        """Return how a part that stays out of the pickle is given to a run, or None."""
        if type(part) in (list, dict, set):
            return _shallow if len(part) >= _BULK and _is_flat(part) else None
        if _is_immutable(part):
            return _shared
        if type(part) in (tuple, frozenset):
            return None
        if _is_flat(part):
            return _shallow
        if hasattr(type(part), "__deepcopy__") and not isinstance(part, np.ndarray):
            return copy.deepcopy
        try:
            return _shared if isinstance(part.__reduce_ex__(4), str) else None  # str: a global
        except Exception:
            self.uncopyable.append(part)
            return _shared

    def copy(self) -> Any:
        memo: dict[int, Any] = {}
        parts = [treatment(part, memo) for part, treatment in self._parts]
        return _Assembler(self._pickle, parts).load()


def _shared(part: Any, memo: object) -> Any:
    return part


def _shallow(part: Any, memo: object) -> Any:
    return copy.copy(part)


class _Assembler(pickle.Unpickler):
    def __init__(self, structure: bytes, parts: list[Any]) -> None:
        super().__init__(io.BytesIO(structure))
        self._parts = parts

    def persistent_load(self, place: int) -> Any:
        return self._parts[place]


def _state(root: Any) -> list[object]:
    """List all that Python can see of an object, at any depth, to notice a change."""
    state: list[object] = []
    seen: dict[int, Any] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if type(value) in _ATOMS:
            state.append(repr(value))  # unlike the value, the repr of NaN equals itself
        elif id(value) in seen or isinstance(value, _SHARED):
            state.append(id(value))
        else:
            seen[id(value)] = value
            state.append(type(value))
            if isinstance(value, np.ndarray):
                state.append(zlib.crc32(value.tobytes()))
            getattr(value, "__dict__", None)  # Python makes it on first use, which is no change
            pending += gc.get_referents(value)
    return state
