"""Three TSP heuristics on random cities. Only a lower bound is known, so each SQD is a region."""

import numpy as np
import pytest
from heuristics import tsp

import pytest_heurbench as hb

HEURISTICS = [tsp.nearest_neighbour, tsp.two_opt, tsp.annealing]
CITIES = hb.generate(
    tsp.random_cities,
    size=[16, 32, 64, 128, 256],
    per_class=2,
    bounds=lambda distances: (tsp.held_karp_bound(distances), None),
    name="cities",
)


# Unit tests


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_cities_on_a_line_are_passed_once_each_way(heuristic):
    places = np.array([0, 70, 20, 90, 40, 10])
    distances = abs(places - places[:, None])
    assert tsp.tour_length(distances, heuristic(distances, np.random.default_rng(1))) == 180


def test_the_bound_is_tight_on_a_rectangle():
    distances = np.array([[0, 3, 5, 4], [3, 0, 4, 5], [5, 4, 0, 3], [4, 5, 3, 0]])
    assert tsp.held_karp_bound(distances) == 14


# The experiment: the body runs once for each algorithm, instance and seed


@pytest.mark.heuristic(instances=CITIES, algorithms=HEURISTICS, seeds=10)
def test_tsp(algorithm, instance, run):
    with run.timer():
        tour = algorithm(instance.data, run.rng)
    assert sorted(tour) == list(range(instance.size))
    run.record(objective=tsp.tour_length(instance.data, tour))


# Gates: they run after the experiment


def test_annealing_is_near_the_bound(experiment):
    experiment.assert_gap("annealing", at_most=0.05)


def test_local_search_pays_off(experiment):
    experiment.assert_dominates("two_opt", "nearest_neighbour", kind="strict")
    experiment.assert_dominates("annealing", "nearest_neighbour")
    experiment.where(size=256).assert_dominates("annealing", "two_opt")


def test_nearest_neighbour_is_at_most_quadratic(experiment):
    experiment.assert_scaling("nearest_neighbour", exponent=2)
