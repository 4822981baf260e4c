import csv
import io
import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from report_support import AWKWARD, NAMES, only, study
from support import record

import pytest_heurbench as hb
from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.report.content.catalogue import KINDS, figures
from pytest_heurbench.report.drawing.canvas import draw_chart, render
from pytest_heurbench.report.drawing.scales import drawable, scales_of
from pytest_heurbench.report.style import Styles
from pytest_heurbench.store.results import Results


def experiment_of(runs):
    return only(Results(records=list(runs)))


def curve(ax, name):
    return next(line for line in ax.lines if line.get_label() == name)


def height(line, x):
    return line.get_ydata()[np.searchsorted(line.get_xdata(), x, side="right") - 1]


def assert_legible(figure):
    """No text is cut off by the figure's edge or written over another."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    labels = [text for legend in figure.legends for text in legend.get_texts()]
    for ax in figure.axes:
        labels += [ax.title, ax.xaxis.label, ax.yaxis.label]
        labels += ax.get_xticklabels() + ax.get_yticklabels()
    boxes = [(t.get_text(), t.get_window_extent(renderer)) for t in labels if t.get_text()]
    page = figure.bbox.padded(1)
    for text, box in boxes:
        assert page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1), text
    for (first, box), (second, other) in itertools.combinations(boxes, 2):
        assert not box.padded(-1).overlaps(other.padded(-1)), (first, second)


def test_the_rtd_has_a_panel_a_size_and_levels_off_at_the_success_rate():
    runs = [record(instance="s", seed=k, size=5, wall_time=t) for k, t in enumerate([1, 2, 2])]
    runs += [record(instance="s", seed=3, size=5, status="timeout", wall_time=9)]
    runs += [record(instance="l", size=50, wall_time=7)]
    small, large = experiment_of(runs).plot("rtd").axes
    assert (small.get_title(), large.get_title()) == ("size = 5", "size = 50")
    line = curve(small, "a")
    assert line.get_drawstyle() == "steps-post"
    assert height(line, [0.9, 1, 1.9, 2, small.get_xlim()[1]]).tolist() == [
        0,
        0.25,
        0.25,
        0.75,
        0.75,
    ]


def test_many_sizes_are_grouped_into_ranges():
    figure = only(study(1, 40, 1, sizes=40)).plot("rtd")
    assert [re.sub(r"\d+", "n", ax.get_title()) for ax in figure.axes] == ["size n–n"] * 6


@pytest.mark.parametrize(
    ("sense", "objectives", "gaps"),
    [
        ("min", [110, 120], [(0.1, 0.375), (0.2, 0.5)]),
        ("max", [72, 60], [(0.1, 0.28), (0.25, 0.4)]),
    ],
)
def test_the_sqd_is_a_region_between_the_bounds(sense, objectives, gaps):
    bounds = {"known_lb": 80, "known_ub": 100, "sense": sense}
    runs = [record(seed=k, objective=value, **bounds) for k, value in enumerate(objectives)]
    [region] = experiment_of(runs).plot("sqd").axes[0].patches
    for share, (low, high) in zip((0.25, 0.75), gaps, strict=True):
        points = [(x, share) for x in (low - 0.01, low + 0.01, high - 0.01, high + 0.01)]
        assert region.get_path().contains_points(points).tolist() == [False, True, True, False]


@pytest.mark.parametrize("bounds", [{"known_lb": 1, "known_ub": 1}, {"known_ub": 1}])
def test_there_is_no_region_with_an_optimum_or_without_a_proof(bounds):
    assert not experiment_of([record(objective=2, **bounds)]).plot("sqd").axes[0].patches


def test_parametric_panels_share_their_scale():
    first, second = only(study()).plot("sqd", by="layout").axes
    assert (first.get_title(), second.get_title()) == ("layout = clustered", "layout = uniform")
    assert first.get_xlim() == second.get_xlim()


def test_scaling_shows_runs_means_and_both_laws():
    runs = [
        record(instance=str(n), seed=k, size=n, cpu_time=3 * n**2 * factor)
        for n in (1, 2, 4)
        for k, factor in enumerate((0.5, 2))
    ]
    loglog, semilog = experiment_of(runs).plot("scaling").axes
    assert [(ax.get_xscale(), ax.get_yscale()) for ax in (loglog, semilog)] == [
        ("log", "log"),
        ("linear", "log"),
    ]
    assert [text.get_text() for text in loglog.figure.legends[0].get_texts()] == ["a: 3 s × n^2.00"]
    fit, cloud, means = (line.get_ydata() for line in loglog.lines)
    assert fit == pytest.approx([3, 48])
    assert sorted(cloud) == [1.5, 6, 6, 24, 24, 96]
    assert means == pytest.approx([3, 12, 48])


def test_the_pareto_front_passes_by_what_is_beaten_in_both():
    points = {"quick": (1, 130), "beaten": (5, 140), "good": (9, 110)}
    runs = [record(a, cpu_time=t, objective=v, known_ub=100) for a, (t, v) in points.items()]
    front = curve(experiment_of(runs).plot("pareto").axes[0], "Pareto front")
    assert front.get_xydata()[1:4] == pytest.approx(np.array([[1, 0.3], [9, 0.3], [9, 0.1]]))


def test_the_critical_difference_diagram_is_demsars(data):
    with (data / "published/demsar2006/table6_ranks.csv").open() as file:
        (_, *names), *rows = csv.reader(file)
    runs = [
        record(name, instance, objective=float(rank))
        for instance, *ranks in rows[:14]
        for name, rank in zip(names, ranks, strict=True)
    ]
    [ax] = experiment_of(runs).plot("critical_difference", alpha=0.1).axes
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert [label[-5:-1] for label in labels[:4]] == ["1.96", "2.00", "2.89", "3.14"]
    assert labels[4] == "CD = 1.12"
    bars = [line.get_xdata() for line in ax.lines if line.get_linewidth() > 2]
    assert np.array(bars) == pytest.approx(np.array([[1.964, 2.893], [2.893, 3.143]]), abs=1e-3)


@pytest.fixture(scope="module")
def crowded():
    return only(study([*NAMES[:7], *AWKWARD], 4, 3, traces=True))


@pytest.mark.parametrize("kind", KINDS)
def test_every_figure_is_one_column_wide_and_legible_with_twelve_algorithms(crowded, kind):
    figure = crowded.plot(kind)
    assert figure.get_figwidth() == 3.4
    assert_legible(figure)
    shown = " ".join(text.get_text() for text in figure.findobj(Text))
    assert all(name in shown for name in crowded.algorithms)
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())


def test_a_chart_drawn_over_another_looks_as_if_drawn_alone():
    table, used = only(study(2, 4, 2, sizes=4, traces=True)).table, None
    for kind in ("rtd", "scaling", "critical_difference", "sqd_at", "sqd", "time_to_target"):
        chart = KINDS[kind](table)
        used = draw_chart(chart, Styles([]), used=used)
        assert render(used, "svg") == render(draw_chart(chart, Styles([])), "svg"), kind


def test_long_names_and_titles_are_wrapped():
    chart = hb.Chart(
        "", x_label="a rather long label of the x axis", y_label="and one of the y axis"
    )
    for title in ("a panel whose title is much too long", "another"):
        chart.panel(title).line("annealing[cooling=0.9," * 6, [0, 1e-7], [1e6, 1e6 + 1])
    assert_legible(draw_chart(chart, Styles([])))


def test_an_algorithm_looks_the_same_everywhere():
    first, second = study(["a", "z"], name="first"), study(["b", "c", "z"], name="second")
    experiments = experiments_of(Results(records=first.records + second.records))

    def look(experiment, kind, name):
        line = curve(experiment.plot(kind).axes[0], name)
        return line.get_color(), line.get_linestyle()

    narrowed = experiments["second"].where(algorithm="z")
    assert look(experiments["first"], "rtd", "z") == look(narrowed, "sqd", "z")
    styles = Styles([NAMES, NAMES[3:]]).among(NAMES).values()
    assert len({(style.colour, style.dashes) for style in styles}) == 12


def test_an_algorithm_added_later_recolours_no_other():
    before, after = (only(study(names)).plot("sqd").axes[0] for names in (["m", "z"], list("mza")))
    for name in "mz":
        assert curve(before, name).get_color() == curve(after, name).get_color()


def test_plot_draws_on_the_callers_axes():
    experiment, figure = only(study()), Figure()
    axes = figure.subplots(2, 2)
    assert experiment.plot("rtd", axes[0, 0]) is figure
    assert height(curve(axes[0, 0], "two_opt"), 0.01) == pytest.approx(1 / 3)
    experiment.plot("scaling", axes[1])
    assert [ax.get_title() for ax in axes[1]] == ["log-log", "semilog"]
    experiment.plot("sqd", axes[0, 1], by="size", panel="size = 80")
    assert [
        text.get_text() for text in axes[0, 1].get_legend().get_texts()
    ] == experiment.algorithms


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("sdq", {}, "Did you mean 'sqd'"),
        ("sqd", {"bye": "size"}, "Did you mean 'by'"),
        ("sqd", {"by": "layot"}, "Did you mean 'layout'"),
        ("sqd", {"by": "size", "ax": Figure().subplots()}, "3 panels"),
        ("sqd", {"width": 600}, "in inches"),
        ("convergence", {}, "needs traces"),
        ("rtd", {"size": 7}, "no run of size 7"),
    ],
)
def test_a_wrong_request_says_what_is_possible(kind, options, message):
    with pytest.raises(hb.InputError, match=message):
        only(study()).plot(kind, **options)


def test_a_saved_figure_is_what_publishers_ask_for():
    figure, file = only(study()).plot("sqd", width=5), io.BytesIO()
    figure.savefig(file, format="pdf")
    assert b"/Type3" not in file.getvalue()
    assert b"/MediaBox [ 0 0 360 " in file.getvalue()
    assert int.from_bytes(render(figure, "png")[16:20], "big") == 1500  # 300 dots an inch
    assert render(figure, "svg") == render(only(study()).plot("sqd", width=5), "svg")


@given(st.integers(0, 99), st.booleans())
@settings(max_examples=10)
def test_a_thinned_curve_keeps_its_ends_and_extremes(seed, log):
    y = np.random.default_rng(seed).lognormal(size=20_000)
    panel = hb.Chart("", log_x=log, log_y=log).panel()
    panel.line("a", np.arange(1, len(y) + 1), y)
    [mark] = drawable(panel, *scales_of(panel))
    assert len(mark.y) < 700
    assert {y[0], y[-1], y.min(), y.max()} <= set(mark.y)


@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=4), st.booleans())
@settings(max_examples=25)
@pytest.mark.filterwarnings("error")
def test_any_numbers_can_be_drawn(points, log):
    chart, (x, y) = hb.Chart("", log_x=log, log_y=log), np.array(points).T
    for add in (chart.panel().line, chart.panel().steps, chart.panel().points):
        add("a", x, y)
    chart.panel().band("a", x, y, x, steps=True)
    assert b"nan" not in render(draw_chart(chart, Styles([])), "svg")


def test_a_chart_refuses_series_of_unequal_length():
    with pytest.raises(hb.InputError, match="one length"):
        hb.Chart("").panel().line("a", [1, 2], [1])


@pytest.mark.parametrize(("instances", "drawn"), [(3, False), (4, True)])
def test_the_report_omits_a_critical_difference_that_no_ranks_could_reach(instances, drawn):
    # For two algorithms it is 1.96 / √instances, and their ranks differ by 1 at most.
    chart = figures(only(study(2, instances)).table)["critical_difference"]()
    assert chart.empty != drawn
