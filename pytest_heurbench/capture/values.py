"""Turns the numbers that solvers hand over into exact, plain Python ones."""

from __future__ import annotations

import math
import numbers
import reprlib
from decimal import Decimal
from typing import Any

from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Number, Objective, components

__tracebackhide__ = True


def as_number(value: Any, name: str) -> Number:
    """Return a Python, numpy or tensor scalar as an int or a float. Integers are not rounded."""
    if type(value) is float or type(value) is int:
        return value
    plain = value
    if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1:
        plain = value.item()
    elif hasattr(value, "numpy") and tuple(value.shape) == ():  # TensorFlow has no item()
        plain = value.numpy()
    if isinstance(plain, numbers.Rational) and plain.denominator == 1:
        return int(plain.numerator)
    if isinstance(plain, Decimal) and plain.is_finite() and plain == int(plain):
        return int(plain)
    if isinstance(plain, numbers.Real | Decimal):
        return float(plain)
    raise InputError(
        f"{name} must be one number, not the {type(value).__name__} {reprlib.repr(value)}. "
        "To keep anything else with the run, use run.attach."
    )


def as_objective(value: Any, name: str) -> Objective:
    """Return a number, or a tuple of them for a lexicographic objective."""
    if not isinstance(value, tuple) or not value:
        return as_number(value, name)
    parts = tuple(as_number(part, f"Each part of {name}") for part in value)
    return parts if len(parts) > 1 else parts[0]


def first_not_finite(value: Objective) -> float | None:
    """Return the first component that is NaN or infinite, if any."""
    for part in components(value):
        if type(part) is float and not math.isfinite(part):
            return part
    return None
