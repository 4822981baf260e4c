"""GitHub-flavoured Markdown, in which names stay text."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.report.model import Block, Cell, Code, Section, Table

# An underscore inside a word is no emphasis, so two_opt stays readable in the source.
_INLINE = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//|[\w+-]+:)")
_LINE_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=](?![\d.]))")
_MARKS = {"passed": "✅", "failed": "❌", "cannot judge": "⚠️", "not gated": "➖"}


def escape(text: str) -> str:
    """Return text as one line that Markdown shows as it is."""
    line = _INLINE.sub(r"\\\g<0>", " ".join(text.split()))
    return _LINE_START.sub(r"\1\\\2", line)


def heading(text: str, level: int) -> str:
    return f"{'#' * level} {escape(text)}"


def table_markdown(table: Table, most_rows: int | None = None) -> str:
    """Render a table under its title in bold, counting the rows beyond ``most_rows``."""
    rows = table.rows[:most_rows]
    lines = [
        _row(map(escape, table.columns)),
        _row("---:" if numeric else "---" for numeric in table.numeric),
        *(_row(map(_cell, row)) for row in rows),
    ]
    left_out = len(table.rows) - len(rows)
    return joined(
        table.title and f"**{escape(table.title)}**",
        "\n".join(lines),
        f"And {left_out:,} more." if left_out else "",
        escape(table.caption),
    )


def section_markdown(section: Section, level: int = 3, most_rows: int | None = None) -> str:
    """Render a section without its charts; nothing if it holds only charts."""
    body = joined(*(_block(block, most_rows) for block in section.blocks))
    return body and joined(heading(section.title, level), body)


def verdicts_markdown(verdicts: Iterable[Verdict]) -> str:
    """Render verdicts as a list, each with its details."""
    lines = []
    for verdict in verdicts:
        gate = escape(": ".join(filter(None, [verdict.experiment, verdict.gate])))
        outcome = f"{_MARKS[verdict.outcome]} **{verdict.outcome}**"
        lines.append(f"- {outcome} {gate}. {escape(verdict.summary)}")
        lines += [f"  - {escape(line)}" for line in (*verdict.details, *verdict.warnings)]
    return "\n".join(lines)


def folded(title: str, body: str) -> str:
    """Hide Markdown under a title that opens it; nothing if there is none."""
    summary = html.escape(" ".join(title.split()))
    return body and f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def joined(*blocks: str) -> str:
    """Set the blocks that are not empty apart by blank lines."""
    return "\n\n".join(block for block in blocks if block)


def _block(block: Block, most_rows: int | None) -> str:
    if isinstance(block, str):
        return escape(block)
    if isinstance(block, Table):
        return table_markdown(block, most_rows)
    if isinstance(block, Code):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}\n{block.text}\n{fence}"
    return ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: Cell) -> str:
    text = escape(cell.text)
    return f"**{text}**" if cell.best and text else text
