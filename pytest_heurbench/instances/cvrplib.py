"""Capacitated vehicle routing instances and solutions in CVRPLIB's formats."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.coerce import instance_name
from pytest_heurbench.instances.distances import UNROUNDED, Distances, Nodes
from pytest_heurbench.instances.files import Header, Paths, read_instances
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.known_bounds import KnownBounds
from pytest_heurbench.instances.solutions import (
    beyond,
    indices,
    require_each_once,
    total,
    writable,
)
from pytest_heurbench.instances.source import Array, Passage, frozen, line_error, quoted, whole_text
from pytest_heurbench.instances.tsplib_format import Entries, ends_well
from pytest_heurbench.instances.values import checked_bounds
from pytest_heurbench.record import Bounds, Number, components, exceeds

__tracebackhide__ = True

_TYPES = ["CVRP", "DCVRP", "ACVRP"]
_PRINTED = 1e-4  # how closely a cost that was printed with a few decimals is known
_SECTIONS = {"NODE_COORD", "EDGE_WEIGHT", "DEMAND", "DEPOT", "DISPLAY_DATA"}


@dataclass(frozen=True, eq=False, repr=False)
class Cvrp(Nodes):
    """Node 0 is the depot, and the customers are 1 to n - 1, as in a ``.sol`` file."""

    _demands: Array
    capacity: Number
    max_distance: Number | None = None  # of one route, service times included
    service_time: Number = 0
    best_routes: tuple[tuple[int, ...], ...] | None = field(default=None, compare=False)

    @functools.cached_property
    def demands(self) -> Array:
        """What each node needs."""
        return writable(self._demands)

    def cost(self, routes: Iterable[Any]) -> Number:
        """Check that ``routes`` serve each customer once within the limits; return their length.

        A route lists customers, with or without the depot at its ends. A visit to the depot
        starts a new route.
        """
        stops, count = [0], len(self._distances)
        for route in routes:
            if not isinstance(route, Iterable):
                raise InputError(f"Each route must be a sequence of customers, not {route!r}.")
            stops += route.tolist() if isinstance(route, np.ndarray) else route
            stops.append(0)
        walk = indices(stops, count, "The solution")
        require_each_once(np.append(walk[walk != 0], 0), count, "The solution")
        legs = self._distances.between(walk[:-1], walk[1:])
        starts, at_customer = np.flatnonzero(walk[:-1] == 0), walk[:-1] != 0
        limits = [("carries", self._demands[walk[:-1]] * at_customer, self.capacity)]
        if self.max_distance is not None:
            limits.append(("takes", legs + self.service_time * at_customer, self.max_distance))
        for verb, amounts, limit in limits if len(starts) else []:
            sums = np.add.reduceat(amounts, starts)
            if beyond(most := sums.max().item(), limit):
                first = walk[starts[sums.argmax()] + 1]
                raise InputError(
                    f"The route that starts at {first} {verb} {most}; the limit is {limit}."
                )
        return total(legs)


@dataclass(frozen=True)
class _Solution:
    routes: tuple[tuple[int, ...], ...]
    cost: Number
    cost_line: Passage


def read_cvrplib(
    path: Paths, bounds: KnownBounds = None, *, rounded: bool | None = None
) -> list[Instance]:
    """Return a lazy instance for each ``.vrp`` file. A ``.sol`` file beside it gives its ub.

    ``path`` and ``bounds`` are as for ``read_tsplib``. Euclidean distances are rounded to the
    nearest integer unless the best known cost has decimals; ``rounded`` overrides that.
    """
    header = functools.partial(_header, rounded=rounded)
    return read_instances(path, bounds, sense="min", suffixes=(".vrp",), header=header)


def _header(start: Passage, known: Bounds, rounded: bool | None) -> Header:
    entries = Entries(start)
    nodes, kind = entries.header(_TYPES)
    name = instance_name(start.path)
    solution = _read_solution(start.path.with_name(f"{name}.sol"))
    lb, ub = known
    best = solution.cost if solution else ub
    if rounded is None:
        rounded = best is None or components(best)[-1] % 1 == 0
    if solution and not isinstance(lb, tuple) and not isinstance(ub, tuple):
        is_better = ub is None or exceeds(ub, solution.cost, 0 if rounded else _PRINTED)
        ub = solution.cost if is_better else ub
    return Header(
        nodes,
        functools.partial(_parse, solution=solution, rounded=rounded),
        {"capacity": entries["CAPACITY"].number("CAPACITY"), "weight_type": kind},
        checked_bounds(name, (lb, ub)),
        functools.partial(ends_well, nodes, kind),
    )


def _read_solution(path: Path) -> _Solution | None:
    if not path.is_file():
        return None
    try:
        from vrplib.parse import parse_solution
    except ImportError:
        raise InputError(f"Reading {path} needs vrplib: pip install vrplib.") from None
    routes, cost_line = [], None
    file = Passage(path, whole_text(path))
    for number, text in enumerate(file.text.split("\n"), start=1):
        line = " ".join(text.split()).capitalize()
        try:  # line by line, because vrplib's errors name none
            found = parse_solution(line)
        except (ValueError, IndexError):
            problem = f"expected 'Route #k: customers', but found {quoted(line)}."
            raise line_error(path, number, problem) from None
        if "cost" in found:
            cost_line = Passage(path, str(found["cost"]), number)
        elif line.startswith("Route"):
            routes += found["routes"]
    if cost_line is None:
        raise file.split_last()[1].error("the file ends without a Cost line. Is it cut short?")
    return _Solution(tuple(map(tuple, routes)), cost_line.number("Cost"), cost_line)


def _parse(file: Passage, solution: _Solution | None, rounded: bool) -> Cvrp:
    entries = Entries(file)
    nodes, kind = entries.header(_TYPES)
    for key, passage in entries.items():
        if key.endswith("_SECTION") and key.removesuffix("_SECTION") not in _SECTIONS:
            raise passage.error(f"{key} is not supported: solutions would not be checked for it.")
    distances = entries.distances(nodes, kind)
    demands = entries.by_node("DEMAND_SECTION", nodes, 1, "demand")[:, 0]
    if "DEPOT_SECTION" in entries and entries.nodes_in("DEPOT_SECTION", nodes).tolist() != [0]:
        raise entries["DEPOT_SECTION"].error("there must be one depot, and it must be node 1.")
    limits = {k: entries[k].number(k) for k in ("DISTANCE", "SERVICE_TIME") if k in entries}
    data = Cvrp(
        distances if rounded or kind != "EUC_2D" else Distances(UNROUNDED, distances.values),
        frozen(demands),
        entries["CAPACITY"].number("CAPACITY"),
        limits.get("DISTANCE") or None,
        limits.get("SERVICE_TIME", 0),
        solution.routes if solution and solution.routes else None,
    )
    if solution and solution.routes:
        _confirm(solution, data)
    return data


def _confirm(solution: _Solution, data: Cvrp) -> None:
    """Gaps are wrong unless the published cost was measured the way that runs will be."""
    try:
        cost = data.cost(solution.routes)
    except InputError as error:
        raise solution.cost_line.error(f"this is no solution of the instance. {error}") from None
    if abs(cost - solution.cost) > (0 if isinstance(cost, int) else _PRINTED * cost):
        raise solution.cost_line.error(
            f"the cost is {solution.cost}, but the routes measure {cost}. Correct the file, or "
            "say how it rounds distances: rounded=True or rounded=False."
        )
