"""Synthetic experiments for the report's tests."""

import numpy as np
import pluggy
from support import record

from pytest_heurbench import builtin_report, hookspecs
from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.plan import PlannedItem, seeds_of
from pytest_heurbench.publish import publish
from pytest_heurbench.record import Trace
from pytest_heurbench.store.results import Results

NAMES = [
    "annealing", "two_opt", "tabu_search", "nearest_neighbour", "ant_colony", "genetic[pop=50]",
    "genetic[pop=200]", "grasp", "iterated_local_search", "or_opt", "random_restart", "savings",
]  # fmt: skip
AWKWARD = ["<b>x</b>&amp;", "$a^b$ 5% {c}", "a|b/c\\d", "=1+1", "_é α--[x]"]


def study(algorithms=2, instances=3, seeds=4, sizes=3, traces=False, bounds=True, name="toy"):
    """Algorithm k has a mean gap of about 2(k + 1)% and takes time n^(2.5 - k/8)."""
    rng = np.random.default_rng(0)
    names = NAMES[:algorithms] if isinstance(algorithms, int) else algorithms
    labels = [f"i{n}" for n in range(instances)] if isinstance(instances, int) else instances
    records, plan = [], []
    for k, algorithm in enumerate(names):
        for number, instance in enumerate(labels):
            size = round(20 * 16 ** (number % sizes / max(sizes - 1, 1)))
            known = {"known_lb": 985.0, "known_ub": 1000.0} if bounds else {}
            shared = {"size": size, "features": {"layout": ("uniform", "clustered")[number % 2]}}
            test = f"test_toy.py::test_toy[{algorithm}-{instance}]"
            item = {"experiment": name, "algorithm": algorithm, "instance": instance}
            plan.append(PlannedItem(**item, test=test, seeds=seeds, **shared))
            for repeat, seed in enumerate(seeds_of(instance, seeds)):
                objective = 1000 * (1 + rng.gamma(4, 0.005 * (k + 1)))
                time = 1e-6 * size ** (2.5 - k / 8) * rng.lognormal(0, 0.15)
                trace = None
                if traces:
                    steps = np.geomspace(0.01, 1, 8)
                    trace = Trace(
                        objective=(objective + 10 * (1 / steps - 1)).tolist(),
                        time=(time * steps).tolist(),
                        evaluations=np.rint(100 * size * steps).astype(int).tolist(),
                    )
                records.append(
                    record(
                        **item, seed=seed, repeat=repeat, objective=objective, wall_time=time,
                        cpu_time=time, evaluations=100 * size, trace=trace, **known, **shared,
                    )
                )  # fmt: skip
    return Results(records=records, plan=plan)


def only(results):
    [experiment] = experiments_of(results).values()
    return experiment


def published(results, folder, *plugins, verdicts=(), sections=None, full=True, **options):
    """Publish as a session does, and return the lines on what failed."""
    manager = pluggy.PluginManager("pytest")
    manager.add_hookspecs(hookspecs)
    for plugin in (builtin_report, *plugins):
        manager.register(plugin)
    return publish(
        experiments_of(results), folder, verdicts=verdicts, sections=sections or {}, notes=[],
        hook=manager.hook, full=full, **options,
    )  # fmt: skip


def plugin(**hooks):
    """Return a plugin with these implementations of pytest_heurbench_* hooks."""
    mark = builtin_report.hookimpl
    return type("Plugin", (), {f"pytest_heurbench_{name}": mark(f) for name, f in hooks.items()})


def texts(rows):
    return [[cell.text for cell in row] for row in rows]
