"""One colour, line style and marker for each algorithm, the same in every figure."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_heurbench.errors import InputError

FIGURE_FORMATS = ("svg", "pdf", "png")
COLUMN_WIDTH = 3.4  # inches: one column of a two-column paper

INK, MUTED, GRID = "#1a1a1a", "#767676", "#e3e3e3"
# Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
# 7 colours and 6 dash patterns give 42 different pairs.
DASHES: tuple[tuple[float, ...], ...] = (
    (), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (3, 1, 1, 1, 1, 1),
)  # fmt: skip
MARKERS = "osD^vPX<>*ph"


@dataclass(frozen=True, slots=True)
class Style:
    colour: str
    dashes: tuple[float, ...]  # in line widths; none for a solid line
    marker: str


class Styles:
    """Gives an algorithm one style in all experiments, and never that of one it is drawn with."""

    def __init__(self, roster: Iterable[Iterable[str]]) -> None:
        groups = [list(group) for group in roster]
        self._numbers: dict[str, int] = {}
        for name in dict.fromkeys(itertools.chain(*groups)):
            rivals = (rival for group in groups if name in group for rival in group)
            self._numbers[name] = _first_free(self._numbers.get(rival) for rival in rivals)

    def among(self, names: Iterable[str]) -> dict[str, Style]:
        """Return the styles of one figure's names. One that is no algorithm gets a free style."""
        numbers = {name: self._numbers.get(name) for name in names}
        styles = {}
        for name, number in numbers.items():
            if number is None:
                numbers[name] = number = _first_free(numbers.values())
            styles[name] = Style(
                COLOURS[number % len(COLOURS)],
                DASHES[number % len(DASHES)],
                MARKERS[number % len(MARKERS)],
            )
        return styles


def require_width(inches: float) -> float:
    if not isinstance(inches, int | float) or not 2 <= inches <= 20:
        raise InputError(f"The width is in inches, from 2 to 20, not {inches!r}. A column is 3.4.")
    return inches


def _first_free(taken: Iterable[int | None]) -> int:
    used = set(taken)
    return next(number for number in itertools.count() if number not in used)
