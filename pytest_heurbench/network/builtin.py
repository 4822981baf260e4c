"""Offers the built-in network metrics through the hook that users' own metrics come by."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_heurbench.network.metric import Metric


def pytest_heurbench_metrics() -> list[Metric]:
    from pytest_heurbench.network.catalogue import METRICS  # numpy loads only for network runs

    return list(METRICS)
