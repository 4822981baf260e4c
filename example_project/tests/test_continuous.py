"""Anytime behaviour: differential evolution against dual annealing, on an evaluation budget."""

import numpy as np
import pytest
from heuristics import continuous

import pytest_heurbench as hb

# Unit tests


def test_rastrigin_is_zero_at_its_centre_and_one_a_step_away():
    rastrigin = continuous.Rastrigin(centre=np.array([0.5, -2.0]))
    assert rastrigin(np.array([0.5, -2.0])) == 0
    assert rastrigin(np.array([1.5, -2.0])) == pytest.approx(1)


# The experiment


@pytest.mark.heuristic(
    instances=hb.generate(
        continuous.shifted_rastrigin, size=[2, 4, 6], per_class=1, bounds=lambda _: (0, 0)
    ),
    algorithms=[continuous.differential_evolution, continuous.dual_annealing],
    seeds=5,
    max_evaluations=800,
    warmup=1,  # scipy imports parts of itself in its first call
)
def test_continuous(algorithm, instance, run):
    # The tracked function records each improvement, and ends the run at the 800th evaluation.
    algorithm(run.track(instance.data), instance.data.box, run.rng)


# Gates. The optimum is 0, so gaps are absolute.


def test_dual_annealing_gets_there_sooner(experiment):
    annealing = experiment.ert("dual_annealing", gap=2)
    assert annealing < experiment.ert("differential_evolution", gap=2)
    experiment.assert_gap("dual_annealing", at_most=4)
