"""Checks that turn the numbers and features that users give into what a record can hold."""

from __future__ import annotations

import math
import numbers
import reprlib
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Bounds, Feature, Number, Objective, components, exceeds

__tracebackhide__ = True

_ROUNDING = 1e-9  # how far computed bounds may cross


def plain_number(value: Any, what: str) -> Number:
    """Return a Python int or float for any scalar number. Integers stay exact."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, numbers.Number) and not isinstance(value, bool | complex):
        number = int(value) if isinstance(value, numbers.Integral) else float(value)  # type: ignore[arg-type]
        if number == number:
            return number
    raise InputError(f"{what} must be a number, not {reprlib.repr(value)}.")


def plain_bound(value: Any, what: str) -> Objective | None:
    """Return a number, a tuple of them, or None for a bound that is missing or infinite."""
    if value is None:
        return None
    several = isinstance(value, tuple | list) or getattr(value, "ndim", None) == 1
    parts = tuple(plain_number(part, what) for part in (value if several else [value]))
    if not parts or any(abs(part) == math.inf for part in parts):
        return None
    return parts if len(parts) > 1 else parts[0]


def checked_bounds(name: str, pair: Any) -> Bounds:
    """Return ``(lb, ub)`` as plain values, refusing bounds that contradict each other."""
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise InputError(
            f"The bounds of {name!r} must be a pair (lb, ub), with None for an unknown side, "
            f"not {reprlib.repr(pair)}."
        )
    lb = plain_bound(pair[0], f"The lb of {name!r}")
    ub = plain_bound(pair[1], f"The ub of {name!r}")
    if lb is not None and ub is not None:
        if len(components(lb)) != len(components(ub)):
            raise InputError(f"The lb {lb} and the ub {ub} of {name!r} must have the same length.")
        if exceeds(lb, ub, 0 if isinstance(lb, int) and isinstance(ub, int) else _ROUNDING):
            raise InputError(
                f"The lb {lb} of {name!r} is above its ub {ub}. For either sense, "
                "lb <= optimum <= ub."
            )
    return lb, ub


def plain_feature(value: Any, what: str) -> Feature:
    """Return a feature as a JSON scalar."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # the text of a subclass, such as an enum's
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return plain_number(value, what)
    raise InputError(
        f"{what} must be a finite number, a string, a bool or None, not {reprlib.repr(value)}. "
        "Features label the runs; put anything else into the instance's data."
    )
