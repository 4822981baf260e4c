"""A hash of an instance's content that is the same on every machine.

Baselines store it, so what goes into the hash must not change between releases.
"""

from __future__ import annotations

import array
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import math
import os
import random
import re
import sys
import types
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, Set
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KEPT_BITS = 24  # of a float: about 7 digits, far above the noise between maths libraries
_NOISE_BITS = 36  # this far below an array's typical value, a number is a rounded 0
_CACHE = re.compile(r"(^|_)(cache[ds]?|memo)(_|$)")
_PRINTED = (complex, range, decimal.Decimal, fractions.Fraction, datetime.date, datetime.timedelta)
_POINTER = np.dtype(np.intp).itemsize


class _Plain:
    """An ordinary class, for its size."""


class _Opaque(Exception):
    """Python cannot see this object's content."""


def fingerprint(data: Any) -> str | None:
    """Return 16 hexadecimal digits, or None where the content cannot be hashed stably."""
    if isinstance(data, str) and os.path.isfile(data):  # noqa: PTH113  (takes any text)
        data = Path(data)
    try:
        return hashlib.sha256(_Encoder().encode(data)).hexdigest()[:16]
    except (_Opaque, RecursionError):
        return None


def _joined(kind: str, parts: Iterable[bytes]) -> bytes:
    return b"#" + hashlib.sha256(kind.encode() + b":" + b",".join(parts)).digest()


class _Encoder:
    """Turns values into short byte strings that are equal for equal content."""

    def __init__(self) -> None:
        self._open: dict[int, int] = {}  # the depth of each container on the way here
        self._done: dict[int, tuple[Any, bytes]] = {}  # holds the value, so that its id stays its

    def encode(self, value: Any) -> bytes:
        if value is None or isinstance(value, int):
            return b"None" if value is None else b"%x" % value
        if isinstance(value, float):
            return _float(value)
        if isinstance(value, str):
            if os.path.isabs(value) and os.path.isfile(value):  # noqa: PTH113, PTH117
                return _path(Path(value))
            return b"%d'" % len(value) + value.encode(errors="surrogatepass")
        key = id(value)
        if key in self._open:
            return b"up%d" % (len(self._open) - self._open[key])
        if key not in self._done:
            self._open[key] = len(self._open)
            self._done[key] = value, self._compound(value)
            del self._open[key]
        return self._done[key][1]

    def _compound(self, value: Any) -> bytes:
        if isinstance(value, list | tuple | deque):
            return self._sequence(value)
        if isinstance(value, OrderedDict):
            return self._sequence(list(value.items()))
        if isinstance(value, Mapping):  # sorted, because it may have been filled from a set
            pairs = (self.encode(key) + b"=" + self.encode(item) for key, item in value.items())
            return _joined("map", sorted(pairs))
        if isinstance(value, Set):
            return _joined("set", sorted(map(self.encode, value)))
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, bytes | bytearray):
            return _joined("bytes", [bytes(value)])
        if isinstance(value, PurePath):
            return _path(Path(value))
        if isinstance(value, _PRINTED):
            return self.encode(str(value))
        return self.encode(_content(value))

    def _sequence(self, values: Any) -> bytes:
        if len(values) > 16:
            kinds = set(map(type, values))
            if kinds == {float} or (kinds == {int} and max(map(abs, values)) < 2**63):
                return self._array(np.array(values, dtype=float if float in kinds else np.int64))
        return _joined("list", map(self.encode, values))

    def _array(self, values: NDArray[Any]) -> bytes:
        if isinstance(values, np.ma.MaskedArray):
            return self.encode((np.ma.getmaskarray(values), values.compressed()))
        kind, values = values.dtype.kind, np.asarray(values)
        if kind == "c":
            return self.encode((values.real, values.imag))
        if kind not in "biuf":
            return self.encode((values.shape, values.ravel().tolist()))
        digest = hashlib.sha256(repr(values.shape).encode())
        flat = values.ravel()
        for start in range(0, flat.size, 2**15):  # in pieces that stay in the processor's cache
            piece = flat[start : start + 2**15]
            digest.update(_rounded(piece) if kind == "f" else piece.astype("<i8", order="C"))
        return b"#" + digest.digest()


def _float(value: float) -> bytes:
    if not math.isfinite(value):
        return repr(float(value)).encode()
    if not value.is_integer():
        mantissa, exponent = math.frexp(value)
        value = math.ldexp(round(mantissa * 2**_KEPT_BITS), exponent - _KEPT_BITS)
    return b"%x" % int(value) if value.is_integer() else value.hex().encode()


def _rounded(piece: NDArray[Any]) -> Any:
    """Return floats without their last digits, which differ between platforms."""
    values = piece.astype("<f8")
    with np.errstate(all="ignore"):
        if (np.rint(values) != values).any():  # whole numbers are exact everywhere
            sample = np.abs(values[:: 1 + len(values) // 251])
            sample = np.sort(sample[(sample > 0) & (sample < 1e290)])
            if len(sample):
                # The odd factor keeps round numbers away from the step between two exponents.
                exponent = math.frexp(sample[len(sample) // 2] * 1.2345)[1]
                grid = math.ldexp(1.0, max(exponent - _NOISE_BITS, -1000))
                values = np.rint(values / grid) * grid
            dropped = 53 - _KEPT_BITS
            bits = (values.view("<i8") + (1 << dropped - 1)) >> dropped << dropped
            values = np.where(np.isnan(values), np.nan, bits.view("<f8"))
        return values + 0.0  # -0.0 is 0.0


def _path(path: Path) -> bytes:
    if path.is_dir():
        entries = sorted(
            (entry.name.encode(errors="surrogateescape"), _path(entry))
            for entry in path.iterdir()
            if not entry.name.startswith(".") and entry.name != "__pycache__"
        )
        return _joined("folder", (name + b"=" + content for name, content in entries))
    if not path.is_file():
        return _joined("missing", [path.name.encode(errors="surrogateescape")])
    digest = hashlib.sha256()
    with path.open(encoding="latin-1") as file:  # keeps every byte, and unifies line ends
        while block := file.read(2**20):
            digest.update(block.encode("latin-1"))
    return b"#" + digest.digest()


def _is_a(value: Any, module: str, *classes: str) -> bool:
    """Like isinstance, for a library that we do not import."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _content(value: Any) -> Any:
    """Return an object's content as plain values, whatever its library keeps inside it."""
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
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
    if _is_a(value, "scipy.sparse", "sparray", "spmatrix"):
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows.shape, rows.indptr, rows.indices, rows.data
    if _is_a(value, "networkx", "Graph"):
        return (
            value.is_directed(),
            value.graph,
            dict(value.nodes(data=True)),
            dict(value.adjacency()),
        )
    if _is_a(value, "pandas", "DataFrame"):
        return value.index, [(name, column.to_numpy()) for name, column in value.items()]
    if _is_a(value, "pandas", "Series"):
        return value.index, value.to_numpy()
    if _is_a(value, "torch", "Tensor"):
        return value.detach().cpu().to_dense().double().numpy()
    if hasattr(type(value), "__array__"):
        return np.asarray(value)
    return _callable_content(value) or (type(value).__name__, _attributes(value))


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
    found = dict(getattr(value, "__dict__", {}))
    slots = [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    ]
    # An object that is larger than its slots explain has state that only its C code knows.
    if kind.__basicsize__ > _Plain.__basicsize__ + _POINTER * len(slots) or not (
        hasattr(value, "__dict__") or hasattr(kind, "__slots__")
    ):
        raise _Opaque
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
