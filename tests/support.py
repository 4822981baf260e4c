"""Builders that many tests share."""

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.results import Results


def record(algorithm="a", instance="i", seed=0, status="ok", experiment="toy", **fields):
    fields.setdefault("repeat", seed)
    return RunRecord(
        experiment=experiment,
        algorithm=algorithm,
        instance=instance,
        seed=seed,
        status=status,
        **fields,
    )


def table(records, **context):
    return RunTable("toy", Results(records=list(records), **context))
