"""The costs, optimum and test data of a run, evaluated for metrics and off the counters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.costs import LeastSquares, Logistic
from pytest_heurbench.network.layout import Layout, as_numbers
from pytest_heurbench.network.metric import NEEDS, Metric
from pytest_heurbench.network.scores import HeldOut

COST_METHODS = frozenset({"function", "gradient", "predict"})


class Problem:
    """What ``attach`` was given. Its methods take a stack of flat, finite points."""

    def __init__(
        self, costs: Sequence[Any], x_optimal: Any, test_data: Any, average: str | None
    ) -> None:
        self.costs, self.test_data = costs, test_data
        # A subclass may change the formulas, and need not cope with stacks of points.
        self.ready = all(type(cost) in (LeastSquares, Logistic) for cost in costs)
        self.held_out = None if test_data is None else HeldOut(test_data, costs, average)
        self.x_optimal: Floats | None = None
        self.lacking = {"server", "selections"} | {
            method
            for method in COST_METHODS
            if not all(callable(getattr(cost, method, None)) for cost in costs)
        }
        if x_optimal is None:
            self.lacking.add("x_optimal")
        if self.held_out is None:
            self.lacking.add("test_data")
        elif not self.held_out.has_labels:
            self.lacking.add("labels")
        self._given_optimum = x_optimal

    def adopt(self, layout: Layout) -> None:
        """Learn the form of the states, from the first snapshot."""
        for agent, cost in enumerate(self.costs):
            if self.ready and cost.dimension != layout.size:
                raise InputError(
                    f"The states have the shape {layout.form}, but the cost of agent {agent} has "
                    f"{cost.dimension} features. Pass states as agents × dimension."
                )
        if self._given_optimum is not None:
            self.x_optimal = layout.flat(self._given_optimum, "x_optimal")
            if not np.isfinite(self.x_optimal).all():
                raise InputError("x_optimal holds NaN or infinity. Leave it out if it is unknown.")
        self._layout = layout
        self._flat_argument: bool | None = True if layout.is_flat else None

    def reason(self, metric: Metric, yet_to_come: Iterable[str] = ()) -> str | None:
        """Return why a metric is unavailable, or None."""
        lacking = self.lacking.difference(yet_to_come)
        return next((NEEDS[need] for need in metric.needs if need in lacking), None)

    @property
    def widest(self) -> int:
        """The most numbers that evaluating one cost at one point holds at once."""
        samples = max(cost.n_samples for cost in self.costs) if self.ready else 1
        return max(samples, len(self.held_out.targets) if self.held_out else 1)

    @cached_property
    def optimal_value(self) -> float:
        assert self.x_optimal is not None
        return float(self.mean_value(self.x_optimal[None])[0])

    def mean_value(self, points: Floats) -> Floats:
        """Return the mean of the agents' costs at each point."""
        agents = range(len(self.costs))
        if self.ready:
            return np.asarray(sum(cost.function(points) for cost in self.costs) / len(agents))
        sums = [sum([self._value(agent, point) for agent in agents]) for point in points]
        return np.divide(sums, len(agents))

    def own_value(self, agent: int, points: Floats) -> Any:
        """Return one agent's cost at each point."""
        if self.ready:
            return self.costs[agent].function(points)
        return [self._value(agent, point) for point in points]

    def mean_gradient(self, points: Floats) -> Floats:
        """Return the mean of the agents' gradients at each point."""
        if self.ready:
            return np.asarray(sum(cost.gradient(points) for cost in self.costs) / len(self.costs))
        totals = np.zeros_like(points)
        for point, total in zip(points, totals, strict=True):
            for agent in range(len(self.costs)):
                slope = self._call(agent, "gradient", point)
                if type(slope) is not np.ndarray or slope.shape != total.shape:
                    slope = self._layout.flat(slope, f"the gradient of agent {agent}")
                total += slope
        return totals / len(self.costs)

    def predictions(self, agent: int, points: Floats) -> NDArray[Any]:
        """Return one agent's predictions for the test data, as points × samples."""
        assert self.held_out is not None
        features, samples = self.held_out.features, len(self.held_out.targets)
        if self.ready:
            return np.asarray(self.costs[agent].predict(points, features))
        rows = []
        for point in points:
            what = f"the predictions of agent {agent}"
            row = as_numbers(self._call(agent, "predict", point, features), what)
            if row.shape not in ((samples,), (samples, 1)):
                raise InputError(
                    f"Expected one label or value for each of the {samples} test samples as "
                    f"{what}, and got the shape {row.shape}."
                )
            rows.append(row.flatten())
        predicted = np.array(rows)
        if predicted.dtype.kind == "f" and (predicted % 1 > 0).any():
            self.lacking.add("labels")
        return predicted

    def _value(self, agent: int, point: Floats) -> float:
        value = self._call(agent, "function", point)
        if isinstance(value, float):
            return value
        number = as_numbers(value, f"the cost of agent {agent}")
        if number.size != 1:
            raise InputError(
                f"Expected one number as the cost of agent {agent}, and got the shape "
                f"{number.shape}."
            )
        return float(number.item())

    def _call(self, agent: int, name: str, point: Floats, *more: Any) -> Any:
        """Call a user's cost on a copy of a point, which it is free to change."""
        method = getattr(self.costs[agent], name)
        try:
            if self._flat_argument:
                return method(point.copy(), *more)
            if self._flat_argument is None:
                return self._first_call(method, point, more)
            return method(self._layout.shaped(point), *more)
        except Exception as error:
            raise InputError(
                f"{name}() of the cost of agent {agent} raised {type(error).__name__}: {error}"
            ) from error

    def _first_call(self, method: Callable[..., Any], point: Floats, more: tuple[Any, ...]) -> Any:
        """Find out whether the costs of a layered model take its layers or one flat vector."""
        try:
            result = method(self._layout.shaped(point), *more)
        except (TypeError, ValueError, AttributeError, LookupError):
            result = method(point.copy(), *more)
            self._flat_argument = True
        else:
            self._flat_argument = False
        return result
