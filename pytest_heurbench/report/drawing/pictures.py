"""A figure drawn once, for its files and for the page."""

from __future__ import annotations

import base64
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from matplotlib.figure import Figure

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError
from pytest_heurbench.report.drawing.canvas import draw_chart, render
from pytest_heurbench.report.model import Chart
from pytest_heurbench.report.style import COLOURS, GRID, INK, MUTED, Styles

_THEMED = {
    INK: "ink", MUTED: "muted", GRID: "grid", "#ffffff": "card",
    **{colour: f"colour{number}" for number, colour in enumerate(COLOURS)},
}  # fmt: skip
_COLOUR = re.compile("|".join(_THEMED))
_FINE_DIGITS = re.compile(r"(?<=\.\d)\d+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    files: dict[str, bytes]  # by suffix
    inline: str = ""  # an <svg> element whose colours follow the page's theme
    address: str = ""  # or a data: address, for a figure that was drawn elsewhere


class Easel:
    """Renders one figure after another, each chart on the canvas of the last."""

    def __init__(self, formats: Sequence[str], width: float) -> None:
        self._formats, self._width = formats, width
        self._canvas: Figure | None = None

    def picture(self, figure: object, name: str, table: RunTable) -> Picture:
        """Render an ``hb.Chart`` or a matplotlib figure. ``name`` is unique in the page."""
        with warnings.catch_warnings():
            if set(self._formats) <= {"svg"}:  # its viewer's fonts draw the text, not matplotlib's
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            if isinstance(figure, Chart):
                return self._chart(figure, name, table)
            if isinstance(figure, Figure):
                return self._foreign(figure, name)
        raise InputError(
            f"It is a {type(figure).__name__}. Return an hb.Chart or a matplotlib Figure."
        )

    def _chart(self, chart: Chart, name: str, table: RunTable) -> Picture:
        used, self._canvas = self._canvas, None  # a failure must not spoil the next chart
        figure = draw_chart(chart, Styles(table.results.roster), self._width, used)
        _tag_algorithms(figure, table.algorithms)
        svg, files = self._render(figure, name)
        self._canvas = figure
        return Picture(files=files, inline=_inline(svg))

    def _foreign(self, figure: Figure, name: str) -> Picture:
        svg, files = self._render(figure, name)
        if figure.canvas.manager:  # made by pyplot, which would keep it for ever
            from matplotlib import pyplot

            pyplot.close(figure)
        encoded = base64.b64encode(svg).decode()
        return Picture(files=files, address=f"data:image/svg+xml;base64,{encoded}")

    def _render(self, figure: Figure, name: str) -> tuple[bytes, dict[str, bytes]]:
        files = {suffix: render(figure, suffix, name) for suffix in {"svg", *self._formats}}
        return files["svg"], {suffix: files[suffix] for suffix in self._formats}


def _tag_algorithms(figure: Figure, algorithms: Sequence[str]) -> None:
    """Name the SVG groups that the page's switches hide."""
    artists = [artist for ax in figure.axes for artist in (*ax.lines, *ax.patches)]
    for legend in figure.legends:
        artists += [*legend.get_texts(), *legend.legend_handles]  # type: ignore[list-item]
    numbers = {name: number for number, name in enumerate(algorithms)}
    for serial, artist in enumerate(artists):
        if (number := numbers.get(str(artist.get_label()))) is not None:
            artist.set_gid(f"algorithm-{number}-{serial}")


def _inline(svg: bytes) -> str:
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        _adapt(element)
    for group in root.iter("g"):
        styles = {child.get("style") if child.tag == "use" else None for child in group}
        if len(styles) == 1 and (style := styles.pop()):  # markers: say their colour once
            group.set("style", style)
            for marker in group:
                del marker.attrib["style"]
    root.remove(root.findall("metadata")[0])
    root.attrib = {"viewBox": root.attrib["viewBox"], "aria-hidden": "true"}
    return ElementTree.tostring(root, encoding="unicode")


def _adapt(element: ElementTree.Element) -> None:
    """Make an element small, themed, and harmless beside other figures."""
    element.tag = element.tag.rpartition("}")[2]
    attributes = element.attrib
    if element.tag == "g":  # these names repeat in every figure
        kind, _, rest = attributes.pop("id", "").partition("-")
        if kind == "algorithm":
            attributes["data-algorithm"] = rest.partition("-")[0]
    if link := attributes.pop("{http://www.w3.org/1999/xlink}href", None):
        attributes["href"] = link
    if style := attributes.get("style"):
        attributes["style"] = _COLOUR.sub(lambda found: f"var(--{_THEMED[found[0]]})", style)
    for key in attributes.keys() & {"d", "x", "y"} if "id" not in attributes else ():
        spaced = " ".join(attributes[key].split())
        attributes[key] = _FINE_DIGITS.sub(
            "", spaced if "C" in spaced else spaced.replace(" L", "")
        )
    element.tail = None
    if element.tag != "text":
        element.text = None  # also empties a style sheet that would apply to the whole page
