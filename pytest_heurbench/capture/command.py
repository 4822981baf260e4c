"""``run.command``: an external solver under the run's timer and limits."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter, thread_time

from pytest_heurbench.capture.budget import budget_spent, grace, out_of_memory, out_of_time
from pytest_heurbench.capture.clock import Pause
from pytest_heurbench.capture.processes import ProcessTree, cpu_time, describe_exit, high_water_mark
from pytest_heurbench.capture.program import Program
from pytest_heurbench.capture.solver_log import SolverLog
from pytest_heurbench.capture.state import ProgramCrashed, RunState
from pytest_heurbench.capture.watchdog import WATCHDOG
from pytest_heurbench.errors import InputError

__tracebackhide__ = True

_SAMPLE_SECONDS = 0.02
# The program writes to a terminal, but nobody is there to see colours or to turn pages.
_PLAIN_OUTPUT = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat"}


@dataclass(frozen=True, slots=True)
class CommandResult:
    """What ``run.command`` returns."""

    returncode: int
    output: str  # standard output and error together; of a very long one, the start and the end
    peak_memory: int | None  # resident bytes


class Command:
    """One call of an external program."""

    def __init__(
        self,
        argv: Sequence[object],
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str] | None,
        exit_codes: int | Sequence[int],
    ) -> None:
        if isinstance(argv, str | bytes | os.PathLike) or not len(argv):
            raise InputError(
                f"run.command uses no shell, so it takes a list of words, not {argv!r}. "
                'For example: ["./solver", "--seed", run.seed].'
            )
        self._argv = [
            os.fsdecode(word) if isinstance(word, bytes | os.PathLike) else str(word)
            for word in argv
        ]
        self._cwd = cwd
        self._exit_codes = [exit_codes] if isinstance(exit_codes, int) else exit_codes
        self._env = {**os.environ, **_PLAIN_OUTPUT, **{k: str(v) for k, v in (env or {}).items()}}
        self._peak = 0
        WATCHDOG.start()

    def execute(self, state: RunState, log: SolverLog) -> CommandResult:
        own_cpu = thread_time()
        program = self._start()
        tree = ProcessTree(program.process.pid)
        with WATCHDOG.watching(tree.pid):
            try:
                code = self._follow(program, tree, state, log)
            finally:
                if state.clock.running:  # reading the log is our work, not the solver's
                    state.clock.cpu -= thread_time() - own_cpu
                self._clean_up(program, tree, state)
        if code not in self._exit_codes:
            cure = f" If that means success, pass exit_codes=[0, {code}]." if code > 0 else ""
            command = shlex.join(self._argv)
            command = command if len(command) < 300 else f"{command[:300]} ..."
            raise ProgramCrashed(f"{command} {describe_exit(code)}.{cure} {log.ending()}")
        log.conclude(self._argv[0])
        return CommandResult(code, log.text, self._peak or None)

    def _start(self) -> Program:
        try:
            return Program(self._argv, cwd=self._cwd, env=self._env)
        except OSError as error:
            name = os.fspath(error.filename or self._argv[0])
            where = "on PATH" if name == self._argv[0] and os.sep not in name else "at that path"
            raise InputError(
                f"Cannot start {self._argv[0]!r}: {error.strerror}: {name!r}. Check that it exists "
                f"{where} and can be executed. The working directory is "
                f"{os.path.abspath(self._cwd or '')}."  # noqa: PTH100
            ) from None

    def _follow(self, program: Program, tree: ProcessTree, state: RunState, log: SolverLog) -> int:
        started = next_sample = perf_counter()
        while (code := program.poll()) is None:
            now = perf_counter()
            if now >= next_sample:
                self._sample(tree, state)
                interval = min((now - started) / 4 + 0.001, _SAMPLE_SECONDS)
                next_sample = now + max(interval, 10 * (perf_counter() - now))
            limit = state.case.time_limit
            if limit is not None and now >= state.clock.deadline + grace(limit):
                state.ending = out_of_time(limit)
                raise budget_spent()
            if chunk := program.read(min(max(next_sample - now, 0), _SAMPLE_SECONDS)):
                log.add(chunk)
        give_up = perf_counter() + 1  # on a child of the program's that goes on printing
        while perf_counter() < give_up and (chunk := program.read(0)):
            log.add(chunk)
        return code

    def _sample(self, tree: ProcessTree, state: RunState) -> None:
        self._note_peak(max(tree.resident(), high_water_mark(tree.pid)), state)
        limit = state.case.memory_limit
        if limit is not None and self._peak > limit:
            state.ending = out_of_memory(self._peak, limit)
            raise budget_spent()

    def _clean_up(self, program: Program, tree: ProcessTree, state: RunState) -> None:
        if program.process.returncode is None:
            self._stop(tree, state)
            program.process.wait()  # on the timer, which so gets the program's CPU time
        elif tree.has_leftovers():
            self._stop(tree, state)
        program.close()
        self._note_peak(program.peak_memory, state)

    def _note_peak(self, resident: int, state: RunState) -> None:
        self._peak = max(self._peak, resident)
        if resident > (state.given.program_peak or 0):
            state.given.program_peak = resident
            state.publish()

    def _stop(self, tree: ProcessTree, state: RunState) -> None:
        # An isolated run adopts these processes, and its clock counts them then.
        counts = state.clock.running and state.mirror is None
        with Pause(state.clock):
            tree.search()
            if counts:
                state.clock.cpu += cpu_time(m for m in tree.members if m.pid != tree.pid)
            tree.stop()
