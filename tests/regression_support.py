"""Builders for the tests of the regression and dominance gates."""

import numpy as np
from support import record

from pytest_heurbench.analysis.samples import Sample
from pytest_heurbench.plan import PlannedItem, seeds_of
from pytest_heurbench.store.results import Machine, Results


def sample(old, new, instance="i", paired=0, **options):
    """The first ``paired`` runs of both sides share their seeds."""
    return Sample(
        instance=instance,
        old=np.array(old, dtype=float),
        new=np.array(new, dtype=float),
        old_seeds=tuple(range(len(old))),
        new_seeds=tuple(k if k < paired else 10**6 + k for k in range(len(new))),
        **options,
    )


def runs(values, algorithm="a", column="objective", **fields):
    """Records from {instance: values}, with the plugin's seeds. None is a failed run."""
    return [
        record(
            algorithm,
            instance,
            seed,
            "infeasible" if value is None else "ok",
            repeat=repeat,
            **{column: value, **fields},
        )
        for instance, row in values.items()
        for repeat, (seed, value) in enumerate(zip(seeds_of(instance, len(row)), row, strict=True))
    ]


def noisy(count, mean=110.0, instances=6, stream=0, spread=1.0):
    """{instance: values} of a Gaussian algorithm."""
    rng = np.random.default_rng(stream)
    return {f"i{k}": rng.normal(mean, spread, count).tolist() for k in range(instances)}


def suite(records, machine=None, **settings):
    """Results as the plugin makes them: with a plan and a machine."""
    counts = {}
    for run in records:
        counts[run.item] = counts.get(run.item, 0) + 1
        run.machine = "m"
    plan = [
        PlannedItem(
            experiment=experiment,
            algorithm=algorithm,
            instance=instance,
            test=f"test_{experiment}.py::test_it[{algorithm}-{instance}]",
            seeds=count,
            **settings,
        )
        for (experiment, algorithm, instance), count in counts.items()
    ]
    return Results(records=records, plan=plan, machines={"m": machine or Machine(cpu="Alpha 1")})
