import pytest

import pytest_heurbench as hb
from pytest_heurbench.cli import main

STUDY = """
import pytest
import pytest_heurbench as hb

SACKS = [hb.Instance(f"s{n}", size=n, optimum=100, sense="max", kind="x") for n in (1, 2)]

@pytest.mark.heuristic(instances=SACKS, seeds=2)
def test_mine(run):
    run.improve(90)
"""
THEIRS = "March\nAlgorithm;Instance;Objective;CPU time;Moves\nts;s1;95;1,5;7\nts;s2;101;2,5;9\n"


@pytest.fixture
def folder(pytester):
    pytester.makepyfile(test_sacks=STUDY)
    pytester.runpytest("--heurbench-out=mine", "--heurbench-no-report").assert_outcomes(passed=2)
    (pytester.path / "theirs.csv").write_text(THEIRS)
    return pytester.path


def test_a_table_joins_a_folder_and_takes_its_instances(folder):
    (both,) = hb.load(["mine", "theirs.csv"]).values()
    assert (both.name, both.sense, both.algorithms) == ("sacks", "max", ["mine", "ts"])
    good, beyond = both.where(algorithm="ts").rows()
    assert (good["gap"], good["size"], good["kind"], good["Moves"]) == (0.05, 1, "x", 7)
    assert beyond["status"] == "invalid"
    with pytest.raises(hb.CannotJudge, match="CPU"):
        both.where(instance="s1").assert_better("ts", "mine")


def test_one_table_of_several_sources_is_exported(folder, capsys):
    assert main(["export", "mine", "theirs.csv", "-o", "t.tex", "--table", "summary"]) == 0
    text = (folder / "t.tex").read_text()
    assert text.count(r"\caption") == 1
    assert r"\label{tab:sacks-summary}" in text
    assert "times do not compare" in text
    assert main(["export", "mine", "theirs.csv", "-o", "theirs.csv"]) == 2
    assert main(["export", "mine", "-o", "t.tex", "--table", "nothing"]) == 2
    assert "There are: Summary, " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("algorithm,instance\na,i\n", "both hold 'a' on 'i'"),
        ("algorithm,instance\nb,I\n", "shares no instance .* It has I; they have i, j"),
        ("algorithm,instance\nb,j\n", "could belong to x, y"),
        ("experiment,algorithm,instance\np,b,i\nq,c,i\n", "would be pooled"),
    ],
)
def test_sources_that_do_not_fit_are_refused(tmp_path, second, message):
    (tmp_path / "1.csv").write_text("experiment,algorithm,instance\nx,a,i\nx,a,j\ny,a,j\n")
    (tmp_path / "2.csv").write_text(second)
    with pytest.raises(hb.InputError, match=message):
        hb.load(sorted(tmp_path.iterdir()))


def test_the_commands_take_the_decimal_mark(tmp_path):
    source, target = tmp_path / "runs.csv", tmp_path / "plain.csv"
    source.write_text("algorithm;instance;objective\na;i;1.234\n")
    assert main(["export", str(source), "-o", str(target), "--decimal", ","]) == 0
    assert hb.load(target)["runs"].rows()[0]["objective"] == 1234
