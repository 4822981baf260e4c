"""What it takes to repeat the runs: replay commands, machines and command lines."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import counted
from pytest_heurbench.report.model import Block, Cell, Code, Section, Table
from pytest_heurbench.store.commands import command_text, replay_command
from pytest_heurbench.store.results import Machine

FAILED_RUNS = "Failed runs"
_LONGEST_MESSAGE = 300


def failed_runs_section(table: RunTable, most: int) -> Section:
    """List failed runs, of every algorithm and status, with the commands that replay them."""
    failed = np.flatnonzero(table.status != "ok").tolist()
    firsts = {(table.algorithm[at], table.status[at]): at for at in reversed(failed)}
    shown = sorted(list(dict.fromkeys([*sorted(firsts.values()), *failed[:most]]))[:most])
    tests = {item.key: item.test for item in table.results.plan}
    rows, commands = [], []
    for at in shown:
        run = table.records[at]
        message = run.message or ""
        if len(message) > _LONGEST_MESSAGE:
            message = message[:_LONGEST_MESSAGE] + "…"
        seed, status = Cell(str(run.seed), run.seed), Cell(table.status[at], tone="bad")
        rows.append([run.algorithm, run.instance, seed, status, message or None])
        if test := tests.get(run.item):
            commands.append(replay_command(test, run.seed))
    caption = ""
    if len(failed) > len(shown):
        caption = f"{len(shown):,} of {counted(len(failed), 'failed run')}."
    blocks: list[Block] = [
        Table("", ["algorithm", "instance", "seed", "status", "message"], rows, caption)
    ]
    if commands:
        blocks += ["To replay them, from the project's root:", Code("\n".join(commands))]
    return Section(FAILED_RUNS, *blocks)


def environment_section(tables: Sequence[RunTable]) -> Section:
    """Describe the machines and the invocations of all the experiments."""
    used = [machine for table in tables for machine in table.machines()]
    machines = [machine for at, machine in enumerate(used) if machine not in used[:at]]
    facts = [_facts(machine) for machine in machines]
    titles = [machine.host or "value" for machine in machines]
    packages = [machine.packages for machine in machines]
    rows = [
        [call.started, command_text(call.command), _commit(call.commit, call.dirty)]
        for table in tables[:1]
        for call in table.results.invocations
    ]
    return Section(
        "Environment",
        _side_by_side("Machine", "fact", titles, facts),
        Table("Invocations", ["started (UTC)", "command", "commit"], rows),
        _side_by_side("Packages", "package", titles, packages),
    )


def _side_by_side(title: str, lead: str, titles: list[str], columns: list[dict[str, str]]) -> Table:
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name) for column in columns)] for name in names]
    return Table(title, [lead, *titles], rows)


def _facts(machine: Machine) -> dict[str, str]:
    facts = {
        "CPU": machine.cpu,
        "cores": machine.cores,
        "memory": machine.memory and f"{machine.memory / 2**30:.1f} GiB",
        "OS": machine.os,
        "Python": machine.python,
        "compiler": machine.compiler,
        "workers": machine.workers,
        "threads a worker": machine.threads,
        "tracer": machine.tracer,
        **machine.facts,
    }
    return {name: str(value) for name, value in facts.items() if value}


def _commit(commit: str | None, dirty: bool | None) -> str | None:
    return commit and commit + (", with uncommitted changes" if dirty else "")
