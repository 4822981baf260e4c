"""Runs a body against the real ``Run`` and ``Network``, without a pytest session around it."""

import numpy as np
from support import table

import pytest_heurbench as hb
from pytest_heurbench.analysis.network_series import series
from pytest_heurbench.capture.case import Case
from pytest_heurbench.network.builtin import pytest_heurbench_metrics


class Quadratic:
    """‖x − centre‖² / 2, as a user would write it."""

    def __init__(self, *centre):
        self.centre = np.array(centre, dtype=float)

    def function(self, x):
        return float((x - self.centre) @ (x - self.centre)) / 2

    def gradient(self, x):
        return x - self.centre


def pair():
    """Two agents in the plane, whose optimum is (1, 0)."""
    return [Quadratic(0, 0), Quadratic(2, 0)]


class Lab:
    """Collects runs in a folder, as a results folder holds them."""

    def __init__(self, folder):
        self.folder, self.records = folder, []

    def attempt(self, body, algorithm="a", instance="i", **settings):
        """Return the record of ``body(network, run)``, whatever it raises."""
        if isinstance(instance, str):
            instance = hb.Instance(instance)
        case = Case(experiment="toy", algorithm=algorithm, instance=instance, **settings)
        number = len(self.records)
        run = hb.Run(case, number, number)
        network = hb.Network(run, pytest_heurbench_metrics())
        self.error = run.state.execute(lambda: body(network, run))
        record = run.state.finish(self.error)
        for name, content in run.state.all_files().items():
            (self.folder / f"{number}-{name}").write_bytes(content)
            record.files = {name: f"{number}-{name}"}
        self.records.append(record)
        return record

    def run(self, body, *args, **settings):
        record = self.attempt(body, *args, **settings)
        if self.error:
            raise self.error
        return record

    @property
    def table(self):
        return table(self.records, folder=self.folder)

    def series(self, metric, algorithm="a"):
        return series(self.table, metric, algorithm)

    def values(self, metric):
        """Return the last run's snapshots × agents."""
        return self.series(metric).values[-1]
