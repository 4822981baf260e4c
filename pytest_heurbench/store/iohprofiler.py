"""Reading IOHprofiler folders: JSON files list the runs, and ``.dat`` files trace them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pytest_heurbench.errors import InputError, counted
from pytest_heurbench.record import RunRecord, Trace
from pytest_heurbench.store.rebound import judge_bounds
from pytest_heurbench.store.results import Results

PATTERN = "IOHprofiler_*.json"
RECORDS_SUFFIX = ".runs.jsonl"  # beside an index that we wrote: what the format has no place for

_BBOB = dict(enumerate((
    "Sphere", "Ellipsoid", "Rastrigin", "BuecheRastrigin", "LinearSlope", "AttractiveSector",
    "StepEllipsoid", "Rosenbrock", "RosenbrockRotated", "EllipsoidRotated", "Discus", "BentCigar",
    "SharpRidge", "DifferentPowers", "RastriginRotated", "Weierstrass", "Schaffers10",
    "Schaffers1000", "GriewankRosenbrock", "Schwefel", "Gallagher101", "Gallagher21", "Katsuura",
    "LunacekBiRastrigin",
), start=1))  # fmt: skip
_PRINTED = 1e-10  # .dat files round to ten decimals


class Best(msgspec.Struct):
    evals: int
    y: float | None
    x: msgspec.Raw = msgspec.Raw(b"[]")


class Run(msgspec.Struct):
    instance: int
    evals: int
    best: Best


class Scenario(msgspec.Struct):
    dimension: int
    path: str
    runs: list[Run]


class Algorithm(msgspec.Struct):
    name: str
    info: str = ""


class Index(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One algorithm on one function."""

    version: str | None = None
    suite: str | None = None
    function_id: int
    function_name: str
    maximization: bool
    algorithm: Algorithm
    experiment_attributes: list[dict[str, Any]] = []
    attributes: list[str] | None = None
    scenarios: list[Scenario]


def read_iohprofiler(folder: Path, files: list[Path]) -> Results:
    """Return one experiment named after the folder. Our own exports keep their names."""
    records: list[RunRecord] = []
    indexes: dict[Path, Index] = {}
    for path in files:
        try:
            if (own := path.with_suffix(RECORDS_SUFFIX)).exists():
                records += msgspec.json.Decoder(RunRecord).decode_lines(own.read_bytes())
            else:
                indexes[path] = msgspec.json.decode(path.read_bytes(), type=Index)
        except msgspec.DecodeError as error:
            raise InputError(f"The IOHprofiler data of {path} is damaged: {error}.") from None
    notes: list[str] = []
    exported = {run.experiment for run in records}
    name = exported.pop() if len(exported) == 1 else folder.resolve().name
    for (path, index), algorithm in zip(indexes.items(), _names(indexes), strict=True):
        for scenario in index.scenarios:
            blocks = _listed_blocks(_data_file(path, scenario), scenario.runs, notes)
            records += _runs(blocks, index, scenario, name, algorithm)
    if not records:
        raise InputError(f"The IOHprofiler data in {folder} lists no runs.")
    _number_repeats(records)
    return Results(records=records, notes=notes)


def _names(indexes: dict[Path, Index]) -> list[str]:
    """Name each file's algorithm, adding the settings that tell namesakes apart."""
    labelled = [
        (
            index.algorithm.name,
            [index.algorithm.info]
            + [f"{k}={v}" for setting in index.experiment_attributes for k, v in setting.items()],
        )
        for index in indexes.values()
    ]
    shared: dict[str, set[str]] = {}
    for name, settings in labelled:
        shared[name] = shared.get(name, set(settings)) & set(settings)
    differing = [(name, [s for s in own if s not in shared[name]]) for name, own in labelled]
    return [f"{name}[{', '.join(own)}]" if own else name for name, own in differing]


def _data_file(index_path: Path, scenario: Scenario) -> Path:
    relative = Path(scenario.path.replace("\\", "/"))
    path = index_path.parent / relative
    if relative.is_absolute() or ".." in relative.parts or not path.is_file():
        raise InputError(f"{index_path} names {scenario.path}, which is not a file in its folder.")
    return path


def _runs(
    blocks: list[np.ndarray], index: Index, scenario: Scenario, experiment: str, algorithm: str
) -> Iterator[RunRecord]:
    sign = -1 if index.maximization else 1
    is_bbob = sign > 0 and _BBOB.get(index.function_id) == index.function_name
    function = f"f{index.function_id}_{index.function_name}"
    for run, block in zip(scenario.runs, blocks, strict=True):
        evaluations, objectives = _improvements(block, run.best, sign)
        record = RunRecord(
            experiment=experiment,
            algorithm=algorithm,
            instance=f"{function}_d{scenario.dimension}_i{run.instance}",
            seed=0,
            status="ok" if objectives else "infeasible",
            sense="min" if sign > 0 else "max",
            objective=objectives[-1] if objectives else None,
            evaluations=run.evals,
            trace=Trace(objective=objectives, evaluations=evaluations) if objectives else None,
            size=scenario.dimension,
            features={
                "function": index.function_name,
                "function_id": index.function_id,
                "instance_id": run.instance,
            },
            known_lb=0 if is_bbob else None,
            known_ub=0 if is_bbob else None,
        )
        judge_bounds(record)
        yield record


def _listed_blocks(path: Path, runs: list[Run], notes: list[str]) -> list[np.ndarray]:
    """Return each run's rows. ioh lists no run that was interrupted or never logged a best."""
    blocks = _blocks(path) if runs else []
    if len(blocks) == len(runs):
        return blocks
    remaining = iter(blocks)
    matches = (next((b for b in remaining if _logs(b, run.best)), None) for run in runs)
    matched = [block for block in matches if block is not None]
    mismatch = f"{path} holds {counted(len(blocks), 'run')}, but its JSON file lists {len(runs)}"
    if len(matched) < len(runs):
        raise InputError(f"{mismatch}. One of them may have been cut off: copy both again.")
    notes.append(f"{mismatch}. The others are left out, as their instances are unknown.")
    return matched


def _logs(block: np.ndarray, best: Best) -> bool:
    """Say whether a run's rows hold this best value."""
    logged = block[block[:, 0] == best.evals, 1]
    if best.y is None or not len(logged):
        return False
    return bool(abs(logged[0] - best.y) <= _PRINTED * max(1, abs(best.y)))


def _blocks(path: Path) -> list[np.ndarray]:
    """Return each run's rows of evaluations and ``raw_y``."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        header = text.lstrip().partition("\n")[0]
        names = header.split()
        columns = names.index("evaluations"), names.index("raw_y")
        # The header opens each run. As a row of -1 it lets one call parse the whole file.
        lines = text.replace(header, "-1 " * len(names)).splitlines()
        rows = np.loadtxt(lines, usecols=columns, ndmin=2, comments=None)
    except ValueError as error:
        raise InputError(
            f"{path} is no table of 'evaluations' and 'raw_y', as ioh writes it: {error}"
        ) from None
    if not np.isfinite(rows[:, 0]).all():
        raise InputError(f"{path} has a count of evaluations that is not finite.")
    edges = [*np.flatnonzero(rows[:, 0] == -1).tolist(), len(rows)]
    return [rows[start + 1 : stop] for start, stop in pairwise(edges)]


def _improvements(block: np.ndarray, best: Best, sign: int) -> tuple[list[int], list[Any]]:
    """Return the rows that beat all before them, ending in the JSON file's unrounded best."""
    counts, costs = block[:, 0], block[:, 1] * sign
    # A best that contradicts its own row is on another scale.
    if best.y is not None and (_logs(block, best) or best.evals not in counts):
        cost = best.y * sign
        earlier = (counts < best.evals) & (costs > cost)
        counts, costs = np.append(counts[earlier], best.evals), np.append(costs[earlier], cost)
    costs = np.where(np.isfinite(costs), costs, np.inf)
    better = costs < np.minimum.accumulate(np.append(np.inf, costs[:-1]))
    return counts[better].astype(int).tolist(), (costs[better] * sign).tolist()


def _number_repeats(records: list[RunRecord]) -> None:
    """Give each run a seed of its own: the format has none."""
    used: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    repeats: Counter[tuple[str, str, str]] = Counter()
    for run in records:
        item = run.item
        while run.seed in used[item]:
            run.seed = max(run.seed + 1, repeats[item])
        used[item].add(run.seed)
        run.repeat = repeats[item]
        repeats[item] += 1
