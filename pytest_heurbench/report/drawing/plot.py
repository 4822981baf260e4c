"""``Experiment.plot``: any of the report's figures, on a figure of its own or on given axes."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, listed, unknown
from pytest_heurbench.report.content.catalogue import KINDS
from pytest_heurbench.report.content.network import has_network, network_chart
from pytest_heurbench.report.drawing.axes import (
    AS_TEXT,
    draw_panel,
    fill_legend,
    legend_entries,
    legend_text,
    printable,
)
from pytest_heurbench.report.drawing.canvas import draw_chart, styles_of
from pytest_heurbench.report.model import Chart, Panel
from pytest_heurbench.report.style import COLUMN_WIDTH, Styles, require_width

_NEEDS = {
    "rtd": "times or evaluation counts",
    "sqd": "objectives",
    "scaling": "times at three sizes or more without failed runs",
    "pareto": "objectives and times of two algorithms on common instances",
    "performance_profile": "times of two algorithms on two instances",
    "data_profile": "evaluations traced by run.track, on instances with a size",
    "critical_difference": "two algorithms on two common instances",
}
_TRACES = "traces from run.improve or run.track"


def plot(
    table: RunTable,
    kind: str,
    ax: Any = None,
    *,
    width: float = COLUMN_WIDTH,
    panel: str | None = None,
    **options: Any,
) -> Figure:
    """Draw a figure. ``ax`` is one ``Axes`` or one a panel; ``panel`` picks one by title."""
    axes = [] if ax is None else list(np.ravel(ax))
    if not all(isinstance(each, Axes) for each in axes):
        raise InputError(f"ax takes matplotlib Axes, not {ax!r}. Pass other options by name.")
    if kind == "rtd" and len(axes) == 1 and panel is None and "size" not in options:
        options.setdefault("by", None)
    chart = _chart(table, kind, options)
    if panel is not None:
        titles = {each.title: each for each in chart.panels}
        if panel not in titles:
            raise InputError(unknown("panel", panel, titles))
        chart.panels = [titles[panel]]
    styles = Styles(table.results.roster)
    if not axes:
        return draw_chart(chart, styles, require_width(width))
    panels = chart.panels
    if len(axes) == 1 and kind in ("scaling", "time_to_target", "sqd_at"):
        panels = panels[:1]  # the others show the same runs another way
    if len(axes) < len(panels):
        raise InputError(
            f"This figure has {counted(len(panels), 'panel')}. Pass as many axes, or pick one with "
            f"panel=: {listed((repr(each.title) for each in panels), 12)}."
        )
    return _draw_on(axes, panels, styles)


def _chart(table: RunTable, kind: str, options: dict[str, Any]) -> Chart:
    if kind not in KINDS and not has_network(table):
        raise InputError(unknown("kind of figure", kind, KINDS))
    make = partial(KINDS[kind], table) if kind in KINDS else partial(network_chart, table, kind)
    known = [*inspect.signature(make).parameters, "width", "panel"]
    for name in options.keys() - set(known):
        raise InputError(unknown(f"option of {kind!r} named", name, known))
    chart: Chart = make(**options) if len(table) else Chart("")
    if chart.empty:
        raise InputError(
            f"{table.name!r} has nothing to draw as {kind!r}, which needs "
            f"{_NEEDS.get(kind, _TRACES)}."
        )
    return chart


def _draw_on(axes: list[Axes], panels: list[Panel], styles: Styles) -> Figure:
    """Draw in the fonts and the layout of the caller's figure."""
    looks = styles_of(panels, styles)
    for ax, panel in zip(axes, panels, strict=False):
        draw_panel(ax, panel, looks, float(ax.xaxis.label.get_fontsize()))
        ax.set_xlabel(printable(panel.x_label), **AS_TEXT)
        ax.set_ylabel(printable(panel.y_label), **AS_TEXT)
        if panel.title:
            ax.set_title(printable(panel.title), **AS_TEXT)
    if entries := legend_entries(panels, looks):
        legend = axes[0].legend(list(entries.values()), ["name"] * len(entries), frameon=False)
        fill_legend(legend, [printable(legend_text(name, panels)) for name in entries])
    figure: Any = axes[0].figure
    return figure.figure  # type: ignore[no-any-return]  # the whole figure, also from a subfigure
