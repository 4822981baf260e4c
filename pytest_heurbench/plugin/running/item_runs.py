"""Executes one item's runs in this process, each with fresh arguments and fixtures."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import pytest

from pytest_heurbench.capture.budget import is_budget_spent
from pytest_heurbench.capture.clock import Pause
from pytest_heurbench.capture.quiet import OtherThreads
from pytest_heurbench.capture.run import Run
from pytest_heurbench.capture.seeding import seed_globals
from pytest_heurbench.capture.state import RunState
from pytest_heurbench.plugin.collecting.collection import PAIR
from pytest_heurbench.plugin.running import fixture_reset
from pytest_heurbench.plugin.running.failures import Failure, Failures, failure_of, stops_the_item
from pytest_heurbench.plugin.running.job import Job
from pytest_heurbench.plugin.running.run_arguments import ArgumentSource, RunArguments
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord

__tracebackhide__ = True

_DEBUGGER_OPTIONS = ("usepdb", "trace")
_OTHER_THREADS = pytest.StashKey[OtherThreads]()


class ItemRuns:
    """A run goes through ``begin``, ``play`` and ``end``, which may be in different processes."""

    def __init__(self, item: pytest.Function, job: Job, source: ArgumentSource) -> None:
        self.item, self.job = item, job
        self.failures = Failures()
        self.resets = fixture_reset.has_own_fixtures(item)
        self.debugging = job.replaying or any(
            item.config.getoption(option, False) for option in _DEBUGGER_OPTIONS
        )
        self.arguments = RunArguments(item, source)
        self._build_fixtures, self._runtest = item.setup, item.runtest
        self._direct = not self.resets and _only_pytest_calls(item)
        self._run: Run | None = None  # begun, and not ended
        self._setup_error: BaseException | None = None
        self._rebuilds = self.resets
        watched = item.config.stash.setdefault(_OTHER_THREADS, OtherThreads())
        self._other_threads = watched if job.deliver else None

    @property
    def isolation(self) -> bool | str:
        """False, "fork", "spawn", or True where the state of this process decides."""
        wanted = False if self.debugging else self.job.case.isolate
        return "spawn" if wanted is True and sys.platform != "linux" else wanted

    def set_up_first(self) -> None:
        """Take the place of ``item.setup`` in pytest's setup phase."""
        self._run = run = self._new_run(next(iter(self.job.seeds)))
        try:
            values = self.arguments.renew(run)
            if not self.resets:  # no fixture asks for them, so spare pytest making fixtures of them
                self.item.funcargs.update(values, **{PAIR: None})
            self._build_fixtures()
        except BaseException as error:
            unstored = self.job.deliver is None or self.item.config.getoption("setuponly", False)
            if stops_the_item(error) or (unstored and not is_budget_spent(error)):
                raise
            self._setup_error = error

    def start_afresh(self) -> None:
        """Undo the setup phase, so that the next ``begin`` builds the fixtures itself."""
        self._rebuilds = True
        self.end()

    def begin(self, seed: int) -> RunState:
        """Seed the generators and set up a run, unless the setup phase has done so."""
        if self._run is not None and self._run.seed == seed:
            seed_globals(seed)  # pytest-randomly reseeds them between the phases
            return self._run.state
        self._run = run = self._new_run(seed)
        try:
            values = self.arguments.renew(run)
            if self._rebuilds:
                fixture_reset.set_up(self.item)
                fixture_reset.forget_logs(self.item)
                self._rebuilds = self.resets
                seed_globals(seed)
            else:
                self.item.funcargs.update(values)
        except BaseException as error:
            self._setup_error = error
        return run.state

    def play(self, state: RunState) -> BaseException | None:
        """Execute the body, and return the run's exception. Those that are not its own pass."""
        if self._other_threads:  # before the item's first run
            with Pause(state.clock):
                self._other_threads.await_quiet()
            self._other_threads = None
        error = self._setup_error or state.execute(self._body())
        if error is not None and stops_the_item(error):
            raise error
        return None if is_budget_spent(error) else error

    def end(self) -> BaseException | None:
        """Tear the run's fixtures down, and return the exception that this raised."""
        self._rebuilds |= self._setup_error is not None
        self._run = self._setup_error = None
        if self._rebuilds:
            try:
                fixture_reset.tear_down(self.item)
            except BaseException as error:
                if stops_the_item(error):
                    raise
                return None if is_budget_spent(error) else error
        return None

    def warm_ups(self, seed: int, count: int) -> Iterator[RunState]:
        """Yield each unrecorded run before it is played. Its errors will come again, recorded."""
        for _ in range(count):
            state = self.begin(seed)
            yield state
            self.play(state)
            self.end()

    def run_here(self) -> None:
        """Make all the runs in this process."""
        job = self.job
        for _ in self.warm_ups(next(iter(job.seeds)), job.case.warmup):
            pass
        # A lone unstored run is an ordinary test, and a debugger wants its fixtures alive.
        lone = job.deliver is None and len(job.seeds) == 1
        for seed in job.seeds:
            state = self.begin(seed)
            error = self.play(state)
            last = lone or (error is not None and self.debugging)
            if not last:
                teardown_error = self.end()
                error = error or teardown_error
            record = state.finish(error)
            failed = record.status in FAILS_THE_ITEM
            self.hand_in(record, state, failure_of(record, error) if failed else None)
            if last:
                return

    def hand_in(self, record: RunRecord, state: RunState, failure: Failure | None) -> None:
        if failure is not None:
            self.failures.add(failure)
        if self.job.deliver is not None:
            self.job.deliver(record, state.all_files())

    def _body(self) -> Callable[[], object]:
        """Return what to time. pytest's dispatch would add more than a quick algorithm takes."""
        if not self._direct:
            return self._runtest
        item = self.item
        arguments = {name: item.funcargs[name] for name in fixture_reset.argument_names(item)}
        return partial(_call, item, arguments)

    def _new_run(self, seed: int) -> Run:
        seed_globals(seed)  # before the fixtures, which may draw numbers too
        return Run(self.job.case, seed, self.job.seeds[seed])


def _only_pytest_calls(item: pytest.Function) -> bool:
    """Say whether calling the test function is all that ``item.runtest`` would do."""
    callers = {impl.plugin_name for impl in item.ihook.pytest_pyfunc_call.get_hookimpls()}
    plain = type(item) is pytest.Function and inspect.isfunction(item.obj)
    asynchronous = inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj)
    return plain and not asynchronous and callers <= {"python", "anyio"}


def _call(item: pytest.Function, arguments: dict[str, object]) -> None:
    result = item.obj(**arguments)
    if result is not None:
        if inspect.isawaitable(result):
            pytest.fail("The test returned an awaitable, which nothing ran.", pytrace=False)
        message = f"{item.nodeid} returned a value. Hand results in with run.record."
        warnings.warn(pytest.PytestWarning(message), stacklevel=1)
