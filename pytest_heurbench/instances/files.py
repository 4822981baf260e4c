"""What the instance readers share: finding files, reading them lazily, and joining bounds."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.coerce import instance_name, require_distinct_names
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.known_bounds import (
    KnownBounds,
    bounds_table,
    lacking_rows,
    matched_bounds,
)
from pytest_heurbench.instances.source import Passage, last_lines, read_text, whole_text
from pytest_heurbench.record import Bounds, Feature, Sense

__tracebackhide__ = True

Where: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Where | Iterable[Where]

_HEAD = 2**18  # characters read at collection
_COMPANIONS = (".sol", ".tour", ".csv", ".json", ".md")  # which lie among instance files


class FileInstance(Instance):
    """An instance from a file. ``path`` is for solvers that read the file themselves."""

    path: Path


@dataclass(frozen=True)
class Header:
    """What the start of a file says, and how to read the whole of it."""

    size: int
    parse: Callable[[Passage], Any]
    features: dict[str, Feature] = field(default_factory=dict)
    bounds: Bounds | None = None  # those that come with the file
    ends_well: Callable[[Passage], bool] | None = None  # judges a large file by its last lines


def read_instances(
    paths: Paths,
    bounds: KnownBounds,
    *,
    sense: Sense,
    suffixes: tuple[str, ...],
    header: Callable[[Passage, Bounds], Header],
) -> list[Instance]:
    """Return a lazy instance for each file. A folder stands for its files with ``suffixes``."""
    files = _find(paths, suffixes)
    if isinstance(bounds, str | os.PathLike):  # a pattern such as *.txt may match the table too
        table_file = Path(bounds).absolute()
        files = [file for file in files if file != table_file]
    if not files:
        raise InputError(f"No instance file matches {paths} (looked from {Path.cwd()}).")
    names = [instance_name(file) for file in files]
    require_distinct_names(names)
    table = bounds_table(bounds, sense)
    known = matched_bounds(names, table, sense)
    instances = [
        _instance(name, file, known.get(name, (None, None)), sense, header)
        for name, file in zip(names, files, strict=True)
    ]
    lacking = [i.name for i in instances if i.name not in known and i.lb is None and i.ub is None]
    if bounds is not None and lacking:
        source = "bounds=" if isinstance(bounds, Mapping) else str(bounds)
        message = lacking_rows(source, lacking, [name for name in table if name not in known])
        if len(lacking) == len(instances):
            raise InputError(message)
        warnings.warn(f"{message} Gap gates cannot judge these instances.", stacklevel=3)
    return instances


def _find(paths: Paths, suffixes: tuple[str, ...]) -> list[Path]:
    if not isinstance(paths, str | os.PathLike):
        if not isinstance(paths, Iterable):
            raise InputError(f"Give a path, a pattern or a list of them, not {paths!r}.")
        return [file for path in paths for file in _find(path, suffixes)]
    path = Path(paths).expanduser().absolute()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.iterdir() if _suffix(file) in suffixes]
    else:  # only what does not exist is a pattern, so a folder's name may hold brackets
        folder = next((parent for parent in path.parents if parent.is_dir()), path)
        found = list(folder.glob(str(path.relative_to(folder))))
    files = sorted(filter(_may_be_instance, found))
    if not files:
        raise InputError(f"No instance file matches {path}. Check the folder and the suffix.")
    return files


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _may_be_instance(file: Path) -> bool:
    is_note = file.name.startswith(".") or file.stem.lower() in ("readme", "license")
    return not is_note and _suffix(file) not in _COMPANIONS and file.is_file()


def _instance(
    name: str, file: Path, known: Bounds, sense: Sense, header: Callable[[Passage, Bounds], Header]
) -> Instance:
    text = read_text(file, _HEAD)
    is_whole = len(text) < _HEAD
    start = Passage(file, text if is_whole else text.rpartition("\n")[0])
    facts = header(start, known)
    # A small file has been read by now, so its faults can be collection errors.
    load = functools.partial(_load, file, facts.parse, [facts.parse(start)] if is_whole else [])
    if not is_whole and facts.ends_well and (end := last_lines(file)) and not facts.ends_well(end):
        load()  # for its error, which names the line
    lb, ub = facts.bounds or known
    features: dict[str, Any] = facts.features
    instance = FileInstance(name, load=load, size=facts.size, lb=lb, ub=ub, sense=sense, **features)
    instance.path = file
    return instance


def _load(file: Path, parse: Callable[[Passage], Any], parsed: list[Any]) -> Any:
    return parsed.pop() if parsed else parse(Passage(file, whole_text(file)))
