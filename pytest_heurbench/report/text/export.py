"""The report's tables as Markdown or LaTeX, for a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.report.content import catalogue
from pytest_heurbench.report.content.context import FAILED_RUNS
from pytest_heurbench.report.content.remarks import remarks
from pytest_heurbench.report.model import Table
from pytest_heurbench.report.text.latex import tables_latex
from pytest_heurbench.report.text.markdown import heading, joined, table_markdown


def tables_as(tables: Sequence[RunTable], suffix: str) -> str:
    """Return every table of these experiments, as ``.md`` or ``.tex``."""
    if suffix.lower() == ".md":
        parts = (
            joined(heading(table.name, 2), *map(table_markdown, _tables(table))) for table in tables
        )
        return joined(*parts) + "\n"
    if suffix.lower() == ".tex":
        return tables_latex(each for table in tables for each in _tables(table, f"{table.name}: "))
    raise InputError(unknown("format for tables", suffix, [".md", ".tex"]))


def _tables(table: RunTable, prefix: str = "") -> Iterator[Table]:
    sections = [make() for make in catalogue.sections(table, most_cells=None)]
    for section in sections:
        for block in section.blocks if section.title != FAILED_RUNS else ():
            if isinstance(block, Table):
                if block is sections[0].blocks[0]:  # what qualifies the numbers travels with them
                    block.caption = " ".join([block.caption, *remarks(table)])
                block.title = prefix + block.title
                yield block
