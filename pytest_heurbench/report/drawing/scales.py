"""What an axis shows: its range, and the points of a long curve that the eye can tell apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.report.model import Mark, Panel

_MARGIN = 0.04
_FEWEST_DECADES = 0.75
_LARGEST = 1e300  # beyond it, margins and ticks overflow
_CURVE_COLUMNS = 150  # across a panel: under half a millimetre each
_CLOUD_POINTS = 1500  # in a panel


@dataclass(frozen=True, slots=True)
class Scale:
    """A linear or logarithmic axis between two limits."""

    low: float
    high: float
    log: bool

    @classmethod
    def around(
        cls, columns: Sequence[Floats], log: bool, limits: tuple[float, float] | None
    ) -> Scale:
        """Fit an axis to values or to given limits, with a margin so that no edge hides a line."""
        values = np.concatenate([[], *columns]) if limits is None else np.array(limits, float)
        values = values[np.abs(values) <= _LARGEST]
        log = log and bool((values > 0).any())
        if log:
            values = np.log10(np.maximum(values[values > 0], 1 / _LARGEST))
        low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
        margin = _MARGIN * (high - low)
        if margin <= 1e-12 * abs(high):
            margin = 0.3 if log else abs(high) / 10 or 0.01
        if log and limits is None:  # leave room for round ticks, and do not magnify noise
            margin = max(margin, (_FEWEST_DECADES - (high - low)) / 2)
        ends = np.array([low - margin, high + margin])
        low, high = 10 ** np.clip(ends, -302, 302) if log else ends
        return cls(float(low), float(high), log)

    def position(self, values: Floats) -> Floats:
        """Return 0 at the lower limit and 1 at the upper."""
        low, high = self.low, self.high
        if self.log:
            values, low, high = np.log(values), np.log(low), np.log(high)
        return (values - low) / (high - low)

    def near(self, values: Floats) -> Floats:
        """Move infinities, and all else that the axis cannot show, just beyond its limits."""
        if self.log:
            return np.clip(values, self.low / 10, self.high * 10)
        reach = self.high - self.low
        return np.clip(values, self.low - reach, self.high + reach)


def scales_of(panel: Panel) -> tuple[Scale, Scale]:
    """Return a panel's x and y scales."""
    ys = [y for mark in panel.marks for y in (mark.y, mark.high) if y is not None]
    return (
        Scale.around([mark.x for mark in panel.marks], panel.log_x, panel.x_limits),
        Scale.around(ys, panel.log_y, panel.y_limits),
    )


def drawable(panel: Panel, x: Scale, y: Scale) -> list[Mark]:
    """Return the panel's marks with finite values, and no more of them than can be seen."""
    clouds = sum(mark.kind == "points" for mark in panel.marks)
    marks = []
    for mark in panel.marks:
        heights = np.where(mark.y == np.inf, np.nan, mark.y) if mark.kind == "line" else mark.y
        high = None if mark.high is None else y.near(mark.high)
        mark = replace(mark, x=x.near(mark.x), y=y.near(heights), high=high)
        across, up = x.position(mark.x), y.position(mark.y)
        if mark.kind == "points":
            kept = _distinct_points(across, up, _CLOUD_POINTS // clouds)
        else:
            kept = _outline(across, up)
        high = None if high is None else high[kept]
        marks.append(replace(mark, x=mark.x[kept], y=mark.y[kept], high=high))
    return marks


def _outline(across: Floats, up: Floats) -> np.ndarray:
    """Keep the first, last, lowest and highest point of each stretch within one thin column."""
    if len(across) <= 2 * _CURVE_COLUMNS:
        return np.arange(len(across))
    column = np.where(np.isnan(up), -np.inf, np.floor(across * _CURVE_COLUMNS))
    changes = column[1:] != column[:-1]
    first = np.flatnonzero(np.r_[True, changes])
    last = np.r_[first[1:], len(across)] - 1
    by_height = np.lexsort((up, np.r_[0, np.cumsum(changes)]))
    return np.unique(np.concatenate([first, last, by_height[first], by_height[last]]))


def _distinct_points(across: Floats, up: Floats, most: int) -> np.ndarray:
    """Keep one point in each cell of a grid that is fine enough to leave at most ``most``."""
    kept = np.flatnonzero((np.abs(across - 0.5) <= 0.5) & (np.abs(up - 0.5) <= 0.5))
    cells = 400
    while len(kept) > most and cells > 8:
        cell = np.floor(across[kept] * cells) * (cells + 1) + np.floor(up[kept] * cells)
        kept = kept[np.unique(cell, return_index=True)[1]]
        cells = cells * 4 // 5
    return kept
