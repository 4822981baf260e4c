"""Sorts a run's exception from pytest's own control flow, and words an item's failure."""

from __future__ import annotations

import bdb
import os
import sys
import traceback
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.commands import replay_command


@dataclass(slots=True)
class Failure:
    """A run that fails its item."""

    seed: int
    error: BaseException
    longrepr: Any = None  # the traceback, if another process had to format it


def failure_of(record: RunRecord, error: BaseException | None) -> Failure:
    """Return the failure, with a message alone where no exception was raised."""
    message = f"The run's status is {record.status}. {record.message}"
    return Failure(record.seed, error or pytest.fail.Exception(message, pytrace=False))


def stops_the_item(error: BaseException) -> bool:
    """Say whether an exception is aimed at the item or the session, and is no run's result."""
    if isinstance(error, KeyboardInterrupt | bdb.BdbQuit | pytest.exit.Exception):
        return True
    if is_skip(error):
        return True
    return isinstance(error, pytest.fail.Exception) and any(
        frame.f_globals.get("__name__") == "pytest_timeout"
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def is_skip(error: BaseException) -> bool:
    unittest = sys.modules.get("unittest")
    return isinstance(error, pytest.skip.Exception) or (
        unittest is not None and isinstance(error, unittest.SkipTest)
    )


class Failures:
    """The failed runs of one item. It keeps one traceback, as each holds its frames' data."""

    def __init__(self) -> None:
        self.seeds: list[int] = []
        self.shown: Failure | None = None

    def add(self, failure: Failure) -> None:
        self.seeds.append(failure.seed)
        if self.shown is None or (_is_xfail(self.shown) and not _is_xfail(failure)):
            self.shown = failure

    def explain(self, item: pytest.Item, report: pytest.TestReport, seed_count: int) -> None:
        """Add to the report how many seeds failed, and how to replay the one that it shows."""
        assert self.shown is not None
        report.longrepr = self.shown.longrepr or report.longrepr
        text = (
            f"{len(self.seeds)} of {seed_count} seed{'s' * (seed_count != 1)} failed. "
            f"This is seed {self.shown.seed}. To replay it:\n"
            f"{replay_command(address(item), self.shown.seed)}"
        )
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("heurbench", text)  # type: ignore[union-attr]
        else:
            report.sections.append(("heurbench", text))


def _is_xfail(failure: Failure) -> bool:
    return isinstance(failure.error, pytest.xfail.Exception)


def address(item: pytest.Item) -> str:
    """Return the argument that selects the item from the directory that pytest was called in."""
    try:
        path = os.path.relpath(item.path, item.config.invocation_params.dir)
    except ValueError:  # on another drive
        path = str(item.path)
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return "::".join([path, *classes, item.name])
