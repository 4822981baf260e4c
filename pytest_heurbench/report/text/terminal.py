"""The summary as plain lines within 80 columns."""

from __future__ import annotations

import os
import textwrap
import unicodedata
from collections.abc import Iterable

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.report.content.network import network_summary
from pytest_heurbench.report.content.remarks import dominance_lines, record_lines, remarks
from pytest_heurbench.report.content.tables import summary_table
from pytest_heurbench.report.model import Table

WIDTH = 80
_INDENT = "  "
_SHORTEST_NAME = 10


def experiment_lines(table: RunTable) -> list[str]:
    """Return an experiment's heading, tables and remarks."""
    summary = summary_table(table)
    lines = wrapped([f"{table.name}: {summary.title}"])
    lines += table_lines(summary)
    if network := network_summary(table):
        lines += ["", *table_lines(_narrowed(network)), *wrapped([network.caption], _INDENT)]
    sentences = [*dominance_lines(table), *record_lines(table), *remarks(table)]
    return lines + wrapped(sentences, _INDENT)


def wrapped(sentences: Iterable[str], indent: str = "") -> list[str]:
    """Fold each sentence. A path stays whole, so that it can be copied."""
    lines = []
    for sentence in map(_plain, sentences):
        lines += textwrap.wrap(
            sentence, max(WIDTH - _width(sentence) + len(sentence), WIDTH // 2),
            initial_indent=indent, subsequent_indent=indent + _INDENT, break_on_hyphens=False,
            break_long_words=not any(map(os.path.exists, sentence.split()[-1:])),
        )  # fmt: skip
    return lines


def table_lines(table: Table) -> list[str]:
    """Align a table. A name that does not fit its column gets a line of its own, uncut."""
    if table.empty:
        return []
    rows = _texts(table)
    widths = _widths(rows)
    names = [column for column, numeric in enumerate(table.numeric) if not numeric] or [0]
    while _too_wide(widths):
        widest = max(names, key=widths.__getitem__)
        if widths[widest] <= _SHORTEST_NAME:
            widest = widths.index(max(widths))
        widths[widest] -= 1
    lines = []
    for row in rows:
        cells = []
        for text, width, numeric in zip(row, widths, table.numeric, strict=True):
            if _width(text) > width and not numeric:
                lines += wrapped([text], _INDENT)
                text = ""
            text = text if _width(text) <= width else text[: width - 1] + "…"
            padding = " " * (width - _width(text))
            cells.append(padding + text if numeric else text + padding)
        lines.append((_INDENT + "  ".join(cells)).rstrip())
    return lines


def _narrowed(table: Table) -> Table:
    """Leave out a first column that never changes, and the last numbers that do not fit."""
    start = int(len({row[0].text for row in table.rows}) == 1)
    widths, stop = _widths(_texts(table)), len(table.columns)
    while sum(table.numeric[start:stop]) > 2 and _too_wide(widths[start:stop]):
        stop -= 1
    return Table(table.title, table.columns[start:stop], [row[start:stop] for row in table.rows])


def _texts(table: Table) -> list[list[str]]:
    return [list(map(_plain, table.columns)), *([_plain(c.text) for c in r] for r in table.rows)]


def _widths(rows: list[list[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _too_wide(widths: list[int]) -> bool:
    return len(_INDENT) + sum(widths) + 2 * (len(widths) - 1) > WIDTH


def _plain(text: str) -> str:
    """Keep a name's control characters from steering the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
