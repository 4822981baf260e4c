"""Isolation without fork: a new pytest collects the one item again, and makes its runs."""

from __future__ import annotations

import io
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_heurbench.capture.forking import work_and_exit
from pytest_heurbench.capture.mirror import SIZE, Mirror
from pytest_heurbench.plugin.isolation import relay
from pytest_heurbench.plugin.isolation.child import Child, Task
from pytest_heurbench.plugin.running.failures import address
from pytest_heurbench.plugin.running.item_runs import ItemRuns
from pytest_heurbench.plugin.running.job import JOB, Job
from pytest_heurbench.plugin.running.seed_loop import SERVE

if TYPE_CHECKING:
    from pytest_heurbench.plugin.isolation.isolated_runs import Started

# The child repeats the command line, for the project's own options. These would select other
# tests, start workers, or write over the parent's files.
_OVERRIDES: dict[str, object] = {
    "keyword": "", "markexpr": "", "deselect": None, "pyargs": False,
    "lf": False, "failedfirst": False, "newfirst": False, "cacheclear": False,
    "stepwise": False, "stepwise_skip": False, "stepwise_reset": False,
    "numprocesses": 0, "dist": "no", "distload": False, "tx": [], "px": [], "looponfail": False,
    "xmlpath": None, "report_log": None, "htmlpath": None, "log_file": os.devnull, "debug": None,
    "timeout": 0, "reruns": 0,
}  # fmt: skip
# With the parent's module path first, the child finds the same modules, whatever its directory.
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from pytest_heurbench.plugin.isolation.fresh_process import main; main(sys.argv[1])"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Order:
    arguments: list[str]
    address: str
    name: str
    settings: dict[str, Any]  # the case, without its instance
    seeds: dict[int, int]
    task: Task
    connection: Connection | int


@contextmanager
def started(
    runs: ItemRuns, task: Task, reader: Connection, writer: Connection
) -> Iterator[Started]:
    """Start the child. Its standard output and error are this process's."""
    config, case = runs.item.config, runs.job.case
    settings = {field.name: getattr(case, field.name) for field in fields(case)}
    del settings["instance"]
    order = _Order(
        arguments=_arguments(config),
        address=address(runs.item),
        name=runs.item.name,
        settings=settings,
        seeds=runs.job.seeds,
        task=task,
        connection=writer if sys.platform == "win32" else writer.fileno(),
    )
    with tempfile.TemporaryDirectory(prefix="heurbench-", ignore_cleanup_errors=True) as folder:
        Path(folder, "order").write_bytes(ForkingPickler.dumps(order))
        mirror = _mirror_in(Path(folder))
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", _START, folder, *map(os.path.abspath, sys.path)],
            cwd=config.invocation_params.dir,
            stdin=subprocess.DEVNULL,
            pass_fds=[] if sys.platform == "win32" else [writer.fileno()],
            start_new_session=True,
        )
        yield mirror, process.pid, process.wait


def _arguments(config: pytest.Config) -> list[str]:
    """Return the command line, with the options that take effect too early to be overridden."""
    words = list(map(str, config.invocation_params.args))
    early = {"capture": "--capture=no", "no_cov": "--no-cov"}
    end = words.index("--") if "--" in words else len(words)
    words[end:end] = [
        *(word for name, word in early.items() if hasattr(config.option, name)),
        "-Wignore::pytest.PytestAssertRewriteWarning",  # this package is imported before pytest
    ]
    return words


def _mirror_in(folder: Path) -> Mirror:
    with (folder / "mirror").open("a+b") as file:
        if not file.tell():
            file.write(bytes(SIZE))  # not sparse: a full disk must show now, as an OSError
            file.flush()
        return Mirror(mmap.mmap(file.fileno(), SIZE))


def main(folder: str) -> None:
    order: _Order = pickle.loads(Path(folder, "order").read_bytes())
    mirror = _mirror_in(Path(folder))
    if isinstance(order.connection, int):
        os.set_inheritable(order.connection, False)
        mirror.connection = Connection(order.connection, readable=False)
    else:
        mirror.connection = order.connection
    terminal = sys.stdout = sys.stderr = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    try:
        pytest.main(order.arguments, [_OneItem(order, mirror, Path(folder))])
    except BaseException:
        traceback.print_exc(file=terminal)
    terminal.seek(0)
    problem = pytest.fail.Exception(
        f"The fresh process that isolates these runs did not reach {order.address}. The test must "
        f"have the same id each time that it is collected. Its output:\n{terminal.read()[-3000:]}",
        pytrace=False,
    )
    work_and_exit(lambda: mirror.send("raise", relay.packed(problem)))


class _OneItem:
    """The plugin of the child's pytest."""

    def __init__(self, order: _Order, mirror: Mirror, folder: Path) -> None:
        self._order, self._mirror, self._folder = order, mirror, folder

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        options = vars(config.option)
        options.update(_OVERRIDES, basetemp=str(self._folder / "tmp"))
        options.update({name: None for name in options if name.startswith("heurbench")})
        config.args = [self._order.address]
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        order = self._order
        for item in session.items:
            if item.name == order.name and JOB in item.stash:
                case = replace(item.stash[JOB].case, **order.settings)
                item.stash[JOB] = Job(case=case, seeds=order.seeds, deliver=None)
                item.stash[SERVE] = self._serve
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return True

    def _serve(self, runs: ItemRuns) -> None:
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        runs.start_afresh()
        child = Child(runs, self._order.task, self._mirror)
        work_and_exit(lambda: child.serve(whole_session=True))
