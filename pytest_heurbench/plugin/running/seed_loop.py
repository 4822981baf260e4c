"""The hooks that turn one heuristic item into one run a seed."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial

import pytest

from pytest_heurbench.capture.seeding import save_globals
from pytest_heurbench.plugin.running.failures import is_skip
from pytest_heurbench.plugin.running.item_runs import ItemRuns
from pytest_heurbench.plugin.running.job import JOB
from pytest_heurbench.plugin.running.run_arguments import ArgumentSource

__tracebackhide__ = True

# In a fresh process: what makes the item's runs, for the pytest that started it.
SERVE = pytest.StashKey[Callable[[ItemRuns], object]]()
_RUNS = pytest.StashKey[ItemRuns]()


class SeedLoop:
    """Stands in for an item's ``setup`` and ``runtest``, so other plugins see one plain test."""

    def __init__(self, config: pytest.Config) -> None:
        self._source = ArgumentSource(config)
        self._restore_globals: Callable[[], None] = lambda: None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if JOB not in item.stash or not isinstance(item, pytest.Function):
            return (yield)
        item.__dict__["setup"] = partial(self._set_up, item)
        try:
            return (yield)
        finally:
            item.__dict__.pop("setup", None)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if _RUNS not in item.stash:
            return (yield)
        item.__dict__["runtest"] = partial(self._run_seeds, item.stash[_RUNS])
        try:
            return (yield)
        finally:
            del item.__dict__["runtest"]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        runs = item.stash.get(_RUNS, None)
        if runs and runs.failures.shown and call.excinfo and report.failed:
            shown = call.excinfo.value is runs.failures.shown.error
            if shown and not runs.job.replaying:
                runs.failures.explain(item, report, len(runs.job.seeds))
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None]:
        try:
            return (yield)
        finally:
            if _RUNS in item.stash:
                item.stash[_RUNS].arguments.restore()
                del item.stash[_RUNS]
                self._restore_globals()
            if JOB in item.stash:
                _release_unless_next(item, nextitem)

    def _set_up(self, item: pytest.Function) -> None:
        del item.__dict__["setup"]
        job = item.stash[JOB]
        job.case.instance.prepare()
        runs = item.stash[_RUNS] = ItemRuns(item, job, self._source)
        self._restore_globals = save_globals()
        if SERVE not in item.stash and runs.isolation != "spawn":  # else the child sets up
            runs.set_up_first()

    def _run_seeds(self, runs: ItemRuns) -> None:
        try:
            runs.item.stash.get(SERVE, _run_isolated if runs.isolation else ItemRuns.run_here)(runs)
        except BaseException as error:
            if not (is_skip(error) and runs.failures.shown):  # a skip must not hide a failure
                raise
        if runs.failures.shown:
            # For a bare message, pytest would complain of a traceback that is hidden altogether.
            __tracebackhide__ = getattr(runs.failures.shown.error, "pytrace", True)
            raise runs.failures.shown.error


def _run_isolated(runs: ItemRuns) -> None:
    from pytest_heurbench.plugin.isolation.isolated_runs import IsolatedRuns

    IsolatedRuns(runs).run()


def _release_unless_next(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    instance = item.stash[JOB].case.instance
    following = nextitem.stash.get(JOB, None) if nextitem else None
    if following is None or following.case.instance is not instance:
        instance.release()
