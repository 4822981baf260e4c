"""Job shop instances in the layout of the OR-Library and JSPLIB."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.files import Header, Paths, read_instances
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.instances.known_bounds import KnownBounds
from pytest_heurbench.instances.solutions import numbers, writable
from pytest_heurbench.instances.source import Array, Passage, frozen
from pytest_heurbench.record import Bounds, Number

__tracebackhide__ = True


@dataclass(frozen=True, eq=False, repr=False)
class JobShop:
    """Row j of each array lists the operations of job j in their order."""

    _machines: Array
    _durations: Array

    @cached_property
    def machines(self) -> Array:
        """The machine of each operation, counted from 0."""
        return writable(self._machines)

    @cached_property
    def durations(self) -> Array:
        """How long each operation takes."""
        return writable(self._durations)

    def makespan(self, starts: Any) -> Number:
        """Check a schedule, given as the start of each operation, and return when it ends."""
        begin = numbers(starts, "The start times", dimensions=2)
        if begin.shape != self._durations.shape:
            raise InputError(
                f"The start times have the shape {begin.shape}, not {self._durations.shape}: "
                "one row a job, one column an operation."
            )
        end = begin + self._durations
        slack = 1e-6 if end.dtype.kind == "f" else 0  # MIP solvers are exact to about this
        ready = np.pad(end[:, :-1], ((0, 0), (1, 0)))
        for job, step in np.argwhere(begin < ready - slack)[:1]:
            raise InputError(
                f"Operation {step} of job {job} starts at {begin[job, step]}, before the job is "
                f"ready at {ready[job, step]}."
            )
        jobs, steps = np.nonzero(self._durations)  # an operation of no length blocks nothing
        order = np.lexsort((begin[jobs, steps], self._machines[jobs, steps]))
        queue = jobs[order], steps[order]
        machine = self._machines[queue]
        overlaps = (machine[1:] == machine[:-1]) & (begin[queue][1:] < end[queue][:-1] - slack)
        for first in np.flatnonzero(overlaps)[:1]:
            raise InputError(
                f"Jobs {queue[0][first]} and {queue[0][first + 1]} overlap on machine "
                f"{machine[first]} at time {begin[queue][first + 1]}."
            )
        latest: Number = end.max().item()
        return latest

    def __repr__(self) -> str:
        return "<JobShop: {:,} jobs, {:,} machines>".format(*self._durations.shape)


def read_jobshop(path: Paths, bounds: KnownBounds = None) -> list[Instance]:
    """Return a lazy instance for each file. Its size is the number of operations.

    A file has a line ``jobs machines``, then for each job a line of ``machine duration`` pairs.
    ``path`` and ``bounds`` are as for ``read_tsplib``.
    """
    suffixes = ("", ".txt", ".jsp", ".jss")
    return read_instances(path, bounds, sense="min", suffixes=suffixes, header=_header)


def _shape(file: Passage) -> tuple[int, int, Passage]:
    first, rest = file.split_first()
    for _ in range(10):  # the OR-Library puts a few lines of description first
        if not (first.text[0].isalpha() or first.text.startswith("++")):
            break
        first, rest = rest.split_first()
    jobs, machines = frozen(first.table(1, 2, "jobs and machines"))[0].tolist()
    jobs = first.count(jobs, "the number of jobs")
    machines = first.count(machines, "the number of machines")
    first.count(jobs * machines, "the number of operations")
    return jobs, machines, rest


def _header(start: Passage, known: Bounds) -> Header:
    jobs, machines, _ = _shape(start)
    return Header(jobs * machines, _parse, {"jobs": jobs, "machines": machines})


def _parse(file: Passage) -> JobShop:
    jobs, count, body = _shape(file)
    table = body.table(jobs, 2 * count, "a job's pairs of machine and duration")
    machines, durations = table[:, ::2], table[:, 1::2]
    if machines.min() == 1 and machines.max() == count:  # this file counts from 1
        machines = machines - 1
    body.require(
        (machines >= 0) & (machines < count) & (machines % 1 == 0),
        f"expected pairs of a machine from 0 to {count - 1} and a duration.",
    )
    body.require(durations >= 0, "a duration is negative.")
    return JobShop(frozen(machines), frozen(durations))
