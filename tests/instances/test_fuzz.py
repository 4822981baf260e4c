"""Every input reads or raises our error. FUZZ_EXAMPLES=20000 makes this a real search."""

import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from instances_support import DELIVERIES, ROUTES, SAMPLES, TABLES, saved

import pytest_heurbench as hb
from pytest_heurbench.instances.tsplib import read_tour

pytestmark = pytest.mark.filterwarnings("error")
searching = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")))

TOKENS = [
    *'\n\r\t ,;:|#*"[]{}()-+.\\=e_0123\0\x0c\x1c\x85\xa0²٣',
    *["-1", "0.5", "1e308", "1e999", "nan", "inf", "9" * 15, "9" * 400, "9" * 5000, "null", "EOF"],
    *["GEO", "UPPER_ROW", "\nFIXED_EDGES_SECTION\n", "\nDISTANCE: 9\n", "name", "lb", "optimum"],
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.sampled_from([0, 0, 1, 1, 2, 5, 20, 999]),
        st.sampled_from(["", *TOKENS]) | st.text(max_size=2),
    ),
    max_size=5,
)
OPTIONS = st.sampled_from([{}, {}, {"proven": True}, {"ub": [1, 2]}, {"name": 1}])


def edited(text, edits):
    for place, removed, inserted in edits:
        start = place * (len(text) + 1) // 1000
        text = text[:start] + inserted + text[start + removed :]
    return text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize(("reader", "text"), SAMPLES.values(), ids=SAMPLES)
@searching
@given(edits=EDITS)
def test_instance_files(folder, reader, text, edits):
    with contextlib.suppress(hb.InputError):
        (instance,) = reader(saved(folder / "a.txt", edited(text, edits)))
        data = instance.for_run().data
        arrays = [getattr(data, name, None) for name in ("distances", "durations", "weights")]
        array = next(array for array in arrays if array is not None)
        assert instance.size in (len(array), array.size)


@searching
@given(edits=EDITS)
def test_solution_files(folder, edits):
    pytest.importorskip("vrplib")
    saved(folder / "b.sol", edited(ROUTES, edits))
    with contextlib.suppress(hb.InputError):
        assert hb.read_cvrplib(saved(folder / "b.vrp", DELIVERIES))[0].ub >= 0
    with contextlib.suppress(hb.InputError):
        tour = read_tour(saved(folder / "c", edited("TOUR_SECTION\n1 3\n2\n-1\nEOF\n", edits)))
        assert all(0 <= city < len(tour) for city in tour)


@pytest.mark.parametrize("text", TABLES, ids=range(len(TABLES)))
@searching
@given(edits=EDITS, options=OPTIONS)
def test_bounds_tables(folder, text, edits, options):
    with contextlib.suppress(hb.InputError):
        table = hb.read_bounds(saved(folder / "t", edited(text, edits)), **options)
        for name, (lb, ub) in table.items():
            assert name and (lb is None or ub is None or lb <= ub or lb == pytest.approx(ub))
