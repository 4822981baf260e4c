import dataclasses
import functools
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from pytest_heurbench import Instance
from pytest_heurbench.instances.fingerprint import fingerprint


class Plain:
    def __init__(self, value):
        self.value, self._cache = value, {}

    @functools.cached_property
    def double(self):
        return 2 * self.value


class Slotted:
    __slots__ = ("__value", "unset")

    def __init__(self, value):
        self.__value = value


@dataclasses.dataclass(frozen=True, slots=True)
class Fields:
    value: int
    note: str = dataclasses.field(default="", compare=False)


def graph(value):
    return pytest.importorskip("networkx").Graph([("a", "b", {"weight": value})])


HOLDERS = {
    "list": lambda value: [0] * 100 + [value],
    "large whole floats": lambda value: np.full(3, 1e12) + value,
    "beside a big M": lambda value: np.array([1e30, 0.5, 0.25, value / 1000]),
    "large integer": lambda value: [2**80 + value] * 20,
    "shape": lambda value: np.zeros(2).reshape(value, -1),
    "set": lambda value: {"a", value},
    "mapping": lambda value: {("a", 1): value},
    "object": Plain,
    "slots": Slotted,
    "dataclass": Fields,
    "closure": lambda value: lambda x: x * value,
    "partial": lambda value: functools.partial(pow, value),
    "sparse": lambda value: scipy.sparse.coo_array(np.eye(2) * value),
    "graph": graph,
    "frame": lambda value: pytest.importorskip("pandas").DataFrame({"a": ["x"], "b": [value]}),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_content_decides_and_identity_does_not(holder):
    assert fingerprint(holder(1)) == fingerprint(holder(1)) != fingerprint(holder(2))


def test_other_processes_agree_whatever_their_hash_seed():
    code = (
        "from pytest_heurbench.instances.fingerprint import fingerprint\n"
        "words = set('abcdefgh')\n"
        "print(fingerprint([words, dict.fromkeys(words, 0.5)]))"
    )
    command = [sys.executable, "-c", code]
    theirs = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "7"}, text=True)
    assert theirs.strip() == fingerprint([set("hgfedcba"), dict.fromkeys("abcdefgh", 0.5)])


def test_fingerprints_in_existing_baselines_stay_valid():
    """Pinned on purpose: each supported Python and numpy must give this value."""
    data = {"a": np.arange(40).reshape(4, 10) / 7, "b": [1, 0.1, "é", None], "c": Fields(3)}
    assert fingerprint([data, Plain(1), Slotted(2)]) == "04efa4f021c6c4a0"


def test_storage_details_do_not_count():
    values = np.arange(6).reshape(2, 3)
    dense = [values, values.astype(">i4"), np.asfortranarray(values)]
    sparse = [scipy.sparse.csc_matrix(values), scipy.sparse.coo_array(values)]
    assert len(set(map(fingerprint, dense))) == len(set(map(fingerprint, sparse))) == 1


@given(st.integers(0, 1000), st.sampled_from([1e-9, 1, 1e9]))
def test_noise_in_the_last_bits_does_not_count(seed, scale):
    values = np.append(np.random.default_rng(seed).normal(size=200), [0, 1, 0.5]) * scale
    noisy = np.nextafter(values, np.inf)
    noisy[200] = -1e-16 * scale  # what is left of a sum that should be 0
    assert fingerprint(values) == fingerprint(noisy) != fingerprint(values * (1 + 1e-5))
    assert fingerprint(0.1 + 0.2) == fingerprint(0.3)


def test_filled_caches_do_not_count():
    used = Plain(1)
    used._cache[1] = used.double
    assert fingerprint(used) == fingerprint(Plain(1))
    assert fingerprint(Fields(1, "a")) == fingerprint(Fields(1, "b"))
    visited = graph(1)
    assert list(visited.edges) and visited.degree["a"] == 1
    assert fingerprint(visited) == fingerprint(graph(1))


@pytest.mark.parametrize(
    "refer", [lambda f: f, lambda f: f.parent, str, lambda f: {"model": str(f)}]
)
def test_files_count_by_content_not_by_place_or_line_ends(tmp_path, refer):
    prints = []
    for folder, content in {"a": b"1\n2\n", "b": b"1\r\n2\r\n", "c": b"1\n3\n"}.items():
        file = Path(tmp_path, folder, "x.txt")
        file.parent.mkdir()
        file.write_bytes(content)
        prints.append(fingerprint(refer(file)))
    assert prints[0] == prints[1] != prints[2]


def test_cycles_are_hashed_unless_set_order_would_decide():
    def ring(value, container):
        a, b = Plain(value), Plain(0)
        a.next, b.next = container([b]), container([a])
        return a

    assert fingerprint(ring(1, list)) == fingerprint(ring(1, list)) != fingerprint(ring(2, list))
    assert fingerprint(ring(1, set)) is None


def test_hidden_state_gives_no_fingerprint():
    assert fingerprint(Plain(threading.Lock())) is None


def test_without_data_the_size_and_features_are_the_content():
    assert Instance("a", size=1).fingerprint != Instance("a", size=2).fingerprint
    assert Instance("a", [1], label="x").fingerprint == Instance("b", [1]).fingerprint
