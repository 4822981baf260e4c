"""Reads an external solver's output as it streams, and traces the lines that match."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, TypeAlias

from pytest_heurbench.capture.attachments import BoundedLog
from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Number

if TYPE_CHECKING:
    from pytest_heurbench.capture.run import Run

__tracebackhide__ = True

Pattern: TypeAlias = str | re.Pattern[str]

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LONGEST_LINE = 2**20
_LINES_SHOWN, _CHARACTERS_SHOWN = 15, 1200


class SolverLog:
    """The output of one command."""

    def __init__(self, run: Run, no_solution: Pattern | None, **patterns: Pattern | None) -> None:
        self._run = run
        self._patterns = {
            name: _compiled(name, pattern) for name, pattern in patterns.items() if pattern
        }
        self._no_solution = _compiled("no_solution", no_solution) if no_solution else None
        self._excused = False
        self._last: Number | None = None  # the latest objective
        self._unfinished_line = b""
        self._kept = BoundedLog()
        earlier = len(run.state.logs)
        self._name = f"solver-{earlier + 1}.log" if earlier else "solver.log"
        run.state.keep_log(self._name, b"")

    @property
    def text(self) -> str:
        return self._kept.content().decode(errors="replace")

    def add(self, chunk: bytes) -> None:
        time = self._run.elapsed
        self._kept.add(chunk)
        self._run.state.keep_log(self._name, chunk)
        pending = self._unfinished_line + chunk
        end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
        self._unfinished_line = pending[end:][-_LONGEST_LINE:]
        self._parse(pending[:end], time)

    def conclude(self, program: str) -> None:
        """Check the log of a program that ended well. Only now is its last line surely whole."""
        state = self._run.state
        self._parse(self._unfinished_line, self._run.elapsed)
        if self._last is not None and state.tracer.best is None and state.tracer.found_late:
            # It kept the time itself, and printed its one result on the way out.
            state.tracer.found_late = False
            self._run.record(objective=self._last)
        if "objective" in self._patterns and self._last is None:
            if not self._excused:
                pattern = self._patterns["objective"].pattern
                raise InputError(
                    f"No line from {program} matched objective={pattern!r}. "
                    "Correct the pattern, or give no_solution= a pattern for the line that says "
                    f"that nothing was found. {self.ending()}"
                )
            self._run.fail_softly(f"{program} found no solution.")

    def ending(self) -> str:
        """Quote the end of the log, for a message."""
        lines = self.text[-_CHARACTERS_SHOWN:].strip().splitlines()[-_LINES_SHOWN:]
        return "\n  ".join(["The log ends:", *lines]) if lines else "It printed nothing."

    def _parse(self, lines: bytes, time: float) -> None:
        for line in _COLOUR.sub("", lines.decode(errors="replace")).splitlines():
            found = {}
            for name, pattern in self._patterns.items():
                match = pattern.search(line)
                if match and (any(match.groups()) or not pattern.groups):  # a group may be optional
                    found[name] = _number(name, match)
            if found:
                self._last = found.get("objective", self._last)
                self._run.improve(**found, time=time)
            if self._no_solution and self._no_solution.search(line):
                self._excused = True


def _compiled(name: str, pattern: Pattern) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"{name}={pattern!r} is not a regular expression: {error}.") from None


def _number(name: str, match: re.Match[str]) -> Number:
    text = next(filter(None, match.groups()), match[0]).strip()
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        raise InputError(
            f"{name}={match.re.pattern!r} took {text[:80]!r}, which is not a number, from the line "
            f"{match.string[:200]!r}. Put the pattern's first group around the number alone."
        ) from None
