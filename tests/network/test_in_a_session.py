"""The fixture in a pytest session: hooks, isolation, gates and a later report."""

import pytest

import pytest_heurbench as hb

CONFTEST = """
import pytest_heurbench as hb

def pytest_heurbench_metrics():
    return [hb.Metric("top", lambda s: s.states.max(), label="Top <b>$x$", format=".3f")]
"""

TESTS = """
import numpy as np
import pytest

@pytest.mark.heuristic(
    instances=["line"], seeds=[1, 2, 3], algorithms={"steady": 0.5, "wild": 0.25}, isolate=ISOLATE
)
def test_shrink(algorithm, instance, network, run):
    network.attach(2, x_optimal=[0], objective="x_error")
    for step in range(4):
        lost = algorithm == 0.25 and run.seed == 2 and step > 1
        network.snapshot(step, np.array([[1], [np.nan if lost else 3]]) * algorithm**step)

def test_own_metric(experiment):
    experiment.assert_metric("steady", "top", at_most=0.375)

def test_own_metric_too_high(experiment):
    experiment.assert_metric("steady", "top", at_most=0.37)

def test_diverged_ranks_worst(experiment):
    experiment.assert_metric("wild", "x_error", at_most=1e9)

def test_unavailable(experiment):
    experiment.assert_metric("steady", "accuracy", at_least=0)
"""


@pytest.mark.parametrize("isolate", [False, True])
def test_own_metrics_and_divergence_reach_gates_and_exports(pytester, isolate):
    pytester.makeconftest(CONFTEST)
    pytester.makepyfile(test_shrink=TESTS.replace("ISOLATE", str(isolate)))
    result = pytester.runpytest("--heurbench-out=out", "--heurbench-no-report", "-rf")
    result.stdout.fnmatch_lines(["*accuracy is unavailable on line*test_data*"])
    result.stdout.fnmatch_lines(["*wild*2 of 3*"])
    failed = {line.split("::")[1].split()[0] for line in result.outlines if line[:6] == "FAILED"}
    assert failed == {"test_own_metric_too_high", "test_diverged_ranks_worst", "test_unavailable"}

    experiment = hb.load(pytester.path / "out")["shrink"]
    rows = experiment.rows()
    assert [row["objective"] for row in rows] == [0.25] * 3 + [1 / 32, None, 1 / 32]
    assert (rows[0]["top"], rows[4]["status"]) == (0.375, "infeasible")
    assert experiment.sqd("wild", of="objective")(1e9) == pytest.approx(2 / 3)
    assert experiment.series("top", "steady").values[0, :, 0].tolist() == [3, 1.5, 0.75, 0.375]


def test_a_later_report_shows_own_metrics_without_their_code(pytester):
    from pytest_heurbench.cli import main

    conftest = pytester.makeconftest(CONFTEST)
    pytester.makepyfile(test_shrink=TESTS.replace("ISOLATE", "False"))
    pytester.runpytest("--heurbench-out=out", "--heurbench-no-report")
    conftest.unlink()
    assert main(["report", "out", "-o", "later"]) == 0
    page = (pytester.path / "later" / "report.html").read_text(encoding="utf-8")
    assert "Top &lt;b&gt;$x$" in page
    assert "0.375 ± 0.000" in page
    assert list((pytester.path / "later" / "figures").rglob("*network_top*"))
    figure = hb.load("out")["shrink"].plot("top", x="time")
    assert figure.axes[0].get_xlabel() == "wall time"
