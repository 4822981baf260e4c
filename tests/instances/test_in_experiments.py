import pytest
from instances_support import DELIVERIES, RECTANGLE, saved

import pytest_heurbench as hb

OPTIONS = ("--heurbench-no-report", "--heurbench-out=out")


@pytest.mark.parametrize("isolate", [False, True])
def test_each_seed_and_algorithm_gets_unchanged_data(pytester, isolate):
    saved(pytester.path / "a.tsp", RECTANGLE)
    pytester.makepyfile(f"""
        import pytest, pytest_heurbench as hb
        BOTH = [*hb.read_tsplib("a.tsp"), hb.Instance("b", type("Rows", (), {{}})())]
        BOTH[1].data.distances = [[0, 3]]
        @pytest.mark.heuristic(instances=BOTH, algorithms=[min, max], seeds=3, isolate={isolate})
        def test_wreck(algorithm, instance, run):
            assert instance.data.distances[0][1] == 3
            instance.data.distances[0][1] = 0
    """)
    pytester.runpytest(*OPTIONS).assert_outcomes(passed=4)


def test_vehicles_rank_before_distance_from_table_to_gap(pytester):
    saved(pytester.path / "a.vrp", DELIVERIES)
    saved(pytester.path / "best.csv", "instance;vehicles;cost\na;2;14")
    pytester.makepyfile(
        test_fleet="""
        import pytest, pytest_heurbench as hb
        BEST = hb.read_bounds("best.csv", ub=["vehicles", "cost"])
        PLANS = {"two": [[1, 3], [2]], "three": [[1], [2], [3]]}
        @pytest.mark.heuristic(instances=hb.read_cvrplib("a.vrp", BEST), algorithms=PLANS, seeds=1)
        def test_routes(algorithm, instance, run):
            run.record(objective=(len(algorithm), instance.data.cost(algorithm)))
        """
    )
    pytester.runpytest(*OPTIONS).assert_outcomes(passed=2)
    gaps = {row["algorithm"]: row["gap"] for row in hb.load("out")["fleet"].rows()}
    assert gaps["two"] == pytest.approx(18 / 14 - 1) and gaps["three"] > 1


def test_a_faulty_file_is_a_collection_error_that_names_it(pytester):
    saved(pytester.path / "a.tsp", RECTANGLE.replace("4 0 4\n", ""))
    pytester.makepyfile("import pytest_heurbench as hb\nTSP = hb.read_tsplib('*.tsp')")
    result = pytester.runpytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*a.tsp, line 9: expected 4 lines*"])
    result.stdout.no_fnmatch_line("*tsplib_format.py*")
