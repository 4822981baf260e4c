"""CSV cells that a spreadsheet cannot run as formulas, and that read back as they were."""

from __future__ import annotations

import math
from typing import Any

import msgspec

from pytest_heurbench.instances import table_cells
from pytest_heurbench.instances.table_cells import UNKNOWN, BadCell

_BOOLS = {"true": True, "false": False}
_NOT_FINITE = {
    "nan": math.nan,
    **dict.fromkeys(("inf", "+inf", "infinity", "∞"), math.inf),
    **dict.fromkeys(("-inf", "-infinity", "-∞"), -math.inf),
}


def guarded(text: str, *, is_name: bool = False) -> str:
    """Put an apostrophe before text that would run as a formula, or read back as something else.

    A name is always read as text, so ``10`` needs none.
    """
    misread = unguarded(text) != text or not (is_name or _reads_as_text(text))
    return f"'{text}" if misread or _is_risky(text) else text


def unguarded(cell: str) -> str:
    """Return a cell's text, without stray spaces or the apostrophe that ``guarded`` adds."""
    return cell[1:] if _is_guarded(cell) else cell.strip()


def names(cells: list[str]) -> list[str | None]:
    """Read a column of names."""
    texts = {cell: unguarded(cell) or None for cell in set(cells)}
    return list(map(texts.__getitem__, cells))


def values(cells: list[str], decimal: str) -> list[Any]:
    """Read a column of numbers, tuples, bools or text. Among text, ``n/a`` is text too."""
    if (plain := _plain_numbers(cells, decimal)) is not None:
        return plain
    read = {cell: _value(cell, decimal) for cell in set(cells)}
    words = [c for c, value in read.items() if isinstance(value, str) and not _is_guarded(c)]
    if words and not any(
        isinstance(value, int | tuple) or _is_real(value) for value in read.values()
    ):
        read = {cell: unguarded(cell) if cell.strip() else None for cell in read}
    return list(map(read.__getitem__, cells))


def _is_real(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _plain_numbers(cells: list[str], decimal: str) -> list[Any] | None:
    """Read a column as programs write it in one call, or return None."""
    text = ";".join([cell or "null" for cell in cells])
    if {".": ",", ",": "."}[decimal] in text:
        return None
    listing = text.replace(",", ".").replace(";", ",")
    try:
        numbers = msgspec.json.decode(f"[{listing}]", type=list[int | float | None])
    except msgspec.DecodeError:
        return None
    return numbers if len(numbers) == len(cells) else None


def _value(cell: str, decimal: str) -> Any:
    if _is_guarded(cell):
        return cell[1:]
    text = cell.strip()
    word = text.lower()
    if word in UNKNOWN:
        return _NOT_FINITE.get(word)
    if word in _BOOLS:
        return _BOOLS[word]
    try:
        if text[0] in "([" and (parts := table_cells.parts(text)):
            return tuple(table_cells.number(part, decimal)[0] for part in parts)
        number, _ = table_cells.number(text.removesuffix("%").rstrip(), decimal)
    except BadCell:
        return text
    if number is None or text.endswith(")"):  # such as "12 (ms)", whose unit must not be lost
        return text
    return number / 100 if text.endswith("%") else number


def _reads_as_text(text: str) -> bool:
    return isinstance(_value(text, "."), str)


def _is_risky(text: str) -> bool:
    return text.startswith(("=", "+", "-", "@")) or text != text.strip()


def _is_guarded(cell: str) -> bool:
    rest = cell.lstrip("'")
    return rest != cell and (_is_risky(rest) or not _reads_as_text(rest))
