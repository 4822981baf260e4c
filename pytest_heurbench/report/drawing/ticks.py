"""Few ticks with plain labels. Matplotlib's own, with mathtext, cost most of a figure's time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from pytest_heurbench.wording import time_text

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
DIGIT_WIDTH = 0.62  # of the font's size


def set_ticks(axis: Axis, unit: str, font_size: float) -> None:
    """Give an axis as many round ticks as its length has room for. ``unit`` is %, s or none."""
    locator = _Ticks(unit, font_size)
    axis.set_major_locator(locator)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: locator.label(value)))


class _Ticks(Locator):
    def __init__(self, unit: str, font_size: float) -> None:
        self._unit = unit
        self._font_size = font_size
        self._labels: dict[float, str] = {}

    def __call__(self) -> Sequence[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        horizontal = axis is axis.axes.xaxis
        length = axis.axes.bbox.size[0 if horizontal else 1] * 72 / axis.axes.figure.dpi
        low, high = sorted(axis.get_view_interval())
        log = axis.get_scale() == "log"
        ticks, self._labels = _choose(
            low, high, log, self._unit, length / self._font_size, horizontal
        )
        return ticks

    def label(self, value: float) -> str:
        return self._labels.get(value) or f"{value:g}"


@lru_cache(maxsize=256)
def _choose(
    low: float, high: float, log: bool, unit: str, room: float, horizontal: bool
) -> tuple[list[float], dict[float, str]]:
    """Return the densest ticks whose labels keep apart. ``room`` is in font sizes."""
    spread = np.log if log else np.asarray
    per_unit = room / (spread(high) - spread(low))
    candidates = _log_ticks(low, high) if log else _linear_ticks(low, high)
    options = [[float(tick) for tick in ticks if low <= tick <= high] for ticks in candidates]
    options = [ticks for ticks in options if len(ticks) > 1] or [[low, high]]
    for ticks in (*options, options[-1][::2], options[-1][:: len(options[-1]) - 1]):
        labels = _labels(ticks, log, unit)
        needed = DIGIT_WIDTH * max(map(len, labels)) + 0.7 if horizontal else 1.9
        if 1 < len(ticks) <= 7 and np.diff(spread(ticks)).min() * per_unit >= needed:
            break
    return ticks, dict(zip(ticks, labels, strict=True))


def _linear_ticks(low: float, high: float) -> Iterator[Sequence[float]]:
    for bins in (6, 5, 4, 3, 2):
        yield MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)


def _log_ticks(low: float, high: float) -> Iterator[Sequence[float]]:
    if high < 5 * low:
        yield from _linear_ticks(low, high)
        return
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high < 300 * low:
        for digits in ((1, 2, 5), (1, 3)):
            yield [digit * 10.0**power for power in powers for digit in digits]
    for stride in (1, 2, 3, 4, 5, 10, 20, 50, 100, 200):
        yield [10.0**power for power in powers if power % stride == 0]


def _labels(ticks: list[float], log: bool, unit: str) -> list[str]:
    """Write all the ticks of an axis in one notation."""
    if unit == "s" and min(ticks) >= 0:
        return [time_text(tick, 6) if tick < 1 else f"{tick:,.12g} s" for tick in ticks]
    values = [100 * tick if unit == "%" else tick for tick in ticks]
    sizes = [abs(value) for value in values if value] or [1.0]
    if min(sizes) < 0.000_999 or max(sizes) > (1e4 if log else 1e9):
        texts = [_scientific(value) for value in values]
    elif max(sizes) >= 1e4 and not log and all(size % 500 == 0 for size in sizes):
        scale, letter = (1e6, "M") if max(sizes) >= 1e6 else (1e3, "k")
        texts = [f"{value / scale:.12g}{letter}" if value else "0" for value in values]
    else:
        texts = [f"{value + 0.0:.12g}" for value in values]
    return [text.replace("-", "−") + unit for text in texts]


def _scientific(value: float) -> str:
    if not value:
        return "0"
    digits, power = f"{value:.11e}".split("e")
    digits = digits.rstrip("0").rstrip(".")
    return f"{'' if digits == '1' else f'{digits}×'}10{str(int(power)).translate(_RAISED)}"
