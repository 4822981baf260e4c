"""Splits a table of bounds into rows of text cells, whatever its format."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.source import line_error, quoted
from pytest_heurbench.instances.table_cells import is_value

_SAMPLE = 200  # lines that decide the separator
_SPACES, _WORDS = "  ", " "  # columns aligned with spaces; a space anywhere
_SEPARATORS = ("\t", ";", "|", ":", ",", _SPACES, _WORDS)
_MARKUP = re.compile(r"\[([^\[\]]*)\]\([^()]*\)|\*\*([^*]+)\*\*|`([^`]+)`|\\([*_|])")
_SOLU = re.compile(r"^[^\S\n]*=(opt|best|bestdual|inf|unbd|unkn|feas)=\s", re.MULTILINE | re.I)
_SOLU_COLUMNS = ("name", "opt", "best", "bestdual")


class Row(NamedTuple):
    """The cells of a line (in JSON: an entry), under the header that applies to it."""

    place: str
    cells: list[str]
    header: tuple[str, ...] | None


def table_rows(
    path: Path, text: str, is_known_column: Callable[[str], bool]
) -> tuple[list[Row], str | None]:
    """Return the rows that hold data, and the separator if it is a delimited table."""
    if re.match(r'\s*(\{|\[\s*[\[{"\]])', text) or ".json" in path.suffixes:
        return list(_json_rows(path, text)), None
    lines = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if _SOLU.search(text[:10_000]):
        return list(_solu_rows(path, lines)), None
    separator = _separator(path, lines[:_SAMPLE], is_known_column)
    return _delimited_rows(path, lines, separator, is_known_column), separator


def _cells(line: str, separator: str) -> list[str]:
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        cells = [_MARKUP.sub(lambda found: found[found.lastindex or 0], cell) for cell in cells]
    elif separator == _WORDS:
        cells = re.findall(r"\[[^\[\]]*\]|\S+", line)
    elif separator == _SPACES:
        cells = re.split(r"\s{2,}", line.strip())
    elif '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _separator(
    path: Path, sample: list[tuple[int, str]], is_known_column: Callable[[str], bool]
) -> str:
    """Return the separator under which most lines look like a name with values, or a header."""
    scores = dict.fromkeys(_SEPARATORS, 0)
    for separator in _SEPARATORS:
        for _, line in sample:
            if separator in line or separator == _WORDS:
                name, *others = [cell for cell in _cells(line, separator) if cell] or [""]
                if '"' in line or not re.search("[\t;|:,]", name):
                    if any(map(is_value, others)):
                        scores[separator] += 3 if separator in "\t;|" else 2
                    elif others and any(map(is_known_column, [name, *others])):
                        scores[separator] += separator != _WORDS
    best = max(scores, key=scores.__getitem__)
    if best == "," and scores[best] == scores[_WORDS]:
        problem = (
            "columns may be separated by commas or by spaces. Add a header, such as name,best."
        )
        raise line_error(path, sample[0][0], problem)
    return best


def _delimited_rows(
    path: Path, lines: list[tuple[int, str]], separator: str, is_known_column: Callable[[str], bool]
) -> list[Row]:
    rows: list[Row] = []
    header: tuple[str, ...] | None = None
    pending: list[str] | None = None  # the header, if the next row fits it
    is_loose = separator in (":", _SPACES, _WORDS)  # sentences split at these too
    for number, line in lines:
        is_comment = line.lstrip().startswith("#")
        cells = _cells(re.sub(r"^\s*#+ +", "", line) if is_comment else line, separator)
        filled = [cell for cell in cells if cell]
        if not filled or (len(filled) > 1 and not "".join(filled).strip(":-=+ ")):
            continue  # empty, or a rule under the header
        has_value = any(map(is_value, reversed(filled)))
        names_columns = not has_value and len(filled) > 1 and any(map(is_known_column, filled[1:]))
        if names_columns or (not has_value and len(filled) > 1 and not rows and not is_comment):
            if names_columns or pending is None or not any(map(is_known_column, pending)):
                pending = cells
            continue
        if is_comment:
            continue
        if len(cells) == 1 or (len(filled) == 1 and header is None and pending is None):
            if rows and re.fullmatch(r"\S+[\s,;:]+-?\d[\d.]*", filled[0]):
                raise line_error(path, number, f"{quoted(line)} is separated unlike other rows.")
            continue  # a title or a note
        if pending is not None and (len(pending) == len(cells) or not is_loose):
            if header is None and len(rows) < 10:
                rows.clear()  # they were titles with a number in them
            header = tuple(pending)
        elif pending is not None and separator != ":" and _is_column_list(pending):
            raise line_error(
                path,
                number,
                f"this row has {len(cells)} cells under a header of {len(pending)}. Separate the "
                "columns with commas or tabs, so that each cell has its place.",
            )
        pending = None
        rows.append(_fitted(path, number, cells if header else filled, header, is_loose))
    return rows


def _is_column_list(words: list[str]) -> bool:
    return words[0].lower() in ("name", "instance", "problem")


def _fitted(
    path: Path, number: int, cells: list[str], header: tuple[str, ...] | None, is_loose: bool
) -> Row:
    if header is not None and len(cells) != len(header):
        if any(cells[len(header) :]) or is_loose:
            problem = f"this row has {len(cells)} cells, but the header has {len(header)}."
            raise line_error(path, number, f"{problem} Quote a cell that holds the separator.")
        cells = (cells + [""] * len(header))[: len(header)]
    return Row(f"line {number}", cells, header)


def _solu_rows(path: Path, lines: list[tuple[int, str]]) -> Iterator[Row]:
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
