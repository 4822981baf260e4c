"""The extension points. Implement them in a ``conftest.py`` or a plugin."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import pytest

    from pytest_heurbench import Experiment, Metric, RunRecord, Section

hookspec = pluggy.HookspecMarker("pytest")


@hookspec
def pytest_heurbench_environment(config: pytest.Config) -> Mapping[str, str] | None:
    """Return facts to store with the results, such as a compiler's version, or None.

    Called once in each process that executes runs, before its first run.
    """


@hookspec
def pytest_heurbench_run_finished(config: pytest.Config, record: RunRecord) -> None:
    """See one run, just after it is stored. Under xdist it is called on the controller."""


@hookspec
def pytest_heurbench_experiments_finished(
    config: pytest.Config, experiments: Mapping[str, Experiment]
) -> None:
    """See all experiments by name, once, after the gates and before the report."""


@hookspec
def pytest_heurbench_metrics() -> Iterable[Metric] | None:
    """Return network metrics that every ``network.attach`` offers, or None."""


@hookspec
def pytest_heurbench_figures(experiment: Experiment) -> Mapping[str, Any] | None:
    """Return figures by name, for ``figures/`` and the report, or None.

    Each is a matplotlib figure, an ``hb.Chart``, or a function that returns one (or None), so that
    a figure that fails costs no other. Called once for each experiment.
    """


@hookspec
def pytest_heurbench_sections(experiment: Experiment) -> Iterable[Section] | None:
    """Return sections to add to the experiment's part of the report, or None."""
