"""The ready costs, against hand calculations, finite differences and scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytest_heurbench as hb

kinds = st.sampled_from([hb.LeastSquares, hb.Logistic])
seeds = st.integers(0, 1000)
l2s = st.sampled_from([0, 0.3])


def random_cost(kind, seed, l2, scales=(1, 1, 1)):
    rng = np.random.default_rng(seed)
    return kind(rng.normal(size=(9, 3)) * scales, rng.integers(0, 2, 9), l2), rng.normal(size=3)


def differences(function, x, h=1e-6):
    return np.array([(function(x + h * e) - function(x - h * e)) / (2 * h) for e in np.eye(len(x))])


def test_values_by_hand():
    squares = hb.LeastSquares([[1, 0], [0, 2]], [1, 1], l2=0.5)
    assert squares.function([3, 1]) == (2**2 + 1**2) / 4 + 0.25 * 10
    assert squares.predict([3, 1], [[1, 1]]).tolist() == [4]
    logistic = hb.Logistic([[1], [2]], [0, 1])
    assert logistic.function([1]) == pytest.approx((np.log(1 + np.e) + np.log(1 + np.e**-2)) / 2)
    assert logistic.predict([1], [[-1], [0], [1]]).tolist() == [0, 1, 1]


@given(kinds, seeds, l2s)
def test_derivatives_match_finite_differences(kind, seed, l2):
    cost, x = random_cost(kind, seed, l2)
    np.testing.assert_allclose(cost.gradient(x), differences(cost.function, x), atol=1e-7)
    np.testing.assert_allclose(cost.hessian(x), differences(cost.gradient, x), atol=1e-7)


@given(kinds, seeds, l2s, st.sampled_from([1e-3, 1, 1e3]), st.sampled_from([1, 100]))
def test_the_proximal_point_is_stationary_also_on_unscaled_data(kind, seed, l2, penalty, scale):
    cost, x = random_cost(kind, seed, l2, (scale, 1, 1 / scale))
    y = cost.proximal(x, penalty)
    np.testing.assert_allclose(cost.gradient(y), (x - y) / penalty, atol=1e-8)


@given(kinds, seeds, st.sampled_from([[0, 4, 4], slice(2, 5), np.arange(9) % 2 == 0]))
def test_a_mini_batch_is_the_cost_of_those_samples(kind, seed, batch):
    cost, x = random_cost(kind, seed, 0.3)
    part = kind(cost.features[batch], cost.targets[batch], 0.3)
    for name, more in [("function", ()), ("gradient", ()), ("hessian", ()), ("proximal", (2,))]:
        found = getattr(cost, name)(x, *more, batch=batch)
        np.testing.assert_allclose(found, getattr(part, name)(x, *more))


@pytest.mark.parametrize("kind", [hb.LeastSquares, hb.Logistic])
def test_the_optimum_is_the_one_scipy_finds(kind):
    from scipy.optimize import minimize

    costs = [random_cost(kind, seed, 0.0)[0] for seed in range(4)]
    found = minimize(lambda x: sum(cost.function(x) for cost in costs), np.zeros(3), tol=1e-10)
    np.testing.assert_allclose(kind.optimum(costs), found.x, atol=1e-6)


@pytest.mark.parametrize("name", ["p2p_linear", "p2p_logistic", "fed_logistic"])
def test_the_optimum_is_the_reference_one(data, name):
    import json

    file = json.loads((data / "network" / f"{name}.json").read_text())
    kind = hb.Logistic if "logistic" in name else hb.LeastSquares
    found = kind.optimum(kind(agent["features"], agent["targets"]) for agent in file["agents"])
    np.testing.assert_allclose(found, file["x_optimal"], atol=1e-7)


def test_separable_classes_have_no_optimum_without_l2():
    with pytest.raises(hb.InputError, match="l2"):
        hb.Logistic.optimum([hb.Logistic([[-1], [1]], [0, 1])])


@pytest.mark.filterwarnings("error")
def test_huge_scores_neither_overflow_nor_warn():
    cost = hb.Logistic([[1], [-1]], [0, 0])
    assert (cost.function([1e4]), *cost.gradient([1e4]), *cost.hessian([1e4])[0]) == (5e3, 0.5, 0)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: hb.Logistic([[1], [2]], [-1, 1]), "0 and 1"),
        (lambda: hb.LeastSquares([[1], [2]], [1]), r"\(2, 1\) and \(1,\)"),
        (lambda: hb.LeastSquares([[np.nan]], [1]), "NaN"),
        (lambda: hb.LeastSquares([["a"]], [1]), "real numbers"),
        (lambda: hb.LeastSquares([[1]], [1], l2=-1), "l2"),
        (lambda: hb.LeastSquares([[1]], [1]).gradient([1, 2]), r"shape \(2,\)"),
        (lambda: hb.LeastSquares([[1]], [1]).gradient([1], [3]), "batch"),
        (lambda: hb.LeastSquares([[1]], [1]).gradient([1], []), "batch"),
        (lambda: hb.LeastSquares([[1]], [1]).proximal([1], 0), "penalty"),
    ],
)
def test_bad_input_is_named(mistake, message):
    with pytest.raises(hb.InputError, match=message):
        mistake()
