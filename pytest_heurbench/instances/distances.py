"""TSPLIB's distance functions, for single edges or the whole matrix.

Each rounds as the format's definition does, in doubles: published optima depend on it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.source import Array
from pytest_heurbench.untimed import untimed

MAX_MATRIX = 20_000  # nodes; 3.2 GB
_KEPT_MATRIX = 5_000  # nodes; above, building it for each run is better than holding it twice
_BLOCK = 2**14  # entries built at a time, so that temporaries stay in the processor's cache

# The functions take two arrays with one row per axis. They return the distance with its rounding
# offset added; the conversion to integers truncates.


def _fold(a: Array, b: Array, each: np.ufunc, join: np.ufunc) -> Array:
    result: Array = a[0] - b[0]
    each(result, out=result)
    for axis in range(1, len(a)):
        step = a[axis] - b[axis]
        join(result, each(step, out=step), out=result)
    return result


def _euclidean(a: Array, b: Array) -> Any:
    squares = _fold(a, b, np.square, np.add)
    return np.sqrt(squares, out=squares)


def _pseudo_euclidean(a: Array, b: Array) -> Any:
    return np.ceil(np.sqrt(_fold(a, b, np.square, np.add) / 10.0))


def _geographical(a: Array, b: Array) -> Any:
    (latitude_a, longitude_a), (latitude_b, longitude_b) = _radians(a), _radians(b)
    q1 = np.cos(longitude_a - longitude_b)
    q2 = np.cos(latitude_a - latitude_b)
    q3 = np.cos(latitude_a + latitude_b)
    return 6378.388 * np.arccos(np.clip(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1, 1)) + 1.0


def _radians(degrees_and_minutes: Array) -> Any:
    degrees = np.trunc(degrees_and_minutes)
    return 3.141592 * (degrees + 5.0 * (degrees_and_minutes - degrees) / 3.0) / 180.0


def _crystallographic(speeds: tuple[float, float, float], a: Array, b: Array) -> Any:
    phi, chi, theta = np.abs(a - b)
    phi = np.minimum(phi, np.abs(phi - 360))
    return 100 * np.maximum(np.maximum(phi / speeds[0], chi / speeds[1]), theta / speeds[2]) + 0.5


UNROUNDED = "EUC_2D, not rounded"
# EDGE_WEIGHT_TYPE -> the number of coordinates, and the function
FUNCTIONS: dict[str, tuple[int, Callable[[Array, Array], Any]]] = {
    "EUC_2D": (2, lambda a, b: _euclidean(a, b) + 0.5),
    "EUC_3D": (3, lambda a, b: _euclidean(a, b) + 0.5),
    "CEIL_2D": (2, lambda a, b: np.ceil(_euclidean(a, b))),
    "MAN_2D": (2, lambda a, b: _fold(a, b, np.abs, np.add) + 0.5),
    "MAN_3D": (3, lambda a, b: _fold(a, b, np.abs, np.add) + 0.5),
    "MAX_2D": (2, lambda a, b: _fold(a, b, np.abs, np.maximum) + 0.5),
    "MAX_3D": (3, lambda a, b: _fold(a, b, np.abs, np.maximum) + 0.5),
    "ATT": (2, _pseudo_euclidean),
    "GEO": (2, _geographical),
    "XRAY1": (3, functools.partial(_crystallographic, (1.0, 1.0, 1.0))),
    "XRAY2": (3, functools.partial(_crystallographic, (1.25, 1.5, 1.15))),
}


@dataclass(eq=False, repr=False)
class Distances:
    """An instance's distances. They never change, so all runs share them."""

    kind: str  # a key of FUNCTIONS, UNROUNDED or "EXPLICIT"
    values: Array  # the matrix if explicit, else nodes × axes
    _was_asked: bool = field(default=False, init=False, compare=False)

    def __len__(self) -> int:
        return len(self.values)

    def __deepcopy__(self, memo: object) -> Distances:
        return self

    def between(self, origins: Array, destinations: Array) -> Array:
        """Return the length of each edge, without building the matrix."""
        if self.kind == "EXPLICIT":
            lengths: Array = self.values[origins, destinations]
        else:
            a, b = self._axes.take(origins, axis=1), self._axes.take(destinations, axis=1)
            lengths = self._function(a, b).astype(self._type)
        lengths[origins == destinations] = 0
        return lengths

    def matrix(self) -> Array:
        """Return a new, writable matrix, off the run's clock."""
        if len(self) > MAX_MATRIX:
            raise InputError(
                f"The distance matrix of {len(self):,} nodes would take "
                f"{8e-9 * len(self) ** 2:,.1f} GB; the limit is {MAX_MATRIX:,} nodes. Use "
                "data.coordinates or data.distance(i, j). Scoring needs no matrix."
            )
        with untimed():
            # The first is handed over as built, since there may be no second.
            is_repeat, self._was_asked = self._was_asked, True
            return self._kept.copy() if is_repeat and len(self) <= _KEPT_MATRIX else self._built()

    @functools.cached_property
    def _kept(self) -> Array:
        return self._built()

    @functools.cached_property
    def _axes(self) -> Array:
        return self.values.T.astype(float, order="C")

    @property
    def _function(self) -> Callable[[Array, Array], Any]:
        return _euclidean if self.kind == UNROUNDED else FUNCTIONS[self.kind][1]

    @property
    def _type(self) -> type:
        return np.float64 if self.kind == UNROUNDED else np.int64

    def _built(self) -> Array:
        if self.kind == "EXPLICIT":
            return self.values.copy()
        nodes = len(self)
        matrix: Array = np.empty((nodes, nodes), self._type)
        rows = max(_BLOCK // nodes, 4)
        distances_from = self._by_product() or (
            lambda block: self._function(self._axes[:, block, None], self._axes[:, None, :])
        )
        for start in range(0, nodes, rows):
            block = slice(start, start + rows)
            matrix[block] = distances_from(block)
        np.fill_diagonal(matrix, 0)
        return matrix

    def _by_product(self) -> Callable[[slice], Any] | None:
        """For small whole coordinates, |a|² + |b|² - 2ab is exact, and one matrix product."""
        points = self.values
        if self.kind != "EUC_2D" or points.dtype.kind != "i" or np.abs(points).max() > 2**24:
            return None
        norms, ones = np.square(self._axes).sum(axis=0), np.ones(len(self))
        left, right = (
            np.vstack([self._axes, norms, ones]),
            np.vstack([-2 * self._axes, ones, norms]),
        )

        def distances_from(block: slice) -> Any:
            squares = left[:, block].T @ right
            return np.add(np.sqrt(squares, out=squares), 0.5, out=squares)

        return distances_from


@dataclass(frozen=True, eq=False, repr=False)
class Nodes:
    """Places with distances between them, counted from 0."""

    _distances: Distances

    @functools.cached_property
    def distances(self) -> Array:
        """The matrix, built on first use and outside all timing."""
        return self._distances.matrix()

    @functools.cached_property
    def coordinates(self) -> Array | None:
        """One row a node, or None if the file lists the distances themselves."""
        if self._distances.kind == "EXPLICIT":
            return None
        with untimed():
            return self._distances.values.astype(float)

    def distance(self, origin: Any, destination: Any) -> Any:
        """Return the distance between two nodes, or between arrays of them, without a matrix."""
        origins, destinations = np.broadcast_arrays(origin, destination)
        lengths = self._distances.between(origins.ravel(), destinations.ravel())
        return lengths.reshape(origins.shape) if origins.ndim else lengths.item()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self._distances):,} nodes, {self._distances.kind}>"
