"""``hb.load``: experiments from any kind of stored results."""

from __future__ import annotations

import os

from pytest_heurbench.experiment import Experiment, experiments_of
from pytest_heurbench.store.sources import read_results


def load(path: str | os.PathLike[str]) -> dict[str, Experiment]:
    """Return experiments by name, from a results folder, a baseline, CSV or IOHprofiler data."""
    return experiments_of(read_results(path))
