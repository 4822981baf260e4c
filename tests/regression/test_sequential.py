import pytest
from regression_support import noisy, runs, suite

import pytest_heurbench as hb
from pytest_heurbench.gates.sequential import LOOKS, take_look


def decisions(old, new):
    """Return the decisions about "a", look by look."""
    found, progress = [], None
    for look in LOOKS:
        progress = take_look(suite(old), suite(new), look, progress)
        found.append(progress.decisions["toy", "a"])
        if not progress.undecided:
            break
    return found


def test_identical_runs_pass_and_a_large_regression_fails_at_the_first_look():
    old = noisy(40)
    assert decisions(runs(old), runs({name: row[:20] for name, row in old.items()})) == ["pass"]
    assert decisions(runs(old), runs(noisy(20, 113, stream=1))) == ["fail"]


def test_a_small_regression_takes_more_looks():
    assert decisions(runs(noisy(40)), runs(noisy(20, 110.55, stream=1)))[-2:] == [
        "continue",
        "fail",
    ]


def test_a_look_that_cannot_fail_does_not_pass():
    new = runs(noisy(20, 100, instances=1))
    assert decisions(runs(noisy(7, instances=1)), new) == ["continue", "pass"]
    assert decisions(runs(noisy(2, instances=1)), new) == ["continue", "continue", "cannot judge"]


def test_identical_failures_are_no_pass():
    failed = {name: [None] * 20 for name in "xyz"}
    assert decisions(runs(failed), runs(failed)) == ["cannot judge"]


def test_a_stale_baseline_is_reported_at_once():
    assert decisions(runs(noisy(20)), runs(noisy(20, instances=5))) == ["cannot judge"]


def test_decided_algorithms_keep_their_verdict_and_their_share_of_alpha():
    old = suite(runs(noisy(5, instances=1)) + runs(noisy(40), "b"))
    head = suite(runs(noisy(5, instances=1, stream=1)) + runs(noisy(5, 115), "b"))
    first = take_look(old, head, LOOKS[0])
    assert first.decisions == {("toy", "a"): "continue", ("toy", "b"): "fail"}
    with pytest.raises(hb.CannotJudge, match="Undecided after 5 seeds"):
        assert not first.comparison["a"].regressed

    last = take_look(old, suite(runs(noisy(20, 110.5, instances=1, stream=1))), LOOKS[2], first)
    assert last.decisions == {("toy", "a"): "pass", ("toy", "b"): "fail"}
    assert last.comparison["b"] == first.comparison["b"]
    finding = last.comparison["a"].quality
    assert finding.p_value == pytest.approx(min(1, finding.raw_p_value * 2 / 0.7))
