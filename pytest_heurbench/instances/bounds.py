"""Tables of optima and best known values, as websites and spreadsheets have them."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances import table_cells as cells
from pytest_heurbench.instances.source import quoted, whole_text
from pytest_heurbench.instances.table_cells import BadCell
from pytest_heurbench.instances.table_columns import Column, Layout, is_known_column, layout
from pytest_heurbench.instances.table_rows import Row, table_rows
from pytest_heurbench.instances.values import checked_bounds
from pytest_heurbench.record import Bounds, Number, Objective, Sense, components

__tracebackhide__ = True

MAX_TABLE = 2**26  # characters
_PLACEHOLDERS = (-1, -99, -999, -9999)
_GUARDED_FORMULA = re.compile(r"'+[=+@-]")  # the apostrophe keeps a spreadsheet from running it


class _SensedTable(dict[str, Bounds]):
    """Bounds in which ``sense`` decided on which side some value lies."""

    sense: Sense


def require_sense(table: object, sense: Sense) -> None:
    """Refuse a table whose best known solutions would pass for proven bounds."""
    if isinstance(table, _SensedTable) and table.sense != sense:
        raise InputError(
            f"These instances have sense={sense!r}, but their bounds were read with "
            f"sense={table.sense!r}. Pass sense={sense!r} to read_bounds."
        )


def read_bounds(
    path: str | os.PathLike[str],
    sense: Sense = "min",
    proven: bool = False,
    missing: Any = None,
    name: Column | None = None,
    lb: Column | Sequence[Column] | None = None,
    ub: Column | Sequence[Column] | None = None,
    optimum: Column | Sequence[Column] | None = None,
    decimal: str | None = None,
) -> dict[str, Bounds]:
    """Return ``(lb, ub)`` for each name in a table, with None for an unknown side.

    It reads delimited and Markdown tables, ``name : value`` lists, MIPLIB ``.solu`` and JSON.

    Parameters
    ----------
    sense
        A lone value is a best known solution: the ub for ``"min"``, the lb for ``"max"``.
    proven
        Lone values are optima, unless the table itself marks which are.
    missing
        A value, or a list of values, that means unknown, such as -1.
    name, lb, ub, optimum
        Columns, by header or by position from 0, where the header does not make them plain.
        A list of columns makes lexicographic bounds: ``ub=["vehicles", "distance"]``.
    decimal
        ``"."`` or ``","``, for a table in which a value such as 1,234 could be read both ways.
    """
    if sense not in ("min", "max"):
        raise InputError(f"sense must be 'min' or 'max', not {sense!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    options = {"name": name, "lb": lb, "ub": ub, "optimum": optimum}
    named = {option: _as_list(given) for option, given in options.items() if _as_list(given)}
    file = Path(path).expanduser()
    text = whole_text(file, MAX_TABLE, errors="strict")
    rows, separator = table_rows(file, text, functools.partial(is_known_column, named))
    if not rows:
        raise InputError(f"{file} holds no rows with a name and a value, such as 'a280,2579'.")
    table = _Table(file, rows, named, sense)
    reading = _Reading(sense, decimal or table.decimal_mark(separator), set(_as_list(missing)))
    bounds = table.read(reading, proven)
    if missing is None:
        _refuse_placeholders(file, bounds)
    has_lone_values = any("best" in columns.values for columns in table.layouts.values())
    if has_lone_values and any(pair.count(None) == 1 for pair in bounds.values()):
        bounds = _SensedTable(bounds)
        bounds.sense = sense
    return bounds


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _cell(row: list[str], position: int) -> str:
    return row[position] if position < len(row) else ""


@dataclass
class _Reading:
    """Turns the cells of a row into bounds."""

    sense: Sense
    decimal: str
    missing: set[Any]
    saw_star: bool = False

    def row(self, row: list[str], columns: Layout) -> Bounds:
        found: dict[str, Objective | None] = {}
        is_proven = columns.proof is not None and _cell(row, columns.proof).lower() in cells.PROVEN
        for role, positions in columns.values.items():
            for side, texts in self._sides(role, [_cell(row, position) for position in positions]):
                value, starred = self._value(texts)
                self.saw_star |= starred
                is_proven |= starred
                if value is not None:
                    found[side] = value
        name, lb, ub = row[columns.name], found.get("lb"), found.get("ub")
        optimum = found.get("optimum", found.get(self.solution_side) if is_proven else None)
        if optimum is None:
            return (lb, ub) if lb is None or ub is None else checked_bounds(name, (lb, ub))
        if lb is not None or ub is not None:
            checked_bounds(name, (lb, optimum))
            checked_bounds(name, (optimum, ub))
        return optimum, optimum

    @property
    def solution_side(self) -> str:
        return "ub" if self.sense == "min" else "lb"

    def _sides(self, role: str, texts: list[str]) -> list[tuple[str, list[str]]]:
        """Say which side a column's cell is for. Brackets are an interval unless it has a side."""
        cell = texts[0]
        parts = [] if cell.isdigit() or cell in self.missing else cells.parts(cell)
        if not parts:
            return [(self.solution_side if role == "best" else role, texts)]
        if (role in ("lb", "ub") and cell[0] in "[(") or (role == "optimum" and cell[0] == "("):
            return [(role, parts)]
        if role in ("best", "optimum") and cell[0] != "(" and len(parts) == 2:
            return [("lb", parts[:1]), ("ub", parts[1:])]
        raise BadCell(
            f"{quoted(cell)} is ambiguous here. Write an interval as [lb, ub] under 'best', and a "
            "lexicographic value as (a, b) under 'lb', 'ub' or 'optimum'."
        )

    def _value(self, texts: list[str]) -> tuple[Objective | None, bool]:
        values: list[Number] = []
        starred = False
        for text in texts:
            value, star = (
                (None, False) if text in self.missing else cells.number(text, self.decimal)
            )
            if value is None or value in self.missing:
                return None, False
            values.append(value)
            starred |= star
        return (values[0] if len(values) == 1 else tuple(values)), starred


class _Table:
    """The rows of a file, with the layout under each header."""

    def __init__(
        self, file: Path, rows: list[Row], named: dict[str, list[Column]], sense: Sense
    ) -> None:
        self.file, self.rows = file, rows
        groups: dict[tuple[str, ...] | None, list[Row]] = {}
        for row in rows:
            groups.setdefault(row.header, []).append(row)
        self.layouts: dict[tuple[str, ...] | None, Layout] = {}
        for header, group in groups.items():
            try:
                self.layouts[header] = layout(header, [row.cells for row in group], named, sense)
            except BadCell as problem:
                raise self._error(group[0], problem) from None

    def decimal_mark(self, separator: str | None) -> str:
        """Return the decimal mark that the values show, or refuse to guess."""
        if separator is None:
            return "."
        needed, undecided = cells.decimal_marks(
            cell
            for row in self.rows
            for positions in self.layouts[row.header].values.values()
            for position in positions
            for cell in row.cells[position : position + 1]
        )
        if needed:
            return max(needed)  # the point, if there are both: a cell with a comma is then named
        # Spreadsheets that write 1.234 for a thousand and more separate cells by one of these.
        if undecided is None or ("," not in undecided and separator not in (";", "\t")):
            return "."
        raise self._error(
            next(row for row in self.rows if undecided in row.cells),
            f"the mark in {quoted(undecided)} may separate thousands or decimals. Pass the "
            "decimal mark to read_bounds: decimal='.' or decimal=','.",
        )

    def read(self, reading: _Reading, proven: bool) -> dict[str, Bounds]:
        """Return the bounds of each name. Rows of one name may complete but not contradict."""
        table: dict[str, Bounds] = {}
        for row in self.rows:
            columns = self.layouts[row.header]
            name = self._name(row)
            try:
                bounds = reading.row(row.cells, columns)
                if name in table:
                    bounds = self._joined(name, table[name], bounds)
                elif not name and bounds != (None, None):
                    raise BadCell("this row has a value but no name.")
            except (BadCell, InputError) as problem:
                raise self._error(row, problem) from None
            if name:
                table[name] = bounds
        marks_proofs = reading.saw_star or any(
            columns.proof is not None or len(columns.values) > 1
            for columns in self.layouts.values()
        )
        if proven and not marks_proofs:
            side = reading.sense == "min"
            return {n: (b[side], b[side]) if b[not side] is None else b for n, b in table.items()}
        return table

    def _name(self, row: Row) -> str:
        name = row.cells[self.layouts[row.header].name]
        return name[1:] if _GUARDED_FORMULA.match(name) else name

    def _joined(self, name: str, old: Bounds, new: Bounds) -> Bounds:
        if any(None not in pair and pair[0] != pair[1] for pair in zip(old, new, strict=True)):
            first = next(r for r in self.rows if self._name(r) == name)
            raise BadCell(
                f"{name!r} has the bounds {new}, which contradict {old} from {first.place}. "
                "Keep one of the rows."
            )
        return checked_bounds(name, [a if b is None else b for a, b in zip(old, new, strict=True)])

    def _error(self, row: Row, problem: object) -> InputError:
        return InputError(f"{self.file}, {row.place}: {problem}")


def _refuse_placeholders(file: Path, table: dict[str, Bounds]) -> None:
    """A lone -1 among positive values more likely means unknown than a bound."""
    values = {components(side)[-1] for pair in table.values() for side in pair if side is not None}
    negative = [value for value in values if value < 0]
    if len(negative) == 1 and negative[0] in _PLACEHOLDERS and len(values) > 1:
        name = next(
            name
            for name, pair in table.items()
            if any(side is not None and components(side)[-1] < 0 for side in pair)
        )
        raise InputError(
            f"{file}: {name!r} has the value {negative[0]}, and all other values are positive or "
            f"0. If that means unknown, pass missing=[{negative[0]}] to read_bounds; if it is a "
            "real value, pass missing=[]."
        )
