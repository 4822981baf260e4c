"""The text of an input file, and the numbers in it, with errors that name file and line."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError, counted

__tracebackhide__ = True

Array: TypeAlias = NDArray[Any]

MAX_CHARACTERS = 2**30  # of a file, after decompression
MAX_SIZE = 10_000_000  # nodes, items or operations
MAX_VALUE = 1e15  # up to here a float holds every integer
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CONTENT = re.compile(r"^[^\S\n]*[^\s#]", re.MULTILINE)


def read_text(path: Path, characters: int, errors: str = "replace") -> str:
    """Return at most the first ``characters`` of a plain or gzipped file."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    blocks = []
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
            while block := file.read(min(characters, 2**20)):
                if "\0" in block:
                    raise UnicodeError
                blocks.append(block)
                characters -= len(block)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as text (CSV) in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from None
    return "".join(blocks)


def last_lines(path: Path) -> Passage | None:
    """Return the end of a large file, unless it is gzipped and has to be read from its start."""
    if path.suffix.lower() == ".gz":
        return None
    with path.open("rb") as file:
        file.seek(-4096, os.SEEK_END)
        return Passage(path, "\n".join(file.read().decode(errors="replace").splitlines()[1:]))


def whole_text(path: Path, limit: int = MAX_CHARACTERS, errors: str = "replace") -> str:
    """Return a file's text, refusing one of more than ``limit`` characters."""
    too_large = path.is_file() and path.stat().st_size > limit
    if too_large or len(text := read_text(path, limit + 1, errors)) > limit:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20:,} MiB.")
    return text


def line_error(path: Path, line: int, problem: str) -> InputError:
    """Return the error for a problem in a line of a file."""
    return InputError(f"{path}, line {line}: {problem}")


def quoted(text: str) -> str:
    """Quote a piece of a file for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive lines of a file. Empty lines and ``#`` comments in it do not count."""

    path: Path
    text: str
    line: int = 1  # the number of the first

    def error(self, problem: str, row: int | None = None) -> InputError:
        """Return the error for the row with that index, or else for the passage's start."""
        rows = [] if row is None else self.rows()
        line = rows[min(row or 0, len(rows) - 1)][0] if rows else self.line
        return line_error(self.path, line, problem)

    def rows(self) -> list[tuple[int, list[str]]]:
        """Return the number and the words of each line. This is the slow way, for errors."""
        lines = enumerate(self.text.split("\n"), start=self.line)
        return [(n, words) for n, line in lines if (words := line.partition("#")[0].split())]

    def split_first(self) -> tuple[Passage, Passage]:
        """Return the first line that counts, and all that follows it."""
        found = _CONTENT.search(self.text)
        if found is None:
            raise self.error("expected data, but there is none. Is the file cut short?")
        line = self.line + self.text.count("\n", 0, found.start())
        first, _, rest = self.text[found.start() :].partition("\n")
        return Passage(self.path, first.strip(), line), Passage(self.path, rest, line + 1)

    def split_last(self) -> tuple[Passage, Passage]:
        """Return all before the last line that counts, and that line."""
        end = len(self.text)
        while (start := self.text.rfind("\n", 0, end) + 1) and not _CONTENT.search(
            self.text, start, end
        ):
            end = start - 1
        last = Passage(self.path, self.text[start:end], self.line + self.text.count("\n", 0, start))
        return Passage(self.path, self.text[:start], self.line), last

    def number(self, what: str) -> int | float:
        """Return the one number here, which must not be negative."""
        word = self.text.strip()
        if not _NUMBER.fullmatch(word) or not 0 <= (value := float(word)) <= MAX_VALUE:
            raise self.error(f"{what} must be a number from 0 to 10^15, not {quoted(word)}.")
        return int(value) if value.is_integer() else value

    def count(self, value: float, what: str, limit: int = MAX_SIZE) -> int:
        """Check a count that is claimed here, before anything of that size is allocated."""
        if value != int(value) or not 1 <= value <= limit:
            raise self.error(
                f"{what} is {value:,}, but must be a whole number from 1 to the limit of {limit:,}."
            )
        return int(value)

    def table(self, rows: int, columns: int, what: str) -> Array:
        """Return exactly ``rows`` lines of ``columns`` numbers. ``what`` describes one line."""
        values = _parsed(self.text.split("\n")) if _CONTENT.search(self.text) else None
        if values is not None and values.shape == (rows, columns):
            return values
        found = self._checked_rows()
        for line, words in found:
            if len(words) != columns:
                problem = f"expected {counted(columns, 'number')} ({what}), but found {len(words)}."
                raise line_error(self.path, line, problem)
        raise self.error(_miscount(rows, len(found), f"lines ({what})"), rows)

    def stream(self, count: int | None = None, what: str = "numbers") -> Array:
        """Return the numbers here, however they are spread over lines: ``count``, if given."""
        pieces, start = [np.empty(0)], 0
        while start < len(self.text):  # in pieces, because the parser widens each character
            end = self.text.find("\n", start + 2**16) + 1 or len(self.text)
            piece, start = self.text[start:end], end
            if "#" in piece:
                piece = re.sub("#.*", "", piece)
            if piece.strip():
                values = _parsed_run(piece)
                if values is None:
                    self._checked_rows()
                    raise self.error(f"expected {what}.")
                pieces.append(values)
        values = np.concatenate(pieces)
        if count is not None and len(values) != count:
            raise self.error(_miscount(count, len(values), what), len(self.text))
        return values

    def require(self, holds: Array, problem: str) -> None:
        """Raise the error for the first row of a table for which a condition does not hold."""
        if not holds.all():
            raise self.error(problem, int(holds.reshape(len(holds), -1).all(axis=1).argmin()))

    def _checked_rows(self) -> list[tuple[int, list[str]]]:
        rows = self.rows()
        for line, words in rows:
            for word in words:
                if not _NUMBER.fullmatch(word) or abs(float(word)) > MAX_VALUE:
                    problem = f"expected a number within ±10^15, but found {quoted(word)}."
                    raise line_error(self.path, line, problem)
        return rows


def _parsed(lines: list[str]) -> Array | None:
    try:
        values = np.loadtxt(lines, ndmin=2)
    except ValueError:
        return None
    return values if np.abs(values).max() <= MAX_VALUE else None  # NaN fails too


def _parsed_run(text: str) -> Array | None:
    if text.encode().translate(None, b"0123456789 \t\n"):
        values = _parsed([text.replace("\n", " ")])
        return None if values is None else values[0]
    values = np.fromstring(text, dtype=np.int64, sep=" ")  # faster, but it checks nothing
    return values if values.max() <= MAX_VALUE else None  # an overflow gives the largest integer


def _miscount(expected: int, found: int, what: str) -> str:
    cause = "The file is cut short, or its" if found < expected else "Its"
    return f"expected {expected:,} {what}, but found {found:,}. {cause} header is wrong."


def frozen(values: Array) -> Array:
    """Return a read-only copy, which all runs can share, as integers if all values are whole."""
    whole = values.astype(np.int64, order="C")
    result = whole if (whole == values).all() else values.copy()
    result.flags.writeable = False
    return result
