"""Stored runs with their context, whichever kind of file they came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

import msgspec

from pytest_heurbench.plan import ItemKey, PlannedItem
from pytest_heurbench.record import RunRecord


class Machine(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Where runs were made, and under what conditions."""

    cpu: str  # the model's name; times are comparable only where it is the same
    host: str = ""
    cores: int | None = None  # that the process may use
    memory: int | None = None  # bytes
    os: str = ""
    python: str = ""
    compiler: str = ""
    packages: dict[str, str] = {}
    workers: int = 1  # processes that ran items side by side on this host
    threads: int | None = None  # BLAS and OpenMP threads of each
    tracer: str | None = None  # coverage, a debugger or a profiler, which distorts times
    facts: dict[str, str] = {}

    @property
    def oversubscribed(self) -> bool:
        """Whether workers competed for cores, which stretches wall times."""
        return self.cores is not None and self.workers > self.cores


class Invocation(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One pytest command that added runs to a results folder."""

    runs_file: str
    started: str  # ISO 8601, UTC
    command: list[str]  # with anything that looks like a credential masked
    commit: str | None = None
    dirty: bool | None = None
    shard: tuple[int, int] | None = None
    replaces: list[ItemKey] = []
    skipped: list[ItemKey] = []  # by pytest, so a merge does not miss their runs


@dataclass(kw_only=True)
class Results:
    """The runs of any number of experiments, one record a run."""

    records: list[RunRecord]
    plan: list[PlannedItem] = field(default_factory=list)  # empty for imported runs
    machines: dict[str, Machine] = field(default_factory=dict)  # by RunRecord.machine
    invocations: list[Invocation] = field(default_factory=list)
    folder: Path | None = None  # what RunRecord.files is relative to
    notes: list[str] = field(default_factory=list)  # for the summary, such as a torn last line
    # The algorithms of each experiment stored with these, which fixes their colours.
    # They are in order of first appearance, so that one added later recolours no other.
    roster: list[list[str]] = field(default_factory=list)

    def by_experiment(self) -> dict[str, Results]:
        """Split by experiment, in order of name. A planned one without runs is included."""
        parts: dict[str, Results] = {}
        names = {item.experiment for item in self.plan} | {run.experiment for run in self.records}
        for name in sorted(names):
            parts[name] = Results(
                records=[],
                machines=self.machines,
                invocations=self.invocations,
                folder=self.folder,
                notes=self.notes,
            )
        for record in self.records:
            parts[record.experiment].records.append(record)
        for item in self.plan:
            parts[item.experiment].plan.append(item)
        roster = [
            list(dict.fromkeys(map(attrgetter("algorithm"), [*part.plan, *part.records])))
            for part in parts.values()
        ]
        for part in parts.values():
            part.roster = roster
        return parts
