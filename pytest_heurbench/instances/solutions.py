"""What the problems' data classes share: arrays that a run may change, and solution checks."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.instances.source import Array
from pytest_heurbench.untimed import untimed

__tracebackhide__ = True


def writable(original: Array) -> Array:
    """Return a run's own copy. Scoring reads the original, so a change cannot bend a score."""
    with untimed():
        return original.copy()


def numbers(values: Any, what: str, dimensions: int = 1) -> Array:
    """Return a part of a solution as an array of finite numbers."""
    try:
        is_lazy = isinstance(values, Iterable) and not hasattr(values, "__array__")
        array = np.asarray(list(values) if is_lazy else values)
    except ValueError:  # rows of different lengths
        array = np.empty(())
    if array.ndim != dimensions or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        shape = "sequence" if dimensions == 1 else "table"
        raise InputError(f"{what} must be a {shape} of numbers, not {reprlib.repr(values)}.")
    return array


def indices(values: Any, count: int, what: str) -> Array:
    """Return a sequence of whole numbers from 0 to ``count`` - 1."""
    array = numbers(values, what)
    wrong = (array < 0) | (array >= count)
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        raise InputError(
            f"{what} holds {listed(array[wrong].tolist())}, but the instance counts from 0 to "
            f"{count - 1}."
        )
    return array.astype(np.intp, copy=False)


def require_each_once(visited: Array, count: int, what: str) -> None:
    """Refuse a solution that does not visit each of ``count`` nodes exactly once."""
    visits = np.bincount(visited, minlength=count)
    if (visits != 1).any():
        faults = [
            f"{verb} {listed(np.flatnonzero(nodes).tolist())}"
            for verb, nodes in (("misses", visits == 0), ("repeats", visits > 1))
            if nodes.any()
        ]
        raise InputError(f"{what} must visit each node once, but {' and '.join(faults)}.")


def total(values: Array) -> int | float:
    """Add up without overflow, as a plain number."""
    result: int | float = sum(values.tolist())
    return result


def beyond(amount: float, limit: float) -> bool:
    """Say whether an amount passes a limit: exactly for integers, else by more than rounding."""
    exact = isinstance(amount, int) and isinstance(limit, int)
    return amount - limit > (0 if exact else 1e-9 * limit)
