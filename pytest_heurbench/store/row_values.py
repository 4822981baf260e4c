"""Checks that turn a column of imported cells into what a record holds."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.instances.values import plain_bound, plain_number
from pytest_heurbench.record import Number, Objective, Sense, Status

_STATUSES = get_args(Status)
_SENSES: dict[str, Sense] = {
    **dict.fromkeys(("min", "minimise", "minimize"), "min"),
    **dict.fromkeys(("max", "maximise", "maximize"), "max"),
}
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0"), False),
    **dict.fromkeys(("", "nan")),
}
_LARGEST = 1e300  # beyond it, differences overflow


@dataclass(frozen=True)
class Columns:
    """Rows turned on their side, and a way to name a row in a message."""

    cells: dict[str, list[Any]]
    count: int
    place: Callable[[int], str]  # such as "runs.csv, line 7"

    def checked(self, name: str, check: Callable[[Any], Any]) -> list[Any]:
        """Return a column with ``check`` applied to each cell that is not None."""
        cells = self.cells.get(name)
        if cells is None:
            return [None] * self.count
        kinds = set(map(type, cells)) - {type(None)}
        if _already_plain(cells, kinds, check):
            return cells
        values: list[Any] = []
        try:
            if kinds == {str}:  # few distinct names, many rows
                texts = {cell: check(cell) for cell in set(cells) - {None}}
                return list(map(texts.get, cells))
        except InputError:
            pass  # the loop finds its first row
        for row, cell in enumerate(cells):
            try:
                values.append(None if cell is None else check(cell))
            except InputError as error:
                raise InputError(f"{self.place(row)}, column {name!r}: {error}") from None
        return values


def text(cell: Any) -> str | None:
    """Return a name. A number serves as one, as pandas and JSON may hold it."""
    if isinstance(cell, str):
        return str.__str__(cell) or None
    value = number(cell)
    return None if value is None else str(int(value) if value == int(value) else value)


def status(cell: Any) -> str | None:
    word = (text(cell) or "").strip().lower()
    if word and word not in _STATUSES:
        raise InputError(unknown("status", cell, _STATUSES))
    return word or None


def sense(cell: Any) -> Sense | None:
    word = (text(cell) or "").strip().lower()
    if word and word not in _SENSES:
        raise InputError(f"The sense must be 'min' or 'max', not {cell!r}.")
    return _SENSES.get(word)


def flag(cell: Any) -> bool | None:
    word = str(cell).strip().lower()
    if word not in _FLAGS:
        raise InputError(f"{reprlib.repr(cell)} is neither true nor false.")
    return _FLAGS[word]


def measurement(cell: Any) -> Number | None:
    """Return any number, including NaN and the infinities. Text is read as Python writes it."""
    if isinstance(cell, str):
        if not cell.strip():
            return None
        try:
            cell = int(cell) if cell.strip().lstrip("+-").isdecimal() else float(cell)
        except ValueError:
            raise InputError(f"{reprlib.repr(cell)} is not a number.") from None
    if isinstance(cell, bool | np.bool_):
        return int(cell)
    if isinstance(cell, float | np.floating) and not math.isfinite(cell):
        return float(cell)
    value = plain_number(cell, "The value")
    if abs(value) > _LARGEST:  # such as the largest double, which solvers print for infinity
        return math.inf if value > 0 else -math.inf
    return value


def number(cell: Any) -> Number | None:
    """Return a finite number, or None where a table says NaN for unknown."""
    value = measurement(cell)
    return value if value is not None and math.isfinite(value) else None


def amount(cell: Any) -> Number | None:
    """Return a time, a size or another number that cannot be negative."""
    value = number(cell)
    if value is not None and value < 0:
        raise InputError(f"{value} is negative. Leave the cell empty where it is unknown.")
    return value


def whole(cell: Any) -> int | None:
    value = number(cell)
    if value is not None and value != int(value):
        raise InputError(f"{value} is not a whole number.")
    return None if value is None else int(value)


def count(cell: Any) -> int | None:
    return None if amount(cell) is None else whole(cell)


def objective(cell: Any) -> Objective | None:
    """Return a number or a lexicographic tuple. A part that is not finite stands for the whole."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("(", "["):
        cell = cell.strip().strip("()[]").split(",")
    if not isinstance(cell, tuple | list) and getattr(cell, "ndim", 0) != 1:
        return measurement(cell)
    parts = [math.nan if (part := measurement(raw)) is None else part for raw in cell]
    return next((part for part in parts if not math.isfinite(part)), None) or plain_bound(parts, "")


def bound(cell: Any) -> Objective | None:
    value = objective(cell)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _already_plain(cells: list[Any], kinds: set[type], check: Callable[[Any], Any]) -> bool:
    """Say whether a numeric column passes as it is, which spares a call for each cell."""
    if check in (text, status, sense, flag) or not kinds <= {int, float}:
        return not kinds
    if check in (whole, count) and float in kinds:
        return False
    try:
        values = np.array([cell for cell in cells if cell is not None], dtype=float)
    except OverflowError:
        return False
    lowest = 0 if check in (amount, count) else -_LARGEST
    return bool(((values >= lowest) & (values <= _LARGEST)).all())
