"""An experiment as a notebook shows it."""

from __future__ import annotations

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.report.content.catalogue import summary_section
from pytest_heurbench.report.content.network import network_summary
from pytest_heurbench.report.page.html import templates

_VIEW = """{% import "blocks.html" as show %}
<div class="heurbench">
<style>.heurbench .best { font-weight: bold } .heurbench .note { opacity: .75 }</style>
<h3>{{ name }}</h3>
{{ show.blocks(blocks|select, interactive=false) }}
</div>"""


def experiment_html(table: RunTable) -> str:
    """Return the summary, without scripts or figures."""
    blocks = [*summary_section(table, detailed=True).blocks, network_summary(table)]
    return templates().from_string(_VIEW).render(name=table.name, blocks=blocks)
