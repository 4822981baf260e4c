import contextlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from instances_support import refused

from pytest_heurbench import Instance, untimed
from pytest_heurbench.instances.coerce import as_instances


def test_numbers_become_plain_and_exact():
    instance = Instance("a", size=np.int32(3), lb=np.float32(0.5), ub=2**70 + 1, k=np.int64(2))
    facts = (instance.size, instance.lb, instance.ub, instance.k, instance.optimum)
    assert facts == (3, 0.5, 2**70 + 1, 2, None)
    assert [type(fact) for fact in facts[:4]] == [int, float, int, int]
    assert instance.features == {"k": 2}


def test_an_optimum_is_both_bounds_and_may_be_zero_or_lexicographic():
    assert (Instance("a", optimum=0).lb, Instance("a", optimum=0).ub) == (0, 0)
    assert Instance("a", optimum=[3, np.float64(9.5)]).optimum == (3, 9.5)
    assert Instance("a", lb=(2, 99), ub=(3, 1)).lb == (2, 99)


def test_an_infinite_bound_is_unknown():
    instance = Instance("a", lb=-np.inf, ub=float("inf"))
    assert (instance.lb, instance.ub) == (None, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lb": 3, "ub": 2}, "lb 3 of 'a' is above its ub 2"),
        ({"lb": 2**60 + 1, "ub": 2**60}, "above its ub"),
        ({"lb": (3, 1), "ub": (2, 9)}, "above its ub"),
        ({"lb": 1, "ub": (2, 9)}, "same length"),
        ({"ub": float("nan")}, "ub of 'a' must be a number"),
        ({"optimum": "7"}, "must be a number"),
        ({"optimum": 1, "ub": 2}, "optimum= and ub="),
        ({"data": [], "load": list}, "data= and load="),
        ({"load": [1]}, "must be a function"),
        ({"size": -1}, "not negative"),
        ({"sense": "maximise"}, "'min' or 'max'"),
        ({"seed": 1}, "feature 'seed'.*Rename"),
        ({"fingerprint": 1}, "feature 'fingerprint'.*Rename"),
        ({"shape": [2, 2]}, "put anything else into the instance's data"),
        ({"density": float("nan")}, "finite number"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with refused(message):
        Instance("a", **arguments)


def test_lazy_work_happens_once_and_off_the_clock(monkeypatch):
    events = []

    @contextlib.contextmanager
    def paused():
        events.append("pause")
        yield
        events.append("resume")

    monkeypatch.setattr(untimed, "pauses", [paused])
    instance = Instance("a", load=lambda: events.append("load") or [1], size=1)
    assert (repr(instance), events) == ("Instance('a', size=1)", [])
    assert instance.data == instance.data == [1]
    assert events == ["pause", "load", "resume"]


def test_release_drops_loaded_data_but_not_the_bounds():
    calls = []
    instance = Instance(
        "a",
        load=lambda: calls.append("load") or [4, 2],
        bounds=lambda data: calls.append("bounds") or (data.pop(), None),
    )
    instance.prepare()
    assert instance.for_run().data == [4, 2]  # bounds() worked on a copy
    instance.release()
    assert (instance.for_run().lb, calls) == (2, ["load", "bounds", "load"])


def test_an_attribute_error_inside_load_is_not_disguised():
    with pytest.raises(AttributeError, match="no_such_method"):
        Instance("a", load=lambda: "".no_such_method()).prepare()
    assert not hasattr(Instance("a"), "density")


def test_a_prepared_instance_can_go_to_another_process():
    instance = Instance("a", [1], optimum=2, kind="x")
    instance.prepare()
    copy = pickle.loads(pickle.dumps(instance)).for_run()
    assert (copy.data, copy.optimum, copy.kind) == ([1], 2, "x")


def test_plain_values_become_instances(tmp_path):
    file = tmp_path / "br17.10.sop.gz"
    file.touch()
    found = [(i.name, i.data, i.size) for i in as_instances([np.int64(8), "a/b é", file])]
    assert found == [("8", 8, 8), ("a/b é", "a/b é", None), ("br17.10", file, None)]
    assert {i.name: i.data for i in as_instances({"a": [1], 2: None})} == {"a": [1], "2": None}
    assert [i.name for i in as_instances("one")] == ["one"]
    assert [i.name for i in as_instances(str(file))] == ["br17.10"]


def test_tests_can_share_a_generator():
    shared = (n for n in (3, 1))
    assert [i.size for i in as_instances(shared) + as_instances(shared)] == [3, 1, 3, 1]


def test_a_set_gives_the_same_order_in_every_process():
    assert [i.name for i in as_instances(set("edcba"))] == list("abcde")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "no instances"),
        ([1, "1"], "Duplicate instance names: '1'"),
        ([Path("nowhere.tsp")], "nowhere.tsp does not exist"),
        ([[1, 2]], "has no name"),
        (None, "has no name"),
        ({"a": Instance("b")}, "'b' under the name 'a'"),
    ],
)
def test_unusable_instances_are_refused(value, message):
    with refused(message):
        as_instances(value)
