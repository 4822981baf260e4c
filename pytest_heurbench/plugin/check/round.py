"""One round of ``heurbench check``, which loads this module into pytest with ``-p``."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.check.messages import OWN_GATES, REFUSAL, Order, Receipt, Turn
from pytest_heurbench.plugin.check.strays import Strays
from pytest_heurbench.plugin.collecting.collection import ENTRY
from pytest_heurbench.plugin.isolation.isolated_runs import IsolatedRuns
from pytest_heurbench.plugin.messages import without_group
from pytest_heurbench.plugin.running.item_runs import ItemRuns
from pytest_heurbench.plugin.running.job import JOB
from pytest_heurbench.plugin.running.seed_loop import SERVE
from pytest_heurbench.plugin.settings import Settings, read_settings

_REFUSED = ("seeds", "update-baseline", "replay", "resume", "rerun", "shard")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--heurbench-round", metavar="FILE", help="set by heurbench check")


@pytest.hookimpl(wrapper=True, trylast=True)  # after a fresh process has reset our options
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if hasattr(config, "workerinput"):
        _obey(config, msgspec.json.decode(config.workerinput["heurbench_round"], type=Order))
    elif file := config.option.heurbench_round:  # None in the fresh process of an isolated run
        order = msgspec.json.decode(Path(file).read_bytes(), type=Order)
        try:
            config.pluginmanager.register(_Round(config, order))
            _obey(config, order)
        except (InputError, OSError) as error:
            Path(order.receipt + REFUSAL).write_text(str(error), encoding="utf-8")
            raise SystemExit(pytest.ExitCode.USAGE_ERROR) from None
    return (yield)


def _obey(config: pytest.Config, order: Order) -> None:
    config.pluginmanager.register(_Runs(config, order))
    if order.copy_of:
        config.pluginmanager.register(Strays(config, order))
    option = config.option
    option.heurbench_no_gates = True
    option.heurbench_out = order.folder
    option.heurbench_resume = None if order.only is None else order.folder
    option.xmlpath = option.xmlpath and f"{order.receipt}.xml"
    if order.is_reference:  # its failures are data, and it has no terminal
        vars(option).update(maxfail=0, basetemp=None, usepdb=False, trace=False, xmlpath=None)
        here = config.invocation_params.dir
        known = [arg for arg in config.args if (here / arg.partition("::")[0]).exists()]
        config.args = known or config.args  # the change may add test files


class _Round:
    """In the process that stores the runs: settles where they go, and writes the receipt."""

    def __init__(self, config: pytest.Config, order: Order) -> None:
        for name in _REFUSED:
            if config.getoption(f"--heurbench-{name}") is not None:
                raise InputError(
                    f"heurbench check chooses the seeds and the runs itself. Leave out "
                    f"--heurbench-{name}, or give it to pytest --heurbench."
                )
        settings = read_settings(config, requested=True)
        baseline = None if order.turns or order.folder else str(_baseline(settings))
        order.folder = order.folder or str(_new_folder(settings, order))
        junit = config.option.xmlpath and config.invocation_params.dir / config.option.xmlpath
        self._config, self._order = config, order
        self._receipt = Receipt(
            folder=order.folder,
            root=str(settings.root),
            baseline=baseline,
            alpha=settings.alpha,
            junit=junit and order.in_checkout(junit),
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._order.turns and not node.gateway.spec.popen:
            raise pytest.UsageError("--against compares on this machine. Use -n in place of --tx.")
        node.workerinput["heurbench_round"] = msgspec.json.encode(self._order)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._receipt.broken |= report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and not report.nodeid.startswith(f"{OWN_GATES}::"):
            self._receipt.failed.append(without_group(report.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        from pytest_heurbench.plugin.control.controller import (
            Controller,  # which workers do without
        )

        try:
            return (yield)
        finally:
            plugins = self._config.pluginmanager
            controller = next(p for p in plugins.get_plugins() if isinstance(p, Controller))
            self._receipt.collected = controller.intake.collected
            plugins.unregister(controller)  # the command sums up once, after the last round

    def pytest_sessionfinish(self) -> None:
        Path(self._order.receipt).write_bytes(msgspec.json.encode(self._receipt))


class _Runs:
    """In each process that makes runs: selects them, and waits for each one's turn."""

    def __init__(self, config: pytest.Config, order: Order) -> None:
        self._config, self._order = config, order

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        order = self._order
        only = None if order.only is None else set(order.only)
        kept: list[pytest.Item] = []
        left: list[pytest.Item] = []
        for item in items:
            wanted = item.get_closest_marker("heuristic") is not None
            if entry := item.stash.get(ENTRY, None):
                plan = entry.planned
                wanted = only is None or plan.key[:2] in only
                if isinstance(plan.seeds, list):
                    plan.seeds = plan.seeds[: order.seeds]
                elif plan.max_slowdown or not entry.case.deterministic:  # times vary
                    plan.seeds = order.seeds
            (kept if wanted else left).append(item)
        items[:] = kept
        self._config.hook.pytest_deselected(items=left)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._order.turns:  # both sides go through their items in step
            session.items.sort(key=_place)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if self._order.turns and JOB in item.stash:
            item.stash[SERVE] = self._run_in_turns

    @cached_property
    def _referee(self) -> Connection:
        assert self._order.turns is not None
        return Client(self._order.turns)

    def _run_in_turns(self, runs: ItemRuns) -> None:
        __tracebackhide__ = True
        del runs.item.stash[SERVE]
        job, is_reference = runs.job, self._order.is_reference
        seeds, case = job.seeds, job.case
        workers = getattr(self._config, "workerinput", {}).get("workercount", 1)
        try:
            for seed, repeat in seeds.items():
                second = repeat % 2 == is_reference
                turn = Turn(_place(runs.item), repeat, second, is_reference, workers)
                self._referee.send_bytes(msgspec.json.encode(turn))
                self._referee.recv_bytes()
                job.seeds = {seed: repeat}
                try:
                    if runs.isolation:
                        IsolatedRuns(runs).run()
                    else:
                        runs.run_here()
                        job.case = replace(case, warmup=0)  # this process stays warm
                finally:
                    self._referee.send_bytes(b"")
        finally:
            job.seeds, job.case = seeds, case


def _place(item: pytest.Item) -> tuple[str, str, str]:
    if entry := item.stash.get(ENTRY, None):
        return entry.planned.experiment, entry.planned.instance, entry.planned.algorithm
    return "", "", ""


def _baseline(settings: Settings) -> Path:
    """Return the baseline's path, having read it: a bad one must cost no runs."""
    from pytest_heurbench.plugin.control.regression import BaselineGates
    from pytest_heurbench.store.baseline import BASELINE_FILE, UPDATE

    BaselineGates(settings)
    path = settings.baseline or settings.root / BASELINE_FILE
    if not path.exists():
        raise InputError(
            f"There is no baseline {path}. Make one with {UPDATE} and commit it, or compare "
            "with another commit: heurbench check --against REF."
        )
    return path


def _new_folder(settings: Settings, order: Order) -> Path:
    from pytest_heurbench.store.folder_writer import FolderWriter

    if settings.out:
        return Path(order.in_checkout(settings.out))
    writer = FolderWriter.dated(Path(order.in_checkout(settings.results_parent)))
    writer.close()
    return writer.path
