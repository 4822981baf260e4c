"""The costs, optimum and test data of a run, evaluated for metrics and off the counters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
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

__tracebackhide__ = True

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
        self._methods: dict[str, list[Any]] = {
            name: [getattr(cost, name, None) for cost in costs] for name in COST_METHODS
        }
        self.lacking = {
            name for name in COST_METHODS if not all(map(callable, self._methods[name]))
        }
        self.lacking |= {"server", "selections"}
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
        self._argument: Callable[[Any], Any] | None = np.ndarray.copy if layout.is_flat else None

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
        return np.array([sum(self._values(agents, point)) / len(agents) for point in points])

    def own_value(self, agent: int, points: Floats) -> Any:
        """Return one agent's cost at each point."""
        if self.ready:
            return self.costs[agent].function(points)
        return [value for point in points for value in self._values([agent], point)]

    def mean_gradient(self, points: Floats) -> Floats:
        """Return the mean of the agents' gradients at each point."""
        agents = range(len(self.costs))
        if self.ready:
            return np.asarray(sum(cost.gradient(points) for cost in self.costs) / len(agents))
        totals, flat = np.zeros(points.shape), points.shape[1:]
        for point, total in zip(points, totals, strict=True):
            for agent, slope in self._calls("gradient", agents, point):
                if type(slope) is not np.ndarray or slope.shape != flat:
                    slope = self._layout.flat(slope, f"the gradient of agent {agent}")
                total += slope
        return totals / len(agents)

    def predictions(self, agent: int, points: Floats) -> NDArray[Any]:
        """Return one agent's predictions for the test data, as points × samples."""
        assert self.held_out is not None
        features, samples = self.held_out.features, len(self.held_out.targets)
        if self.ready:
            return np.asarray(self.costs[agent].predict(points, features))
        predicted, what = np.empty((len(points), samples)), f"the predictions of agent {agent}"
        for point, row in zip(points, predicted, strict=True):
            ((_, result),) = self._calls("predict", [agent], point, features)
            values = as_numbers(result, what)
            if values.shape not in ((samples,), (samples, 1)):
                raise InputError(
                    f"Expected one label or value for each of the {samples} test samples as "
                    f"{what}, and got the shape {values.shape}."
                )
            row[:] = values.ravel()
            if "labels" not in self.lacking and values.dtype.kind == "f" and (row % 1 > 0).any():
                self.lacking.add("labels")
        return predicted

    def _values(self, agents: Iterable[int], point: Floats) -> list[float]:
        return [
            value if isinstance(value, float) else _one_number(value, agent)
            for agent, value in self._calls("function", agents, point)
        ]

    def _calls(
        self, name: str, agents: Iterable[int], point: Floats, *more: Any
    ) -> Iterator[tuple[int, Any]]:
        """Call users' costs, each on its own copy of a point, which it is free to change."""
        methods = self._methods[name]
        for agent in agents:
            try:
                if self._argument is None:
                    result = self._first_call(methods[agent], point, more)
                else:
                    result = methods[agent](self._argument(point), *more)
            except Exception as error:
                raise InputError(
                    f"{name}() of the cost of agent {agent} raised {type(error).__name__}: {error}"
                ) from error
            yield agent, result

    def _first_call(self, method: Callable[..., Any], point: Floats, more: tuple[Any, ...]) -> Any:
        """Find out whether the costs of a layered model take its layers or one flat vector."""
        try:
            result = method(self._layout.shaped(point), *more)
        except (TypeError, ValueError, AttributeError, LookupError):
            result = method(point.copy(), *more)
            self._argument = np.ndarray.copy
        else:
            self._argument = self._layout.shaped
        return result


def _one_number(value: Any, agent: int) -> float:
    number = as_numbers(value, f"the cost of agent {agent}")
    if number.size != 1:
        raise InputError(
            f"Expected one number as the cost of agent {agent}, and got the shape {number.shape}."
        )
    return float(number.item())
