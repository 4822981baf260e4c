"""The display against the gate, whose own tests tie it to the published error rates."""

import numpy as np
import pytest
from support import record, table

from pytest_heurbench.gates import dominance_matrix
from pytest_heurbench.gates.dominance import dominance_verdict
from pytest_heurbench.gates.dominance_matrix import dominance_pairs, undecided_pairs
from pytest_heurbench.plan import seeds_of


def duel(trial):
    """Draw two algorithms: equal or apart, with ties, failures, spread and every kind of seeds."""
    rng = np.random.default_rng(trial)
    instances, seeds = rng.choice([1, 3, 8]), rng.choice([1, 4, 10, 20])
    kind = rng.choice(["hashed", "numbered", "one draw", "unpaired", "exact a", "both exact"])
    shift, spread = rng.choice([0, 0.5, 1, 3]), rng.choice([1, 1, 3])
    digits, failing = rng.choice([0, 6]), rng.choice([0, 0, 0.1])
    runs = []
    for name in "ab":
        exact = kind == "both exact" or (kind == "exact a" and name == "a")
        draw = rng.normal(size=seeds)
        for instance in map(str, range(instances)):
            noise = draw if kind == "one draw" else rng.normal(size=seeds)
            values = 100 + (noise * spread if name == "a" else noise + shift)
            labels = seeds_of(instance + name * (kind == "unpaired"), int(seeds))
            labels = range(seeds) if kind in ("numbered", "one draw") else labels
            for k, seed in enumerate(labels[: 1 if exact else None]):
                failed = name == "a" and rng.random() < failing
                result = {"status": "error"} if failed else {"objective": round(values[k], digits)}
                runs.append(
                    record(
                        name, instance, seed, repeat=k, known_ub=90, deterministic=exact, **result
                    )
                )
    return table(runs)


def granted(runs):
    pairs = [("a", "b"), ("b", "a")]
    return {pair for pair in pairs if dominance_verdict(runs, *pair).outcome == "passed"}


def test_it_claims_nothing_that_the_gate_denies_and_most_that_it_grants(monkeypatch):
    passes = by_bounds = with_the_gate = 0
    for trial in range(120):
        truth, shown = granted(duel(trial)), dominance_pairs(duel(trial))
        with monkeypatch.context() as patch:
            patch.setattr(dominance_matrix, "_EFFORT", 0)
            bounded = dominance_pairs(duel(trial))
        assert bounded <= shown <= truth, trial
        passes += len(truth)
        by_bounds += len(bounded)
        with_the_gate += len(shown)
    assert with_the_gate >= 0.9 * passes > 20
    assert by_bounds >= 0.4 * passes


@pytest.mark.parametrize("noise", [0, 1e-14])
def test_rounding_is_no_dominance(noise):
    runs = [
        record(name, f"i{i}", 20 * i + seed, objective=1 + seed / 7 + noise * (name == "b"))
        for name in "ab"
        for i in range(10)
        for seed in range(20)
    ]
    assert dominance_pairs(table(runs)) == set()


def test_algorithms_on_different_instances_are_not_compared():
    runs = [record("a", "easy", seed, objective=1, known_ub=1) for seed in range(30)]
    runs += [record("b", i, s, objective=2, known_ub=1) for i in ("easy", "x") for s in range(30)]
    assert dominance_pairs(table(runs)) == set()
    assert undecided_pairs(table(runs)) == {frozenset("ab")}


@pytest.mark.parametrize(("seeds", "undecided"), [(3, {frozenset("ab")}), (30, set())])
def test_too_few_runs_leave_a_pair_undecided(seeds, undecided):
    runs = [record(name, "i", seed, objective=1 + seed) for name in "ab" for seed in range(seeds)]
    assert undecided_pairs(table(runs)) == undecided
