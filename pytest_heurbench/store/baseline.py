"""The baseline file: raw runs, one a line and sorted, so that a diff shows what changed."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from pytest_heurbench.errors import InputError
from pytest_heurbench.plan import ItemKey, PlannedItem, seeds_of
from pytest_heurbench.record import (
    BOUND_TOLERANCE,
    Feature,
    NetworkFacts,
    Number,
    Objective,
    RunRecord,
    Sense,
    Status,
    Trace,
)
from pytest_heurbench.store.atomic import write_atomically
from pytest_heurbench.store.results import Machine, Results

FORMAT = 1
BASELINE_FILE = "heurbench-baseline.json"
UPDATE = "pytest --heurbench-update-baseline"

_CONFLICT = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_STEPS_PER_DOUBLING = 4
# msgspec leaves out a float only if it is the very object that is the default.
_FLOAT_DEFAULTS = (("tolerance", 0.0), ("bound_tolerance", BOUND_TOLERANCE))


class _Run(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    seed: int
    status: Status = "ok"
    objective: Objective | None = None
    lb: Objective | None = None
    ub: Objective | None = None
    evaluations: int | None = None
    cpu_time: float | None = None
    wall_time: float | None = None
    machine: str | None = None  # only where it is not the entry's
    trace: Trace | None = None


class _Entry(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    experiment: str
    algorithm: str
    instance: str
    test: str
    sense: Sense = "min"
    size: Number | None = None
    features: dict[str, Feature] | None = None
    known_lb: Objective | None = None
    known_ub: Objective | None = None
    fingerprint: str | None = None
    deterministic: bool = False
    time_limit: float | None = None
    max_evaluations: int | None = None
    memory_limit: int | None = None
    bound_tolerance: float = BOUND_TOLERANCE
    objective_metric: str | None = None
    tolerance: float = 0.0
    max_slowdown: float | None = None
    anytime: bool = False
    machine: str | None = None
    runs: list[_Run] = []


class _Version(msgspec.Struct):
    heurbench_baseline: int


class _File(_Version):
    machines: dict[str, Machine]
    entries: list[_Entry]


_SHARED = tuple(
    name
    for name in _Entry.__struct_fields__
    if name in RunRecord.__struct_fields__ and name != "machine"
)
_PLANNED = tuple(name for name in _Entry.__struct_fields__ if name in PlannedItem.__struct_fields__)


def read_baseline(path: Path) -> Results:
    """Return a baseline's runs, with a plan that has each entry's test and settings."""
    stored = _decode(path)
    results = Results(records=[], machines=stored.machines)
    seen: set[ItemKey] = set()
    for entry in stored.entries:
        seeds = [run.seed for run in entry.runs]
        hashed = seeds == seeds_of(entry.instance, len(seeds))
        item = PlannedItem(seeds=len(seeds) if hashed else seeds, **_fields(entry, _PLANNED))
        if flaw := "is there twice" if item.key in seen else _flaw(entry, stored):
            raise _damaged(path, f"{entry.algorithm} on {entry.instance} {flaw}")
        seen.add(item.key)
        results.plan.append(item)
        results.records += _records(entry)
    return results


def write_baseline(path: Path, results: Results) -> None:
    """Replace the file with the runs of the planned items. No host name or path goes into it."""
    runs = runs_by_item(results.records)
    items = sorted((item for item in results.plan if item.key in runs), key=lambda item: item.key)
    used = {run.machine for item in items for run in runs[item.key]}
    machines = {key: _public(m) for key, m in results.machines.items() if key in used}
    names: dict[str | None, str] = {key: _name(machine) for key, machine in machines.items()}
    listing = (f"  {_json(names[key])}: {_json(machine)}" for key, machine in machines.items())
    lines = [
        f'{{\n "heurbench_baseline": {FORMAT},\n "machines": {{',
        ",\n".join(sorted(set(listing))),
        ' },\n "entries": [',
        ",\n".join(_entry_text(item, runs[item.key], names) for item in items),
        " ]\n}\n",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, "\n".join(filter(None, lines)).encode())


def runs_by_item(
    records: Iterable[RunRecord], experiment: str | None = None
) -> dict[ItemKey, list[RunRecord]]:
    """Group runs by item; with ``experiment``, as if they all belonged to that one."""
    items: dict[ItemKey, list[RunRecord]] = {}
    for run in records:
        items.setdefault((experiment or run.experiment, run.algorithm, run.instance), []).append(
            run
        )
    return items


def coarse_trace(trace: Trace) -> Trace:
    """Keep the first solution, and the best of each step on a logarithmic scale of cost.

    The cost is evaluations where they were counted. A coarse trace stays as it is.
    """
    costs: list[Any] = trace.evaluations or trace.time or []
    solved = [at for at in range(len(costs)) if trace.objective[at] is not None]
    steps = {math.floor(_STEPS_PER_DOUBLING * math.log2(costs[at] or 1e-9)): at for at in solved}
    kept = sorted({*solved[:1], *steps.values()})
    objectives, costs = [trace.objective[at] for at in kept], [costs[at] for at in kept]
    if trace.evaluations:
        return Trace(objective=objectives, evaluations=costs)
    return Trace(objective=objectives, time=[_rounded(cost) or 0.0 for cost in costs])


def _decode(path: Path) -> _File:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if _CONFLICT.search(text):
            raise InputError(
                f"{path} has merge-conflict markers. Keep one side's file whole (git checkout "
                f"--ours or --theirs), then run: {UPDATE}"
            )
        version = msgspec.json.decode(text, type=_Version).heurbench_baseline
        if version <= FORMAT:
            return msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    except OSError as error:
        raise InputError(f"The baseline {path} cannot be read: {error.strerror}.") from None
    raise InputError(
        f"{path} has the newer format {version}, and this version reads up to format {FORMAT}. "
        "Upgrade pytest-heurbench."
    )


def _flaw(entry: _Entry, stored: _File) -> str | None:
    """Find what a merge or an edit by hand can break in well-formed JSON."""
    if not entry.runs or len({run.seed for run in entry.runs}) < len(entry.runs):
        return "has no runs, or a seed twice"
    if not {entry.machine, *(run.machine for run in entry.runs)} <= {None, *stored.machines}:
        return "names a machine that is not listed"
    traces = (run.trace for run in entry.runs if run.trace)
    if any(len(trace.objective) != len(trace.evaluations or trace.time or ()) for trace in traces):
        return "has a trace whose lists differ in length"
    return None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged, or not a baseline: {cause}. Restore it from version control, "
        f"or delete it and run: {UPDATE}"
    )


def _records(entry: _Entry) -> list[RunRecord]:
    network = NetworkFacts(objective=entry.objective_metric) if entry.objective_metric else None
    template = RunRecord(seed=0, status="ok", network=network, **_fields(entry, _SHARED))
    return [
        msgspec.structs.replace(
            template,
            seed=run.seed,
            repeat=repeat,
            status=run.status,
            objective=run.objective,
            lb=run.lb,
            ub=run.ub,
            evaluations=run.evaluations,
            cpu_time=run.cpu_time,
            wall_time=run.wall_time,
            machine=run.machine or entry.machine,
            trace=run.trace,
        )
        for repeat, run in enumerate(entry.runs)
    ]


def _entry_text(item: PlannedItem, runs: list[RunRecord], machines: dict[str | None, str]) -> str:
    runs = sorted(runs, key=lambda run: (run.repeat, run.seed))
    first = runs[0]
    fields = _fields(item, _PLANNED) | _fields(first, _SHARED)
    metrics = (run.network.objective for run in runs if run.network)
    entry = _Entry(
        objective_metric=next(filter(None, metrics), None),
        machine=machines.get(first.machine),
        **{name: value for name, value in fields.items() if (name, value) not in _FLOAT_DEFAULTS},
    )
    lines = [
        _Run(
            seed=run.seed,
            status=run.status,
            objective=run.objective,
            lb=run.lb,
            ub=run.ub,
            evaluations=run.evaluations,
            cpu_time=_rounded(run.cpu_time),
            wall_time=_rounded(run.wall_time),
            machine=own if (own := machines.get(run.machine)) != entry.machine else None,
            trace=coarse_trace(run.trace) if item.anytime and run.trace else None,
        )
        for run in runs
    ]
    body = ",\n".join(f"   {_json(line)}" for line in lines)
    return f'  {_json(entry)[:-1]}, "runs": [\n{body}\n  ]}}'


def _public(machine: Machine) -> Machine:
    """Keep what decides whether times compare. Names, packages and facts may be private."""
    crowded = {"cores": machine.cores, "workers": machine.workers} if machine.oversubscribed else {}
    return Machine(cpu=machine.cpu, python=machine.python, tracer=machine.tracer, **crowded)  # type: ignore[arg-type]


def _name(machine: Machine) -> str:
    return f"{zlib.crc32(msgspec.json.encode(machine)):08x}"


def _fields(source: msgspec.Struct, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _rounded(seconds: float | None) -> float | None:
    return seconds and float(f"{seconds:.4g}")


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
