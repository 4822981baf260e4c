"""Finds each instance's row in what ``bounds=`` was given."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.instances.bounds import read_bounds, require_sense
from pytest_heurbench.instances.values import checked_bounds
from pytest_heurbench.record import Bounds, Sense

__tracebackhide__ = True

KnownBounds: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None


def bounds_table(bounds: KnownBounds, sense: Sense) -> Mapping[str, Any]:
    """Return the rows that a ``bounds=`` argument stands for."""
    if isinstance(bounds, str | os.PathLike):
        return read_bounds(bounds, sense)
    if bounds is None or isinstance(bounds, Mapping):
        require_sense(bounds, sense)
        return {str(name): value for name, value in (bounds or {}).items()}
    raise InputError("bounds= must be the path of a table, or a mapping of name to (lb, ub).")


def matched_bounds(names: list[str], table: Mapping[str, Any], sense: Sense) -> dict[str, Bounds]:
    """Look up each name, else the one row that differs only in letter case or a file suffix."""
    loose: dict[str, list[str]] = {}
    if not all(name in table for name in names):
        for row in table.keys() - set(names):
            stem, _, suffix = row.removesuffix(".gz").rpartition(".")
            is_file_name = suffix.lower() in ("tsp", "atsp", "vrp", "txt", "jsp", "kp")
            loose.setdefault((stem if is_file_name else row).casefold(), []).append(row)
    known = {}
    for name in names:
        rows = [name] if name in table else loose.get(name.casefold(), [])
        if len(rows) == 1:
            value = table[rows[0]]
            if not isinstance(value, tuple | list | np.ndarray):  # a best known solution
                value = (None, value) if sense == "min" else (value, None)
            known[name] = checked_bounds(name, value)
    return known


def lacking_rows(source: str, names: list[str], unused: list[str]) -> str:
    """Word the message for instances that a table lacks, with near matches among unused rows."""
    described = list(names)
    for index, name in enumerate(names[:20]):
        if near := difflib.get_close_matches(name, unused, n=2):
            described[index] = f"{name} (near: {', '.join(near)})"
    return (
        f"{source} has no row for {counted(len(names), 'instance')}: {listed(described, 20)}. "
        "Add or rename the rows; an instance is named after its file's stem."
    )
