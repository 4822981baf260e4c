import pytest

import pytest_heurbench as hb

CLEAN = """algorithm,instance,objective,optimum,wall_time
greedy,é 1,1234.5,1000,0.25
greedy,007,2000,2000,1.5
"""


@pytest.fixture
def load(tmp_path):
    def loaded(content, **options):
        path = tmp_path / "runs.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return hb.load(path, **options)["runs"].rows()

    return loaded


def test_a_clean_table(load):
    found = [(row["instance"], row["gap"], row["wall_time"]) for row in load(CLEAN)]
    assert found == [("007", 0, 1.5), ("é 1", 0.2345, 0.25)]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234").replace("2000", "2.000"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1234.5", '"1,234.50"').replace("1000", '"1,000"'),
        CLEAN.replace("1234.5", "1.2345E+03"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Results, May 2024,,,\n,,,,\n" + CLEAN.replace("\ngreedy,007", "\n\n,,,,\ngreedy,007"),
        CLEAN.replace("algorithm,instance", "Algorithm,INSTANCE").replace("wall_time", "Wall time"),
        CLEAN.replace("\n", ",,\n"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN + CLEAN.splitlines()[0] + "\n# the end\n",
    ],
)
def test_a_spreadsheets_spelling_changes_nothing(load, saved):
    assert load(saved) == load(CLEAN)


def test_further_columns_are_read_by_their_kind(load):
    text = "algorithm,instance,share,noise,hard\na,i,95%,none,TRUE\na,j,n/a,high,FALSE\n"
    found = [(row["share"], row["noise"], row["hard"]) for row in load(text)]
    assert found == [(0.95, "none", True), (None, "high", False)]


def test_names_that_differ_in_case_are_two_if_they_ran_the_same_seed(load):
    text = "algorithm,instance,seed\nnn,i,1\nNN,i,1\n"
    assert [row["algorithm"] for row in load(text)] == ["NN", "nn"]
    with pytest.raises(hb.InputError, match="is the algorithm 'NN' the same as 'nn'"):
        load(text.replace("NN,i,1", "NN,i,2"))


def test_an_ambiguous_mark_is_not_guessed(load):
    text = "algorithm;instance;objective\na;i;12\na;j;1.234\n"
    with pytest.raises(hb.InputError, match=r"line 3: the mark in '1\.234' .* decimal="):
        load(text)
    assert load(text, decimal=",")[1]["objective"] == 1234
    assert load(text, decimal=".")[1]["objective"] == 1.234


def test_the_sense_can_be_given(load):
    rows = load("algorithm,instance,objective\na,i,10\nb,i,8\n", sense="max")
    assert [row["gap"] for row in rows] == [0, 0.2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("solver,problem\na,i\n", "no header with the columns 'algorithm' and 'instance'"),
        ("algorithm,instance\n", "no runs"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("1234.5", "1234,5"), "line 2: this row has 6 cells"),
        (CLEAN[:-10], "line 3: this row has 3 cells"),
        (CLEAN.replace("é", '"é'), "this row has 2 cells"),
        (CLEAN.replace("1.5", "1.5 ms"), "line 3, column 'wall_time': '1.5 ms' is not a number"),
        (CLEAN.replace("1234.5", "#DIV/0!"), "line 2, column 'objective'"),
        (CLEAN + "Greedy,007,2000,2000,1\n", "line 4: is the algorithm 'Greedy' the same as"),
        (CLEAN + "Total,,3234.5,,\n", "line 4 has no instance"),
        ("algorithm,instance\na," + "x" * 200_000, "line 2: field larger"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_table_is_refused_with_its_line(load, content, message):
    with pytest.raises(hb.InputError, match=message):
        load(content)


def test_a_path_without_results_says_so(tmp_path):
    with pytest.raises(hb.InputError, match="does not exist"):
        hb.load(tmp_path / "missing.csv")
    with pytest.raises(hb.InputError, match="holds no results"):
        hb.load(tmp_path)
    (tmp_path / "first").mkdir()
    (tmp_path / "first" / "manifest.json").touch()
    with pytest.raises(hb.InputError, match=r"Name one: .*first"):
        hb.load(tmp_path)
