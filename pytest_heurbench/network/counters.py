"""Running totals of each node's effort."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.network.archive import Floats
from pytest_heurbench.network.layout import as_numbers

__tracebackhide__ = True

CALLS = ("function", "gradient", "hessian", "proximal")
MESSAGE_COUNTERS = ("sent_messages", "received_messages", "sent_messages_dropped")
COUNTERS = ("x_updates", *(f"{call}_calls" for call in CALLS), *MESSAGE_COUNTERS)
INTEGERS = (int, np.integer)
_FEW = 16


class Node(enum.IntEnum):
    # An integer, so that it fits into arrays of agents. Not -1, which `i - 1` gives by mistake.
    SERVER = -(2**31)


SERVER = Node.SERVER


class Counters:
    """Counts calls, messages and selections. A refused call counts nothing."""

    def __init__(self, agents: int) -> None:
        self.agents = agents
        self.totals = np.zeros((len(COUNTERS), agents + 1))  # the server's are in the last column
        self.has_server = False
        self.rounds = 0
        self._selections = 0
        self._sent, self._received, self._dropped = map(self.cells, MESSAGE_COUNTERS)

    def cells(self, counter: str) -> Any:
        """Return one counter by node, as a view that adds single numbers faster than numpy."""
        return self.totals[COUNTERS.index(counter)].data

    @property
    def selected_fraction(self) -> float:
        return self._selections / (self.rounds * self.agents) if self.rounds else np.nan

    def by_name(self, totals: Floats) -> dict[str, Floats]:
        """Split totals, or a stack of them, into counters with the server where it counts."""
        return {
            name: totals[..., row, : self.agents + (self.has_server and name in MESSAGE_COUNTERS)]
            for row, name in enumerate(COUNTERS)
        }

    def few_pairs(self, sender: Any, receiver: Any) -> list[tuple[int, int]]:
        """Return the ends' columns for up to a few messages with a common end, else nothing."""
        if isinstance(sender, INTEGERS):
            source = self.node(sender, "sender")
            if isinstance(receiver, INTEGERS):
                return [(source, self.node(receiver, "receiver"))]
            return [(source, self.node(each, "receiver")) for each in _few(receiver)]
        if isinstance(receiver, INTEGERS):
            target = self.node(receiver, "receiver")
            return [(self.node(each, "sender"), target) for each in _few(sender)]
        return []

    def messages_alike(self, pairs: list[tuple[int, int]], size: float, dropped: bool) -> None:
        if not 0 <= size < np.inf:
            raise _not_an_amount("a message's size", size)
        for source, target in pairs:
            self._sent[source] += size
            if dropped:
                self._dropped[source] += size
            else:
                self._received[target] += size
            if source == self.agents or target == self.agents:
                self.has_server = True

    def messages(self, sender: Any, receiver: Any, size: Any, dropped: Any) -> None:
        lost = as_numbers(dropped, "dropped")
        if lost.dtype != bool and ((lost != 0) & (lost != 1)).any():
            raise InputError(f"dropped says True or False for each message, not {dropped}.")
        parts = (
            self._nodes(sender, "sender"),
            self._nodes(receiver, "receiver"),
            _amounts(size, "a message's size"),
            lost,
        )
        try:
            source, target, weight, lost = (part.ravel() for part in np.broadcast_arrays(*parts))
        except ValueError:
            raise InputError(
                "sender, receiver, size and dropped have the shapes "
                f"{', '.join(str(part.shape) for part in parts)}. "
                "Give each of them one value, or one for each message."
            ) from None
        nodes = self.agents + 1
        sent, received, unreceived = self.totals[-len(MESSAGE_COUNTERS) :]
        lost_weight = weight * lost
        sent += np.bincount(source, weight, nodes)
        received += np.bincount(target, weight - lost_weight, nodes)
        unreceived += np.bincount(source, lost_weight, nodes)
        self.has_server = self.has_server or self.agents in source or self.agents in target

    def select(self, clients: Any) -> None:
        chosen = as_numbers(_ordered(clients), "the selected clients")
        if chosen.dtype == bool and chosen.shape == (self.agents,):
            chosen = np.flatnonzero(chosen)
        distinct = set(self._nodes(chosen, "selected client").ravel().tolist())
        if self.agents in distinct:
            raise InputError("hb.SERVER is no client. Leave it out of network.select().")
        self._selections += len(distinct)
        self.rounds += 1
        self.has_server = True

    def add(self, counter: str, amounts: Any) -> None:
        if counter not in COUNTERS:
            raise InputError(unknown("counter", counter, COUNTERS))
        values = _amounts(amounts, f"an amount of {counter}")
        with_server = counter in MESSAGE_COUNTERS and values.shape == (self.agents + 1,)
        if not with_server and values.shape not in ((), (self.agents,)):
            raise InputError(
                f"The amounts of {counter} have the shape {values.shape}. Give one for each of the "
                f"{self.agents} agents, or one number for all; only messages take a last one for "
                "the server."
            )
        self.totals[COUNTERS.index(counter), : self.agents + with_server] += values
        self.has_server |= with_server

    def node(self, index: Any, role: str) -> int:
        """Return the column of an agent or of the server."""
        if isinstance(index, INTEGERS) and type(index) is not bool:
            if 0 <= (number := int(index)) < self.agents:
                return number
            if number == SERVER:
                return self.agents
        elif getattr(index, "ndim", None) == 0:  # a tensor of one number
            return self.node(index.item(), role)
        raise self._unknown_agent(index, role)

    def _nodes(self, indices: Any, role: str) -> NDArray[np.intp]:
        given = as_numbers(_ordered(indices), f"the {role}")
        if given.size and given.dtype.kind not in "iu":
            raise self._unknown_agent(given.flat[0].item(), role)
        given = given.astype(np.intp, copy=False)
        is_server = given == int(SERVER)
        wrong = ((given < 0) | (given >= self.agents)) & ~is_server
        if wrong.any():
            raise self._unknown_agent(given[wrong].flat[0].item(), role)
        return np.where(is_server, self.agents, given)

    def _unknown_agent(self, index: object, role: str) -> InputError:
        return InputError(
            f"The {role} {index!r} is an unknown agent. Agents are the integers from 0 to "
            f"{self.agents - 1}, and the server is hb.SERVER."
        )


def _few(indices: Any) -> list[Any]:
    """Return a flat list or array that a loop counts sooner than numpy does, else nothing."""
    if type(indices) is np.ndarray and indices.ndim == 1 and len(indices) <= _FEW:
        return list(indices.tolist())
    short = type(indices) is list and 0 < len(indices) <= _FEW
    return indices if short and isinstance(indices[0], INTEGERS) else []


def _ordered(indices: Any) -> Any:
    """Return sets, graph libraries' neighbour views and generators as lists."""
    convertible = hasattr(indices, "__array__") or not hasattr(indices, "__iter__")
    return indices if convertible else list(indices)


def _amounts(given: Any, what: str) -> Floats:
    values = as_numbers(given, what).astype(float, copy=False)
    fine = (values >= 0) & (values < np.inf)
    if not fine.all():
        raise _not_an_amount(what, values[~fine].flat[0])
    return values


def _not_an_amount(what: str, value: float) -> InputError:
    return InputError(f"Expected a finite number of 0 or more as {what}, and got {value}.")
