"""Benchmark classes: random instances for each combination of size and features."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.coerce import require_distinct_names
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.values import plain_feature
from pytest_heurbench.plan import seed_of
from pytest_heurbench.record import Bounds, Feature, Number, Sense

__tracebackhide__ = True

SEED_FEATURE = "generator_seed"  # differs for each instance, so it is nothing to group runs by


def generate(
    make: Callable[..., Any],
    size: Number | Iterable[Number],
    per_class: int = 5,
    bounds: Callable[[Any], Bounds] | None = None,
    *,
    sense: Sense | None = None,
    name: str | None = None,
    seed: int = 0,
    **features: Any,
) -> list[Instance]:
    """Return ``per_class`` lazy instances for each combination of ``size`` and ``features``.

    ``make(rng, size, **features)`` returns the data, and ``bounds(data)`` returns ``(lb, ub)``.
    Names start with ``name``, by default that of ``make``. Each ``rng`` is seeded from ``seed``
    and the instance's name alone, so more sizes or instances leave the others as they are.
    """
    if not callable(make):
        raise InputError("generate needs a function make(rng, size, **features) that returns data.")
    if not isinstance(per_class, int | np.integer) or per_class < 1:
        raise InputError(f"per_class must be a whole number from 1 up, not {per_class!r}.")
    family = getattr(make, "__name__", "") if name is None else name
    prefix = [family] if family not in ("", "<lambda>") else []
    axes = [_choices(axis, values) for axis, values in {"size": size, **features}.items()]
    instances = []
    for n, *values in itertools.product(*axes):
        chosen = dict(zip(features, values, strict=True))
        words = [*prefix, f"n{n}", *(f"{key}={value}" for key, value in sorted(chosen.items()))]
        for number in range(1, per_class + 1):
            label = "-".join([*words, str(number)])
            own_seed = seed_of(f"generate:{label}", seed)
            load = functools.partial(_made, make, own_seed, n, chosen)
            facts: dict[str, Any] = {"size": n, **chosen, SEED_FEATURE: own_seed}
            instances.append(Instance(label, load=load, bounds=bounds, sense=sense, **facts))
    require_distinct_names(instance.name for instance in instances)
    return instances


def _choices(axis: str, values: Any) -> list[Feature]:
    if axis in ("optimum", "lb", "ub", "data", "load", SEED_FEATURE):
        raise InputError(
            f"generate takes no {axis}=. Its further arguments are features for make; "
            "bounds come from bounds=, a function of the data that returns (lb, ub)."
        )
    several = isinstance(values, Iterable) and not isinstance(values, str)
    choices = [plain_feature(value, f"Each {axis}") for value in (values if several else [values])]
    if not choices:
        raise InputError(f"generate has no instances to make: the list {axis}= is empty.")
    return sorted(choices, key=str) if isinstance(values, set | frozenset) else choices


def _made(make: Callable[..., Any], seed: int, size: Any, features: dict[str, Feature]) -> Any:
    # Libraries such as networkx draw from the global generators unless told otherwise.
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        data = make(np.random.default_rng(seed), size, **features)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
    if data is None:
        raise InputError(f"{getattr(make, '__name__', 'make')} returned None instead of the data.")
    return data
