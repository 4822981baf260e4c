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
        self._predicted: dict[int | None, tuple[int, NDArray[Any]]] = {}  # by node: its latest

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
        self._argument: Callable[[Floats], Any] | None = None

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
        return [self._values([agent], point)[0] for point in points]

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

    def predictions(self, agent: int | None, points: Floats) -> NDArray[Any]:
        """Return points × test samples. The server is None, and predicts with the first cost."""
        assert self.held_out is not None
        if self.ready:
            return np.asarray(self.costs[agent or 0].predict(points, self.held_out.features))
        rows = []
        for point in points:
            # Most clients sit out a round, and predicting is most of the work.
            state = hash(point.tobytes())
            if agent not in self._predicted or self._predicted[agent][0] != state:
                self._predicted[agent] = state, self._prediction(agent or 0, point, self.held_out)
            rows.append(self._predicted[agent][1])
        return np.array(rows, dtype=float)

    def _prediction(self, agent: int, point: Floats, held_out: HeldOut) -> NDArray[Any]:
        ((_, result),) = self._calls("predict", [agent], point, held_out.features)
        samples, what = len(held_out.targets), f"the predictions of agent {agent}"
        values = as_numbers(result, what)
        if values.shape not in ((samples,), (samples, 1)):
            raise InputError(
                f"Expected one label or value for each of the {samples} test samples as {what}, "
                f"and got the shape {values.shape}. For scores by class, return their argmax."
            )
        if "labels" not in self.lacking and values.dtype.kind == "f" and (values % 1 > 0).any():
            self.lacking.add("labels")
        return values.flatten()

    def _values(self, agents: Iterable[int], point: Floats) -> list[float]:
        return [
            value if isinstance(value, float) else _one_number(value, agent)
            for agent, value in self._calls("function", agents, point)
        ]

    def _calls(
        self, name: str, agents: Iterable[int], point: Floats, *more: Any
    ) -> Iterator[tuple[int, Any]]:
        """Call users' costs, each on its own copy of a point, which it is free to change."""
        methods, argument = self._methods[name], self._argument
        for agent in agents:
            try:
                if argument is None:
                    result = self._first_call(methods[agent], point, more)
                    argument = self._argument
                elif more:
                    result = methods[agent](argument(point), *more)
                else:  # a call without * is quicker, which counts for small costs
                    result = methods[agent](argument(point))
            except Exception as error:
                raise InputError(
                    f"{name}() of the cost of agent {agent} raised {type(error).__name__}: {error}"
                ) from error
            yield agent, result

    def _first_call(self, method: Callable[..., Any], point: Floats, more: tuple[Any, ...]) -> Any:
        """Find out whether the costs take the form of the snapshots, or plainer numpy data."""
        refusals = []
        for argument in self._layout.arguments:
            try:
                result = method(argument(point), *more)
            except (TypeError, ValueError, AttributeError, LookupError, RuntimeError) as refusal:
                refusals.append(refusal)
            else:
                self._argument = argument
                return result
        raise refusals[0]


def _one_number(value: Any, agent: int) -> float:
    number = as_numbers(value, f"the cost of agent {agent}")
    if number.size != 1:
        raise InputError(
            f"Expected one number as the cost of agent {agent}, and got the shape {number.shape}."
        )
    return float(number.item())
