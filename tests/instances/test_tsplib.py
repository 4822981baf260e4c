import gzip
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from instances_support import ONE_WAY, RECTANGLE, refused, saved

import pytest_heurbench as hb
from pytest_heurbench.instances.distances import Distances
from pytest_heurbench.instances.tsplib import read_tour


@pytest.fixture
def read(tmp_path):
    return lambda text: hb.read_tsplib(saved(tmp_path / "a.tsp", text))[0]


def cities(kind, points):
    lines = "".join(f"{n} {' '.join(map(str, p))}\n" for n, p in enumerate(points, start=1))
    return f"DIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{lines}"


def test_every_published_tour_measures_its_optimum(data):
    instances = hb.read_tsplib(data / "tsplib/*.tsp", bounds=data / "tsplib/optima.csv")
    tours = {file.name.split(".")[0]: read_tour(file) for file in data.glob("tsplib/*.tour")}
    assert (len(instances), len(tours)) == (26, 15)
    for instance in instances:
        matrix = instance.data.distances
        assert (matrix == matrix.T).all() and len(matrix) == instance.size
        if tour := tours.get(instance.name):
            assert instance.data.tour_length(tour) == instance.optimum
            assert matrix[tour, np.roll(tour, 1)].sum() == instance.optimum


@pytest.mark.parametrize(
    ("name", "length"), [("att532", 309636), ("gr666", 423710), ("pcb442", 221440)]
)
def test_the_canonical_tours_measure_what_tsplib_says(data, name, length):
    (instance,) = hb.read_tsplib(data / f"tsplib/{name}.tsp")
    assert instance.data.tour_length(range(instance.size)) == length


@pytest.mark.parametrize(
    ("kind", "point", "distance"),
    [
        ("EUC_2D", (1.5, 2), 3),  # 2.5 rounds up, not to even
        ("EUC_3D", (2, 3, -6), 7),
        ("CEIL_2D", (1, 1), 2),
        ("MAN_2D", (1.3, -1.3), 3),
        ("MAN_3D", (1, -2, 3), 6),
        ("MAX_2D", (1, -2.6), 3),
        ("MAX_3D", (1, 2, -4), 4),
        ("ATT", (6, 8), 4),  # the root of 10, rounded up
        ("GEO", (1.30, 0), 167),  # a degree and a half of 111.3 km, plus 1, truncated
        ("XRAY1", (350, 3, 2), 1000),  # the first motor turns the short way round
        ("XRAY2", (350, 15, 2), 1000),
        ("XRAY2", (350, 3, 2), 800),
    ],
)
def test_each_distance_function(read, kind, point, distance):
    tsp = read(cities(kind, [[0] * len(point), point])).data
    assert tsp.distances.tolist() == [[0, distance], [distance, 0]]
    assert (tsp.distance(0, 1), tsp.distance([1, 1], [0, 1]).tolist()) == (distance, [distance, 0])


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("FULL_MATRIX", "0 1 2 3 1 0\n4 5 2 4 0 6 3 5 6 0"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_each_matrix_layout(read, layout, weights):
    header = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    tsp = read(f"{header}EDGE_WEIGHT_SECTION\n{weights}").data
    assert tsp.distances.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_an_asymmetric_gzipped_file(tmp_path):
    (tmp_path / "way.atsp.gz").write_bytes(gzip.compress(ONE_WAY.encode()))
    (instance,) = hb.read_tsplib(tmp_path)
    assert (instance.name, instance.size, instance.symmetric) == ("way", 3, False)
    assert (instance.data.tour_length([0, 1, 2]), instance.data.tour_length([0, 2, 1])) == (7, 100)


def test_cities_are_placed_by_their_numbers(read):
    shuffled = RECTANGLE.replace("2 3 0\n3 3 4", "3 3 4\n2 3 0")
    assert read(shuffled).data.coordinates.tolist() == [[0, 0], [3, 0], [3, 4], [0, 4]]


@pytest.mark.parametrize(
    ("tour", "message"),
    [
        ([0, 1, 2], "misses 3"),
        ([0, 1, 1, 3], "misses 2 and repeats 1"),
        ([1, 2, 3, 4], "holds 4, but the instance counts from 0 to 3"),
        ([0, 1, 2, -1], "holds -1"),
        ([0, 1, 2.5, 3], "holds 2.5"),
        (None, "must be a sequence of numbers"),
    ],
)
def test_a_wrong_tour_is_refused(read, tour, message):
    with refused(message):
        read(RECTANGLE).data.tour_length(tour)


def test_a_tour_may_be_closed_and_must_use_fixed_edges(read):
    tsp = read(RECTANGLE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1")).data
    assert tsp.tour_length([1, 0, 3, 2, 1]) == 14
    with refused("lacks the edge 0-1"):
        tsp.tour_length([0, 2, 1, 3])


def test_a_run_that_changes_the_arrays_harms_neither_its_score_nor_the_next_run(read):
    instance = read(RECTANGLE)
    for _ in range(3):
        own = instance.for_run().data
        assert own.distances[0].tolist() == [0, 3, 5, 4]
        own.distances[:] = own.coordinates[:] = 0
        assert own.tour_length(range(4)) == 14


@given(st.lists(st.tuples(*[st.integers(-(2**24), 2**24)] * 2), min_size=1, max_size=6))
def test_whole_coordinates_give_exactly_rounded_distances(points):
    def nearest(a, b):  # in integer arithmetic
        return (math.isqrt(4 * ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)) + 1) // 2

    matrix = Distances("EUC_2D", np.array(points)).matrix()
    assert matrix.tolist() == [[nearest(a, b) for b in points] for a in points]


def test_a_large_file_that_is_cut_short_or_miscounted_is_refused_at_collection(read):
    text = cities("CEIL_2D", [(x, 0) for x in range(30_000)])
    with refused("expected 30,000 lines.*cut short"):
        read(text[: text.index("\n29000 ")])
    with refused("expected 29,999 lines.*header is wrong"):
        read(text.replace("30000", "29999", 1))
    with refused("expected 250,000 weights.*cut short"):
        read(ONE_WAY.replace("DIMENSION: 3", "DIMENSION: 500") + "1 2 3 4\n" * 50_000)


def test_a_large_instance_costs_its_header_and_its_tour_no_matrix(read):
    text = cities("CEIL_2D", [(x, 0) for x in range(85_900)])
    broken = read(text.replace("\n80000 ", "\nx "))  # collection does not read this line
    assert broken.size == 85_900
    with refused("line 80003"):
        broken.prepare()
    tsp = read(text).for_run().data
    tracemalloc.start()
    length = tsp.tour_length(np.arange(85_900))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 2 * 85_899 and peak < 20e6
    with refused("59.0 GB; the limit is 20,000 nodes"):
        _ = tsp.distances


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RECTANGLE.replace("4 0 4\nEOF\n", ""), "line 9: expected 4 lines.*found 3.*cut short"),
        (RECTANGLE.replace("N : 4", "N : 3"), "line 10: expected 3 lines.*header is wrong"),
        (RECTANGLE.replace("N : 4", "N : 1000000000"), "line 4: .*limit of 10,000,000"),
        (ONE_WAY.replace("N: 3", "N: 50000"), "line 2: .*limit of 20,000"),
        (ONE_WAY.replace("4 50 9999", "4 50"), "line 8: expected 9 weights.*found 8"),
        (ONE_WAY.replace("50", str(2**64 + 50)), "line 8: expected a number within"),
        (RECTANGLE.replace("EUC_2D", "SPECIAL"), "line 5: .*'SPECIAL' is not supported"),
        (RECTANGLE.replace(": TSP", ": SOP"), "line 3: TYPE 'SOP' is not supported"),
        (RECTANGLE.replace("3 3 4", "3 3,5 4"), "line 9: expected a number.*'3,5'"),
        (RECTANGLE.replace("3 3 4", "3 nan 4"), "line 9: expected a number.*'nan'"),
        (RECTANGLE.replace("3 3 4", "2 3 4"), "line 9: the nodes must be numbered"),
        (RECTANGLE.replace("NODE_COORD_SECTION\n", ""), "line 6: expected 'KEY : value'"),
        (RECTANGLE.replace("EOF", "DIMENSION: 5"), "line 11: DIMENSION appears for the second"),
        ("<html>Not found</html>", "line 1: expected 'KEY : value'"),
        ("", "line 1: the file ends without"),
    ],
)
def test_a_faulty_file_is_refused_at_collection_with_its_line(read, text, message):
    with refused(rf"a\.tsp, {message}"):
        read(text)
