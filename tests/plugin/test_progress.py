import pytest
from suite_support import measure, toy

from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.plugin.control import progress


def item(instance, size):
    return PlannedItem(
        experiment="e", algorithm="a", instance=instance, test=instance, seeds=4, size=size
    )


@pytest.mark.parametrize(("last_time", "expected"), [({}, 2 + 4 * 3), ({"big": 10}, 2 + 4 * 10)])
def test_the_estimate_uses_last_time_or_else_the_size(last_time, expected):
    counter = progress.Progress([(item("small", 10), 4), (item("big", 30), 4)], last_time)
    for _ in range(2):
        counter.count(("e", "a", "small"), seconds=1)
    assert counter.seconds_left(elapsed=2) == pytest.approx(expected)
    assert counter.seconds_left(elapsed=1) == pytest.approx(expected / 2)  # two workers


def test_progress_reaches_the_terminal_while_output_is_captured(pytester, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LINE", 0)
    toy(pytester)
    result = measure(pytester)
    result.stdout.fnmatch_lines(["heurbench: 1 of 24 runs, about * left", "heurbench: 23 of 24*"])
