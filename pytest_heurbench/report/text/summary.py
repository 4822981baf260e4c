"""``summary.md``: the verdicts and each experiment's summary, short enough for a CI job's page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.report.content.catalogue import NETWORK, summary_section
from pytest_heurbench.report.content.context import failed_runs_section
from pytest_heurbench.report.content.front import Front
from pytest_heurbench.report.content.network import network_summary
from pytest_heurbench.report.mishaps import Mishaps
from pytest_heurbench.report.model import Section
from pytest_heurbench.report.text.markdown import (
    escape,
    folded,
    heading,
    joined,
    section_markdown,
    table_markdown,
    verdicts_markdown,
)

_MOST_ROWS = 50
_MOST_FAILED_RUNS = 10


def summary_markdown(
    front: Front,
    tables: Sequence[RunTable],
    sections: Mapping[str, Sequence[Section]],
    mishaps: Mishaps,
) -> str:
    blocks = [
        heading(f"heurbench: {front.headline}", 1),
        escape(front.context),
        verdicts_markdown(front.verdicts),
        folded(front.folded_title, verdicts_markdown(front.folded)),
        table_markdown(front.glance) if len(tables) > 1 else "",
        *map(escape, front.notes),
    ]
    for table in tables:
        blocks.append(heading(table.name, 2))
        with mishaps.guarding(f"The summary of {table.name!r}"):
            for section in (summary_section(table), *sections.get(table.name, ())):
                blocks.append(section_markdown(section, most_rows=_MOST_ROWS))
            blocks.append(section_markdown(failed_runs_section(table, _MOST_FAILED_RUNS)))
            if network := network_summary(table):
                network.title = ""
                blocks.append(section_markdown(Section(NETWORK, network)))
    return joined(*blocks) + "\n"
