import re
import shlex
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from report_support import AWKWARD, only, plugin, published, study
from support import record

import pytest_heurbench as hb
from pytest_heurbench.cli import main
from pytest_heurbench.record import Trace
from pytest_heurbench.report.content import catalogue
from pytest_heurbench.store.results import Results

BARE = Results(records=[record(objective=2, known_ub=1)])  # gives one figure, so it is quick


def verdict(outcome):
    return hb.Verdict(experiment="toy", gate="a gate", outcome=outcome, summary="Because.")


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def headings(folder):
    return re.findall("<h3>(.*)</h3>", page(folder))


def figures(folder):
    return sorted(path.name for path in (folder / "figures").iterdir())


def test_sections_without_data_are_left_out(tmp_path):
    assert published(BARE, tmp_path) == []
    assert headings(tmp_path) == ["Summary", "Run time and quality", "Instances"]
    assert figures(tmp_path) == ["toy_sqd.svg"]
    assert "Environment" not in page(tmp_path)


@pytest.mark.parametrize(
    ("outcomes", "status", "headline"),
    [
        (["passed", "passed", "not gated"], "ok", "2 gates passed"),
        (["passed", "failed", "cannot judge"], "ok", "1 of 3 gates failed, 1 could not judge"),
        (["passed", "cannot judge"], "ok", "1 of 2 gates could not judge"),
        (["not gated"], "ok", "No gate was judged"),
        (["passed"], "crash", "1 gate passed, 1 run failed with an error"),
    ],
)
def test_the_headline_never_passes_what_did_not(tmp_path, outcomes, status, headline):
    results = Results(records=[record(status=status)])
    published(results, tmp_path, verdicts=list(map(verdict, outcomes)), full=False)
    assert (tmp_path / "summary.md").read_text("utf-8").startswith(f"# heurbench: {headline}\n")


def test_an_earlier_page_does_not_outlive_its_verdicts(tmp_path):
    (tmp_path / "report.html").write_text("all passed")
    published(BARE, tmp_path, verdicts=[verdict("failed")], full=False)
    assert not (tmp_path / "report.html").exists()


def test_hooks_add_figures_and_sections(tmp_path):
    def charts(experiment):
        chart, figure = hb.Chart("Moves", "Lower is better.", section="Mine"), Figure()
        chart.panel().line("a", [1, 2], [3, 4])
        figure.subplots().plot([1, 2])
        return {"moves": chart, "own": figure, "none": None}

    def sections(experiment):
        yield hb.Section("Mine", "<words>", hb.Table("T", ["n"], [[len(experiment.rows())]]))
        yield hb.Section("Empty", hb.Table("T", ["n"], []))

    assert published(BARE, tmp_path, plugin(figures=charts, sections=sections)) == []
    assert figures(tmp_path) == ["toy_moves.svg", "toy_own.svg", "toy_sqd.svg"]
    assert headings(tmp_path)[2:] == ["Mine", "Further figures", "Instances"]
    assert "<p>&lt;words&gt;</p>" in page(tmp_path)
    assert 'src="data:image/svg+xml;base64,' in page(tmp_path)


def test_a_wrapper_can_take_a_built_in_figure_away(tmp_path):
    class Wrapper:
        @pytest.hookimpl(wrapper=True)
        def pytest_heurbench_figures(self):
            answers = yield
            return [{k: v for k, v in answer.items() if k != "sqd"} for answer in answers]

    assert published(BARE, tmp_path, Wrapper()) == []
    assert headings(tmp_path) == ["Summary", "Instances"]


def undrawable():
    figure = Figure()
    figure.suptitle(r"$\no_such_command$")
    return figure


@pytest.mark.parametrize(
    ("hook", "answer", "said"),
    [
        ("figures", lambda: 1 / 0, "ZeroDivisionError"),
        ("figures", lambda: pytest.fail("no"), "Failed: no"),
        ("figures", lambda: [Figure()], "Return {name: figure}"),
        ("figures", lambda: {"mine": "text"}, "Return an hb.Chart or a matplotlib Figure"),
        ("figures", lambda: {"mine": undrawable()}, "The figure 'mine' of 'toy' failed"),
        ("sections", lambda: ["text"], "Return hb.Sections"),
        ("sections", lambda: (1 / 0 for _ in "x"), "ZeroDivisionError"),
    ],
)
def test_a_failing_hook_costs_nothing_else(tmp_path, hook, answer, said):
    lines = published(BARE, tmp_path, plugin(**{hook: answer}), verdicts=[verdict("passed")])
    assert said in " ".join(" ".join(lines).split())
    assert figures(tmp_path) == ["toy_sqd.svg"]
    assert "<h1>1 gate passed</h1>" in page(tmp_path)
    assert " failed: " in page(tmp_path)


def test_a_folder_that_cannot_be_written_is_reported_and_not_raised(tmp_path):
    assert "The report failed" in " ".join(published(BARE, tmp_path / "gone"))


def test_names_stay_text_in_files_and_never_share_one(tmp_path):
    names = ["../x", "X", "x", "算", "<b>"]
    runs = [
        record(algorithm, "<i>", experiment=name, objective=2, known_ub=1)
        for name in names
        for algorithm in (*AWKWARD, "算\x00")
    ]
    assert published(Results(records=runs), tmp_path) == []
    assert len({name.lower() for name in figures(tmp_path)}) == len(names)
    assert all(re.fullmatch(r"\w+\.svg", name, re.ASCII) for name in figures(tmp_path))
    assert not re.search("<[bi]>", page(tmp_path))
    svg = ElementTree.parse(tmp_path / "figures/b_sqd.svg")
    assert set(AWKWARD) <= set(svg.getroot().itertext())


@st.composite
def odd_runs(draw):
    """Runs that may lack anything, fail in any way, and have any sign."""
    number = st.sampled_from([0, 0.0, 1, -3, 2.5, 1e-9, 1e12])
    cost = st.sampled_from([None, 0, 1, 20]) if draw(st.booleans()) else st.integers(1, 9)
    sense, traced = draw(st.sampled_from(["min", "max"])), draw(st.booleans())
    runs = []
    for instance in "wxyz"[: draw(st.integers(1, 4))]:
        known = {"known_ub" if sense == "min" else "known_lb": draw(st.none() | number)}
        size = draw(cost)
        for algorithm, seed in draw(st.sets(st.tuples(st.sampled_from("ab"), st.integers(0, 1)))):
            objective, spent = draw(number | st.none()), draw(cost)
            trace = None
            if traced and objective is not None and spent is not None:
                trace = Trace(objective=[objective], time=[spent], evaluations=[spent])
            status = draw(st.sampled_from(["ok", "ok", "ok", "timeout", "crash"]))
            runs.append(
                record(
                    algorithm, instance, seed, status, objective=objective, sense=sense, size=size,
                    wall_time=spent, cpu_time=spent, evaluations=spent, trace=trace, **known,
                )
            )  # fmt: skip
    return runs or [record()]


@given(odd_runs())
@settings(max_examples=80)
@pytest.mark.filterwarnings("error")
def test_every_built_in_part_copes_with_odd_runs(runs):
    table = only(Results(records=runs)).table
    assert all(isinstance(make(), hb.Chart) for make in catalogue.figures(table).values())
    summary, *_ = [make() for make in catalogue.sections(table)]
    assert sum(row[1].value for row in summary.blocks[0].rows) == len(runs)


SUITE = """
import pytest
import pytest_heurbench as hb

@pytest.mark.heuristic(instances=[hb.Instance("it's", ub=10)], seeds=[1, 2], max_gap=0.5)
def test_search(run):
    assert run.seed != 2, "bad <move>"
    run.record(objective=12)
"""


@pytest.fixture
def stored(pytester):
    pytester.makepyfile(test_toy=SUITE)
    pytester.runpytest("--heurbench-out=out", "--heurbench-no-report").assert_outcomes(failed=2)
    return pytester.path / "out"


def test_a_failing_figure_changes_no_verdict_and_loses_no_run(pytester):
    pytester.makeconftest("def pytest_heurbench_figures(experiment): raise OSError('no ink')")
    pytester.makepyfile(test_toy=SUITE.replace("!= 2", "!= 3"))
    result = pytester.runpytest("--heurbench-out=out")
    assert result.ret == 0
    assert "no ink (conftest.py:1)" in " ".join(result.stdout.str().split())
    assert len(hb.load("out")["toy"].rows()) == 2
    assert figures(pytester.path / "out") == ["toy_rtd.svg", "toy_sqd.svg"]


def test_the_summarys_command_replays_a_failed_run(pytester, stored):
    [command] = re.findall("^pytest .*", (stored / "summary.md").read_text("utf-8"), re.MULTILINE)
    result = pytester.runpytest(*shlex.split(command)[1:])
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*bad <move>*"])


def test_the_command_shows_the_verdicts_again_in_each_format(stored):
    summary = (stored / "summary.md").read_bytes()
    assert main(["report", "out", "-o", "a/b", "--format", "PDF, png", "--format", "svg"]) == 0
    again = stored.parent / "a/b"
    assert (again / "summary.md").read_bytes() == summary
    assert "<h1>1 of 1 gate failed" in page(again)
    assert "Environment" in page(again)
    starts = {path.suffix: path.read_bytes()[:4] for path in again.glob("figures/*sqd*")}
    assert starts == {".pdf": b"%PDF", ".png": b"\x89PNG", ".svg": b"<?xm"}


def test_new_bounds_change_the_gaps_and_drop_the_verdicts_but_not_the_stored_ones(stored, capsys):
    (stored.parent / "new.csv").write_text("name,ub\nit's,8\n")
    before = {name: (stored / name).read_bytes() for name in ("runs.jsonl", "verdicts.json")}
    assert main(["report", "out", "--bounds", "new.csv"]) == 0
    assert '<td data-v="8">8</td>' in page(stored)
    assert "No gate was judged" in page(stored)
    assert "measured from new.csv" in capsys.readouterr().out
    assert before == {name: (stored / name).read_bytes() for name in before}


def test_verdicts_on_other_runs_are_not_shown(stored):
    runs = stored / "runs.jsonl"
    runs.write_bytes(runs.read_bytes().splitlines(keepends=True)[0])
    assert main(["report", "out"]) == 0
    assert "<h1>No gate was judged, 1 run missing</h1>" in page(stored)


def test_the_comparison_with_the_baseline_is_shown_again(pytester):
    pytester.makepyfile(test_toy=SUITE.replace("seeds=[1, 2]", "deterministic=True"))
    pytester.runpytest("--heurbench-update-baseline", "--heurbench-no-report")
    pytester.makepyfile(test_toy=(pytester.path / "test_toy.py").read_text().replace("12", "13.0"))
    pytester.runpytest("--heurbench-out=out", "--heurbench-no-report")
    assert main(["report", "out"]) == 0
    assert headings(pytester.path / "out")[:2] == ["Summary", "Comparison with the baseline"]
    assert "search regressed" in page(pytester.path / "out")


def test_a_csv_file_gets_a_folder_and_hooks_from_a_file(pytester):
    pytester.makefile(".csv", runs="algorithm,instance,objective\na,i,1")
    pytester.makepyfile(
        mine="import pytest_heurbench as hb\n"
        "def pytest_heurbench_sections(): return [hb.Section('Mine', 'Words.')]"
    )
    assert main(["report", "runs.csv", "--hooks", "mine.py"]) == 0
    assert "Mine" in headings(pytester.path / "runs-report")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "does not exist"),
        (["x", "--format", "jpg"], "Known: svg, pdf, png"),
        (["x", "--width", "0"], "in inches"),
    ],
)
def test_bad_arguments_exit_with_2(capsys, words, said):
    assert main(["report", *words]) == 2
    assert said in capsys.readouterr().err


def test_the_report_of_2000_runs_is_under_3_mb(tmp_path):
    assert published(study(10, 50, 4, sizes=4, traces=True), tmp_path) == []
    assert (tmp_path / "report.html").stat().st_size < 3e6
    assert {f"toy_{kind}.svg" for kind in catalogue.KINDS} < set(figures(tmp_path))
