import html
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_support import AWKWARD, NAMES, only, study, texts
from support import record, table

import pytest_heurbench as hb
from pytest_heurbench.report.content.ranking import ranking_tables
from pytest_heurbench.report.content.tables import instance_table, summary_table
from pytest_heurbench.report.text import latex, markdown
from pytest_heurbench.report.text.export import tables_as


@pytest.fixture(scope="module")
def github_html():
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark")
    return parser.enable(["table", "strikethrough"]).render


def test_the_best_of_each_instance_is_bold_and_a_crash_is_not_fastest():
    runs = [
        record("a", "i", objective=101, known_ub=100, cpu_time=2),
        record("b", "i", status="crash", known_ub=100, cpu_time=0.001),
        record("a", "zero", objective=0.5, known_ub=0, cpu_time=2),
        record("b", "zero", objective=0.25, known_ub=0, cpu_time=1),
    ]
    gaps, times = instance_table(table(runs), "gap"), instance_table(table(runs), "cpu_time")
    assert texts(gaps.rows) == [["i", "100", "1.00%", "∞"], ["zero", "0", "0.5", "0.25"]]
    for found in (gaps, times):
        assert [[cell.best for cell in row[-2:]] for row in found.rows] == [[1, 0], [0, 1]]


def test_an_algorithm_that_skipped_the_hard_instances_is_not_the_best():
    runs = [record("all", i, objective=v, known_ub=10) for i, v in (("easy", 10), ("hard", 12))]
    summary = summary_table(table([*runs, record("some", "easy", objective=10, known_ub=10)]))
    assert {row[0].text: row[3].best for row in summary.rows} == {"all": True, "some": False}


def test_a_cut_table_keeps_the_worst_instances_and_says_so():
    runs = [record(instance=f"i{n}", objective=100 + n % 5, known_ub=100) for n in range(10)]
    cut = instance_table(table(runs), "gap", most_cells=8)
    assert [row[0].text for row in cut.rows] == ["i4", "i9"]
    assert "2 highest of 10 instances" in cut.caption


def test_pairwise_tests_by_hand():
    runs = [record("a", f"i{n}", objective=10) for n in range(6)]
    runs += [record("b", f"i{n}", objective=11 + n) for n in range(6)]
    ranks, pairs = ranking_tables(table(runs))
    assert texts(ranks.rows) == [["a", "1.00"], ["b", "2.00"]]
    assert texts(pairs.rows) == [["a", "b", "6/0/0", "0.031", "1.00"]]  # p = 2 / 2**6


@given(st.text(st.sampled_from("ab1 _*`[]()<>|~$&#!\\-+=.:;/é"), min_size=1, max_size=12))
def test_any_name_stays_text_in_markdown(github_html, name):
    shown = html.escape(" ".join(name.split()), quote=False)
    if shown:
        assert github_html(markdown.escape(name)) == f"<p>{shown}</p>\n"
        cells = github_html(markdown.table_markdown(hb.Table("", ["x", "y"], [[name, "end"]])))
        assert re.findall("<td>(.*)</td>", cells) == [shown, "end"]


def test_markdown_export_has_every_table_with_the_best_in_bold():
    text = tables_as([only(study(2, 4, traces=True)).table], ".md")
    titles = re.findall(r"^\*\*(.*)\*\*$", text, re.MULTILINE)
    assert titles[1:] == [
        "Growth laws", "Dominance matrix", "Anytime measures", "Mean ranks by gap",
        "Pairwise tests", "Mean gap by instance", "Mean CPU time by instance",
    ]  # fmt: skip
    assert re.search(r"\| annealing \| 16 \| 0 \| \*\*\d\.\d\d%\*\*", text)


def test_latex_by_hand():
    cells = [hb.Table.Cell("-1.5e-07", -1.5e-7, best=True), hb.Table.Cell("n^2.03", 2.03)]
    text = latex.tables_latex([hb.Table("T", ["name", "x", "y"], [["a_1e-3 & 5%", *cells]])])
    row = r"a\_1e-3 \& 5\% & \textbf{$-$1.5${\times}10^{-7}$} & n$^{2.03}$ \\"
    assert f"\\midrule\n{row}\n\\bottomrule" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(("layout", "more"), [("onecolumn", ",graphicx"), ("twocolumn", "")])
def test_latex_compiles_and_fits_the_page(tmp_path, layout, more):
    names = [*NAMES[:6], *AWKWARD, r'\input{x} #~"`算*']
    experiments = [study(names, 90, 1, traces=True, name="a_b & c"), study(2, AWKWARD)]
    text = tables_as([only(results).table for results in experiments], ".tex")
    (tmp_path / "tables.tex").write_text(text, encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs{more}}}"
        r"\begin{document}Text.\input{tables}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert log.returncode == 0, log.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", log.stdout)


def test_five_algorithms_with_long_names_need_no_continued_table():
    names = ["hill_climbing", "simulated_annealing", "threshold_accepting", "late_acceptance", "ga"]
    text = tables_as([only(study(names, 15, traces=True)).table], ".tex")
    assert "continued" not in text
    assert len(set(re.findall(r"\\label\{(.*)\}", text))) == text.count(r"\caption")


def test_the_matrix_does_not_call_a_pair_even_that_it_could_not_judge():
    rows = [{"algorithm": a, "instance": a, "objective": 1} for a in "ab"]
    assert "| (1) a |  | ? |" in tables_as([hb.Experiment.from_rows(rows).table], ".md", "matrix")


def test_a_primal_integral_that_cannot_differ_is_left_out():
    def anytime(optimum):
        results = study(traces=True)
        for run in results.records:
            run.known_lb = run.known_ub = optimum
        return tables_as([only(results).table], ".md", "anytime")

    assert "primal integral" in anytime(1)
    assert "primal integral" not in anytime(0)


def test_the_notebook_view_is_escaped_and_has_no_script():
    view = only(study(AWKWARD, name="<i>"))._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;&amp;amp;" in view
    assert "mean gap" in view
    assert not re.search("<(b|i|script|button)>", view)


def test_a_table_or_section_that_is_built_wrongly_says_how():
    with pytest.raises(hb.InputError, match="Row 1 of the table 't' has 1 entries for 2 columns"):
        hb.Table("t", ["a", "b"], [[1]])
    with pytest.raises(hb.InputError, match="an argument of its own"):
        hb.Section("s", ["text"])
