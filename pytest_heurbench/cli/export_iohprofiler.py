"""Writing runs as an IOHprofiler folder, for iohinspector and IOHanalyzer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from pytest_heurbench.analysis.anytime import spent
from pytest_heurbench.analysis.gaps import InstanceFacts
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import InputError
from pytest_heurbench.file_names import file_stem
from pytest_heurbench.store.iohprofiler import RECORDS_SUFFIX, Algorithm, Best, Index, Run, Scenario

_LARGEST_ID = 2**16 - 1  # iohinspector holds function ids and dimensions in 16 bits
_FORMAT = "0.3.17"  # of ioh, whose layout this is

_Function = tuple[int, str]


def write_iohprofiler(tables: Sequence[RunTable], folder: Path) -> list[str]:
    """Write a folder for each experiment and algorithm. Return what its readers should know."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the IOHprofiler data.")
    usable = [table for table in tables if table.has_objectives]
    if not usable:
        raise InputError("IOHprofiler data holds objectives, and no run recorded one.")
    notes = [f"{t.name} is left out: it has no objectives." for t in tables if t not in usable]
    places = _places(usable)
    numbers = count(1)
    for table in usable:
        curves = _Curves(table)
        notes += [f"{table.name}: {remark}." for remark in curves.remarks]
        for algorithm in table.algorithms:
            functions: dict[_Function, dict[int, list[tuple[int, int]]]] = {}
            for name, runs in table.cells(algorithm).items():
                function, dimension, instance = places[table.name, name]
                own = functions.setdefault(function, defaultdict(list))[dimension]
                own += [(instance, run) for run in range(runs.start, runs.stop)]
            # The number keeps names apart that differ only in letter case or punctuation.
            home = (
                folder
                / f"{next(numbers):02}-{file_stem(table.name, 40)}-{file_stem(algorithm, 40)}"
            )
            for function, dimensions in functions.items():
                _write_function(home, curves, algorithm, function, dimensions)
    return notes


class _Curves:
    """An experiment's traces in the format's terms: one number against evaluations."""

    def __init__(self, table: RunTable) -> None:
        self.table, self.remarks = table, []
        traces = traces_of(table)
        self.starts, self.y = traces.starts.tolist(), traces.objective
        self.maximise = table.sense == "max"
        if any(isinstance(facts.best, tuple) for facts in table.facts.values()):
            self.y, self.maximise = traces.gap, False
            self.remarks.append("raw_y is the gap, as the objective is lexicographic")
        x, ends = traces.axes["evaluations"], spent(table, slice(None), "evaluations")
        if np.isnan(x).any():
            seconds = traces.axes["wall_time"], spent(table, slice(None), "wall_time")
            x, ends = (np.ceil(np.nan_to_num(times) * 1e6) for times in seconds)
            self.remarks.append("evaluations were not counted, so microseconds stand in for them")
        self.x, self.ends = np.maximum(x, 1).astype(int), np.maximum(ends, 1).astype(int).tolist()

    def logged(self, run: int, instance: int) -> tuple[Run, str]:
        """Return a run's entry in the JSON file, and its block of the ``.dat`` file."""
        at = slice(self.starts[run], self.starts[run + 1])
        points = dict(zip(self.x[at].tolist(), self.y[at].tolist(), strict=True))
        found = max(points, default=1)
        best = Best(evals=found, y=points.get(found), x=msgspec.Raw(b"[]"))
        worst = -np.inf if self.maximise else np.inf
        # Readers start a new run at each row of evaluation 1, and take the last row as its end.
        end = max(self.ends[run], found)
        points = {1: worst} | points | {end: points.get(found, worst)}
        rows = "".join([f"{x} {y!r}\n" for x, y in points.items()])
        return Run(instance=instance, evals=end, best=best), f"evaluations raw_y\n{rows}"


def _places(tables: Sequence[RunTable]) -> dict[tuple[str, str], tuple[_Function, int, int]]:
    """Give each instance a function, a dimension and an id. Imported ones keep theirs."""
    facts = {(table.name, name): own for table in tables for name, own in table.facts.items()}
    taken = {own.features.get("function_id") for own in facts.values()}
    free = (number for number in count(1) if number not in taken)
    places = {}
    for key, own in facts.items():
        match [own.features.get(name) for name in ("function_id", "function", "instance_id")]:
            case [int(number), str(name), int(instance)]:
                places[key] = (number, name), _dimension(own), instance
            case _:
                places[key] = (next(free), own.name), _dimension(own), 1
    if any(number > _LARGEST_ID for (number, _), _, _ in places.values()):
        raise InputError(f"IOHprofiler data holds at most {_LARGEST_ID:,} instances.")
    return places


def _dimension(facts: InstanceFacts) -> int:
    return min(max(round(facts.size or 1), 1), _LARGEST_ID)


def _write_function(
    home: Path,
    curves: _Curves,
    algorithm: str,
    function: _Function,
    dimensions: dict[int, list[tuple[int, int]]],
) -> None:
    number, name = function
    stem = f"f{number}_{file_stem(name, 40)}"
    (home / f"data_{stem}").mkdir(parents=True)
    scenarios = []
    for dimension, runs in dimensions.items():
        logged = [curves.logged(run, instance) for instance, run in runs]
        path = f"data_{stem}/IOHprofiler_f{number}_DIM{dimension}.dat"
        (home / path).write_bytes("".join(block for _, block in logged).encode())
        scenarios.append(Scenario(dimension, path, [entry for entry, _ in logged]))
    index = Index(
        version=_FORMAT,
        suite=curves.table.name,
        function_id=number,
        function_name=name,
        maximization=curves.maximise,
        algorithm=Algorithm(algorithm, "; ".join(curves.remarks)),
        attributes=["evaluations", "raw_y"],
        scenarios=scenarios,
    )
    index_path = home / f"IOHprofiler_{stem}.json"
    index_path.write_bytes(msgspec.json.encode(index))
    records = [
        msgspec.structs.replace(curves.table.records[run], files=None)
        for runs in dimensions.values()
        for _, run in runs
    ]
    index_path.with_suffix(RECORDS_SUFFIX).write_bytes(msgspec.json.Encoder().encode_lines(records))
