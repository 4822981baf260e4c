"""Gives each run its own ``run``, ``instance``, ``network``, algorithm and parameter values."""

from __future__ import annotations

import copy
import gc
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

import pytest

from pytest_heurbench.capture.run import Run
from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.fixture_reset import own_parameters

__tracebackhide__ = True

_HANDLES = ("_thread", "ctypes", "_ctypes", "_io")  # modules whose objects hold no solver's state


class RunArguments:
    """The item's parameters. The test only ever sees copies of those that it could change."""

    def __init__(self, item: pytest.Function, metrics: Callable[[], Sequence[Any]]) -> None:
        self._params: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
        self._originals = dict(self._params)
        self._metrics = metrics
        names = own_parameters(item)
        self._ours = [name for name in names if name in ("run", "instance", "network")]
        self._shared: dict[int, object] = {}
        self._changeable = {
            name: self._params[name]
            for name in names
            if name not in self._ours and self._can_change(name, self._params[name])
        }

    def renew(self, run: Run) -> dict[str, Any]:
        """Put new values for this run among the item's parameters, and return them."""
        values = copy.deepcopy(self._changeable, dict(self._shared)) if self._changeable else {}
        for name in self._ours:
            if name == "run":
                values[name] = run
            elif name == "instance":
                values[name] = run.case.instance.for_run()
            else:
                from pytest_heurbench.network.recorder import Network

                values[name] = Network(run, self._metrics())
        self._params.update(values)
        return values

    def restore(self) -> None:
        self._params.update(self._originals)

    def _can_change(self, name: str, value: object) -> bool:
        if type(value) is object:  # a sentinel
            return False
        try:
            return copy.deepcopy(value) is not value
        except Exception:
            self._shared |= _handles_in(value)
        try:
            return copy.deepcopy(value, dict(self._shared)) is not value
        except Exception as error:
            raise InputError(
                f"Each run gets its own copy of {name!r}, so that no state passes from run to run, "
                f"but this {type(value).__name__} cannot be copied ({error}). Pass a function "
                "that builds it, and call that in the test."
            ) from None


def _handles_in(value: object) -> dict[int, object]:
    """Find the modules, locks, files and C libraries inside a value. Copies share those."""
    handles, seen, waiting = {}, set(), [value]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, type | FunctionType):
            continue
        seen.add(id(part))
        if isinstance(part, ModuleType) or type(part).__module__ in _HANDLES:
            handles[id(part)] = part
        else:
            waiting += gc.get_referents(part)
    return handles
