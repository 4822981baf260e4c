"""Figures, tables and sections as plain data, which each medium renders in its own way.

All text is plain text: no renderer reads markup or mathematics in it.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_heurbench.errors import InputError

MarkKind: TypeAlias = Literal["line", "steps", "points", "band", "stepped band", "guide", "bar"]


@dataclass(frozen=True, slots=True)
class Mark:
    """One curve, cloud or band. An algorithm's name gives it that algorithm's colour and style."""

    kind: MarkKind
    name: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]  # a band's lower edge
    high: NDArray[np.float64] | None = None  # a band's upper edge
    faint: bool = False


@dataclass(slots=True)
class Panel:
    """One pair of axes. Values that a log axis cannot show lie beyond its lower edge."""

    title: str = ""
    _: KW_ONLY
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    percent_x: bool = False  # show 0.05 as 5%
    percent_y: bool = False
    seconds_x: bool = False  # show 0.002 as 2 ms
    seconds_y: bool = False
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    y_names: dict[float, str] | None = None  # names at these heights, in place of a y scale
    legend: dict[str, str] = field(default_factory=dict)  # words to follow a name in the legend
    marks: list[Mark] = field(default_factory=list)

    def line(self, name: str, x: ArrayLike, y: ArrayLike) -> None:
        """Join points with straight lines."""
        self._add("line", name, x, y)

    def steps(self, name: str, x: ArrayLike, y: ArrayLike) -> None:
        """Draw a right-continuous step function. An ``x`` of ±inf reaches the panel's edge."""
        self._add("steps", name, x, y)

    def points(self, name: str, x: ArrayLike, y: ArrayLike, *, faint: bool = False) -> None:
        """Draw markers; ``faint`` ones are small, for a cloud of single runs."""
        self._add("points", name, x, y, faint=faint)

    def band(
        self, name: str, x: ArrayLike, low: ArrayLike, high: ArrayLike, *, steps: bool = False
    ) -> None:
        """Shade the region between two lines, or between two step functions."""
        self._add("stepped band" if steps else "band", name, x, low, high)

    def guide(self, x: ArrayLike, y: ArrayLike, name: str = "") -> None:
        """Draw a thin grey line that belongs to no algorithm, in the legend if it is named."""
        self._add("guide", name, x, y)

    def bar(self, start: float, stop: float, y: float) -> None:
        """Draw a thick horizontal stroke that belongs to no algorithm."""
        self._add("bar", "", [start, stop], [y, y])

    def _add(self, kind: MarkKind, name: str, *values: ArrayLike, faint: bool = False) -> None:
        x, y, *high = columns = [np.array(value, dtype=float, ndmin=1) for value in values]
        if any(column.shape != (len(x),) for column in columns):
            shapes = " and ".join(str(column.shape) for column in columns)
            raise InputError(f"Give {name!r} flat sequences of one length, not shapes {shapes}.")
        self.marks.append(Mark(kind, str(name), x, y, high[0] if high else None, faint))


class Chart:
    """A figure of one or more panels, with one legend.

    ``caption`` says in one line how to read it. ``section`` is the title of the report's section
    that shows it. ``axes`` are defaults for its panels: any keyword of ``Panel``.

    >>> chart = Chart("Moves", "Lower is better.", x_label="cities", y_label="moves", log_y=True)
    >>> chart.panel().line("two_opt", [10, 20, 40], [31, 140, 610])
    """

    def __init__(self, title: str, caption: str = "", *, section: str = "", **axes: Any) -> None:
        Panel(**axes)  # a misspelt keyword fails here, in the caller's line
        self.title = title
        self.caption = caption
        self.section = section
        self.panels: list[Panel] = []
        self._axes = axes

    def panel(self, title: str = "", **axes: Any) -> Panel:
        """Return the panel with this title, adding it first if it is new."""
        for panel in self.panels:
            if panel.title == title:
                return panel
        self.panels.append(Panel(title, **{**self._axes, **axes}))
        return self.panels[-1]

    @property
    def empty(self) -> bool:
        return not any(len(mark.x) for panel in self.panels for mark in panel.marks)


@dataclass(frozen=True, slots=True)
class Cell:
    """A table's entry. One with a ``value`` is a number: aligned right, and sorted by it."""

    text: str
    value: float | None = None
    best: bool = False  # shown in bold
    tone: Literal["good", "bad", ""] = ""  # a colour, where the medium has any

    @classmethod
    def of(cls, entry: object) -> Cell:
        """Wrap text, a number or ``None``, which is shown as a dash."""
        if isinstance(entry, Cell):
            return entry
        if entry is None or (isinstance(entry, float) and np.isnan(entry)):
            return cls("–")
        if isinstance(entry, bool) or not isinstance(entry, numbers.Real):
            return cls(str(entry))
        number = float(entry)
        if isinstance(entry, numbers.Integral):
            return cls(f"{int(entry):,}", number)
        return cls(f"{number:,.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}", number)


class Table:
    """Rows of text, numbers, ``None`` or ``Table.Cell``s under column titles.

    >>> Table("Restarts", ["algorithm", "mean"], [["annealing", 2.5]]).rows[0][1].text
    '2.5'
    """

    Cell = Cell

    def __init__(
        self,
        title: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[object]],
        caption: str = "",
    ) -> None:
        self.title = title
        self.columns = [str(column) for column in columns]
        self.rows = [[Cell.of(entry) for entry in row] for row in rows]
        self.caption = caption
        for number, row in enumerate(self.rows, start=1):
            if len(row) != len(self.columns):
                raise InputError(
                    f"Row {number} of the table {title!r} has {len(row)} entries for "
                    f"{len(self.columns)} columns. Put None where there is no value."
                )

    @property
    def empty(self) -> bool:
        return not self.rows

    @cached_property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        columns = range(len(self.columns))
        return [any(row[column].value is not None for row in self.rows) for column in columns]


@dataclass(frozen=True, slots=True)
class Code:
    """Lines to copy as they are, such as a command."""

    text: str


@dataclass(frozen=True, slots=True, init=False)
class Section:
    """A titled part of the report: paragraphs of text, tables, charts and ``Section.Code``.

    Sections of one title are joined, and one without content is left out.

    >>> Section("Restarts", "Each run restarts when it stalls.", None).blocks
    ('Each run restarts when it stalls.',)
    """

    title: str
    blocks: tuple[Block, ...]

    Code = Code

    def __init__(self, title: str, *blocks: Block | None) -> None:
        for block in blocks:
            if not isinstance(block, str | Table | Chart | Code | None):
                raise InputError(
                    f"The section {title!r} was given a {type(block).__name__}. Pass each text, "
                    "hb.Table or hb.Chart as an argument of its own."
                )
        kept = tuple(block for block in blocks if block and not getattr(block, "empty", False))
        object.__setattr__(self, "title", title)
        object.__setattr__(self, "blocks", kept)


Block: TypeAlias = str | Table | Chart | Code
