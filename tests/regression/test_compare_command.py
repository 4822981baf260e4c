import pytest
from regression_support import noisy, runs, suite

from pytest_heurbench.cli import main
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.report.comparison import comparison_markdown, comparison_sections
from pytest_heurbench.store.baseline import write_baseline


@pytest.fixture
def table(tmp_path):
    def write(name, values):
        lines = [f"a,{instance},{value},100" for instance, row in values.items() for value in row]
        (tmp_path / name).write_text("\n".join(["algorithm,instance,objective,ub", *lines]))
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize(
    ("head", "options", "code", "text"),
    [
        (noisy(10, stream=1), [], 0, "Smallest detectable"),
        (noisy(10, 113), [], 1, "Worse: mean gap +"),
        (noisy(10, 113), ["--tolerance=0.05"], 0, "Verdict: passed"),
        (noisy(10, instances=5), [], 2, "stale"),
        (noisy(1), [], 2, "One run says nothing"),
    ],
)
def test_exit_codes_on_two_tables(table, capsys, head, options, code, text):
    assert (
        main(["compare", table("base.csv", noisy(20)), table("head.csv", head), *options]) == code
    )
    assert text in capsys.readouterr().out


def test_bad_input_cannot_be_judged(table, capsys):
    assert main(["compare", "nowhere.json", table("head.csv", noisy(3))]) == 2
    assert "nowhere.json does not exist" in capsys.readouterr().err


def test_a_baseline_against_a_table_with_markdown_in_the_job_summary(table, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "job.md"))
    write_baseline(tmp_path / "base.json", suite(runs(noisy(20), max_evaluations=50)))
    arguments = [str(tmp_path / "base.json"), table("head.csv", noisy(10, 113))]
    assert main(["compare", *arguments, "--markdown", str(tmp_path / "pr.md")]) == 1
    markdown = (tmp_path / "pr.md").read_text(encoding="utf-8")
    assert (tmp_path / "job.md").read_text(encoding="utf-8") == f"\n{markdown}"
    unfolded, _, folded = markdown.partition("<details>")
    assert unfolded.startswith("## heurbench: ❌ Failed")
    assert "| i0 |" in folded
    assert "| i0 |" not in unfolded


def compared(names, instances, mean=115):
    old, new = (
        suite([run for name in names for run in runs(values, name, deterministic=True)])
        for values in (noisy(1, instances=instances), noisy(1, mean, instances))
    )
    return compare_results(old, new).algorithms


def test_names_stay_text():
    markdown = comparison_markdown(compared(["<b>x|y</b>\n# z"], 2))
    assert "<b>" not in markdown.replace("\\<b\\>", "")
    assert "\n# z" not in markdown
    assert "| \\<b\\>x\\|y" in markdown


@pytest.mark.parametrize(
    ("algorithms", "instances", "mean"), [(30, 60, 115), (400, 2, 115), (400, 2, 110)]
)
def test_the_markdown_fits_in_a_comment(algorithms, instances, mean):
    markdown = comparison_markdown(compared([f"é{k}" for k in range(algorithms)], instances, mean))
    assert 10_000 < len(markdown.encode()) < 65_536
    assert markdown.count("<details>") == markdown.count("</details>")


def test_the_reports_section_lists_the_instances_that_moved_most():
    overview, instances = comparison_sections(compared(["a"], 60))["toy"][0].blocks
    assert [cell.text for cell in overview.rows[0][:2]] == ["a", "failed"]
    changes = [row[3].value for row in instances.rows]
    assert len(changes) == 50
    assert changes == sorted(changes, reverse=True)
