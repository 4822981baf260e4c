"""Splits a table of bounds into rows of text cells, whatever its format."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.source import line_error, quoted
from pytest_heurbench.instances.table_cells import is_value
from pytest_heurbench.instances.table_columns import is_name_column

__tracebackhide__ = True

Lines: TypeAlias = list[tuple[int, str]]  # with their numbers
Predicate: TypeAlias = Callable[[str], bool]

_MAX_LINE = 20_000  # characters
_SAMPLE = 200  # lines that decide the separator
_SPACES, _WORDS = "  ", " "  # columns aligned with spaces; a space anywhere
_SEPARATORS = ("\t", ";", "|", ":", ",", _SPACES, _WORDS)
_MARKUP = re.compile(r"\[([^\[\]]*)\]\([^()]*\)|\*\*([^*]+)\*\*|`([^`]+)`|\\([*_|])")
_TOTALS = ("total", "sum", "average", "avg", "avg.", "mean")  # a last row, and no instance
_SOLU = re.compile(r"^[^\S\n]*=(opt|best|bestdual|inf|unbd|unkn|feas)=\s", re.MULTILINE | re.I)
_SOLU_COLUMNS = ("name", "opt", "best", "bestdual")


class Row(NamedTuple):
    """The cells of a line (in JSON: an entry), under the header that applies to it."""

    place: str
    cells: list[str]
    header: tuple[str, ...] | None


def table_rows(path: Path, text: str, is_known_column: Predicate) -> tuple[list[Row], str | None]:
    """Return the rows that hold data, and the separator if it is a delimited table."""
    if re.match(r'\s*(\{|\[\s*[\[{"\]])', text) or ".json" in path.suffixes:
        return list(_json_rows(path, text)), None
    if re.search(r"</(html|table|ul|pre)>", text, re.IGNORECASE):
        raise InputError(
            f"{path} is a web page. Select its table in a browser, and paste it into a text file."
        )
    lines = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if _SOLU.search(text[:10_000]):
        return list(_solu_rows(path, lines)), None
    lines = list(_with_whole_quotes(path, lines)) if '"' in text else lines
    for number, line in lines:
        if len(line) > _MAX_LINE:
            raise line_error(path, number, f"the limit for a row is {_MAX_LINE:,} characters.")
    separator = _separator(path, lines[:_SAMPLE], is_known_column)
    return _Delimited(path, separator, is_known_column).read(lines), separator


def _with_whole_quotes(path: Path, lines: Lines) -> Iterator[tuple[int, str]]:
    """Join the lines of a quoted cell that holds line breaks."""
    remaining = iter(lines)
    for number, line in remaining:
        pieces = [line]
        is_open = line.count('"') % 2 == 1 and bool(re.search(r'(^|[,;\t]) *"', line))
        while is_open:
            if (following := next(remaining, None)) is None:
                raise line_error(path, number, "a quote opens here and is never closed.")
            pieces.append(following[1])
            is_open = following[1].count('"') % 2 == 0
        yield number, " ".join(pieces)


def _cells(line: str, separator: str) -> list[str]:
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        cells = [_MARKUP.sub(lambda found: found[found.lastindex or 0], cell) for cell in cells]
    elif separator == _WORDS:
        cells = re.findall(r"\[[^\[\]]*\]|\S+", line)
    elif separator == _SPACES:
        cells = re.split(r"\s{2,}", line.strip())
    elif '"' in line:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _separator(path: Path, sample: Lines, is_known_column: Predicate) -> str:
    """Return the separator under which most lines look like a name with values, or a header."""
    scores = {
        separator: sum(_score(line, separator, is_known_column) for _, line in sample)
        for separator in _SEPARATORS
        if separator == _WORDS or any(separator in line for _, line in sample)
    }
    best = max(scores, key=scores.__getitem__)
    if best == "," and 0 < scores[best] == scores[_WORDS]:
        problem = "commas or spaces may separate the columns. Add a header, such as name,best."
        raise line_error(path, sample[0][0], problem)
    return best


def _score(line: str, separator: str, is_known_column: Predicate) -> int:
    name, *others = [cell for cell in _cells(line, separator) if cell] or [""]
    if not others or others[0][0] in ";|:," or ('"' not in line and re.search("[\t;|:,]", name)):
        return 0
    if any(map(is_value, others)):
        return 3 if separator in "\t;|" else 2  # these are seldom there by chance
    return separator != _WORDS and any(map(is_known_column, [name, *others]))


class _Delimited:
    """Sorts the lines of a table into titles and notes, headers, and rows of data."""

    def __init__(self, path: Path, separator: str, is_known_column: Predicate) -> None:
        self._path, self._separator, self._is_known = path, separator, is_known_column
        self._is_loose = separator in (":", _SPACES, _WORDS)  # sentences split at these too
        self._header: tuple[str, ...] | None = None
        self._candidate: list[str] | None = None  # the header, if the next row fits it
        self._rows: list[Row] = []

    def read(self, lines: Lines) -> list[Row]:
        for number, line in lines:
            is_comment = line.lstrip().startswith("#")
            cells = _cells(re.sub(r"^\s*#+ +", "", line) if is_comment else line, self._separator)
            filled = [cell for cell in cells if cell]
            if not "".join(filled).strip(":-=+ "):
                continue  # empty, or a rule under the header
            if self._may_be_header(filled, is_comment):
                self._candidate = cells
            elif is_comment or (self._rows and filled[0].lower() in _TOTALS):
                continue
            elif len(filled) > 1 or (len(cells) > 1 and (self._header or self._candidate)):
                self._settle_header(number, cells)
                self._add(number, cells if self._header else filled)
            elif self._rows and re.fullmatch(r"\S+[\s,;:]+-?\d[\d.]*", filled[0]):
                raise line_error(
                    self._path, number, f"{quoted(line)} is separated unlike the rest."
                )
        return self._rows

    def _may_be_header(self, filled: list[str], is_comment: bool) -> bool:
        if len(filled) < 2 or any(map(is_value, reversed(filled))):
            return False
        current = [cell for cell in self._candidate or self._header or () if cell]
        has_known_header = any(map(self._is_known, current[1:]))
        if any(map(self._is_known, filled[1:])):  # unless it is a row such as "a,,,solved"
            is_like_header = len(filled) >= len(current) or is_name_column(filled[0])
            return is_like_header or not has_known_header or (self._is_loose and not self._rows)
        if is_comment or self._rows:
            return False
        return not has_known_header or (self._is_loose and not is_name_column(current[0]))

    def _settle_header(self, number: int, cells: list[str]) -> None:
        candidate, self._candidate = self._candidate, None
        if candidate is None:
            return
        if len(candidate) == len(cells) or not self._is_loose:
            if self._header is None and len(self._rows) < 10:
                self._rows.clear()  # they were titles with a number in them
            self._header = tuple(candidate)
        elif self._separator != ":" and is_name_column(candidate[0]):
            raise line_error(
                self._path,
                number,
                f"this row has {len(cells)} cells under a header of {len(candidate)}. Separate "
                "the columns with commas or tabs, so that each cell has its place.",
            )

    def _add(self, number: int, cells: list[str]) -> None:
        width = len(self._header or cells)
        if len(cells) != width:
            if any(cells[width:]) or self._is_loose:
                raise line_error(
                    self._path,
                    number,
                    f"this row has {len(cells)} cells, but the header has {width}. Quote a cell "
                    "that holds the separator.",
                )
            cells = (cells + [""] * width)[:width]
        self._rows.append(Row(f"line {number}", cells, self._header))


def _solu_rows(path: Path, lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        tag, *words = line.split()
        if tag.startswith("#"):
            continue
        kind = tag.strip("=").lower()
        if not _SOLU.match(line) or not 1 + (kind in _SOLU_COLUMNS) <= len(words) <= 2:
            raise line_error(path, number, f"expected '=opt= name value', not {quoted(line)}.")
        values = [words[1] if kind == column else "" for column in _SOLU_COLUMNS[1:]]
        yield Row(f"line {number}", [words[0], *values], ("name", "optimum", "best", "dual"))


class _Object(list[tuple[str, Any]]):
    """A JSON object as its pairs, so that a name that appears twice is not lost."""


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    try:
        document = json.loads(
            text, object_pairs_hook=_Object, parse_int=str, parse_float=str, parse_constant=str
        )
        entries = [dict(_flattened(entry)) for entry in _entries(path, document)]
    except json.JSONDecodeError as error:
        raise line_error(path, error.lineno, f"this is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply for a table of bounds.") from None
    header = tuple({key: None for entry in entries for key in entry})
    if len(header) > 1000:
        raise InputError(f"{path} has {len(header):,} different keys; the limit is 1,000.")
    for number, entry in enumerate(entries, start=1):
        yield Row(f"entry {number}", [entry.get(key, "") for key in header], header)


def _entries(path: Path, document: Any) -> list[_Object]:
    if not isinstance(document, _Object):
        if _is_list_of_objects(document):
            return list(document)
        raise InputError(f"{path} must hold a list of objects, or an object with a key a name.")
    lists = [value for _, value in document if _is_list_of_objects(value)]
    if len(lists) == 1:  # such as {"version": 2, "instances": [...]}
        return list(lists[0])
    return [
        _Object([*(value if isinstance(value, _Object) else [("best", value)]), ("name", name)])
        for name, value in document
    ]


def _is_list_of_objects(value: Any) -> bool:
    return type(value) is list and bool(value) and all(isinstance(v, _Object) for v in value)


def _flattened(entry: _Object, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in entry:
        if isinstance(value, _Object):
            if key != "features":  # those of an instance, whatever they are called
                yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            if not any(isinstance(part, list) for part in value):
                yield prefix + key, f"[{', '.join(map(str, value))}]"
        elif value is not None:
            yield prefix + key, str(value)
