"""A part of the report that fails costs that part alone: never a run, a verdict or the rest."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_heurbench.errors import HeurbenchError

_PACKAGE = Path(__file__).parents[1]


class Mishaps:
    """Collects one line for each failure."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    @contextmanager
    def guarding(self, what: str) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a hook's pytest.fail or sys.exit too
            self.lines.append(f"{what} failed: {_described(error)}")


def _described(error: BaseException) -> str:
    """Return the error, with the line of the hook that led to it."""
    text = str(error) if isinstance(error, HeurbenchError) else f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (
            frame.name.startswith("pytest_heurbench_")
            and _PACKAGE not in Path(frame.filename).parents
        ):
            return f"{text} ({Path(frame.filename).name}:{frame.lineno})"
    return text
