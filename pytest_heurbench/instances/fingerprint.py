"""A hash of an instance's content that is the same on every machine.

Baselines store it, so what goes into the hash must not change between releases.
"""

from __future__ import annotations

import hashlib
import math
import operator
import os
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, Set
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.instances.content import Opaque, content

_KEPT_BITS = 24  # of a float: about 7 digits, far above the noise between maths libraries
_NOISE_BITS = 36  # this far below an array's typical value, a number is a rounded 0
_FIRST = operator.itemgetter(0)


def fingerprint(data: Any) -> str | None:
    """Return 16 hexadecimal digits, or None where the content cannot be hashed stably."""
    if isinstance(data, str) and os.path.isfile(data):  # noqa: PTH113  (takes any text)
        data = Path(data)
    try:
        return hashlib.sha256(_Encoder().encode(data)).hexdigest()[:16]
    except (Opaque, RecursionError):
        return None


def _joined(kind: str, parts: Iterable[bytes]) -> bytes:
    return b"#" + hashlib.sha256(kind.encode() + b":" + b",".join(parts)).digest()


class _Encoder:
    """Turns values into short byte strings that are equal for equal content."""

    def __init__(self) -> None:
        self._open: dict[int, int] = {}  # the depth of each container on the way here
        self._cycles = 0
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
            self._cycles += 1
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
            pairs = sorted(zip(self._unordered(value), value.values(), strict=True), key=_FIRST)
            return _joined("map", (key + b"=" + self.encode(item) for key, item in pairs))
        if isinstance(value, Set):
            return _joined("set", sorted(self._unordered(value)))
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, bytes | bytearray):
            return _joined("bytes", [bytes(value)])
        if isinstance(value, PurePath):
            return _path(Path(value))
        return self.encode(content(value))

    def _unordered(self, members: Iterable[Any]) -> list[bytes]:
        cycles = self._cycles
        codes = list(map(self.encode, members))
        if self._cycles != cycles:  # where a cycle closes depends on the order of the visit
            raise Opaque
        return codes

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
            piece: Any = flat[start : start + 2**15]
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
        return _joined("folder", (name + b"=" + digest for name, digest in entries))
    if not path.is_file():
        return _joined("missing", [path.name.encode(errors="surrogateescape")])
    digest = hashlib.sha256()
    with path.open(encoding="latin-1") as file:  # keeps every byte, and unifies line ends
        while block := file.read(2**20):
            digest.update(block.encode("latin-1"))
    return b"#" + digest.digest()
