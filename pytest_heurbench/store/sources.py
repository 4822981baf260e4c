"""Stored runs from whichever kind of file or folder holds them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.record import Sense
from pytest_heurbench.store import iohprofiler
from pytest_heurbench.store.csv_table import read_csv
from pytest_heurbench.store.folder import read_folder
from pytest_heurbench.store.frames import read_parquet
from pytest_heurbench.store.joining import joined
from pytest_heurbench.store.manifest import MANIFEST
from pytest_heurbench.store.results import Results


def read_together(
    paths: Sequence[str | os.PathLike[str]], sense: Sense | None, decimal: str | None
) -> Results:
    """Read several sources as one study. A later table has the first source's sense by default."""
    if not paths:
        raise InputError("There is nothing to load: the list of paths is empty.")
    results = read_results(paths[0], sense, decimal)
    if len(paths) > 1 and len(senses := {run.sense for run in results.records}) == 1:
        sense = senses.pop()
    for path in paths[1:]:
        results = joined(results, read_results(path, sense, decimal), os.fspath(path))
    return results


def read_results(
    path: str | os.PathLike[str], sense: Sense | None = None, decimal: str | None = None
) -> Results:
    """Read a results folder, a baseline, a CSV or Parquet table, or IOHprofiler data.

    ``sense`` is for a table that has no such column, and ``decimal`` for an ambiguous one.
    """
    source = Path(path).expanduser()
    if not source.exists():
        raise InputError(f"{source} does not exist (looked from {Path.cwd()}).")
    results = _read_folder(source) if source.is_dir() else _read_file(source, sense, decimal)
    if sense is not None and any(run.sense != sense for run in results.records):
        raise InputError(f"{source} states another sense than {sense!r}. Leave it or sense= out.")
    return results


def _read_file(path: Path, sense: Sense | None, decimal: str | None) -> Results:
    suffix = path.suffix.lower()
    if path.name == MANIFEST or (suffix == ".jsonl" and path.with_name(MANIFEST).exists()):
        return read_folder(path.parent)
    if path.match(iohprofiler.PATTERN):
        return iohprofiler.read_iohprofiler(path.parent, [path])
    if suffix == ".json":
        from pytest_heurbench.store.baseline import read_baseline

        return read_baseline(path)
    if suffix == ".parquet":
        return read_parquet(path, sense)
    return read_csv(path, sense, decimal)


def _read_folder(folder: Path) -> Results:
    if (folder / MANIFEST).exists():
        return read_folder(folder)
    if inner := sorted(folder.glob(f"*/{MANIFEST}"), reverse=True):
        raise InputError(
            f"{folder} holds results folders. Name one: {listed(path.parent for path in inner)}."
        )
    if indexes := sorted(folder.rglob(iohprofiler.PATTERN)):
        return iohprofiler.read_iohprofiler(folder, indexes)
    raise InputError(
        f"{folder} holds no results: it has neither a {MANIFEST} nor {iohprofiler.PATTERN} files."
    )
