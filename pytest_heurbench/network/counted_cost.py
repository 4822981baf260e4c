"""The wrapper that counts an algorithm's calls on a cost."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.network.counters import CALLS, Counters
from pytest_heurbench.network.layout import as_numbers

__tracebackhide__ = True

_BATCH_PARAMETERS = ("batch", "indices")
_INNER_CALLS = ("gradient", "hessian")


class CountedCost:
    """Stands in for a cost. Attributes other than the counted methods are the cost's own."""

    __wrapped__: Any

    def __init__(self, cost: Any, agent: int, counters: Counters) -> None:
        methods = {
            call: _counted(cost, call, agent, counters.cells(f"{call}_calls"))
            for call in CALLS
            if callable(getattr(cost, call, None))
        }
        if "proximal" in methods and hasattr(cost, "__dict__"):
            inner = {call: methods[call] for call in _INNER_CALLS if call in methods}
            methods["proximal"] = _counting_inside(methods["proximal"], vars(cost), inner)
        vars(self).update(methods, __wrapped__=cost)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # copy and pickle look for these before there is a cost
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __repr__(self) -> str:
        return f"<counted {self.__wrapped__!r}>"


def _counted(cost: Any, call: str, agent: int, cells: Any) -> Callable[..., Any]:
    method = getattr(cost, call)
    keyword, position = _batch_parameter(method)
    kinds_seen: set[bool] = set()

    def counted(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        batch = args[position] if len(args) > position else kwargs.get(keyword)
        samples = getattr(cost, "n_samples", None)
        if samples is None:
            kinds_seen.add(batch is None)
            if len(kinds_seen) > 1:
                raise InputError(
                    f"Agent {agent}'s {call}() is called both with and without a batch. Give the "
                    "cost an n_samples attribute, so that a full call weighs all its samples."
                )
        cells[agent] += (samples or 1) if batch is None else _batch_size(batch, samples)
        return result

    return counted


def _batch_parameter(method: Callable[..., Any]) -> tuple[str, int]:
    """Return the name and the position by which a method takes a mini-batch."""
    try:
        parameters = inspect.signature(method).parameters
    except ValueError:  # a compiled function need not have a signature
        parameters = inspect.Signature().parameters
    for position, name in enumerate(parameters):
        if name in _BATCH_PARAMETERS:
            return name, position
    return _BATCH_PARAMETERS[0], 2**31


def _batch_size(batch: Any, samples: int | None) -> int:
    """Return the samples in indices, a slice, a mask, or a pair of features and targets."""
    if isinstance(batch, slice):
        return len(range(samples or batch.stop)[batch])
    if isinstance(batch, str | dict) or not hasattr(batch, "__len__"):
        raise InputError(
            f"Cannot count the samples in the batch {batch!r:.60}. Pass their indices, or give "
            f"the cost's parameter a name other than {' and '.join(_BATCH_PARAMETERS)}."
        )
    if isinstance(batch, tuple | list):
        if len(batch) == 2 and getattr(batch[0], "shape", None):
            return len(batch[0])
        is_mask = bool(batch) and isinstance(batch[0], bool | np.bool_)
    elif isinstance(batch, np.ndarray):
        is_mask = batch.dtype.kind == "b"
    else:
        is_mask = str(getattr(batch, "dtype", "")).endswith("bool")
    return int(np.count_nonzero(as_numbers(batch, "the batch"))) if is_mask else len(batch)


def _counting_inside(
    proximal: Callable[..., Any], attributes: dict[str, Any], inner: dict[str, Callable[..., Any]]
) -> Callable[..., Any]:
    """Let an iterative solve's ``self.gradient`` be the counted one, for as long as it runs."""

    def counting(*args: Any, **kwargs: Any) -> Any:
        own = {call: attributes[call] for call in inner if call in attributes}
        attributes.update(inner)
        try:
            return proximal(*args, **kwargs)
        finally:
            for call in inner:
                del attributes[call]
            attributes.update(own)

    return counting
