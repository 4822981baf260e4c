"""``hb.load``: experiments from any kind of stored results."""

from __future__ import annotations

import os
from collections.abc import Iterable

from pytest_heurbench.experiment import Experiment, experiments_of
from pytest_heurbench.record import Sense
from pytest_heurbench.store.sources import read_together


def load(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    sense: Sense | None = None,
    decimal: str | None = None,
) -> dict[str, Experiment]:
    """Return stored experiments by name.

    Parameters
    ----------
    path
        A results folder, a baseline file, a CSV or Parquet table of runs, or an IOHprofiler
        folder. Runs that name no experiment get the name of the file or folder. With a list of
        these, the later ones add their algorithms to the experiments of the first.
    sense
        For a table without a ``sense`` column. The default is ``"min"``.
    decimal
        ``"."`` or ``","``, for a CSV file whose numbers, such as 1,234, all read both ways.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    return experiments_of(read_together(paths, sense, decimal))
