import pytest
from analysis_support import experiment, traced
from support import record

import pytest_heurbench as hb

# What perprof-py 1.1.4 prints with --table: the percentage solved, and solved fastest.
PERPROF = {
    None: {"alpha": (84.765, 57.503), "beta": (86.025, 35.968), "gamma": (84.880, 49.370)},
    "hs.subset": {"alpha": (97.581, 87.097), "beta": (99.194, 12.097), "gamma": (97.581, 52.419)},
}


@pytest.mark.parametrize("subset", PERPROF)
def test_perprofs_profiles(data, subset):
    folder, rows = data / "published" / "perprof", []
    for solver, columns in {"alpha": (0, 1, 2), "beta": (0, 1, 2), "gamma": (4, 2, 1)}.items():
        for line in (folder / f"{solver}.table").read_text().split("---")[2].strip().splitlines():
            name, flag, time = (line.split()[column] for column in columns)
            status = "ok" if flag in ("converged", "success") else "error"
            rows.append(
                {"algorithm": solver, "instance": name, "status": status, "wall_time": time}
            )
    solved = hb.Experiment.from_rows(rows)
    if subset:
        solved = solved.where(instance=(folder / subset).read_text().split())
    found = {
        name: (round(100 * curve.success_rate, 3), round(100 * curve(1), 3))
        for name, curve in solved.performance_profiles().items()
    }
    assert found == PERPROF[subset]


def test_a_performance_profile_by_hand():
    times = {"a": [1, 6, None, None], "b": [2, 2, 5, None]}
    profiles = experiment(
        record(name, str(i), wall_time=time or 0.1, status="ok" if time else "crash")
        for name, own in times.items()
        for i, time in enumerate(own)
    ).performance_profiles()
    assert profiles["a"]([1, 2.9, 3, 1e9]).tolist() == [0.25, 0.25, 0.5, 0.5]
    assert profiles["b"]([1, 2, 1e9]).tolist() == [0.5, 0.75, 0.75]


def test_a_target_charges_the_runs_that_miss_it():
    sure = traced([(2, 100)], algorithm="sure", wall_time=9.0)
    lucky = [traced([(1, value)], value, algorithm="lucky", wall_time=9.0) for value in (100, 150)]
    profiles = experiment([sure, *lucky]).performance_profiles(gap=0.01)
    assert profiles["lucky"].x.tolist() == [(1 + 9) / 2]


def test_a_cost_of_zero_needs_a_floor():
    instant = experiment([record("a", wall_time=0.0), record("b", wall_time=0.02)])
    with pytest.raises(hb.InputError, match="Pass floor="):
        instant.performance_profiles()
    assert instant.performance_profiles(floor=0.01)["b"].x.tolist() == [2]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_data_profile_by_hand(sign):
    traces = {"a": [(1, 110), (8, 19), (40, 10)], "b": [(1, 110), (4, 50), (12, 12)]}
    setting = {"axis": "evaluations", "optimum": None, "size": 3}
    both = experiment(
        traced(
            [(n, sign * value) for n, value in points],
            algorithm=name,
            sense="min" if sign > 0 else "max",
            **setting,
        )
        for name, points in traces.items()
    )
    loose, tight = both.data_profiles(0.1), both.data_profiles(0.01)
    assert (loose["a"].x.tolist(), loose["b"].x.tolist()) == ([2], [3])
    assert (tight["a"].x.tolist(), tight["b"].success_rate) == ([10], 0)
