import contextlib
import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from instances_support import SAVED_AS, TABLES, refused, saved

import pytest_heurbench as hb

PUBLISHED = {
    "tsplib_solutions.txt": {"proven": True},
    "tsplib_atsp_bestSolutions.txt": {"proven": True},
    "tsplib_sop_bestSolutions.txt": {"proven": True},
    "jsplib_instances.json": {},
    "scheduleopt_bks.json": {},
    "jssp_instances_with_bks.txt": {},
    "miplib2017-v36.solu": {},
    "pdptw_bks.dat": {},
    "best_scores_gcp.txt": {},
    "jooken_optima.csv": {"missing": -1},
    "qoblib_network.md": {"ub": "Our Solution"},
    "vrp_tables.md": {},
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "table.txt"
    return lambda text, **options: hb.read_bounds(saved(file, text), **options)


@pytest.mark.parametrize(("file", "options"), PUBLISHED.items())
def test_published_tables_give_the_expected_values_and_are_never_misread(data, file, options):
    folder = data / "bounds_tables"
    rows = csv.DictReader((folder / "expected.csv").read_text().splitlines())
    expected = [row for row in rows if row["file"] == file]
    sense, unaided = expected[0]["sense"], None
    table = hb.read_bounds(folder / file, sense, **options)
    with contextlib.suppress(hb.InputError):
        unaided = hb.read_bounds(folder / file, sense)
    for row in expected:
        lb, ub = (float(row[side]) if row[side] else None for side in ("lb", "ub"))
        assert (table[row["name"]], len(table)) == ((lb, ub), int(row["rows"]))
        assert unaided is None or unaided[row["name"]] in [(lb, ub), (None, ub)]


def test_a_list_of_columns_gives_lexicographic_bounds(data):
    table = hb.read_bounds(data / "bounds_tables/pdptw_bks.dat", ub=["vehicles", "cost"])
    assert table["bar-n1500-5"] == (None, (74, 9578))


@pytest.mark.parametrize(
    "text",
    [
        "name,best\na,7542\nb,828.5",
        "a,7542\nb,828.5",
        "name\tbest\na\t7542 [3, 4]\nb\t$828.50$\nAverage\t4185.25",
        "a:7542\nb :\t828.5 (rounded)",
        "The best known values\nof this set\na 7542\nb 828.5",
        'name,note,best\na,"two\nlines, 5",7542.0\nb,12" pipe,828.5',
        "a\t\t7542\nb\t828.5",
        "INSTANCE\tBKS\ta note\na\t7 542\t\nb\t828,5\tnew",
        "sep=;\nBest values;;\nYear;2024;\n;;\n;Problem;Cost\n;a;7.542\n;b;828,5\n;;\nFrom: web;;",
        '"Instance","n","Best known","Time (s)"\n"a",52,"7,542",1\n"b",9,828.5,"2"',
        ",name,size,tourLength\n0,a,52,7542\n1,b,9,828.5",
        "# best known values\n# name n ub\na 52 7542\n# c 1 1\nb 9 828.5",
        "Instance  Best known  By\n--------  ----------  --\na         7542  A B\nb   828.5  C",
        "name,best\na,7542\nb,828.5\nname,best\na,7542",
        '{"a": 7542, "b": [null, 828.5]}',
        '{"version": 2, "instances": [{"id": "a", "bks": 7542}, {"id": "b", "bks": "828.5"}]}',
        '{"a": {"upperBound": 7542}, "b": {"upperBound": 828.5, "lowerBound": null}}',
    ],
)
def test_one_table_in_many_forms(read, text):
    assert read(text) == {"a": (None, 7542), "b": (None, 828.5)}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("text", TABLES)
def test_a_table_saved_another_way_is_the_same(read, text, save):
    assert read(save(text)) == read(text)


@pytest.mark.parametrize(
    ("text", "options", "bounds"),
    [
        ("a,5", {"sense": "max"}, (5, None)),
        ("a,5", {"proven": True}, (5, 5)),
        ("name,ub\na,5", {"sense": "max"}, (None, 5)),
        ("name,optimum\na,-5", {}, (-5, -5)),
        ("name,best known / optimal\na,5", {}, (None, 5)),
        ("name,UB,Opt\na,5,yes\nb,6,no", {}, (5, 5)),
        ("name,UB,Opt\na,5,0\nb,6,1", {"proven": True}, (None, 5)),
        ("name,lb,ub\na,,5", {"proven": True}, (None, 5)),
        ("a 5\nb 6*", {"proven": True}, (None, 5)),
        ("name,best\na,4-5", {}, (4, 5)),
        ("name,incumbent,best bound\na,5,4", {}, (4, 5)),
        ("=best= a 5\n=bestdual= a 4", {}, (4, 5)),
        ("a,4,5", {"lb": 1, "ub": 2}, (4, 5)),
        ("Wert;Fall\n5;a", {"optimum": "wert", "name": "Fall"}, (5, 5)),
        ("name,ub,status\nb,6,open\nc,,solved\na,5,solved", {}, (5, 5)),
        ("name,lb,ub\na,0,n/a", {}, (0, None)),
        ("a,-1\nb,5", {"missing": []}, (None, -1)),
        ("name,best\na,tbd\nb,0", {"missing": ["tbd", 0]}, (None, None)),
        ("a;1,234", {"decimal": ","}, (None, 1.234)),
        ("a;1,234", {"decimal": "."}, (None, 1234)),
        ("a,9007199254740993", {}, (None, 2**53 + 1)),
        ('name,lb,ub\na,,"(10, 828.5)"', {}, (None, (10, 828.5))),
    ],
)
def test_what_a_value_means(read, text, options, bounds):
    assert read(text, **options)["a"] == bounds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,5\nb,6\na,7", "line 3: 'a' .* contradict .* line 1"),
        ('{"a": 5, "a": 7}', "entry 2: 'a' .* contradict"),
        ("name,lb,ub\na,6,5", "line 2: The lb 6 of 'a' is above its ub 5"),
        ("name,lb,optimum\na,6,5", "line 2: .*above"),
        ("name,best\na,5\nb,6x", "line 3: '6x' is not a number"),
        ("name,best\na,5x\nb,6", "line 2: '5x' is not a number"),
        ("a,5x\nb,6", "line 2: none of the columns"),
        ("name,best\na,7,542", "line 2: this row has 3 cells"),
        ('name,best\n"a,5\nb,6', "line 2: a quote opens"),
        ("name,best\n,5", "line 2: .*no name"),
        ("name,best\na,5\nb 6", "line 3: .*separated unlike"),
        ("name;best\na;7.542\nb;426", "line 2: .*thousands or decimals.*decimal="),
        ('name,best\na,"7,542"', "line 2: .*thousands or decimals"),
        ("name;best\na;7,5\nb;4.5", "line 2: '7,5' is not a number"),
        ("a 7,5\nb 4,5", "line 1: .*commas or spaces"),
        ("a,52,7542", "line 1: without a header.*lb=1, ub=2"),
        ("name,n,time\na,52,3", "line 2: none of the columns .* plainly holds bounds"),
        ("name,best 2020,best 2024\na,6,5", "line 2: .*Choose one"),
        ("name lb ub\na 5", "line 2: this row has 2 cells under a header of 3"),
        ("name,optimum\na,5\nb,-1", r"'b' has the value -1.*missing=\[-1\]"),
        ("=opt= a\n", "line 1: expected '=opt= name value'"),
        ('[{"name": "a",\n"ub": 5', "line 2: this is not valid JSON"),
        pytest.param("a [" + "," * 10**6, "line 1: the limit for a row", id="long"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ("<ul>\n<li>a : 5\n</ul>", "is a web page"),
        ("name,best\n", "holds no rows"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused(read, text, message):
    with refused(rf"table\.txt.*{message}"):
        read(text)


def test_an_unknown_column_gets_the_nearest_one(read):
    with refused("There is no column 'costs'. Did you mean 'cost'"):
        read("name,cost\na,5", ub="costs")


NAMES = st.from_regex(r"[a-zé=][a-z0-9_. -]{0,6}[0-9]", fullmatch=True)
PAIRS = st.lists(st.integers(0, 10**20) | st.floats(-1e9, -1e4), min_size=2, max_size=2)


@given(st.dictionaries(NAMES, PAIRS.map(sorted), min_size=1), st.sampled_from(",;\t|"))
def test_a_written_table_reads_back(read, table, separator):
    rows = [("name", "lb", "ub"), *((name, *pair) for name, pair in table.items())]
    text = "\n".join(separator.join(map(str, row)) for row in rows)
    assert read(text, decimal=".") == {name: tuple(pair) for name, pair in table.items()}
