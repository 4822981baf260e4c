"""The ``heuristic`` marker's arguments, checked and resolved for each algorithm and instance."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import pytest

from pytest_heurbench.capture.case import Case
from pytest_heurbench.errors import InputError, listed, unknown
from pytest_heurbench.instances.coerce import as_instances
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.plugin.settings import MOST_SEEDS
from pytest_heurbench.record import BOUND_TOLERANCE, Sense

_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_BYTES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(kw_only=True)
class Marker:
    """One test's marker. ``read`` checks every field and brings it to the type given here."""

    instances: list[Instance]
    seeds: int | list[int] | None = None
    algorithms: dict[str, Any] | None = None
    sense: Sense | None = None
    experiment: str | None = None
    deterministic: bool | list[str] = False
    max_gap: Any = None  # a number, or a mapping by algorithm
    tolerance: Any = 0.0  # a number, a function of the instance, or a mapping
    max_slowdown: Any = None  # as tolerance
    anytime: bool = False
    time_limit: Any = None  # a number, or a function of the instance
    max_evaluations: Any = None  # likewise
    memory_limit: Any = None  # likewise, or text such as "2GB"
    bound_tolerance: float = BOUND_TOLERANCE
    isolate: bool | str | None = None
    warmup: int = 0

    @classmethod
    def read(cls, mark: pytest.Mark) -> Marker:
        known = [field.name for field in fields(cls)]
        for name in mark.kwargs.keys() - set(known):
            raise InputError(unknown("marker argument", name, known))
        if mark.args:
            raise InputError("The marker takes keywords alone: heuristic(instances=[...], ...).")
        if "instances" not in mark.kwargs:
            raise InputError("The marker has no instances. Add instances=[...].")
        marker = cls(**mark.kwargs)
        marker.instances = as_instances(marker.instances)
        marker.seeds = _seeds(marker.seeds)
        marker.algorithms = _algorithms(marker.algorithms)
        marker.sense = _sense(marker.sense, marker.instances)
        marker.bound_tolerance = _number("bound_tolerance", marker.bound_tolerance, least=0)
        marker.warmup = _count("warmup", int(marker.warmup is True) or marker.warmup or 0, least=0)
        if not isinstance(marker.deterministic, bool):
            marker.deterministic = _names("deterministic", marker.deterministic)
        if marker.experiment is not None:
            _require_name("experiment", marker.experiment)
        if not isinstance(marker.anytime, bool):
            raise InputError(f"anytime takes True or False, not {marker.anytime!r}.")
        if marker.isolate not in (None, True, False, "fork", "spawn"):
            raise InputError(
                f"isolate takes True, False, 'fork' or 'spawn', not {marker.isolate!r}."
            )
        if marker.isolate is False and marker.memory_limit is not None:
            raise InputError("memory_limit needs a process of its own. Leave out isolate=False.")
        return marker

    def require_known_names(self, algorithms: Iterable[str]) -> None:
        """Refuse a name that matches nothing: a typing error must not switch a setting off."""
        names = list(algorithms)
        uses = [("deterministic", self.deterministic, names), ("max_gap", self.max_gap, names)]
        either = [*names, *(instance.name for instance in self.instances)]
        uses += [("tolerance", self.tolerance, either), ("max_slowdown", self.max_slowdown, either)]
        for argument, value, known in uses:
            if isinstance(value, list | Mapping):
                given = {name for key in value for name in (key if type(key) is tuple else [key])}
                for name in given - set(known):
                    raise InputError(f"{argument}: {unknown('name', name, dict.fromkeys(known))}")

    def case(self, experiment: str, algorithm: str, base: str, instance: Instance) -> Case:
        """Return one item's settings. ``base`` is the algorithm's name without its variant."""
        time_limit = _of(self.time_limit, instance)
        evaluations = _of(self.max_evaluations, instance)
        memory = _of(self.memory_limit, instance)
        declared = self.deterministic
        limited = time_limit is not None or memory is not None
        return Case(
            experiment=experiment,
            algorithm=algorithm,
            instance=instance,
            sense=self.sense,
            deterministic=(
                declared
                if isinstance(declared, bool)
                else algorithm in declared or base in declared
            ),
            time_limit=None if time_limit is None else _number("time_limit", time_limit, above=0),
            max_evaluations=None if evaluations is None else _count("max_evaluations", evaluations),
            memory_limit=None if memory is None else _memory(memory),
            bound_tolerance=self.bound_tolerance,
            isolate=limited if self.isolate is None else self.isolate,
            warmup=self.warmup,
        )

    def setting(
        self, name: str, least: float, algorithm: str, base: str, instance: Instance | None = None
    ) -> float | None:
        """Return ``max_gap``, ``tolerance`` or ``max_slowdown``; the most specific key wins."""
        value = getattr(self, name)
        if isinstance(value, Mapping):
            where = instance.name if instance else None
            keys = ((algorithm, where), (base, where), where, algorithm, base)
            value = next((value[key] for key in keys if key in value), None)
        elif instance:
            value = _of(value, instance)
        return None if value is None else _number(name, value, least=least)


def _of(value: Any, instance: Instance) -> Any:
    return value(instance) if callable(value) else value


def _number(name: str, value: Any, least: float = -math.inf, above: float = -math.inf) -> float:
    usable = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not usable or value < least or value <= above:
        limit = f" above {above:g}" if above > least else f" of at least {least:g}"
        wanted = f"a number{limit if math.isfinite(max(least, above)) else ''}"
        raise InputError(f"{name} takes {wanted}, not {value!r}.")
    return float(value)


def _count(name: str, value: Any, least: int = 1) -> int:
    """Accept 1e6 too, as people write large budgets."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise InputError(f"{name} takes a whole number of at least {least}, not {value!r}.")
    return int(value)


def _memory(value: Any) -> int:
    size = value
    if isinstance(value, str):
        match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt]i?)?b?\s*", value.lower())
        size = float(match[1]) * _BYTES[match[2] or ""] if match else None
    if not isinstance(size, int | float) or not 10**6 <= size < math.inf:
        raise InputError(
            f"memory_limit takes bytes, at least a million, or text such as '2GB' or '512MiB', "
            f"not {value!r}."
        )
    return int(size)


def _seeds(value: Any) -> int | list[int] | None:
    if value is None:
        return None
    if isinstance(value, str) or not isinstance(value, Iterable):
        if _count("seeds", value) > MOST_SEEDS:
            raise InputError(f"seeds is a count, at most {MOST_SEEDS:,}. One seed is [{value}].")
        return int(value)
    seeds = [_count("each of seeds", seed, least=0) for seed in value]
    if not seeds or max(seeds) >= 2**32:
        raise InputError("A list of seeds needs at least one, each from 0 to 2**32 - 1.")
    _require_distinct("seeds", seeds, "A repeated seed repeats a run.")
    return seeds


def _algorithms(value: Any) -> dict[str, Any] | None:
    if value is None:
        return None
    if isinstance(value, Mapping):
        named = dict(value)
    elif isinstance(value, Iterable) and not isinstance(value, str):
        algorithms = list(value)
        names = [a if isinstance(a, str) else getattr(a, "__name__", "<") for a in algorithms]
        for name, algorithm in zip(names, algorithms, strict=True):
            if name.startswith("<"):
                raise InputError(
                    f"An algorithm of type {type(algorithm).__name__} has no name of its own. "
                    "Use a mapping: algorithms={'name': algorithm}."
                )
        _require_distinct("algorithms", names, "Name them apart with a mapping.")
        named = dict(zip(names, algorithms, strict=True))
    else:
        raise InputError("algorithms takes a list of named callables, or a mapping by name.")
    if not named:
        raise InputError("algorithms is empty. Name some, or leave it out to time the test itself.")
    for name in named:
        _require_name("Each key of algorithms", name)
    return named


def _sense(stated: Any, instances: list[Instance]) -> Sense | None:
    if stated not in (None, "min", "max"):
        raise InputError(f"sense takes 'min' or 'max', not {stated!r}.")
    said = {instance.sense: instance.name for instance in instances if instance.sense}
    if stated is None and len(said) > 1:
        raise InputError(
            f"{said['min']!r} is minimised and {said['max']!r} is maximised. "
            "Give each sense a test and an experiment of its own."
        )
    return stated or next(iter(said), None)


def _names(argument: str, value: Any) -> list[str]:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    names = [getattr(name, "__name__", name) for name in (value if many else [value])]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} takes True, or the names of algorithms, not {value!r}.")
    return names


def _require_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"{what} must be a name, as text on one line, not {name!r}.")


def _require_distinct(argument: str, values: Iterable[object], cure: str) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(f"{argument} has duplicates: {listed(repeated)}. {cure}")
