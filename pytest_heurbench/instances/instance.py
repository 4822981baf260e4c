"""One problem to solve, with what is known about its optimum."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.copies import copier
from pytest_heurbench.instances.fingerprint import fingerprint
from pytest_heurbench.instances.values import checked_bounds, plain_feature, plain_number
from pytest_heurbench.record import RESERVED_NAMES, Bounds, Feature, Number, Objective, Sense
from pytest_heurbench.untimed import untimed

__tracebackhide__ = True


class Instance:
    """One problem to solve.

    Parameters
    ----------
    name
        Identifies the instance in results and baselines.
    data, load
        What the algorithm works on, or a function that returns it on first use, outside all timing.
    size
        The n of scaling fits.
    optimum, lb, ub
        A proven optimum, or bounds with lb <= optimum <= ub. Tuples compare lexicographically.
    bounds
        Instead of those, a function of the data that returns ``(lb, ub)`` on first use.
    sense
        ``"min"`` or ``"max"``.
    features
        Numbers or words to group runs by. They can also be read as attributes.
    """

    def __init__(
        self,
        name: str,
        data: Any = None,
        *,
        load: Callable[[], Any] | None = None,
        size: Number | None = None,
        optimum: Objective | None = None,
        lb: Objective | None = None,
        ub: Objective | None = None,
        bounds: Callable[[Any], Bounds] | None = None,
        sense: Sense | None = None,
        **features: Any,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"An instance's name must be a string with some text, not {name!r}.")
        if sense not in (None, "min", "max"):
            raise InputError(f"The sense of {name!r} must be 'min' or 'max', not {sense!r}.")
        for argument, function in (("load", load), ("bounds", bounds)):
            if function is not None and not callable(function):
                raise InputError(f"The argument {argument}= of {name!r} must be a function.")
        _require_at_most_one(name, data=data, load=load)
        _require_at_most_one(name, optimum=optimum, lb=lb, bounds=bounds)
        _require_at_most_one(name, optimum=optimum, ub=ub, bounds=bounds)

        self.name = str.__str__(name)
        self.size = _checked_size(name, size)
        self.sense: Sense | None = sense
        self.features = _checked_features(name, features)
        self._load = load
        self._find_bounds = bounds
        if load is None:
            self.data = data
        if bounds is None:
            self._bounds = checked_bounds(name, (lb, ub) if optimum is None else (optimum, optimum))

    @cached_property
    def data(self) -> Any:
        """What the algorithm works on. Each run sees it unchanged by earlier runs."""
        assert self._load is not None
        with untimed():
            return self._load()

    @property
    def lb(self) -> Objective | None:
        """A value that the optimum is not below."""
        return self._bounds[0]

    @property
    def ub(self) -> Objective | None:
        """A value that the optimum is not above."""
        return self._bounds[1]

    @property
    def optimum(self) -> Objective | None:
        """The value at which the bounds meet, if they do."""
        return self.lb if self.lb == self.ub else None

    @cached_property
    def fingerprint(self) -> str | None:
        """A hash of the content that is the same on every machine, or None if there is none."""
        with untimed():
            return fingerprint((self.size, self.features) if self.data is None else self.data)

    def prepare(self) -> None:
        """Do the lazy work that all runs share."""
        for lazy in ("data", "fingerprint", "_fresh_data", "_bounds"):
            getattr(self, lazy)

    def for_run(self) -> Instance:
        """Return the instance for one run, which may change it without harm to the next."""
        if "_fresh_data" not in self.__dict__:
            self.prepare()
        own = object.__new__(type(self))
        own.__dict__ = state = self.__dict__.copy()
        state["features"] = self.features.copy()
        state["data"] = state.pop("_fresh_data")()
        return own

    def release(self) -> None:
        """Free what can be loaded again. The bounds and the fingerprint are kept."""
        if self._load is not None:
            self.__dict__.pop("data", None)
            self.__dict__.pop("_fresh_data", None)

    @cached_property
    def _fresh_data(self) -> Callable[[], Any]:
        with untimed():
            return copier(self.name, self.data, self._load)

    @cached_property
    def _bounds(self) -> Bounds:
        assert self._find_bounds is not None
        with untimed():
            return checked_bounds(self.name, self._find_bounds(self._fresh_data()))

    def __getattr__(self, name: str) -> Any:
        features = self.__dict__.get("features", {})
        if name in features:
            return features[name]
        # Fails the usual way, and shows an AttributeError inside `load` as what it is.
        return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_fresh_data"}

    def __repr__(self) -> str:
        lb, ub = self.__dict__.get("_bounds", (None, None))
        facts = {"size": self.size, "lb": lb, "ub": ub, "sense": self.sense, **self.features}
        known = "".join(f", {key}={value!r}" for key, value in facts.items() if value is not None)
        return f"Instance({self.name!r}{known})"


def _require_at_most_one(name: str, **arguments: object) -> None:
    given = [f"{argument}=" for argument, value in arguments.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"The instance {name!r} has {' and '.join(given)}. Give one of them.")


def _checked_size(name: str, size: object) -> Number | None:
    if size is None:
        return None
    number = plain_number(size, f"The size of {name!r}")
    if not 0 <= number < math.inf:
        raise InputError(f"The size of {name!r} must be finite and not negative, not {number}.")
    return number


def _checked_features(name: str, features: dict[str, Any]) -> dict[str, Feature]:
    for feature in features:
        if feature in RESERVED_NAMES or feature == "features" or hasattr(Instance, feature):
            raise InputError(
                f"The feature {feature!r} of {name!r} is named like a column of the results or an "
                f"attribute of Instance. Rename it, for example to 'instance_{feature}'."
            )
    return {
        feature: plain_feature(value, f"The feature {feature!r} of {name!r}")
        for feature, value in features.items()
    }
