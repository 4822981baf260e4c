"""The built-in figures and sections, which arrive through the same hooks as a user's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from pytest_heurbench.experiment import Experiment

hookimpl = pluggy.HookimplMarker("pytest")


@hookimpl(tryfirst=True)
def pytest_heurbench_figures(experiment: Experiment) -> dict[str, Any]:
    from pytest_heurbench.report.content import catalogue

    return catalogue.figures(experiment.table)


@hookimpl(tryfirst=True, specname="pytest_heurbench_figures")
def pytest_heurbench_network_figures(experiment: Experiment) -> dict[str, Any]:
    from pytest_heurbench.report.content.network import network_charts

    return dict(network_charts(experiment.table))


@hookimpl(tryfirst=True)
def pytest_heurbench_sections(experiment: Experiment) -> list[Any]:
    from pytest_heurbench.report.content import catalogue

    return catalogue.sections(experiment.table)
