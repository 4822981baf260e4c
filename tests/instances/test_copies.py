import copy
import threading
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from instances_support import refused

from pytest_heurbench import Instance

Pair = namedtuple("Pair", "left right")
NESTED = st.recursive(
    st.integers() | st.text(max_size=2) | st.integers().map(lambda n: [n] * 30),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers(), inner, max_size=3)
    ),
)


@dataclass(frozen=True)
class Frozen:
    part: object


class Box:
    def __init__(self, **parts):
        vars(self).update(parts)


def wreck(value):
    if isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            wreck(part)
    if isinstance(value, list | dict):
        value.clear()


@given(NESTED)
def test_no_change_to_nested_data_reaches_the_next_run(data):
    expected, instance = copy.deepcopy(data), Instance("a", data, kind="x")
    first = instance.for_run()
    wreck(first.data)
    first.features.clear()
    assert (instance.for_run().data, instance.for_run().kind) == (expected, "x")


@pytest.mark.parametrize(
    ("data", "part"),
    [
        (np.ones(3), lambda d: d),
        (Frozen([1]), lambda d: d.part),
        (Pair(1, np.ones(3)), lambda d: d.right),
        (Box(cost=lambda x: x, rows=[[1] * 50]), lambda d: d.rows[0]),
        (defaultdict(lambda: 0, a=deque([1])), lambda d: d["a"]),
        (scipy.sparse.csr_array(np.eye(2)), lambda d: d.data),
        (np.array([[1], None], dtype=object), lambda d: d[0]),
        (Box(lock=threading.Lock(), values=bytearray([1])), lambda d: d.values),
    ],
)
def test_a_run_gets_its_own_writable_copy(data, part):
    instance = Instance("a", data)
    part(instance.for_run().data)[0] = 9
    assert part(instance.for_run().data)[0] == 1


def test_a_data_frame_is_copied():
    instance = Instance("a", pytest.importorskip("pandas").DataFrame({"x": [1]}))
    own = instance.for_run().data
    own.loc[0, "x"] = 9
    assert instance.for_run().data.loc[0, "x"] == 1


def test_a_generator_in_the_data_starts_afresh():
    instance = Instance("a", Box(rng=np.random.default_rng(1)))
    assert instance.for_run().data.rng.random() == instance.for_run().data.rng.random()


def test_a_copy_keeps_aliases_cycles_and_memory_order():
    row, matrix = [0] * 50, np.asfortranarray(np.ones((2, 3)))
    data = Box(rows=[row, row], a=matrix, b=matrix)
    data.me = data
    own = Instance("a", data).for_run().data
    assert own.rows[0] is own.rows[1] is not row
    assert own.a is own.b and own.a.flags.f_contiguous
    assert own.me is own


def test_what_cannot_change_is_shared():
    frozen, pairs = np.ones(9), ((1, 2), Frozen(3))
    frozen.flags.writeable = False
    own = Instance("a", [frozen, pairs, []]).for_run().data
    assert own[0] is frozen and own[1] is pairs


def chain():
    head = None
    for value in range(20_000):
        head = Box(value=value, next=head)
    return head


class Handle(Box):
    def __reduce__(self):
        raise TypeError("it belongs to a C library")


@pytest.mark.parametrize("make", [chain, lambda: Handle(value=1)])
def test_a_change_to_data_that_cannot_be_copied_is_an_error(make):
    instance = Instance("a", make())
    assert instance.for_run().data.value == instance.for_run().data.value
    instance.for_run().data.value = -1
    with refused("An earlier run changed the data of 'a'.*load="):
        instance.for_run()


def test_data_that_cannot_be_copied_is_loaded_again():
    instance = Instance("a", load=lambda: Handle(value=1))
    instance.for_run().data.value = 9
    assert instance.for_run().data.value == 1


def test_data_that_a_run_would_use_up_is_refused():
    with refused("generator, which the first run would use up"):
        Instance("a", (n for n in range(3))).prepare()


def test_a_change_to_an_instances_file_is_an_error(tmp_path):
    (tmp_path / "a").write_text("1")
    instance = Instance("a", tmp_path / "a")
    instance.for_run().data.write_text("12")
    with refused("An earlier run changed.*tmp_path"):
        instance.for_run()
