"""Wraps an objective function so that it counts, traces, and ends the run at the budget."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from pytest_heurbench.capture.budget import budget_spent
from pytest_heurbench.capture.trace import Tracer
from pytest_heurbench.capture.values import as_objective, first_not_finite
from pytest_heurbench.errors import InputError

__tracebackhide__ = True

_SCALARS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
_NOTHING: Any = object()
_NAME = "The value of a tracked function"


def tracked(function: Callable[..., Any], tracer: Tracer) -> Callable[..., Any]:
    """Return the wrapper. Its common case, a number that is no improvement, makes no call."""
    clock, minimise = tracer.clock, tracer.minimise
    timed = clock.limit < math.inf
    most = int(min(tracer.max_evaluations, 2**62))
    bar: Any = math.nan  # no value is worse than NaN, so the first one is looked at

    @functools.wraps(function, updated=())
    def wrapper(x: Any = _NOTHING, /, *args: Any, **kwargs: Any) -> Any:
        nonlocal bar
        count = tracer.count
        if count[0] >= most or (timed and perf_counter() >= clock.deadline):
            raise budget_spent()
        if x is _NOTHING:
            value = function(**kwargs)
        else:
            value = function(x, *args, **kwargs) if args or kwargs else function(x)
        if type(value) in _SCALARS:
            count[0] += 1
            if value >= bar if minimise else value <= bar:
                return value
            _offer(tracer, value, count[0])
            if tracer.best is not None:
                bar = tracer.best
        elif isinstance(value, list) or getattr(value, "ndim", 0) > 0:
            _offer_population(tracer, value, most)
        else:
            count[0] += 1
            with_gradient = isinstance(value, tuple) and len(value) > 1 and np.ndim(value[1]) > 0
            _offer(tracer, value[0] if with_gradient else value, count[0])
        return value

    return wrapper


def _offer(tracer: Tracer, value: Any, evaluation: int) -> None:
    """Trace a value. NaN and infinity are how functions refuse a point, so they are no solution."""
    objective = as_objective(value, _NAME)
    if first_not_finite(objective) is None:
        tracer.offer(objective, None, None, tracer.clock.elapsed, evaluation)


def _offer_population(tracer: Tracer, values: Any, most: int) -> None:
    """Count one evaluation a member, in order. Members beyond the budget do not count."""
    before = tracer.count[0]
    if not isinstance(values, list | np.ndarray):
        values = np.array(values.tolist())  # a tensor, perhaps on another device
    if isinstance(values, np.ndarray):
        if values.ndim > 1 and values.size != len(values):
            raise InputError(
                f"A tracked function returned an array of shape {values.shape}. "
                "It must return one objective, or one for each member of a population."
            )
        values = values.reshape(-1)
    within = values[: most - before]
    tracer.count[0] += len(within)
    for position in _candidates(tracer, within):
        _offer(tracer, within[position], before + position + 1)
    if len(within) < len(values):
        raise budget_spent()


def _candidates(tracer: Tracer, values: Any) -> Any:
    """Return the positions that may be improvements."""
    if isinstance(values, list) or values.dtype.kind not in "fiu" or not len(values):
        return range(len(values))
    better = np.fmin if tracer.minimise else np.fmax
    extreme = better.reduce(values).item()
    if math.isinf(extreme):
        return range(len(values))
    if not tracer.improves(extreme):
        return ()
    so_far = better.accumulate(values)
    return [0, *(np.flatnonzero(so_far[1:] != so_far[:-1]) + 1).tolist()]
