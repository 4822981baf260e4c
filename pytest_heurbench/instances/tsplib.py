"""Travelling salesman instances and tours in the TSPLIB format."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.distances import Nodes
from pytest_heurbench.instances.files import Header, Paths, Where, read_instances
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.known_bounds import KnownBounds
from pytest_heurbench.instances.solutions import indices, require_each_once, total
from pytest_heurbench.instances.source import Passage, whole_text
from pytest_heurbench.instances.tsplib_format import Entries, ends_well
from pytest_heurbench.record import Bounds, Feature

__tracebackhide__ = True

_TYPES = ["TSP", "ATSP"]


@dataclass(frozen=True, eq=False, repr=False)
class Tsp(Nodes):
    """Cities, counted from 0. ``distances[i, j]`` is the way from i to j."""

    fixed_edges: tuple[tuple[int, int], ...] = ()  # every tour must use them

    def tour_length(self, tour: Any) -> int | float:
        """Check that ``tour`` visits each city once, and return its length with the way back.

        The first city may be repeated at the end. No distance matrix is built.
        """
        count = len(self._distances)
        cities = indices(tour, count, "The tour")
        if len(cities) == count + 1 and cities[0] == cities[-1]:
            cities = cities[:-1]
        require_each_once(cities, count, "The tour")
        following = np.concatenate((cities[1:], cities[:1]))
        for a, b in self.fixed_edges:
            if following[cities == a] != b and following[cities == b] != a:
                raise InputError(f"The tour lacks the edge {a}-{b}, one of data.fixed_edges.")
        return total(self._distances.between(cities, following))


def read_tsplib(path: Paths, bounds: KnownBounds = None) -> list[Instance]:
    """Return a lazy instance for each symmetric or asymmetric TSPLIB file, plain or gzipped.

    ``path`` is a file, a pattern, a folder or a list of them. ``bounds`` is the path of a table
    for ``read_bounds``, or a mapping of name to ``(lb, ub)`` or to a best known length.
    """
    return read_instances(path, bounds, sense="min", suffixes=(".tsp", ".atsp"), header=_header)


def read_tour(path: Where) -> list[int]:
    """Return the first tour in a TSPLIB tour file, with cities counted from 0."""
    file = Path(path)
    entries = Entries(Passage(file, whole_text(file)))
    tour: list[int] = entries.nodes_in("TOUR_SECTION").tolist()
    if "DIMENSION" in entries and entries["DIMENSION"].number("DIMENSION") != len(tour):
        raise entries["DIMENSION"].error(f"DIMENSION differs from the tour's {len(tour):,} cities.")
    return tour


def _header(start: Passage, known: Bounds) -> Header:
    entries = Entries(start)
    nodes, kind = entries.header(_TYPES)
    symmetric = "TYPE" not in entries or entries.choice("TYPE", _TYPES) == "TSP"
    features: dict[str, Feature] = {"weight_type": kind, "symmetric": symmetric}
    return Header(nodes, _parse, features, ends_well=functools.partial(ends_well, nodes, kind))


def _parse(file: Passage) -> Tsp:
    entries = Entries(file)
    nodes, kind = entries.header(_TYPES)
    if "EDGE_DATA_SECTION" in entries:
        raise entries["EDGE_DATA_SECTION"].error("only complete graphs are supported.")
    ends = []
    if "FIXED_EDGES_SECTION" in entries:
        ends = entries.nodes_in("FIXED_EDGES_SECTION", nodes).tolist()
        if len(ends) % 2:
            raise entries["FIXED_EDGES_SECTION"].error("each fixed edge needs two nodes.")
    return Tsp(entries.distances(nodes, kind), tuple(zip(ends[::2], ends[1::2], strict=True)))
