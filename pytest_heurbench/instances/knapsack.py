"""0/1 knapsack instances, in the two layouts that the public collections use."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.instances.files import Header, Paths, read_instances
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.known_bounds import KnownBounds
from pytest_heurbench.instances.solutions import beyond, indices, numbers, total, writable
from pytest_heurbench.instances.source import Array, Passage, frozen
from pytest_heurbench.record import Bounds, Number

__tracebackhide__ = True


@dataclass(frozen=True, eq=False, repr=False)
class Knapsack:
    """Items, counted from 0, of which the most profitable set within the capacity is sought."""

    _profits: Array
    _weights: Array
    capacity: Number
    best_items: tuple[int, ...] | None = field(default=None, compare=False)  # if the file has them

    @cached_property
    def profits(self) -> Array:
        """What each item earns."""
        return writable(self._profits)

    @cached_property
    def weights(self) -> Array:
        """What each item weighs."""
        return writable(self._weights)

    def profit(self, items: Any) -> Number:
        """Check that the items fit, and return their profit.

        ``items`` lists the chosen ones, or has a 0 or 1 for every item, as a MIP solver gives it.
        """
        given, count = numbers(items, "The items"), len(self._weights)
        # Integers such as [0, 1] for two items could be either. They are taken as a list.
        could_be_list = given.dtype.kind in "iu" and len(set(given[:3].tolist())) == count
        is_binary = (np.minimum(np.abs(given - 1.0), np.abs(given - 0.0)) < 1e-5).all()
        if len(given) == count and is_binary and not could_be_list:
            chosen = np.flatnonzero(given > 0.5)
        elif given.dtype.kind == "b":
            raise InputError(f"There are {len(given):,} flags for {count:,} items.")
        else:
            chosen = indices(given, count, "The list of items")
        if len(twice := np.flatnonzero(np.bincount(chosen) > 1)):
            raise InputError(f"Each item can be taken once, but the list repeats {listed(twice)}.")
        if beyond(weight := total(self._weights[chosen]), self.capacity):
            raise InputError(f"The items weigh {weight}; the capacity is {self.capacity}.")
        return total(self._profits[chosen])

    def __repr__(self) -> str:
        return f"<Knapsack: {len(self._weights):,} items, capacity {self.capacity:,}>"


def read_knapsack(path: Paths, bounds: KnownBounds = None) -> list[Instance]:
    """Return a lazy instance, to be maximised, for each file.

    A file has ``items capacity`` in one or two lines, a line ``profit weight`` for each item, and
    perhaps a solution as a line of 0s and 1s. Or it has ``items``, lines of ``id profit weight``,
    and ``capacity``. ``path`` and ``bounds`` are as for ``read_tsplib``.
    """
    suffixes = ("", ".txt", ".kp", ".in")
    return read_instances(path, bounds, sense="max", suffixes=suffixes, header=_header)


def _start(file: Passage) -> tuple[int, Number | None, Passage]:
    first, rest = file.split_first()
    words = [Passage(file.path, word, first.line) for word in first.rows()[0][1]]
    if len(words) > 2:
        raise first.error("expected the number of items and the capacity.")
    count = first.count(words[0].number("the number of items"), "the number of items")
    if words[1:]:
        return count, words[1].number("the capacity"), rest
    second, items = rest.split_first()
    if len(second.text.split()) == 1:
        return count, second.number("the capacity"), items
    return count, None, rest


def _header(start: Passage, known: Bounds) -> Header:
    count, capacity, _ = _start(start)
    return Header(count, _parse, {} if capacity is None else {"capacity": capacity})


def _parse(file: Passage) -> Knapsack:
    count, capacity, body = _start(file)
    before, last = body.split_last()
    best = None
    if capacity is None:
        body, table = before, before.table(count, 3, "id, profit and weight")[:, 1:]
        capacity = last.number("the capacity in the last line")
    else:
        flags = last.stream()
        # With two items, only its place tells the solution from an item.
        is_extra = len(before.rows()) == count if count <= 2 else len(flags) > 2
        if is_extra and np.isin(flags, (0, 1)).all():
            body, best = before, tuple(np.flatnonzero(last.stream(count, "0s and 1s")).tolist())
        table = body.table(count, 2, "profit and weight")
    body.require(table[:, 1] >= 0, "a weight is negative.")
    return Knapsack(frozen(table[:, 0]), frozen(table[:, 1]), capacity, best)
