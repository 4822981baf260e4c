"""One panel, drawn on matplotlib's axes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from pytest_heurbench.report.drawing.scales import drawable, scales_of
from pytest_heurbench.report.drawing.ticks import set_ticks
from pytest_heurbench.report.model import Mark, Panel
from pytest_heurbench.report.style import INK, MUTED, Style

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_BAND_OPACITY = 0.16
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # XML refuses most


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def draw_panel(ax: Axes, panel: Panel, styles: Mapping[str, Style], font_size: float) -> None:
    """Draw a panel's marks and ticks. Its title and axis labels are left to the layout."""
    x, y = scales_of(panel)
    if x.log:
        ax.set_xscale("log")
    if y.log:
        ax.set_yscale("log")
    ax.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
    set_ticks(ax.xaxis, _unit(panel.percent_x, panel.seconds_x), font_size)
    if panel.y_names is None:
        set_ticks(ax.yaxis, _unit(panel.percent_y, panel.seconds_y), font_size)
    else:
        ax.set_yticks(list(panel.y_names), list(map(printable, panel.y_names.values())), **AS_TEXT)
        ax.tick_params(axis="y", length=0)
        ax.xaxis.tick_top()
        ax.xaxis.set_label_position("top")
        ax.yaxis.grid(False)
        ax.spines[:].set_visible(False)
        ax.spines["top"].set_visible(True)
    for mark in drawable(panel, x, y):
        artist = _artist(mark, styles)
        artist.set_label(mark.name)
        if isinstance(artist, Line2D):
            ax.add_line(artist)
        else:
            ax.add_artist(artist)  # add_patch would walk the outline for limits that are set


def legend_entries(panels: Sequence[Panel], styles: Mapping[str, Style]) -> dict[str, Artist]:
    """Return a sample of each name's line, marker or shade."""
    kinds: dict[str, set[str]] = {}
    for panel in panels:
        for mark in panel.marks if panel.y_names is None else ():
            if mark.name:
                kinds.setdefault(mark.name, set()).add("cloud" if mark.faint else mark.kind)
    entries: dict[str, Artist] = {}
    for name, drawn in kinds.items():
        if "guide" in drawn:
            entries[name] = Line2D([], [], **_GUIDE)
        elif drawn & {"line", "steps"}:
            dots = _dots(styles[name], "points" in drawn)
            entries[name] = Line2D([], [], **_stroke(styles[name]), **dots)
        elif drawn & {"points", "cloud"}:
            entries[name] = Line2D([], [], linestyle="none", **_dots(styles[name]))
        else:
            entries[name] = Patch(facecolor=styles[name].colour, alpha=2 * _BAND_OPACITY)
        entries[name].set_label(name)
    return entries


def legend_text(name: str, panels: Sequence[Panel]) -> str:
    return next((f"{name}: {panel.legend[name]}" for panel in panels if name in panel.legend), name)


def fill_legend(legend: Legend, texts: Sequence[str]) -> None:
    """Set the names afterwards: matplotlib would drop those that start with an underscore."""
    for label, text in zip(legend.get_texts(), texts, strict=True):
        label.set(text=text, **AS_TEXT)


_GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.7, "zorder": 1.8}


def _unit(percent: bool, seconds: bool) -> str:
    return "%" if percent else "s" if seconds else ""


def _stroke(style: Style) -> dict[str, Any]:
    return {"linewidth": 1.2, "linestyle": (0, style.dashes) if style.dashes else "-"}


def _dots(style: Style, shown: bool = True) -> dict[str, Any]:
    marker = {"marker": style.marker, "markersize": 4.5, "markeredgewidth": 0} if shown else {}
    return {"color": style.colour, **marker}


def _artist(mark: Mark, styles: Mapping[str, Style]) -> Artist:
    if mark.kind == "guide":
        return Line2D(mark.x, mark.y, **_GUIDE)
    if mark.kind == "bar":
        return Line2D(mark.x, mark.y, color=INK, linewidth=2.4, solid_capstyle="round", zorder=3)
    style = styles[mark.name]
    if mark.high is not None:
        return Polygon(_band_outline(mark), facecolor=style.colour, alpha=_BAND_OPACITY, lw=0)
    if mark.kind == "points":
        faint = {"markersize": 2.2, "alpha": 0.3, "zorder": 1.9} if mark.faint else {"zorder": 3}
        return Line2D(mark.x, mark.y, linestyle="none", **{**_dots(style), **faint})
    lone = np.count_nonzero(~np.isnan(mark.y)) == 1  # a line through one point would be invisible
    drawstyle: Any = "steps-post" if mark.kind == "steps" else "default"
    return Line2D(mark.x, mark.y, drawstyle=drawstyle, **_stroke(style), **_dots(style, lone))


def _band_outline(mark: Mark) -> np.ndarray:
    """Return the lower edge and the upper edge backwards, where both are known."""
    assert mark.high is not None
    known = ~np.isnan(mark.x + mark.y + mark.high)
    x, low, high = mark.x[known], mark.y[known], mark.high[known]
    if mark.kind == "stepped band":
        x, low, high = np.repeat(x, 2)[1:], np.repeat(low, 2)[:-1], np.repeat(high, 2)[:-1]
    return np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
