"""Whatever the runs hold, every gate ends in a verdict, without a numerical warning."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from regression_support import runs, suite

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.gates.dominance import better_verdict, dominance_verdict
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.report.comparison import comparison_markdown

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

value = st.sampled_from([None, 0, 1, -3, 1e-200, 2.5, 1e100, 2**60 + 1]) | st.floats(
    -9, 9, width=32
)
side = st.fixed_dictionaries({name: st.lists(value, min_size=1, max_size=9) for name in "xyz"})
fields = st.fixed_dictionaries({
    "sense": st.sampled_from(["min", "max"]),
    "known_ub": st.sampled_from([None, 0, -2]),
    "cpu_time": st.sampled_from([None, 0.0, 0.5]),
    "deterministic": st.booleans(),
})  # fmt: skip


@given(side, side, fields, st.sampled_from([None, 1.1]))
def test_the_regression_gate(old, new, fields, max_slowdown):
    base, head = suite(runs(old, **fields)), suite(runs(new, **fields))
    assert compare_results(base, base, max_slowdown=max_slowdown).outcome != "failed"
    comparison = compare_results(base, head, max_slowdown=max_slowdown)
    assert "n/a" not in comparison_markdown(comparison.algorithms)


@given(side, side, fields)
def test_two_algorithms_never_beat_each_other(a, b, fields):
    table = RunTable("toy", suite(runs(a, "a", **fields) + runs(b, "b", **fields)))
    for gate in (dominance_verdict, better_verdict):
        assert {gate(table, *names).outcome for names in ("ab", "ba")} != {"passed"}
