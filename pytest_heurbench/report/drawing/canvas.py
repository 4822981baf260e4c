"""A chart as a matplotlib figure of a given width.

The margins are worked out here from the lengths of the labels, which takes a fraction of the
time of matplotlib's layout engines and keeps the width exact.
"""

from __future__ import annotations

import dataclasses
import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from pytest_heurbench.report.drawing.axes import (
    AS_TEXT,
    draw_panel,
    fill_legend,
    legend_entries,
    legend_text,
    printable,
)
from pytest_heurbench.report.drawing.scales import scales_of
from pytest_heurbench.report.drawing.ticks import DIGIT_WIDTH
from pytest_heurbench.report.model import Chart, Panel
from pytest_heurbench.report.style import COLUMN_WIDTH, GRID, INK, Style, Styles

# Lengths are in points.
_FONT, _SMALL = 8.0, 7.0
_LINE = 10.0  # the height of a line of text
_TICK = 4.5  # a tick and the space up to its label
_EDGE = 2.0
_NARROWEST_PANEL = 115.0
_HANDLE = 2.6  # the length of a legend's sample, in font sizes

_LOOK: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": _FONT,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": False,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.labelsize": _FONT,
    "axes.titlesize": _FONT,
    "axes.facecolor": "none",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": GRID,
    "grid.linewidth": 0.4,
    "figure.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in {
        "color": INK, "labelsize": _SMALL, "major.size": 2.5, "major.width": 0.6, "major.pad": 2,
    }.items()},
}  # fmt: skip
_SAVING: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": 300,
    "savefig.bbox": None,
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


class PaperFigure(Figure):
    """A figure that shows in a notebook without pyplot, and saves as publishers ask."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({**_LOOK, **_SAVING}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render(self, "png"), {"width": round(self.get_figwidth() * 140)}


def render(figure: Figure, suffix: str, name: str = "") -> bytes:
    """Return a figure's file; the same figure gives the same bytes."""
    file = io.BytesIO()
    with matplotlib.rc_context({**_SAVING, "svg.hashsalt": name}):
        figure.savefig(file, format=suffix, metadata=_UNDATED.get(suffix))
    return file.getvalue()


def styles_of(panels: Sequence[Panel], styles: Styles) -> dict[str, Style]:
    marks = (mark for panel in panels for mark in panel.marks)
    return styles.among(mark.name for mark in marks if mark.kind not in ("guide", "bar"))


def draw_chart(
    chart: Chart, styles: Styles, width: float = COLUMN_WIDTH, used: Figure | None = None
) -> Figure:
    """Draw the panels in a grid under one legend. ``width`` is in inches.

    Drawing over a figure ``used`` for an earlier chart saves making axes and ticks: a third.
    """
    panels = [panel for panel in chart.panels if panel.marks]
    looks = styles_of(panels, styles)
    with matplotlib.rc_context(_LOOK):
        figure = _wiped(used) if used else PaperFigure()
        figure.set_size_inches(width, width)
        top = _add_legend(figure, panels, looks)
        _Grid(figure, panels, looks).arrange(top)
    return figure


def _wiped(figure: Figure) -> Figure:
    """Undo all that drawing a chart does not overwrite."""
    figure.legends.clear()
    for ax in figure.axes:
        if ax.xaxis.get_label_position() == "top":  # a panel of names differs in too much
            ax.remove()
        elif ax.get_visible():
            for artist in (*ax.lines, *ax.patches):
                artist.remove()
            ax.set(visible=False, xscale="linear", yscale="linear")
            ax.tick_params(axis="y", labelleft=True)
    return figure


@lru_cache(maxsize=1024)
def _text_width(text: str, size: float) -> float:
    font = FontProperties(size=size)
    lines = text.splitlines() or [""]
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)


def _wrapped(text: str, room: float, size: float) -> str:
    text = printable(text)
    width = _text_width(text, size)
    if width <= room:
        return text
    return textwrap.fill(text, max(4, int(0.92 * len(text) * room / width)), max_lines=4)


def _height(text: str) -> float:
    return _LINE * len(text.splitlines())


def _add_legend(figure: Figure, panels: Sequence[Panel], styles: Mapping[str, Style]) -> float:
    """Put the legend along the top, in as many columns as fit. Return its height."""
    entries = legend_entries(panels, styles)
    if not entries:
        return 0.0
    room, beside = figure.get_figwidth() * 72 - 2 * _EDGE, (_HANDLE + 0.5 + 1) * _SMALL
    texts = [_wrapped(legend_text(name, panels), room - beside, _SMALL) for name in entries]
    widths = [_text_width(text, _SMALL) + beside for text in texts]

    def split(values: Sequence[Any], count: int) -> list[Sequence[Any]]:
        short, longer = divmod(len(values), count)  # as matplotlib fills its columns
        starts = [index * short + min(index, longer) for index in range(count + 1)]
        return [values[start:stop] for start, stop in pairwise(starts)]

    fitting = (n for n in range(len(texts), 1, -1) if sum(map(max, split(widths, n))) <= room)
    columns = math.ceil(len(texts) / math.ceil(len(texts) / next(fitting, 1)))
    if sum(map(max, split(widths, columns))) > room:
        columns = max(1, columns - 1)
    legend = figure.legend(
        list(entries.values()), ["name"] * len(texts), loc="upper center", ncols=columns,
        fontsize=_SMALL, frameon=False, handlelength=_HANDLE, handletextpad=0.5, columnspacing=1,
        labelspacing=0.3, borderpad=0, borderaxespad=_EDGE / _SMALL,
    )  # fmt: skip
    fill_legend(legend, texts)
    for name, label, sample in zip(entries, legend.get_texts(), legend.legend_handles, strict=True):
        label.set_label(name)
        assert sample is not None
        sample.set_label(name)
    return max(sum(map(_height, column)) for column in split(texts, columns)) + 3


class _Grid:
    """Panels in rows. A label or scale that all share is written once a row or column."""

    def __init__(self, figure: Figure, panels: list[Panel], styles: Mapping[str, Style]) -> None:
        self.figure, self.panels = figure, panels
        self.width = figure.get_figwidth() * 72
        most = max(1, int(self.width // _NARROWEST_PANEL))
        self.rows = math.ceil(len(panels) / most)
        self.columns = math.ceil(len(panels) / self.rows)
        self.one_x_label = len({panel.x_label for panel in panels}) == 1
        self.one_y_label = len({panel.y_label for panel in panels}) == 1
        self.one_y_scale = len({(scales_of(p)[1], p.percent_y, p.y_label) for p in panels}) == 1
        self.panel_height = min(0.72 * self.width / self.columns, 110 + self.width / 12)
        if panels[0].y_names:
            scale = scales_of(panels[0])[1]
            self.panel_height = 1.15 * _LINE * (scale.high - scale.low)
        spare = figure.axes[: len(panels)]
        self.axes = [*spare, *(figure.add_axes((0, 0, 1, 1)) for _ in panels[len(spare) :])]
        for ax, panel in zip(self.axes, panels, strict=True):
            # Ticks are chosen by the axes' size, so this first one must be about right.
            ax.set_position((0, 0, 0.8 / self.columns, self.panel_height / self.width))
            ax.set_visible(True)
            if panel.y_names:
                panel = _with_wrapped_names(panel, self.width / self.columns / 2)
            draw_panel(ax, panel, styles, _SMALL)

    def arrange(self, top: float) -> None:
        indices = range(len(self.panels))
        lefts = [
            max(self._left_margin(index) for index in indices[column :: self.columns])
            for column in range(self.columns)
        ]
        overhang = 11.0  # of the last tick's label
        panel_width = (self.width - sum(lefts)) / self.columns - overhang
        boxes, depth = [], top + _EDGE
        for start in indices[:: self.columns]:
            row = indices[start : start + self.columns]
            margins = [self._label(index, panel_width, lefts[index - start]) for index in row]
            depth += max(above for above, _ in margins) + self.panel_height
            for column in range(len(row)):
                left = sum(lefts[: column + 1]) + column * (panel_width + overhang)
                boxes.append((left, depth))
            depth += max(below for _, below in margins) + _EDGE
        self.figure.set_figheight(depth / 72)
        size = (panel_width / self.width, self.panel_height / depth)
        for ax, (left, bottom) in zip(self.axes, boxes, strict=True):
            ax.set_position((left / self.width, 1 - bottom / depth, *size))

    def _y_label(self, index: int) -> str:
        if self.one_y_label and index % self.columns:
            return ""
        return _wrapped(self.panels[index].y_label, self.panel_height + _LINE, _FONT)

    def _left_margin(self, index: int) -> float:
        ax = self.axes[index]
        if self.one_y_scale and index % self.columns:
            ax.tick_params(labelleft=False)
            return _TICK
        labels = ax.yaxis.get_major_formatter().format_ticks(list(ax.yaxis.get_majorticklocs()))
        widest = max([DIGIT_WIDTH * _SMALL, *(_text_width(label, _SMALL) for label in labels)])
        return _EDGE + _height(self._y_label(index)) + 1 + widest + _TICK

    def _label(self, index: int, panel_width: float, left: float) -> tuple[float, float]:
        """Write a panel's title and labels. Return the room that they take above and below it."""
        ax: Axes = self.axes[index]
        panel = self.panels[index]
        lowest = index + self.columns >= len(self.panels)
        shown = lowest or not self.one_x_label
        x_label = _wrapped(panel.x_label, panel_width + 16, _FONT) if shown else ""
        y_label = self._y_label(index)
        title = _wrapped(panel.title, panel_width + 12, _FONT)
        # Fixed places spare matplotlib from measuring every tick to find them.
        ax.set_title(title, y=1, pad=3, **AS_TEXT)
        ax.set_ylabel(y_label, va="top", **AS_TEXT)
        ax.yaxis.set_label_coords((_EDGE - left) / panel_width, 0.5)
        ax.set_xlabel(x_label, **AS_TEXT)
        ticks = _TICK + _LINE
        if panel.y_names:
            ax.xaxis.set_label_coords(0.5, 1 + (ticks + 1) / self.panel_height)
            return ticks + _height(x_label), 0
        ax.xaxis.set_label_coords(0.5, -ticks / self.panel_height)
        return _height(title) + 2, ticks + _height(x_label)


def _with_wrapped_names(panel: Panel, room: float) -> Panel:
    assert panel.y_names
    return dataclasses.replace(
        panel, y_names={y: _wrapped(name, room, _SMALL) for y, name in panel.y_names.items()}
    )
