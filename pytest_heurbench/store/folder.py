"""Reading a results folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

import msgspec

from pytest_heurbench.errors import InputError, counted
from pytest_heurbench.plan import ItemKey
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord
from pytest_heurbench.store.manifest import Manifest, read_manifest
from pytest_heurbench.store.rebound import rebound
from pytest_heurbench.store.results import Results

StoredRuns: TypeAlias = dict[ItemKey, dict[int, RunRecord]]  # item -> seed -> run

_CHUNK = 2**20  # bytes decoded at once
_DECODER = msgspec.json.Decoder(RunRecord)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def read_folder(path: Path) -> Results:
    """Return the runs of a results folder, one record a run."""
    manifest = read_manifest(path)
    stored, notes = read_runs(path, manifest)
    results = results_of(path, manifest, stored, notes)
    meant = {key[0] for key in stored} | {
        item.experiment for item in manifest.plan if item.selected
    }
    results.plan = [item for item in manifest.plan if item.experiment in meant]
    return results


def results_of(folder: Path, manifest: Manifest, stored: StoredRuns, notes: list[str]) -> Results:
    """Put runs together with their manifest."""
    for (experiment, _, instance), runs in stored.items():
        if bounds := manifest.corrected_bounds.get(experiment, {}).get(instance):
            runs.update({seed: rebound(run, bounds) for seed, run in runs.items()})
    return Results(
        records=[run for runs in stored.values() for run in runs.values()],
        plan=manifest.plan,
        machines=manifest.machines,
        invocations=manifest.invocations,
        folder=folder,
        notes=notes,
    )


def read_runs(folder: Path, manifest: Manifest) -> tuple[StoredRuns, list[str]]:
    """Return the runs that still count, and notes on them. A run's last record wins."""
    stored: StoredRuns = {}
    notes: list[str] = []
    failed_attempts = 0
    # A merged folder's invocations share one file.
    replaced = {call.runs_file: call.replaces for call in manifest.invocations}
    for name, items in replaced.items():
        for item in items:
            stored.pop(item, None)
        _require_inside(folder, name)
        for run in _records(folder / name, notes):
            runs = stored.get((run.experiment, run.algorithm, run.instance))
            if runs is None:
                runs = stored[run.item] = {}
            else:
                _share_with(run, next(iter(runs.values())))
                if run.seed in runs:
                    failed_attempts += runs[run.seed].status in FAILS_THE_ITEM
            runs[run.seed] = run
            if run.files:
                _require_inside(folder, *run.files.values())
    if failed_attempts:
        notes.append(f"{counted(failed_attempts, 'failed attempt')} ran again; the last counts.")
    return stored, notes


def _records(path: Path, notes: list[str]) -> Iterator[RunRecord]:
    if not path.exists():  # an invocation that finished no run; the plan shows what is missing
        return
    first_line = 1
    with path.open("rb") as file:
        while lines := file.readlines(_CHUNK):
            try:
                yield from _DECODER.decode_lines(b"".join(lines))
            except _UNREADABLE:
                yield from _line_by_line(path, lines, first_line, notes)
            first_line += len(lines)


def _line_by_line(
    path: Path, lines: list[bytes], first_line: int, notes: list[str]
) -> Iterator[RunRecord]:
    for number, line in enumerate(lines, first_line):
        try:
            yield from _DECODER.decode_lines(line)
        except _UNREADABLE as error:
            if line.endswith(b"\n"):
                raise InputError(
                    f"{path}, line {number} is damaged: {error}. Delete that line; "
                    f"pytest --heurbench-resume={path.parent} then makes the run again."
                ) from None
            notes.append(f"The torn last line of {path.name} was skipped: its write was cut off.")


def _share_with(run: RunRecord, sibling: RunRecord) -> None:
    """Point an item's runs at one copy of what they repeat, which halves the memory."""
    run.experiment = sibling.experiment
    run.algorithm = sibling.algorithm
    run.instance = sibling.instance
    if run.fingerprint == sibling.fingerprint:
        run.fingerprint = sibling.fingerprint
    if run.machine == sibling.machine:
        run.machine = sibling.machine
    if run.features == sibling.features:
        run.features = sibling.features


def _require_inside(folder: Path, *names: str) -> None:
    for name in names:
        path = PureWindowsPath(name)  # knows both separators, and drives
        if path.anchor or ".." in path.parts:
            raise InputError(f"{folder} names a file outside itself, {name!r}. It is not read.")
