"""Decides which columns of a table hold the name, the bounds and the mark of a proof."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pytest_heurbench.errors import listed, unknown
from pytest_heurbench.instances.table_cells import NOT_PROVEN, PROVEN, BadCell, is_value
from pytest_heurbench.record import Sense

Column: TypeAlias = str | int  # a header, or a position counted from 0
Named: TypeAlias = Mapping[str, Sequence[Column]]  # option -> columns; several are lexicographic

# A header takes the first role for which it has a word.
_ROLES = {
    "remark": "ref refs reference source citation author by who when date year time seconds sec "
    "gap dev deviation avg average mean std runs iterations url link solver method note notes "
    "comment vehicles routes tour data % path",
    "lb": "lb lower lowerbound",
    "ub": "ub upper upperbound",
    "dual": "dual",
    "best": "bks bkv bk best bestknown primal record incumbent",
    "optimum": "opt optimum optimal optima",
    "proof": "proven proved status closed solved",
    "value": "cost value objective obj distance length makespan cmax profit score solution bounds",
}
_NAME_WORDS = ["name", "instance", "instances", "problem", "inst", "graph", "file", "dataset", "id"]


@dataclass(frozen=True)
class Layout:
    """The positions of the columns that matter."""

    name: int
    values: dict[str, tuple[int, ...]]  # by role: lb, ub, optimum or best
    proof: int | None = None


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())


@functools.lru_cache(maxsize=1024)
def _role(header: str) -> str | None:
    words = _words(header)
    role = next((role for role, own in _ROLES.items() if set(own.split()) & set(words)), None)
    if words[-1:] == ["length"] and words[-2:-1] == ["tour"]:  # "best tour" alone is no number
        return _role(" ".join(words[:-2] + words[-1:]))
    if role == "best" and "bound" in words:  # MIP solvers' name for the proven side
        return "dual"
    return None if role == "remark" else role


def is_known_column(named: Named, header: str) -> bool:
    """Say whether a cell is the header of a column of values, or one that the user named."""
    wanted = (column for columns in named.values() for column in columns)
    return _role(header) is not None or any(_same(header, column) for column in wanted)


def is_name_column(header: str) -> bool:
    """Say whether a header is made of words for an instance's name."""
    words = _words(header)
    return bool(words) and set(words) <= set(_NAME_WORDS)


def _same(header: str, column: Column) -> bool:
    return isinstance(column, str) and header.casefold().split() == column.casefold().split()


def layout(
    header: Sequence[str] | None, rows: Sequence[Sequence[str]], named: Named, sense: Sense
) -> Layout:
    """Return the layout of the rows under one header."""
    width = min(map(len, rows))
    values = {
        option: tuple(_position(header, width, column) for column in columns)
        for option, columns in named.items()
    }
    name = values.pop("name", (None,))[0]
    if header is None:
        return _headless(rows, name or 0, values)
    taken = {name, *(position for positions in values.values() for position in positions)}
    found: dict[str | None, list[int]] = {}
    for position, title in enumerate(header):
        if position not in taken:
            found.setdefault(_role(title), []).append(position)
    proof = _take_proof(found, rows, has_values=bool(values))
    if all(len(positions) == 1 for positions in values.values()):
        values |= _plain_columns(header, found, set(values), sense)
    if not values:
        raise BadCell(
            f"none of the columns ({listed(map(repr, header), 20)}) plainly holds bounds. Name "
            "them with lb=, ub= or optimum= of read_bounds."
        )
    return Layout(_name_column(header, rows[0], values) if name is None else name, values, proof)


def _position(header: Sequence[str] | None, width: int, column: Column) -> int:
    if isinstance(column, int):
        if not 0 <= column < width:
            raise BadCell(f"there is no column {column}; positions go from 0 to {width - 1}.")
        return column
    if header is None:
        raise BadCell(f"no header has a column {column!r}. Give its position, counted from 0.")
    positions = [position for position, title in enumerate(header) if _same(title, column)]
    if len(positions) > 1:
        raise BadCell(f"several columns are called {column!r}. Give a position, counted from 0.")
    if not positions:
        raise BadCell(unknown("column", column, header))
    return positions[0]


def _headless(
    rows: Sequence[Sequence[str]], name: int, values: dict[str, tuple[int, ...]]
) -> Layout:
    if values:
        return Layout(name, values)
    for row in rows:
        if name or len(row) > 3 or (row[2:] and not _is_mark(row[2])):
            raise BadCell(
                f"without a header, the columns of {row[0]!r} ({listed(row[1:])}) could mean "
                "several things. Add a header such as name,lb,ub, or give read_bounds positions "
                "counted from 0, such as lb=1, ub=2."
            )
    return Layout(0, {"best": (1,)}, 2 if any(row[2:] for row in rows) else None)


def _is_mark(cell: str) -> bool:
    is_flag = cell.lower() in PROVEN or cell.lower() in NOT_PROVEN
    return (is_flag and not cell.isdigit()) or bool(re.fullmatch(r"\([A-Za-z].*\)", cell))


def _take_proof(
    found: dict[str | None, list[int]], rows: Sequence[Sequence[str]], has_values: bool
) -> int | None:
    """Find a column that says yes or no to optimality, such as CVRPLIB's Opt."""
    has_values = has_values or any(role in found for role in ("lb", "ub", "best", "value"))
    for position in found.get("optimum", []) if has_values else []:
        marks = {row[position].lower() for row in rows}
        if marks <= PROVEN | NOT_PROVEN and any(m.isalnum() or m == "*" for m in marks):
            found["optimum"].remove(position)
            return position
    return found.get("proof", [None])[0]


def _plain_columns(
    header: Sequence[str], found: dict[str | None, list[int]], given: set[str], sense: Sense
) -> dict[str, tuple[int, ...]]:
    solution_side, proven_side = ("ub", "lb") if sense == "min" else ("lb", "ub")
    candidates = {
        proven_side: found.get(proven_side, []) + found.get("dual", []),
        "optimum": found.get("optimum", []),
    }
    if not given & {solution_side, "optimum"}:
        sided, best = found.get(solution_side, []), found.get("best", [])
        if not (sided or best or candidates["optimum"]):
            best = found.get("value", [])
        candidates[solution_side if sided else "best"] = sided + best
    chosen = {role: tuple(own) for role, own in candidates.items() if own and role not in given}
    for role, positions in chosen.items():
        if len(positions) > 1:
            titles = [repr(header[position]) for position in positions]
            option = solution_side if role == "best" else role
            raise BadCell(
                f"the columns {listed(titles)} could each hold the {option}. Choose one in "
                f"read_bounds, such as {option}={titles[0]}."
            )
    return chosen


def _name_column(
    header: Sequence[str], first_row: Sequence[str], values: dict[str, tuple[int, ...]]
) -> int:
    free = [p for p in range(len(header)) if not any(p in own for own in values.values())]
    for word in _NAME_WORDS:
        for position in free:
            if word in _words(header[position]) and is_name_column(header[position]):
                return position
    filled = [position for position in free if first_row[position]]
    if not filled:
        raise BadCell("no column holds the instances' names. Choose one with name=.")
    return next((position for position in filled if not is_value(first_row[position])), filled[0])
