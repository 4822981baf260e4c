"""Gives each run its own ``run``, ``instance``, ``network``, algorithm and parameter values."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import pytest

from pytest_heurbench.capture.run import Run
from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.copies import copier
from pytest_heurbench.plugin.running.fixture_reset import own_parameters

__tracebackhide__ = True


class ArgumentSource:
    """Makes the values. It lasts for the session, as several items share one algorithm."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._copiers: dict[int, tuple[object, Callable[[], Any]]] = {}  # by id, kept alive

    def value(self, name: str, original: object, run: Run) -> Any:
        if name == "run":
            return run
        if name == "instance":
            return run.case.instance.for_run()
        if name == "network":
            from pytest_heurbench.network.recorder import Network

            return Network(run, self._metrics)
        try:
            if id(original) not in self._copiers:
                self._copiers[id(original)] = original, copier(name, original, None)
            return self._copiers[id(original)][1]()
        except InputError:
            raise InputError(
                f"The {type(original).__name__} given as {name!r} cannot be copied for each run, "
                "and runs change it, so one run would affect the next. Pass a function that "
                "builds it, and call that in the test."
            ) from None

    @cached_property
    def _metrics(self) -> list[Any]:
        return list(chain.from_iterable(self._config.hook.pytest_heurbench_metrics()))


class RunArguments:
    """One item's parameters. The test only ever sees copies of those that it could change."""

    def __init__(self, item: pytest.Function, source: ArgumentSource) -> None:
        self._source = source
        self._params = item.callspec.params
        self._originals = {name: self._params[name] for name in own_parameters(item)}

    def renew(self, run: Run) -> dict[str, Any]:
        """Put new values for this run among the item's parameters, and return them."""
        make = self._source.value
        values = {name: make(name, original, run) for name, original in self._originals.items()}
        self._params.update(values)
        return values

    def restore(self) -> None:
        self._params.update(self._originals)
