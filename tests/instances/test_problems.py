import numpy as np
import pytest
from instances_support import DELIVERIES, ITEMS, NUMBERED_ITEMS, ROUTES, SHOP, refused, saved

import pytest_heurbench as hb


@pytest.fixture
def cvrp(tmp_path):
    def read(text=DELIVERIES, solution=None, **options):
        if solution:
            pytest.importorskip("vrplib")
            saved(tmp_path / "a.sol", solution)
        return hb.read_cvrplib(saved(tmp_path / "a.vrp", text), **options)[0]

    return read


def test_every_published_route_set_costs_its_published_value(data):
    vrplib = pytest.importorskip("vrplib")
    instances = hb.read_cvrplib(data / "cvrplib/*.vrp")
    assert len(instances) == 11
    for instance in instances:
        published = vrplib.read_solution(instance.path.with_suffix(".sol"))
        assert instance.data.cost(published["routes"]) == published["cost"] == instance.ub
        if instance.weight_type == "EUC_2D":  # older vrplib reads LOWER_ROW differently
            peer = vrplib.read_instance(instance.path)
            assert (instance.data.distances == np.round(peer["edge_weight"])).all()
            assert (instance.data.demands == peer["demand"]).all()
            assert (instance.size, instance.capacity) == (peer["dimension"], peer["capacity"])


def test_a_solution_file_gives_a_best_known_cost_and_no_proof(cvrp):
    instance = cvrp(solution=ROUTES.replace(" ", "\t"))
    assert (instance.lb, instance.ub, instance.data.best_routes) == (None, 14, ((1, 2), (3,)))
    assert instance.data.cost([[0, 1, 2, 0], [], np.array([3])]) == 14
    assert cvrp(bounds={"a": (12, 15)}).ub == 14
    assert cvrp(bounds={"a": (None, (2, 14))}).ub == (2, 14)


def test_a_best_known_cost_with_decimals_means_unrounded_distances(cvrp):
    exact = pytest.approx(12 + 2 * 2**0.5)
    assert cvrp(rounded=False).data.cost([[1, 2], [3]]) == exact
    assert cvrp(bounds={"a": 14.83}).data.cost([[1, 2], [3]]) == exact
    assert cvrp(solution=ROUTES.replace("14", "14.8284")).data.cost([[1, 2], [3]]) == exact


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ([[1], [2, 3]], "starts at 2 carries 11; the limit is 10"),
        ([[1, 2]], "misses 3"),
        ([[1, 2], [3, 1]], "repeats 1"),
        ([1, 2, 3], "must be a sequence of customers"),
        ([[1, 2], [3]], "starts at 1 takes 14; the limit is 13"),
    ],
)
def test_wrong_routes_are_refused(cvrp, routes, message):
    limited = DELIVERIES.replace("CAPACITY", "DISTANCE : 13\nSERVICE_TIME : 1\nCAPACITY")
    with refused(message):
        cvrp(limited).data.cost(routes)


@pytest.mark.parametrize(
    ("text", "solution", "message"),
    [
        (DELIVERIES, ROUTES.replace("14", "13"), "sol, line 3: .*13, but the routes measure 14"),
        (DELIVERIES, ROUTES.replace("3", "x"), "sol, line 2: expected 'Route"),
        (DELIVERIES, "Route #1: 1 2\n", "sol, line 1: the file ends without a Cost"),
        (DELIVERIES.replace("\n1\n", "\n2\n"), None, "vrp, line 16: there must be one depot"),
        (DELIVERIES.replace("DEPOT", "TIME_WINDOW"), None, "vrp, line 16: TIME_WINDOW_SECTION"),
        (DELIVERIES.partition("DEMAND")[0], None, "vrp, line 10: .*without DEMAND_SECTION"),
    ],
)
def test_faulty_routing_files_are_refused(cvrp, text, solution, message):
    with refused(message):
        cvrp(text, solution)


def test_every_job_shop_reads_and_scores_a_serial_schedule(data):
    instances = hb.read_jobshop(data / "jobshop/*", bounds=data / "jobshop/bounds.csv")
    assert len(instances) == 12
    for instance in instances:
        durations = instance.data.durations
        assert durations.shape == (instance.jobs, instance.machines)
        starts = durations.cumsum().reshape(durations.shape) - durations
        assert instance.data.makespan(starts) == durations.sum() > instance.ub >= instance.lb


@pytest.mark.parametrize("text", [SHOP, "instance a\n+++\n2 2\n1 3 2 2\n2 4 1 1\n"])
def test_a_schedule_is_checked_and_scored(tmp_path, text):
    (instance,) = hb.read_jobshop(saved(tmp_path / "a", text))
    shop = instance.data
    assert (instance.size, instance.sense, shop.machines.tolist()) == (4, "min", [[0, 1], [1, 0]])
    assert shop.makespan([[0, 4], [0, 4]]) == 6
    for starts, message in [
        ([[0, 3], [0, 4]], "Jobs 1 and 0 overlap on machine 1 at time 3"),
        ([[0, 4], [0, 3]], "Operation 1 of job 1 starts at 3, before the job is ready at 4"),
        ([[-1, 4], [0, 4]], "starts at -1"),
        ([[0, 4]], "shape"),
        ([[0, 4], [0, np.nan]], "table of numbers"),
    ]:
        with refused(message):
            shop.makespan(starts)


def test_every_published_selection_earns_its_optimum(data):
    instances = hb.read_knapsack(data / "knapsack", bounds=data / "knapsack/optima.csv")
    assert len(instances) == 10
    for instance in instances:
        assert instance.data.profit(instance.data.best_items) == instance.optimum


@pytest.mark.parametrize("text", [ITEMS, ITEMS.replace("0 1 1\n", ""), NUMBERED_ITEMS])
def test_a_selection_is_checked_and_scored(tmp_path, text):
    (instance,) = hb.read_knapsack(saved(tmp_path / "a", text), bounds={"a": 220})
    assert (instance.size, instance.sense, instance.lb, instance.ub) == (3, "max", 220, None)
    for chosen in ([2, 1], {1, 2}, [0, 1, 1], [False, True, True], [-1e-9, 0.9999999, 1.0]):
        assert instance.data.profit(chosen) == 220
    assert (instance.data.profit([]), instance.data.profit([0, 1])) == (0, 160)
    for chosen, message in [
        ([0, 1, 2], "weigh 60; the capacity is 50"),
        ([0, 0], "repeats 0"),
        ([True, False], "2 flags for 3 items"),
        ([0, 0.5, 1], "holds 0.5"),
    ]:
        with refused(message):
            instance.data.profit(chosen)


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (hb.read_jobshop, SHOP.replace("1 4 0 1\n", ""), "line 3: expected 2 lines.*cut short"),
        (hb.read_jobshop, SHOP.replace("0 1\n", "0\n"), "line 4: expected 4 numbers"),
        (hb.read_jobshop, SHOP.replace("1 4", "5 4"), "line 4: .*machine from 0 to 1"),
        (hb.read_jobshop, SHOP.replace("0 3", "0 -3"), "line 3: a duration is negative"),
        (hb.read_jobshop, "100000 10000\n", "line 1: .*limit of 10,000,000"),
        (hb.read_knapsack, "1000000000 5\n1 1\n", "line 1: .*limit of 10,000,000"),
        (hb.read_knapsack, "3 50\n60 10\n100 20\n", "line 3: expected 3 lines.*cut short"),
        (hb.read_knapsack, ITEMS.replace("0 1 1", "0 1 1 0"), "line 5: expected 3 0s and 1s"),
        (hb.read_knapsack, NUMBERED_ITEMS.replace("\n50", ""), "line 3: expected 3 lines"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, reader, text, message):
    with refused(rf"a\.txt, {message}"):
        reader(saved(tmp_path / "a.txt", text))
