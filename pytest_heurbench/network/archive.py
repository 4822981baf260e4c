"""The file ``network.npz`` that a network run leaves: numpy arrays in a zip, without pickle.

Every later release must open version 1. Its layout is in docs/network.md; add to it, and never
change what a name means.
"""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Better: TypeAlias = Literal["lower", "higher"]

FILE_NAME = "network.npz"
VERSION = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, msgspec.DecodeError)


class StoredMetric(msgspec.Struct, kw_only=True, frozen=True):
    """How to find and show a metric, without the code that defined it."""

    name: str
    label: str
    format: str
    better: Better | None
    log: bool
    per_agent: bool
    array: str  # the entry that holds its snapshots × (1, agents, or agents and the server) values


class Header(msgspec.Struct, kw_only=True):
    version: int
    agents: int
    metrics: list[StoredMetric]
    states_file: str | None = None  # where the raw states were kept, if they were


class _AnyVersion(msgspec.Struct):
    version: int


def counter_array(counter: str) -> str:
    """Return the name of the entry that holds a counter's running totals."""
    return f"counter_{counter}"


def add_array(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    """Add one entry to an open ``.npz`` file."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
        np.save(entry, array, allow_pickle=False)


def pack(header: Header, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Return the file's content."""
    entries = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compresslevel=1) as archive:
        for name, array in entries.items():
            # Counters shrink a hundredfold. Measured values hardly shrink, and take long over it.
            shrinks = name.startswith(counter_array(""))
            archive.compression = zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
            add_array(archive, name, array)
    return content.getvalue()


class Archive:
    """One run's file, up to the iteration ``last``. Each array is unpacked when asked for."""

    def __init__(self, content: bytes, source: str, last: float) -> None:
        self._source = source
        try:
            self._entries = np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False)
            text = self._entries["header"].tobytes()
            version = msgspec.json.decode(text, type=_AnyVersion).version
            if version <= VERSION:
                self.header = msgspec.json.decode(text, type=Header)
                self._rows = np.searchsorted(self._entries["iterations"], last, side="right")
        except _DAMAGE as error:
            raise self._damaged(error) from error
        if version > VERSION:
            raise InputError(
                f"{source} has version {version} of the layout, and this release reads up to "
                f"{VERSION}. Upgrade pytest-heurbench."
            )
        self.metrics = {metric.name: metric for metric in self.header.metrics}

    def __getitem__(self, name: str) -> NDArray[Any]:
        try:
            return self._entries[name][: self._rows]
        except _DAMAGE as error:
            raise self._damaged(error) from error

    def values(self, metric: str) -> Floats:
        """Return a metric as snapshots × (1, agents, or agents and then the server)."""
        return self[self.metrics[metric].array]

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self._source} is damaged ({error}). Copy the folder again, or repeat the run."
        )
