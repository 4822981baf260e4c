"""The best objective and bounds so far, against time and evaluations, in bounded space."""

from __future__ import annotations

import math
from collections.abc import MutableSequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pytest_heurbench.capture.clock import Clock
from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Objective, Trace

if TYPE_CHECKING:
    from pytest_heurbench.capture.mirror import Mirror

__tracebackhide__ = True

# time, evaluations, objective, lb, ub
Point: TypeAlias = tuple[float, int, Objective | None, Objective | None, Objective | None]

MOST_POINTS = 400
_THIN_AT = 4096
_LOG_CELLS, _LINEAR_CELLS, _LATEST = 220, 128, 48  # with two first points, under MOST_POINTS


class Tracer:
    """Keeps the points at which the objective or a bound improved within the budget."""

    best: Objective | None = None
    lb: Any = None
    ub: Any = None
    found_late = False  # a better objective came after the budget
    mirror: Mirror | None = None

    def __init__(self, clock: Clock, minimise: bool, max_evaluations: int | None) -> None:
        self.clock = clock
        self.minimise = minimise
        self.max_evaluations = math.inf if max_evaluations is None else max_evaluations
        self.points: list[Point] = []
        self.count: MutableSequence[int] = [0]  # a cell, which isolation moves to shared memory

    def __reduce__(self) -> str:
        raise InputError(
            "A run and its tracked functions cannot be sent to another process, where their "
            "evaluations would go uncounted. Track the function that maps over the workers."
        )

    def improves(self, objective: Any) -> bool:
        if self.best is None:
            return True
        try:
            return bool(objective < self.best if self.minimise else objective > self.best)
        except TypeError:
            raise InputError(
                f"The objectives {self.best} and {objective} cannot be compared. "
                "Give a number every time, or a tuple every time."
            ) from None

    def offer(self, objective: Any, lb: Any, ub: Any, time: float, evaluations: int) -> None:
        """Add a point if any of these finite values is an improvement within the budget."""
        better = objective is not None and self.improves(objective)
        if time > self.clock.limit or evaluations > self.max_evaluations:
            self.found_late |= better
            return
        if better:
            self.best = objective
        if lb is not None and (self.lb is None or lb > self.lb):
            self.lb, better = lb, True
        if ub is not None and (self.ub is None or ub < self.ub):
            self.ub, better = ub, True
        if better:
            point = (time, evaluations, self.best, self.lb, self.ub)
            self.points.append(point)
            if len(self.points) >= _THIN_AT or (self.mirror and not self.mirror.append(point)):
                self.replace(thinned(self.points))

    def replace(self, points: list[Point]) -> None:
        self.points = points
        if points:
            self.best, self.lb, self.ub = points[-1][2:]
        if self.mirror:
            self.mirror.rewrite(points)

    def trace(self) -> Trace:
        """Return the points as a record holds them. There must be at least one."""
        time, evaluations, objective, lb, ub = map(list, zip(*thinned(self.points), strict=True))
        return Trace(
            objective=objective,
            time=[round(moment, 9) for moment in np.maximum.accumulate(time).tolist()],
            evaluations=evaluations if evaluations[-1] else None,
            lb=None if self.lb is None else lb,
            ub=None if self.ub is None else ub,
        )


def thinned(points: list[Point]) -> list[Point]:
    """Return at most ``MOST_POINTS`` of the points, with the first and the latest ones.

    It keeps the last point in each cell of a logarithmic and of a linear grid, so the trace is
    exact at the cells' edges and never flatters the run between them. Coarser grids nest in
    finer ones, so thinning again adds no error. Evaluations, which repeat, are preferred to time.
    """
    if len(points) <= MOST_POINTS:
        return points
    counted = points[-1][1] > points[0][1]
    axis = np.array([point[1 if counted else 0] for point in points], dtype=float).clip(1e-9)
    logarithm = np.log2(axis)
    keep = _last_in_cells(logarithm, _LOG_CELLS) | _last_in_cells(axis, _LINEAR_CELLS)
    first_solution = next((i for i, point in enumerate(points) if point[2] is not None), 0)
    keep[[0, first_solution]] = keep[-_LATEST:] = True
    return [points[index] for index in np.flatnonzero(keep).tolist()]


def _last_in_cells(axis: Any, most: int) -> Any:
    """Mark the last value in each cell of the finest binary grid with ``most`` cells in use."""
    axis = np.maximum.accumulate(axis)
    width = 2.0 ** math.floor(math.log2(max(axis[-1] - axis[0], 1e-9) / (4 * most)))
    while True:
        last = np.diff(np.floor(axis / width), append=np.inf) > 0
        if np.count_nonzero(last) <= most:
            return last
        width *= 2
