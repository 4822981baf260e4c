"""Runs as CSV: written safely for spreadsheets, and read as they save it."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.source import MAX_CHARACTERS, line_error, quoted
from pytest_heurbench.instances.table_cells import decimal_marks
from pytest_heurbench.record import COLUMNS, Sense
from pytest_heurbench.store import csv_cells
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.row_values import Columns
from pytest_heurbench.store.rows import (
    NAME_COLUMNS,
    column_names,
    columns_of,
    results_from_columns,
    standard_name,
)

_TITLE_LINES = 100  # that may come before the header
_SEPARATORS = ",;\t|"
_BATCH = 200  # rows


def csv_bytes(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Return rows as CSV in UTF-8. The byte-order mark that Excel needs comes only with accents."""
    columns = columns_of(rows)
    for name, cells in columns.items():
        if str in set(map(type, cells)):
            texts = {cell for cell in set(cells) if isinstance(cell, str)}
            safe = {text: csv_cells.guarded(text, is_name=name in NAME_COLUMNS) for text in texts}
            columns[name] = list(map(safe.get, cells, cells))
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([csv_cells.guarded(name, is_name=True) for name in columns])
    writer.writerows(zip(*columns.values(), strict=True))
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def read_csv(path: Path, sense: Sense | None = None, decimal: str | None = None) -> Results:
    """Read a table with the columns of ``Experiment.rows()``."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if path.stat().st_size > MAX_CHARACTERS:
        raise InputError(f"{path} is larger than the limit of 1 GiB. Split it by experiment.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            start, separator, header = _find_header(path, file)
            lines, raw = _transposed(_data_rows(path, file, start, separator, header), len(header))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    if not lines:
        raise InputError(f"{path} has a header, but no runs.")
    names = column_names(map(csv_cells.unguarded, header))
    texts = {name: own for name, own in zip(names, raw, strict=True) if name}
    decimal = decimal or _decimal_mark(path, texts, lines, separator)
    cells = {
        name: csv_cells.names(own) if name in NAME_COLUMNS else csv_cells.values(own, decimal)
        for name, own in texts.items()
    }
    columns = Columns(cells, len(lines), lambda row: f"{path}, line {lines[row]}")
    if not cells.keys() >= set(COLUMNS):  # an export's names were not typed into the table
        for name in ("algorithm", "instance"):
            _require_one_spelling(columns, name)
    return results_from_columns(columns, path.stem, sense)


def _require_one_spelling(columns: Columns, name: str) -> None:
    """Refuse names that a slip of the keyboard would split in two, so that a gate sees half."""
    cells, first = columns.cells[name], dict[str, str]()
    for spelling in filter(None, dict.fromkeys(cells)):
        plain = unicodedata.normalize("NFKC", spelling).casefold().rstrip(".")
        earlier = first.setdefault(plain, spelling)
        if earlier != spelling and not _ran_side_by_side(columns, name, earlier, spelling):
            raise InputError(
                f"{columns.place(cells.index(spelling))}: is the {name} {spelling!r} the same as "
                f"{earlier!r}? Spell them alike, or give them clearly different names."
            )


def _ran_side_by_side(columns: Columns, name: str, *spellings: str) -> bool:
    """Say whether two names share a seed and a partner, as two spellings of one name would not."""
    partners = columns.cells["instance" if name == "algorithm" else "algorithm"]
    rows = list(zip(columns.cells[name], partners, columns.cells.get("seed", ()), strict=False))
    one, other = (
        {(partner, seed) for own, partner, seed in rows if own == spelling and seed is not None}
        for spelling in spellings
    )
    return not one.isdisjoint(other)


def _find_header(path: Path, file: TextIO) -> tuple[int, str, list[str]]:
    """Read up to the header, and return its line, separator and cells."""
    for number, line in enumerate(islice(file, _TITLE_LINES), start=1):
        if "\0" in line:
            raise UnicodeError
        for separator in _SEPARATORS if len(line) < csv.field_size_limit() else "":
            cells = next(
                csv.reader([line.lstrip("# ")], delimiter=separator, skipinitialspace=True)
            )
            if {"algorithm", "instance"} <= set(map(standard_name, cells)):
                return number, separator, cells
    raise InputError(
        f"{path} has no header with the columns 'algorithm' and 'instance' in its first "
        f"{_TITLE_LINES} lines. Give it one row a run, separated by commas, semicolons or tabs."
    )


def _data_rows(
    path: Path, file: TextIO, start: int, separator: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the runs' lines and cells, without empty rows, comments and repeated headers."""
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    width, instance = len(header), list(map(standard_name, header)).index("instance")
    needed = max(position for position, cell in enumerate(header) if cell.strip()) + 1
    try:
        for row in reader:
            line = start + reader.line_num
            if len(row) != width or not row[instance].strip():
                filled = [cell for cell in row if cell.strip()]
                if not filled or row[0].startswith("#"):
                    continue
                if len(row) < needed or "".join(row[width:]).strip():
                    problem = (
                        f"this row has {len(row)} cells, but the header has {width}. Give each "
                        "column a cell, quote one that holds the separator, and remove notes."
                    )
                    raise line_error(path, line, problem)
                row = (row + [""] * width)[:width]
            if row != header:
                yield line, row
    except csv.Error as error:
        raise line_error(path, start + reader.line_num, f"{error}. Is a quote left open?") from None


def _transposed(
    rows: Iterator[tuple[int, list[str]]], width: int
) -> tuple[list[int], list[list[str]]]:
    """Return line numbers and columns. Holding all rows at once would keep the collector busy."""
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in range(width)]
    while batch := dict(islice(rows, _BATCH)):
        lines += batch
        for column, cells in zip(columns, zip(*batch.values(), strict=True), strict=True):
            column += cells
    return lines, columns


def _decimal_mark(path: Path, texts: dict[str, list[str]], lines: list[int], separator: str) -> str:
    """Return the decimal mark that the first telling numbers show, or refuse to guess."""
    columns = [cells for name, cells in texts.items() if name not in NAME_COLUMNS]
    # Spreadsheets that write 1.234 for a thousand and more do not separate cells by commas.
    marks = "," if separator == "," else ",."
    if not any(mark in joined for joined in map("".join, columns) for mark in marks):
        return "."
    columns = [cells for cells in columns if any(map("".join(cells).__contains__, ",."))]
    doubtful = None
    for start in range(0, len(lines), _BATCH):
        batch = {cell.strip() for cells in columns for cell in cells[start : start + _BATCH]}
        needed, undecided = decimal_marks(sorted(batch))
        if needed:
            return max(needed)  # the point, if there are both: a cell with a comma is then named
        doubtful = doubtful or undecided
    if doubtful is None or not any(mark in doubtful for mark in marks):
        return "."
    row = next(r for cells in columns for r, cell in enumerate(cells) if cell.strip() == doubtful)
    problem = (
        f"the mark in {quoted(doubtful)} may separate thousands or decimals. Say which is the "
        "decimal mark, with --decimal, or hb.load(path, decimal='.') or decimal=','."
    )
    raise line_error(path, lines[row], problem)
