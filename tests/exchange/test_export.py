import csv
import io

import pytest
from analysis_support import experiment
from hypothesis import example, given
from hypothesis import strategies as st
from support import record

import pytest_heurbench as hb
from pytest_heurbench.cli import main
from pytest_heurbench.store.csv_table import csv_bytes

SUITE = """
import pytest
import pytest_heurbench as hb

INSTANCES = [
    hb.Instance("=open, é/1", size=3, lb=80, ub=100, kind="@x", code="10", hard=True),
    hb.Instance("big", size=9, optimum=2**70, kind="none"),
    hb.Instance("unknown"),
]

@pytest.mark.heuristic(instances=INSTANCES, seeds=3, algorithms={"-a|$": 1, "b": 2})
def test_search(algorithm, instance, run):
    tracked = run.track(lambda value: value)
    for step in (30, 20, algorithm + run.seed % 7):
        tracked((instance.lb or 50) + step)
    assert (algorithm, instance.name) != (2, "big")
    run.record(lb=(instance.lb or 40) + run.seed % 2, loss=run.rng.random())

@pytest.mark.heuristic(instances=[hb.Instance("route", lb=(3, 100))], seeds=2,
                       experiment="routes", sense="max")
def test_route(run):
    run.improve((2, 120.125))
    run.improve((3, 90 + run.seed % 5))

@pytest.mark.heuristic(instances=[hb.Instance("near", optimum=1.0)], seeds=1,
                       experiment="rounded", bound_tolerance=0.01)
def test_rounded(run):
    run.record(objective=0.999)
"""


def all_rows(path):
    return {name: loaded.rows() for name, loaded in hb.load(path).items()}


def export(*words):
    return main(["export", *map(str, words)])


@pytest.fixture
def results(pytester):
    pytester.makepyfile(test_search=SUITE)
    pytester.runpytest("--heurbench-out=out", "--heurbench-no-report").assert_outcomes(7, failed=1)
    return pytester.path / "out"


@pytest.fixture
def runs_file(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("algorithm,instance,objective,lb,ub\na,i,95,80,100\nb,i,99,80,100\n")
    return path


@pytest.mark.parametrize(
    ("option", "name"), [("-o", "runs.csv"), ("-o", "runs.parquet"), ("--iohprofiler", "ioh")]
)
def test_export_followed_by_import_gives_the_same_rows(results, option, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    assert export(results, option, results.parent / name) == 0
    assert all_rows(results.parent / name) == all_rows(results)


def test_iohinspector_opens_the_export(results):
    iohinspector = pytest.importorskip("iohinspector")
    assert export(results, "--iohprofiler", results.parent / "ioh", "--experiment", "search") == 0
    manager = iohinspector.DataManager()
    manager.add_folder(str(results.parent / "ioh"))
    best = {}
    for row in manager.load(monotonic=False, include_meta_data=True).iter_rows(named=True):
        best[row["algorithm_name"], row["function_name"], row["run_id"]] = row["raw_y"]
    assert sorted((*key[:2], value) for key, value in best.items()) == sorted(
        (
            row["algorithm"],
            row["instance"],
            float(row["objective"] if row["status"] == "ok" else "inf"),
        )
        for row in all_rows(results)["search"]
    )


AWKWARD = st.text("=+-@' \t\r\n,;\"#%(1.eé", max_size=4) | st.sampled_from(["true", "nan", "n/a"])


@given(AWKWARD.filter(bool), AWKWARD, AWKWARD)
@example("'=1", "1,234", "(1, 2)")
def test_any_text_stays_text_and_is_no_formula(tmp_path_factory, name, first, second):
    original = experiment(
        record(name, name + suffix, objective=1.125, features={"=f": feature})
        for suffix, feature in (("", first), ("x", second))
    ).rows()
    content = csv_bytes(original)
    cells = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not [cell for row in cells for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    path = tmp_path_factory.getbasetemp() / "awkward.csv"
    path.write_bytes(content)
    assert all_rows(path) == {"toy": original}


BOUND = st.none() | st.integers(0, 2)


@given(
    st.sampled_from([1, -1]),
    BOUND,
    BOUND,
    st.lists(st.tuples(st.integers(0, 3), BOUND, st.booleans()), min_size=1, max_size=3),
)
def test_rows_keep_their_gaps_whoever_gave_the_bounds(sign, proven, known, outcomes):
    def bounds(proof, solution):
        pair = None if proof is None else proof + 1, None if solution is None else solution + 5
        return [None if side is None else sign * side for side in pair][::sign]

    records = []
    for seed, (value, proof, states_result) in enumerate(outcomes):
        lb, ub = bounds(proof, value if states_result else None)
        run = record(seed=seed, objective=sign * (value + 5), lb=lb, ub=ub)
        run.sense = "min" if sign > 0 else "max"
        run.known_lb, run.known_ub = bounds(proven, known)
        records.append(run)
    original = experiment(records).rows()
    assert hb.Experiment.from_rows(original).rows() == original


def test_updated_bounds_read_back_as_a_bounds_table(results):
    table = results.parent / "bounds.csv"
    assert export(results, "--bounds", table) == 0
    rows = [row for row in all_rows(results)["search"] if row["size"] == 3]
    best = (max(row["lb"] for row in rows), min(row["objective"] for row in rows))
    found = hb.read_bounds(table)
    assert (found["=open, é/1"], found["big"]) == (best, (2**70, 2**70))
    assert found["route"] == ((3, 100), None)
    assert "new: -a|$ with seed" in table.read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(("suffix", "mark"), [(".md", "| "), (".tex", r"\toprule")])
def test_summary_tables_go_by_suffix(runs_file, suffix, mark):
    assert export(runs_file, "-o", runs_file.with_suffix(suffix)) == 0
    assert mark in runs_file.with_suffix(suffix).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Say what to write"),
        (["-o", "runs.xlsx"], "must be one of .csv"),
        (["-o", "sub/../runs.csv"], "part of the input"),
        (["--bounds", "runs.csv"], "is taken"),
        (["--bounds", "new.csv", "-o", "new.csv"], "is taken"),
        (["--iohprofiler", "."], "is not empty"),
        (["-o", "new.csv", "--experiment", "rusn"], "Did you mean 'runs'"),
    ],
)
def test_a_refused_export_changes_nothing(runs_file, monkeypatch, capsys, words, message):
    monkeypatch.chdir(runs_file.parent)
    (runs_file.parent / "sub").mkdir()
    before = runs_file.read_bytes()
    assert export(runs_file, *words) == 2
    assert message in capsys.readouterr().err
    assert runs_file.read_bytes() == before
    assert {path.name for path in runs_file.parent.iterdir()} == {"runs.csv", "sub"}


def test_a_damaged_parquet_file_is_refused(tmp_path):
    pytest.importorskip("pyarrow")
    (tmp_path / "runs.parquet").write_bytes(b"PAR1 cut off")
    with pytest.raises(hb.InputError, match="cannot be read as a Parquet table"):
        hb.load(tmp_path / "runs.parquet")
