import json
import random
from dataclasses import dataclass

import numpy as np
import pytest
from instances_support import refused

import pytest_heurbench as hb
from pytest_heurbench.instances.export import write_instances


def points(rng, size, spread=1):
    return rng.random(size) * spread


def test_classes_are_the_product_of_the_lists():
    instances = hb.generate(points, size=[2, 3], spread=[1, 10], per_class=2, sense="max")
    classes = [(2, 1), (2, 10), (3, 1), (3, 10)]
    assert [(i.size, i.spread) for i in instances] == sorted(classes * 2)
    assert (instances[-1].name, instances[-1].sense) == ("points-n3-spread=10-2", "max")
    assert len({i.fingerprint for i in instances}) == 8


def test_the_exported_seed_makes_the_instance_again():
    (instance,) = hb.generate(points, size=4, spread=3, per_class=1)
    assert (instance.data == np.random.default_rng(instance.generator_seed).random(4) * 3).all()


def test_more_classes_leave_the_others_alone_and_another_seed_does_not():
    def prints(**arguments):
        return {i.fingerprint for i in hb.generate(points, **arguments)}

    assert prints(size=[3], per_class=2) < prints(size=[2, 3], per_class=4)
    assert not prints(size=[3]) & prints(size=[3], seed=1)


def test_nothing_runs_at_collection():
    calls = []
    (instance,) = hb.generate(
        lambda rng, size: calls.append("make") or size,
        size=[7],
        per_class=1,
        bounds=lambda data: calls.append("bounds") or (data, data + 1),
    )
    assert (instance.name, instance.size, calls) == ("n7-1", 7, [])
    assert (instance.lb, instance.ub, calls) == (7, 8, ["make", "bounds"])


def test_a_maker_that_uses_global_generators_is_repeatable_and_leaves_them_alone():
    instance = hb.generate(lambda rng, size: (random.random(), np.random.rand()), size=1)[0]
    first = instance.data
    instance.release()
    random.random(), np.random.rand()
    state = random.getstate()
    assert (instance.data, random.getstate()) == (first, state)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": []}, "size= is empty"),
        ({"size": [2, 2]}, "Duplicate instance names"),
        ({"size": 2, "per_class": 0}, "per_class"),
        ({"size": 2, "optimum": 0}, "bounds come from bounds="),
        ({"size": 2, "bounds": lambda data: 3}, r"must be a pair \(lb, ub\)"),
        ({"size": 2, "bounds": lambda data: (3, 2)}, "above its ub"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with refused(message):
        hb.generate(points, **arguments)[0].prepare()


@dataclass
class Problem:
    weights: np.ndarray
    edges: dict


def test_written_instances_hold_data_seeds_and_bounds(tmp_path):
    instances = hb.generate(
        lambda rng, size, cost: Problem(rng.random(size), {(0, 1): np.inf}),
        size=2,
        cost=["../A", "../a"],
        per_class=1,
        bounds=lambda data: ((1, 0), (2, 9.5)),
    )
    index = write_instances(instances, tmp_path / "set")
    entry = json.loads(index.read_text())[1]
    data = json.loads((index.parent / entry["file"]).read_text())["data"]
    rng = np.random.default_rng(entry["features"]["generator_seed"])
    assert (data["weights"], data["edges"]) == (rng.random(2).tolist(), [[[0, 1], "inf"]])
    assert hb.read_bounds(index) == {i.name: ((1, 0), (2, 9.5)) for i in instances}
    assert len(list(index.parent.iterdir())) == 3
    with refused("is not empty"):
        write_instances(instances, index.parent)
