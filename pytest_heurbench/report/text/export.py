"""The report's tables as Markdown or LaTeX, for a paper."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.report.content import catalogue
from pytest_heurbench.report.content.context import FAILED_RUNS
from pytest_heurbench.report.content.remarks import machine_remarks, remarks
from pytest_heurbench.report.model import Table
from pytest_heurbench.report.text.latex import tables_latex
from pytest_heurbench.report.text.markdown import heading, joined, table_markdown


def tables_as(experiments: Sequence[RunTable], suffix: str, title: str = "") -> str:
    """Return the tables whose titles contain ``title``, as ``.md`` or else as LaTeX."""
    everything = {experiment.name: _tables(experiment) for experiment in experiments}
    chosen = {
        name: [table for table in tables if title.casefold() in table.title.casefold()]
        for name, tables in everything.items()
    }
    if not any(chosen.values()):
        titles = dict.fromkeys(table.title for tables in everything.values() for table in tables)
        raise InputError(f"No table's title contains {title!r}. There are: {listed(titles, 25)}.")
    if suffix == ".md":
        parts = (
            joined(heading(name, 2), *map(table_markdown, tables))
            for name, tables in chosen.items()
            if tables
        )
        return joined(*parts) + "\n"
    for name, tables in chosen.items():
        for table in tables:
            table.title = f"{name}: {table.title}"
    return tables_latex(table for tables in chosen.values() for table in tables)


def _tables(experiment: RunTable) -> list[Table]:
    sections = (make() for make in catalogue.sections(experiment, most_cells=None))
    blocks = (block for each in sections if each.title != FAILED_RUNS for block in each.blocks)
    summary, *rest = (block for block in blocks if isinstance(block, Table))
    # What qualifies the numbers travels with them, and the title stays as runs are added.
    notes = [*remarks(experiment), *machine_remarks([experiment])]
    summary.caption = " ".join([f"{summary.title}.", summary.caption, *notes])
    summary.title = catalogue.SUMMARY
    return [summary, *rest]
