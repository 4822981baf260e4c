"""The report as one self-contained page."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from pytest_heurbench.report.model import Cell, Section, Table
from pytest_heurbench.report.style import COLOURS

if TYPE_CHECKING:
    from pytest_heurbench.report.content.front import Front
    from pytest_heurbench.report.page.parts import Part

_POWER = re.compile(r"\^(n|-?[\d.]+)")
_PAGE = 200  # rows shown at a time, so that a table of thousands stays quick


def page_html(front: Front, parts: Sequence[Part], environment: Section) -> str:
    page = templates().get_template("report.html")
    return page.render(front=front, parts=parts, environment=environment).lstrip()


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True
    )
    environment.globals.update(PAGE=_PAGE, COLOURS=COLOURS, rows=_rows)
    return environment


def _rows(table: Table, start: int, stop: int | None) -> Markup:
    """Write rows without the template engine, which is slow for 100,000 cells."""
    numeric = table.numeric
    return Markup("\n").join(
        Markup(f"<tr>{_cell(first, numeric[0], 'th')}{''.join(map(_cell, rest, numeric[1:]))}</tr>")
        for first, *rest in table.rows[start:stop]
    )


def _cell(cell: Cell, numeric: bool, tag: str = "td") -> str:
    attributes = ' scope="row"' if tag == "th" else ""
    if numeric:
        attributes += " data-v" if cell.value is None else f' data-v="{cell.value:.10g}"'
    if cell.best or cell.tone:
        attributes += f' class="{escape(("best " * cell.best + cell.tone).strip())}"'
    text = escape(cell.text)
    if cell.value is not None and "^" in text:
        text = _POWER.sub(r"<sup>\1</sup>", text)
    return f"<{tag}{attributes}>{text}</{tag}>"
