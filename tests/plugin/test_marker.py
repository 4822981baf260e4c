import pytest
from hypothesis import given
from hypothesis import strategies as st
from suite_support import measure, rows, said, stored_lines

import pytest_heurbench as hb
from pytest_heurbench.plan import seeds_of

HEADER = "import functools, unittest, pytest, pytest_heurbench as hb\ndef f(): pass\n"


def suite(pytester, marker, arguments="run", body="run.record(objective=1)", above=""):
    pytester.makepyfile(
        test_m=f"{HEADER}{above}\n@pytest.mark.heuristic({marker})\n"
        f"def test_it({arguments}):\n    {body}\n"
    )


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ("instances=[1], seed=3", "Did you mean 'seeds'?"),
        ("[1]", "keywords alone"),
        ("seeds=3", "no instances"),
        ("instances=[]", "instances"),
        ("instances=['a', 'a']", "'a'"),
        ("instances=[1], seeds=0", "seeds takes a whole number of at least 1"),
        ("instances=[1], seeds=2.5", "seeds takes a whole number"),
        ("instances=[1], seeds=10**9", "at most 1,000,000"),
        ("instances=[1], seeds=[]", "at least one"),
        ("instances=[1], seeds=[1, 1]", "seeds has duplicates: 1"),
        ("instances=[1], seeds=[-1]", "at least 0"),
        ("instances=[1], algorithms=[f, f]", "algorithms has duplicates: f"),
        ("instances=[1], algorithms=[lambda: 0]", "Use a mapping"),
        ("instances=[1], algorithms=[functools.partial(f)]", "Use a mapping"),
        ("instances=[1], algorithms=[]", "algorithms is empty"),
        ("instances=[1], algorithms={1: f}", "must be a name"),
        ("instances=[1], sense='maximum'", "'min' or 'max'"),
        ("instances=[hb.Instance('a', sense='min'), hb.Instance('b', sense='max')]", "'b' is max"),
        ("instances=[1], algorithms=[f], deterministic=['g']", "deterministic: There is no name"),
        ("instances=[1], tolerance={'2': 0.1}", "tolerance: There is no name '2'"),
        ("instances=[1], tolerance=-1", "tolerance takes a number of at least 0"),
        ("instances=[1], max_gap='3%'", "max_gap takes a number, not '3%'"),
        ("instances=[1], max_slowdown=0.1", "max_slowdown takes a number of at least 1"),
        ("instances=[1], time_limit=0", "time_limit takes a number above 0"),
        ("instances=[1], time_limit=lambda instance: 'x'", "time_limit takes a number"),
        ("instances=[1], memory_limit='lots'", "'2GB'"),
        ("instances=[1], memory_limit=512", "at least a million"),
        ("instances=[1], memory_limit='1GB', isolate=False", "Leave out isolate=False"),
        ("instances=[1], warmup=-1", "warmup takes a whole number"),
    ],
)
def test_a_wrong_marker_is_a_collection_error_that_names_the_cause(pytester, marker, message):
    suite(pytester, marker)
    result = measure(pytester)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.assert_outcomes(errors=1)
    assert message in said(result)
    assert "pytest_heurbench/" not in said(result)  # no traceback of ours


@pytest.mark.parametrize(
    ("above", "arguments", "message"),
    [
        ("@pytest.mark.parametrize('seed', [1, 2])", "run, seed", "seeds=[...]"),
        ("@pytest.mark.parametrize('instance', [1])", "run, instance", "marker supplies instance"),
        ("", "run, algorithm", "Add algorithms="),
        ("", "run, experiment", "test of its own"),
        ("@pytest.fixture(scope='module')\ndef big(instance): pass", "run, big", "function scope"),
    ],
)
def test_fixtures_that_cannot_work_are_collection_errors(pytester, above, arguments, message):
    suite(pytester, "instances=[1]", arguments, above=above)
    result = measure(pytester)
    result.assert_outcomes(errors=1)
    assert message in said(result)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("instances={'i': 1}, algorithms={'it': 0}", "twice"),
        ("instances={'i': 2}", "Two different instances"),
        ("instances=['j'], sense='max'", "both minimised and maximised"),
    ],
)
def test_two_tests_of_one_experiment_must_agree(pytester, other, message):
    above = f"@pytest.mark.heuristic({other})\ndef test_other(run): pass\n"
    suite(pytester, "instances={'i': 1}, sense='min'", above=above)
    result = measure(pytester)
    result.assert_outcomes(errors=1)
    assert message in said(result)


def test_a_marked_unittest_method_does_not_pass_unmeasured(pytester):
    pytester.makepyfile(f"""{HEADER}
class TestOld(unittest.TestCase):
    @pytest.mark.heuristic(instances=[1])
    def test_it(self): pass
""")
    result = measure(pytester)
    result.assert_outcomes(errors=1)
    assert "unittest.TestCase" in said(result)


def test_the_test_is_the_algorithm_and_its_file_the_experiment(pytester):
    suite(pytester, "instances=[7], seeds=[5, 3]", arguments="", body="pass")
    measure(pytester).assert_outcomes(passed=1)
    named = [(r["experiment"], r["algorithm"], r["size"], r["seed"]) for r in rows(pytester)]
    assert named == [("m", "it", 7, 5), ("m", "it", 7, 3)]


def test_parametrize_makes_variants_with_stable_names(pytester):
    above = "@pytest.mark.parametrize('cooling', [0.9, (1, 'a'), f, object(), 'x' * 10**5])"
    suite(pytester, "instances=[1], seeds=1", "run, cooling", above=above)
    measure(pytester).assert_outcomes(passed=5)
    names = {row["algorithm"] for row in rows(pytester)}
    assert names > {"it[cooling=0.9]", "it[cooling=(1,a)]", "it[cooling=f]", "it[cooling3]"}
    assert not any(b"x" * 99 in path.read_bytes() for path in (pytester.path / "out").iterdir())


def test_names_are_kept_as_typed(pytester):
    names = ["=1+1", "a/b c", "é<b>|$%"]
    suite(pytester, f"instances={names}, algorithms={names}, seeds=1, max_gap=1, experiment='x/y'")
    measure(pytester, "-k", "not max_gap").assert_outcomes(passed=9)
    experiment = hb.load(pytester.path / "out")["x/y"]
    assert experiment.algorithms == experiment.instances == names


def test_seeds_pair_across_algorithms_and_differ_across_instances(pytester):
    suite(pytester, "instances=['i', 'j'], algorithms=['a', 'b', 'c'], deterministic=['c']")
    measure(pytester)
    seeds = {}
    for row in rows(pytester):
        seeds.setdefault((row["algorithm"], row["instance"]), []).append(row["seed"])
    assert seeds["a", "i"] == seeds["b", "i"]
    assert len({*seeds["a", "i"], *seeds["a", "j"]}) == 20
    assert seeds["c", "i"] == seeds["a", "i"][:1]


def test_the_count_of_seeds_comes_from_option_then_marker_then_ini(pytester):
    pytester.makeini("[pytest]\nheurbench_seeds = 2")
    suite(pytester, "instances=[1]")
    measure(pytester, out="ini")
    suite(pytester, "instances=[1], seeds=3 ")
    measure(pytester, out="marker")
    measure(pytester, "--heurbench-seeds=4", out="option")
    assert [len(stored_lines(pytester, f)) for f in ("ini", "marker", "option")] == [2, 3, 4]


def test_budgets_and_tolerances_are_resolved_for_each_item(pytester):
    suite(
        pytester,
        "instances=[1, 2], algorithms=['a', 'b'], seeds=1, max_evaluations=lambda i: 1e3 * i.size,"
        "tolerance={'a': 0.1, '2': 0.2, ('a', '2'): 0.3}",
    )
    measure(pytester)
    results = hb.load(pytester.path / "out")["m"].table.results
    tolerances = {(item.algorithm, item.instance): item.tolerance for item in results.plan}
    assert tolerances == {("a", "1"): 0.1, ("b", "1"): 0, ("a", "2"): 0.3, ("b", "2"): 0.2}
    assert {run.max_evaluations for run in results.records} == {1000, 2000}


def test_the_seeds_never_change():
    # From coreutils: printf 0:berlin52 | b2sum -l 32, shifted right by one bit.
    assert seeds_of("berlin52", 1) == [0x4440D293 >> 1]


@given(st.text(), st.integers(1, 50))
def test_more_seeds_extend_fewer(name, count):
    seeds = seeds_of(name, count + 1)
    assert seeds[:count] == seeds_of(name, count)
    assert len(set(seeds)) == count + 1
    assert max(seeds) < 2**31
