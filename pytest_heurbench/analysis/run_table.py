"""One experiment's runs as numpy columns: what analysis, gates and reports read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.analysis.gaps import Floats, InstanceFacts, gap_range, gaps, instance_facts
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.record import COLUMNS, Feature, Objective, RunRecord, Sense, components
from pytest_heurbench.store.results import Machine, Results

Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
_Derived = TypeVar("_Derived")

_RECORDED = ("size", "wall_time", "cpu_time", "evaluations", "peak_memory", "time_limit")
_DERIVED = ("objective", "gap", "gap_low", "gap_high")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key that puts ``n9`` before ``n10``."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


class RunTable:
    """The runs of one experiment, sorted by algorithm, instance and repeat.

    Every column has one entry a run, in the order of ``records``, and is computed on first use.
    Instances are sorted by size and name, algorithms by name.
    """

    def __init__(self, name: str, results: Results) -> None:
        self.name = name
        unsorted = results.records
        sizes = {run.instance: run.size or 0 for run in unsorted}
        self.algorithms = sorted({run.algorithm for run in unsorted}, key=natural_order)
        self.instances = sorted(sizes, key=lambda name: (sizes[name], natural_order(name)))
        senses = {run.sense for run in unsorted if run.objective is not None}
        if len(senses) > 1:
            raise InputError(
                f"The experiment {name!r} mixes minimised and maximised objectives. "
                "Give each sense an experiment of its own."
            )
        self.has_objectives = bool(senses)
        self.sense: Sense = senses.pop() if senses else unsorted[0].sense if unsorted else "min"
        self.sign = 1 if self.sense == "min" else -1

        algorithm = _codes(unsorted, "algorithm", self.algorithms)
        instance = _codes(unsorted, "instance", self.instances)
        seed = np.fromiter(map(attrgetter("seed"), unsorted), float, len(unsorted))
        repeat = np.fromiter(map(attrgetter("repeat"), unsorted), float, len(unsorted))
        order = np.lexsort((seed, repeat, instance, algorithm))
        self.records = [unsorted[index] for index in order.tolist()]
        self.algorithm: Indices = algorithm[order]  # positions in self.algorithms
        self.instance: Indices = instance[order]  # positions in self.instances
        roster = results.roster or [self.algorithms]
        self.results = replace(results, records=self.records, roster=roster)
        self._columns: dict[str, Floats] = {}
        self._derived: dict[object, Any] = {}  # see once_per_table

    def __len__(self) -> int:
        return len(self.records)

    # Which runs

    def of(self, algorithm: str) -> slice:
        """Return the runs of one algorithm, as a slice of any column."""
        if algorithm not in self.algorithms:
            raise InputError(
                unknown(f"algorithm in {self.name!r} named", algorithm, self.algorithms)
            )
        position = self.algorithms.index(algorithm)
        start, stop = np.searchsorted(self.algorithm, [position, position + 1]).tolist()
        return slice(start, stop)

    def cells(self, algorithm: str) -> dict[str, slice]:
        """Return one algorithm's runs by instance, as slices of any column."""
        runs = self.of(algorithm)
        present, starts = np.unique(self.instance[runs], return_index=True)
        edges = [*(starts + runs.start).tolist(), runs.stop]
        return {
            self.instances[position]: slice(start, stop)
            for position, start, stop in zip(present.tolist(), edges, edges[1:], strict=False)
        }

    def where(self, wanted: Mapping[str, Any]) -> RunTable:
        """Keep the runs whose size, instance, algorithm or features match.

        Each wanted value is one value, a collection of values, or a predicate.
        """
        known = ["algorithm", "instance", "size", *self.feature_names]
        known += [name for item in self.results.plan for name in item.features or ()]
        for name in wanted.keys() - set(known):
            raise InputError(unknown("feature", name, dict.fromkeys(known)))
        tests = {name: _as_predicate(value) for name, value in wanted.items()}

        def matches(run: RunRecord | PlannedItem) -> bool:
            facts: dict[str, Feature] = {
                "algorithm": run.algorithm, "instance": run.instance, "size": run.size,
                **(run.features or {}),
            }  # fmt: skip
            return all(
                facts.get(name) is not None and test(facts[name]) for name, test in tests.items()
            )

        kept = [cell for cell in self._all_cells() if matches(self.records[cell.start])]
        positions = [index for cell in kept for index in range(cell.start, cell.stop)]
        records = [self.records[index] for index in positions]
        plan = [item for item in self.results.plan if matches(item)]
        narrowed = RunTable(self.name, replace(self.results, records=records, plan=plan))
        # Narrowing changes neither a run's status nor what its gap is measured from.
        narrowed.has_objectives = self.has_objectives
        narrowed.sense, narrowed.sign = self.sense, self.sign
        narrowed._gaps = self._gaps[:, positions]
        narrowed.facts = {name: self.facts[name] for name in narrowed.instances}
        return narrowed

    @cached_property
    def missing(self) -> dict[tuple[str, str], int]:
        """How many planned runs each (algorithm, instance) lacks, where it lacks any."""
        present = {
            self.records[cell.start].item: cell.stop - cell.start for cell in self._all_cells()
        }
        return {
            (item.algorithm, item.instance): lacking
            for item in self.results.plan
            if (lacking := item.run_count - present.get(item.key, 0)) > 0
        }

    def machines(self, runs: slice = slice(None)) -> list[Machine]:
        """Return the machines that made these runs, where known."""
        used = {run.machine for run in self.records[runs]}
        return [machine for key, machine in self.results.machines.items() if key in used]

    # Columns

    @cached_property
    def status(self) -> NDArray[np.object_]:
        """Each run's status. Finding no solution where others record one is ``infeasible``."""
        status = np.array([run.status for run in self.records], dtype=object)
        if self.has_objectives:
            status[(status == "ok") & np.isnan(self._recorded_objective)] = "infeasible"
        return status

    @cached_property
    def valid(self) -> Mask:
        """Whether a run has a result to judge. Any other run ranks worst, and is never dropped."""
        ok: Mask = self.status == "ok"
        if not self.has_objectives:
            return ok
        killed = (self.status == "timeout") | (self.status == "memory")
        return np.asarray((ok | killed) & ~np.isnan(self._recorded_objective))

    @cached_property
    def objective(self) -> Floats:
        """The objective (a lexicographic one's last component); the worst infinity if not valid."""
        if not self.has_objectives:
            return self._recorded_objective
        return np.where(self.valid, self._recorded_objective, self.sign * np.inf)

    @property
    def gap(self) -> Floats:
        """Larger is worse; +inf if not valid; NaN in an experiment without objectives."""
        return self._gaps[0]  # type: ignore[no-any-return]

    @property
    def gap_low(self) -> Floats:
        return self._gaps[1]  # type: ignore[no-any-return]

    @property
    def gap_high(self) -> Floats:
        return self._gaps[2]  # type: ignore[no-any-return]

    def column(self, name: str) -> Floats:
        """Return a numeric column, metric or feature by name, with NaN where it is unknown."""
        if name in _DERIVED:
            return getattr(self, name)  # type: ignore[no-any-return]
        if name not in self._columns:
            self._columns[name] = np.array(self._values(name), dtype=float)
        return self._columns[name]

    @cached_property
    def facts(self) -> dict[str, InstanceFacts]:
        """Each instance's size, features, reference and bounds, in the order of ``instances``."""
        return {
            name: instance_facts(runs, objectives)
            for name, runs, _, objectives in self._by_instance()
        }

    @cached_property
    def feature_names(self) -> list[str]:
        return sorted({name for facts in self.facts.values() for name in facts.features})

    @cached_property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.records for name in run.metrics or ()))

    def read_file(self, run: RunRecord, name: str) -> bytes | None:
        """Return a file that the run left in the results folder, or None if it left none."""
        if self.results.folder is None or not run.files or name not in run.files:
            return None
        return (self.results.folder / run.files[name]).read_bytes()

    def rows(self) -> list[dict[str, Any]]:
        """Return one dict a run: ``COLUMNS``, then features and metrics."""
        rows = []
        features, metrics = self.feature_names, self.metric_names
        gap_columns = np.where(np.isnan(self._gaps), None, self._gaps).tolist()  # type: ignore[call-overload]
        for run, status, gap, low, high in zip(
            self.records, self.status, *gap_columns, strict=True
        ):
            if status in ("ok", "timeout", "memory") and self.facts[run.instance].proven is None:
                high = gap if gap == np.inf else None
            values = (
                self.name, run.algorithm, run.instance, run.seed, status, self.sense,
                run.objective, *_row_bounds(run), gap, low, high, run.size,
                run.wall_time, run.cpu_time, run.evaluations, run.peak_memory,
            )  # fmt: skip
            row = dict(zip(COLUMNS, values, strict=True))
            for name in features:
                row[name] = run.features.get(name) if run.features else None
            for name in metrics:
                row[name] = run.metric(name)
            rows.append(row)
        return rows

    def _values(self, name: str) -> list[Any]:
        if name in _RECORDED:
            return list(map(attrgetter(name), self.records))
        if name in self.metric_names:
            return [run.metric(name) for run in self.records]
        if name not in self.feature_names:
            known = [*_DERIVED, *_RECORDED, *self.metric_names, *self.feature_names]
            raise InputError(unknown("column or metric", name, known))
        values = [self.facts[run.instance].features.get(name) for run in self.records]
        if any(isinstance(value, str) for value in values):
            raise InputError(f"The feature {name!r} holds text. Narrow by it with where().")
        return values

    @cached_property
    def _recorded_objective(self) -> Floats:
        values = map(attrgetter("objective"), self.records)
        return np.array([v[-1] if isinstance(v, tuple) else v for v in values], dtype=float)

    @cached_property
    def _gaps(self) -> Floats:
        table = np.full((3, len(self)), np.inf if self.has_objectives else np.nan)
        for name, _, positions, objectives in self._by_instance():
            facts = self.facts[name]
            if objectives and facts.reference is not None:
                table[0, positions] = gaps(objectives, facts.reference, self.sign)
                table[1:, positions] = gap_range(objectives, facts, self.sign)
        return table

    def _by_instance(self) -> Iterator[tuple[str, list[RunRecord], Indices, list[Objective]]]:
        """Yield each instance's name and runs, then the positions and values of the valid ones."""
        order = np.argsort(self.instance, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self.instance[order])) + 1)
        for name, positions in zip(self.instances, groups, strict=False):
            runs = [self.records[index] for index in positions.tolist()]
            solved = positions[self.valid[positions] & self.has_objectives]
            objectives: list[Any] = [self.records[index].objective for index in solved.tolist()]
            yield name, runs, solved, objectives

    def _all_cells(self) -> list[slice]:
        return [cell for name in self.algorithms for cell in self.cells(name).values()]


def once_per_table(derive: Callable[[RunTable], _Derived]) -> Callable[[RunTable], _Derived]:
    """Keep a function's result with the table, for the figures, tables and gates that share it."""

    @wraps(derive)
    def remembered(table: RunTable) -> _Derived:
        if derive not in table._derived:
            table._derived[derive] = derive(table)
        return table._derived[derive]  # type: ignore[no-any-return]

    return remembered


def _codes(records: list[RunRecord], field: str, names: list[str]) -> Indices:
    position = {name: index for index, name in enumerate(names)}
    codes = map(position.__getitem__, map(attrgetter(field), records))
    return np.fromiter(codes, np.intp, len(records))


def _as_predicate(wanted: Any) -> Callable[[Any], bool]:
    if callable(wanted):
        return wanted  # type: ignore[no-any-return]
    if isinstance(wanted, list | tuple | set | frozenset | range | np.ndarray):
        return wanted.__contains__
    return lambda value: bool(value == wanted)


def _row_bounds(run: RunRecord) -> tuple[Objective | None, Objective | None]:
    """Return the instance's bounds, with the proven side tightened by what the run proved."""
    lb = run.lb if run.known_lb is None else run.known_lb
    ub = run.ub if run.known_ub is None else run.known_ub
    if run.sense == "min" and lb is not None and run.lb is not None:
        lb = max(lb, run.lb, key=components)
    if run.sense == "max" and ub is not None and run.ub is not None:
        ub = min(ub, run.ub, key=components)
    return lb, ub
