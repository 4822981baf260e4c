"""What an object holds, as plain values: without caches, and whatever its library's internals."""

from __future__ import annotations

import array
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import random
import re
import sys
import types
from typing import Any

import numpy as np

_CACHE = re.compile(r"(^|_)(cache[ds]?|memo)$|^_+(cache[ds]?|memo)_")
_PRINTED = (complex, range, decimal.Decimal, fractions.Fraction, datetime.date, datetime.timedelta)
_POINTER = np.dtype(np.intp).itemsize


class Opaque(Exception):
    """Python cannot see this object's content."""


class _Plain:
    """An ordinary class, for its size."""


def content(value: Any) -> Any:
    """Take apart, by one level, an object that is no number, string, array or container."""
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, _PRINTED):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.name, value.value
    if isinstance(value, types.SimpleNamespace):
        return vars(value)
    if isinstance(value, array.array):
        return value.tolist()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, random.Random):
        return value.getstate()
    for reading in (_library_content, _callable_content):
        if (found := reading(value)) is not None:
            return found
    return {"__class__": type(value).__name__, **_attributes(value)}


def _is_a(value: Any, module: str, *classes: str) -> bool:
    """Like isinstance, for a library that we do not import."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _library_content(value: Any) -> Any:
    if _is_a(value, "scipy.sparse", "sparray", "spmatrix"):
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return {part: getattr(rows, part) for part in ("shape", "indptr", "indices", "data")}
    if _is_a(value, "networkx", "Graph"):
        return {
            "directed": value.is_directed(),
            "graph": value.graph,
            "nodes": dict(value.nodes(data=True)),
            "adjacency": dict(value.adjacency()),
        }
    if _is_a(value, "pandas", "DataFrame"):
        columns = [(name, column.to_numpy()) for name, column in value.items()]
        return {"index": value.index, "columns": columns}
    if _is_a(value, "pandas", "Series"):
        return {"index": value.index, "values": value.to_numpy()}
    if _is_a(value, "torch", "Tensor"):
        return value.detach().cpu().to_dense().double().numpy()
    if hasattr(type(value), "__array__") and not dataclasses.is_dataclass(value):
        return np.asarray(value)
    return None


def _callable_content(value: Any) -> Any:
    """A function counts by its name and the values it carries: bytecode varies with Python."""
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__name__, value.__defaults__, value.__kwdefaults__, cells
    if isinstance(value, type | types.BuiltinFunctionType | types.ModuleType | np.ufunc):
        return value.__name__
    return getattr(value, "__wrapped__", None) if callable(value) else None


def _attributes(value: Any) -> dict[str, Any]:
    kind = type(value)
    slots = [
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType) and "__slots__" in vars(base)
    ]
    # An object that is larger than its slots explain has state that only its C code knows.
    hides_state = kind.__basicsize__ > _Plain.__basicsize__ + _POINTER * len(slots)
    if hides_state or not (hasattr(value, "__dict__") or hasattr(kind, "__slots__")):
        raise Opaque(kind.__name__)
    found = dict(getattr(value, "__dict__", {}))
    found |= {name: getattr(value, name) for name in slots if hasattr(value, name)}
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            if not field.compare:
                found.pop(field.name, None)
    return {
        name: item
        for name, item in found.items()
        if not _CACHE.search(name)
        and not isinstance(getattr(kind, name, None), functools.cached_property)
    }
