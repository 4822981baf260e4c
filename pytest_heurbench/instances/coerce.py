"""Turns whatever the marker's ``instances=`` holds into a list of instances."""

from __future__ import annotations

import numbers
import os
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.instances.instance import Instance

__tracebackhide__ = True

# Tests may share one generator, which yields only once. Holding it keeps its id from being reused.
_drained: dict[int, tuple[object, list[Instance]]] = {}


def as_instances(value: Any) -> list[Instance]:
    """Return the instances that ``value`` stands for, in an order that every process agrees on."""
    if isinstance(value, Iterator):
        if id(value) not in _drained:
            _drained[id(value)] = value, _converted(value)
        instances = list(_drained[id(value)][1])
    else:
        instances = _converted(value)
    if not instances:
        raise InputError(
            "There are no instances: instances= is empty. If it comes from a folder or a filter, "
            "check that something matches."
        )
    require_distinct_names(instance.name for instance in instances)
    return instances


def require_distinct_names(names: Iterable[str]) -> None:
    """Refuse two instances with one name, whose runs could not be told apart."""
    if twice := [repr(name) for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Duplicate instance names: {listed(twice)}. Give each instance a name of its own; "
            "one from a file is named after the file's stem."
        )


def instance_name(path: Path) -> str:
    """Return the name of the instance in a file: ``a280`` for ``a280.tsp`` and ``a280.tsp.gz``."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _converted(value: Any) -> list[Instance]:
    if isinstance(value, Mapping):
        return [_named(name, data) for name, data in value.items()]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [_single(value)]
    entries = list(value)
    instances = [_single(entry) for entry in entries]
    from_folder = isinstance(value, Iterator) and all(isinstance(e, Path) for e in entries)
    if isinstance(value, Set) or from_folder:  # their order varies between processes or machines
        instances.sort(key=lambda instance: (instance.size or 0, instance.name))
    return instances


def _named(name: object, data: Any) -> Instance:
    if not isinstance(name, str | numbers.Real):
        raise InputError(f"The keys of instances= must be names, not {reprlib.repr(name)}.")
    if isinstance(data, Instance):
        if data.name != name:
            raise InputError(
                f"instances= lists the Instance {data.name!r} under the name {name!r}. "
                "Give a list of the instances, or make the names agree."
            )
        return data
    return Instance(str(name), _existing(data) if isinstance(data, Path) else data)


def _single(value: Any) -> Instance:
    if isinstance(value, Instance):
        return value
    if isinstance(value, os.PathLike):
        path = _existing(Path(value))
        return Instance(path.name if path.is_dir() else instance_name(path), path)
    if isinstance(value, str):
        # An absolute path as the name would tie the baseline to one checkout.
        is_file = os.path.isabs(value) and os.path.isfile(value)  # noqa: PTH113, PTH117
        return Instance(instance_name(Path(value)) if is_file else value, value)
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return Instance(str(int(value)), int(value), size=int(value))
    raise InputError(
        f"instances= holds {reprlib.repr(value)}, which has no name. Give Instance(name, data) "
        "objects, a mapping of name to data, or paths, strings or integers."
    )


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"The instance file {path} does not exist (looked from {Path.cwd()}).")
    return path.absolute()  # a test may change the working directory
