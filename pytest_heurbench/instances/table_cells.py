"""The ways in which tables write a value: 7542, 7 542, 828,94, 55*, [7438,7531], n/a."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from pytest_heurbench.instances.source import quoted
from pytest_heurbench.record import Number

UNKNOWN = frozenset(
    {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
    | {"inf", "+inf", "-inf", "infinity", "-infinity", "∞", "-∞"}
)
PROVEN = frozenset({"*", "yes", "y", "true", "1", "opt", "optimal", "proven", "closed", "solved"})
NOT_PROVEN = UNKNOWN | {"no", "n", "false", "0", "open", "feasible", "best", "best known"}

_SPACE = " \u00a0\u202f\u2009'’"  # between groups of digits
_NUMERAL = rf"[+−-]?[.,]?[0-9](?:[0-9.,]|[{_SPACE}](?=[0-9]{{3}}))*(?:[eE][+-]?[0-9]+)?"
_REMARK = r"\([A-Za-z][^()]*\)|\[[\w ,]+\]"  # (rounded), or a citation such as [12]
_LONE = re.compile(rf"(\*?) ?\$?({_NUMERAL})\$? ?(\*?)(?: *(?:{_REMARK}))?")
_RANGE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(?:-|–|\.\.) ?([0-9]+(?:\.[0-9]+)?)")
_LIST = re.compile(r"\[([^\[\],;]*[,;][^\[\]]*)\]|\(([^(),;]*[,;][^()]*)\)")


def _grammar(point: str, group: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}{_SPACE}][0-9]{{3}})+"
    return re.compile(rf"[+−-]?(?:{whole})(?:[{point}][0-9]*)?(?:[eE][+-]?[0-9]+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    point: str.maketrans({point: ".", "−": "-"} | dict.fromkeys(group + _SPACE))
    for point, group in (".,", ",.")
}


class BadCell(Exception):
    """A cell cannot be read. The caller knows where it is."""


def is_value(cell: str) -> bool:
    """Say whether a cell looks like a bound, or like the lack of one."""
    if cell.isdigit() or _LONE.fullmatch(cell) or (cell and cell.lower() in UNKNOWN):
        return True
    return bool(parts(cell)) and any(character.isdigit() for character in cell)


def parts(cell: str) -> list[str]:
    """Return the parts of an interval or a tuple, or nothing for another cell."""
    if found := _RANGE.fullmatch(cell):
        return list(found.groups())
    if found := _LIST.fullmatch(cell):
        inside = found[1] or found[2]
        separator = next(mark for mark in (";", ", ", ",") if mark in inside)
        return [part.strip() for part in inside.split(separator)]
    return []


def decimal_marks(cells: Iterable[str]) -> tuple[set[str], str | None]:
    """Return the decimal marks that some cell needs, and a cell that either mark would fit."""
    needed, undecided = set(), None
    for cell in cells:
        for part in [] if cell.isdigit() else parts(cell) or [cell]:
            if (found := _LONE.fullmatch(part)) and ("." in found[2] or "," in found[2]):
                fitting = [mark for mark, form in _GRAMMARS.items() if form.fullmatch(found[2])]
                if len(fitting) == 2:
                    undecided = undecided or cell
                else:
                    needed.update(fitting)
    return needed, undecided


def number(cell: str, decimal: str) -> tuple[Number | None, bool]:
    """Return a cell's number, or None if it says unknown, and whether it has a star."""
    if cell.isascii() and cell.isdigit() and len(cell) < 300:
        return int(cell), False
    if cell.lower() in UNKNOWN:
        return None, False
    found = _LONE.fullmatch(cell) if len(cell) < 300 else None
    if found is None or not _GRAMMARS[decimal].fullmatch(found[2]):
        raise BadCell(
            f"{quoted(cell)} is not a number with the decimal mark {decimal!r}. Correct it, or if "
            f"it means unknown, pass missing=[{quoted(cell)}] to read_bounds."
        )
    plain = found[2].translate(_TO_PYTHON[decimal])
    value = int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    if abs(value) < 2**53 and value % 1 == 0:  # spreadsheets write 55 as 55.0
        value = int(value)
    return value if math.isfinite(value) else None, bool(found[1] or found[3])
