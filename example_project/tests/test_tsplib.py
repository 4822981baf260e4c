"""The TSP heuristics on TSPLIB. TSPLIB_DIR names a folder with .tsp files and optima.csv."""

import os
from pathlib import Path

import pytest
from heuristics import tsp

import pytest_heurbench as hb

if not os.environ.get("TSPLIB_DIR"):
    pytest.skip("set TSPLIB_DIR to a folder of TSPLIB files", allow_module_level=True)

FOLDER = Path(os.environ["TSPLIB_DIR"])
TSPLIB = [
    instance
    for instance in hb.read_tsplib(FOLDER, bounds=FOLDER / "optima.csv")
    if instance.symmetric and instance.size <= 1100  # enough for pure Python
]


@pytest.mark.heuristic(
    instances=TSPLIB, algorithms=[tsp.nearest_neighbour, tsp.two_opt, tsp.annealing], seeds=10
)
def test_tsplib(algorithm, instance, run):
    with run.timer():
        tour = algorithm(instance.data.distances, run.rng)
    run.record(objective=instance.data.tour_length(tour))  # which also checks the tour


def test_quality(experiment):
    experiment.assert_gap("annealing", at_most=0.06)
    experiment.assert_dominates("annealing", "nearest_neighbour")
