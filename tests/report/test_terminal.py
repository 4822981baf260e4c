import subprocess
import sys

import pytest
from msgspec.structs import replace
from report_support import AWKWARD, study
from support import record

from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.publish import terminal_summary
from pytest_heurbench.store.results import Machine, Results


def lines_of(results, notes=()):
    results = results if isinstance(results, Results) else Results(records=list(results))
    return terminal_summary(experiments_of(results), notes)


def text_of(results):
    return " ".join(" ".join(lines_of(results)).split())


def test_a_row_has_gap_time_failures_and_growth():
    runs = [
        record("a", f"n{n}", seed, objective=100 + 2 * seed, known_ub=100, size=n, cpu_time=n**2)
        for n in (1, 2, 3, 4, 5)
        for seed in (0, 1, 5)
    ]
    assert "a 15 0 4.00% 2.00% 11 s n^2.00" in text_of(runs)


def test_exponential_growth_shows_its_base():
    runs = [record("a", f"n{n}", size=n, cpu_time=1e-6 * 2**n) for n in range(10, 26, 3)]
    assert " 2.00^n" in text_of(runs)


def test_failed_runs_are_counted_and_never_dropped_from_the_mean():
    runs = [record("a", seed=seed, objective=1.0, known_ub=1.0) for seed in range(3)]
    runs += [record("a", seed=3, status="crash"), record("b", objective=2.0, known_ub=1.0)]
    text = text_of(runs)
    assert "b 1 0 100.00% 100.00% a 4 1 ∞ 0.00%" in text
    assert "a has failed runs, by status: 1 crash." in text


def test_the_best_of_a_maximisation_comes_first():
    runs = [record(a, objective=v, known_lb=-10, sense="max") for a, v in (("a", -15), ("b", -11))]
    assert "b 1 0 10.00% 10.00% a 1 0 50.00%" in text_of(runs)


@pytest.mark.parametrize(
    "names", [12, ["x" * 200, "y" * 30 + "1", "算法" * 30, "a\x1b[2J\nb", *AWKWARD]]
)
def test_lines_fit_80_columns_and_hold_no_control_characters(names):
    lines = lines_of(study(names, 6, 3, name="long name " * 20), notes=["a note " * 40])
    assert max(len(line) + line.count("算") + line.count("法") for line in lines) <= 80
    assert all(line.isprintable() for line in lines)


def test_long_names_that_differ_only_at_the_end_stay_apart():
    names = [f"annealing[cooling=0.9,neighbourhood=two_opt,restarts={n}]" for n in (1, 2)]
    lines = lines_of(study(names, 1, 2))
    assert {f"  {name}" for name in names} <= set(lines)


def test_it_says_who_dominates_whom():
    assert "annealing dominates two_opt." in text_of(study(2, 10, 10))
    assert "No algorithm is shown to dominate" in text_of(study(2, 1, 2))


def test_a_new_record_is_announced_with_its_solution(tmp_path):
    files = {"solution.json": "files/s.json"}
    runs = [record(instance="eil51", seed=7, objective=425, known_ub=426, files=files)]
    (tmp_path / "files").mkdir()
    (tmp_path / "files/s.json").touch()
    text = text_of(Results(records=runs, folder=tmp_path))
    assert "New best known value for eil51: 425 (was 426), by a with seed 7." in text
    assert str(tmp_path / "files/s.json") in text


@pytest.mark.parametrize(
    ("bounds", "said"),
    [
        ({"known_lb": 1}, "Gaps are to a proven bound"),
        ({}, "Gaps are to the best value of these runs"),
        ({"known_ub": 0}, "Gaps are absolute"),
    ],
)
def test_it_names_a_reference_other_than_the_best_known_value(bounds, said):
    assert said in text_of([record(objective=2, **bounds)])
    assert "Gaps are" not in text_of([record(objective=2, known_ub=1)])


def test_missing_runs_are_named():
    results = study(2, 3, 4)
    del results.records[-5:]
    text = text_of(results)
    assert "Missing: 5 of 24 planned runs (two_opt 5)." in text
    assert "of 3, two_opt ran 2." in text


@pytest.mark.parametrize(
    ("slow", "said"), [({0}, True), ({2}, False), ({0, 6}, False), ((), False)]
)
def test_a_first_run_far_slower_than_the_rest_points_to_warmup(slow, said):
    runs = [
        record(instance=f"i{n // 4}", seed=n % 4, cpu_time=2.0 if n in slow else 0.01)
        for n in range(8)
    ]
    assert ("took 2 s, far slower than the rest (up to 10 ms)" in text_of(runs)) is said
    assert ("warmup" in text_of(runs)) is said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tracer": "coverage"}, "traced by coverage"),
        ({"workers": 8}, "8 workers outnumber the 2 cores"),
        ({"cpu": "B"}, "The machines differ (A, B)"),
        ({"packages": {"numpy": "2.1"}}, "different versions of numpy (2.0, 2.1)"),
    ],
)
def test_conditions_that_distort_the_runs_are_named(change, said):
    usual = Machine(cpu="A", cores=2, packages={"numpy": "2.0"})
    runs = [record(seed=0, machine="m"), record(seed=1, machine="n")]
    assert said in text_of(
        Results(records=runs, machines={"m": usual, "n": replace(usual, **change)})
    )
    assert len(lines_of(Results(records=runs, machines={"m": usual, "n": usual}))) == 4


def test_the_summary_alone_imports_no_heavy_library(tmp_path, pytestconfig):
    script = f"""
import pathlib, sys
sys.path.insert(0, {str(pytestconfig.rootpath / "tests")!r})
from report_support import experiments_of, published, study
from pytest_heurbench.publish import terminal_summary
results = study(3, 6, 3, sizes=6, traces=True)
terminal_summary(experiments_of(results), [])
assert not published(results, pathlib.Path(), full=False)
assert not {{"matplotlib", "jinja2", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["summary.md", "verdicts.json"]
