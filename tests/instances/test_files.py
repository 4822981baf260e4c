import gzip

import pytest
from instances_support import ITEMS, RECTANGLE, SAMPLES, SAVED_AS, refused, saved

import pytest_heurbench as hb
from pytest_heurbench.instances.source import whole_text


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set [2]"
    folder.mkdir()
    for name in ("kro124p.tsp", "A280.tsp", "._A280.tsp", "notes.md", "A280.opt.tour"):
        saved(folder / name, RECTANGLE)
    return folder


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("reader", "text"), SAMPLES.values(), ids=SAMPLES)
def test_a_file_saved_another_way_is_the_same_instance(tmp_path, reader, text, save):
    clean, other = reader([saved(tmp_path / "a", text), saved(tmp_path / "b", save(text))])
    assert (other.fingerprint, other.features) == (clean.fingerprint, clean.features)


@pytest.mark.parametrize(("reader", "text"), SAMPLES.values(), ids=SAMPLES)
def test_a_changed_number_changes_the_fingerprint(tmp_path, reader, text):
    changed = text.replace("3 4\n", "3 5\n").replace("20", "21").replace("0 3 1", "0 4 1")
    before, after = reader([saved(tmp_path / "a", text), saved(tmp_path / "b", changed)])
    assert before.fingerprint != after.fingerprint


def test_a_folder_a_pattern_and_a_list_find_the_same_files(folder):
    listed = sorted(folder.glob("[Ak]*.tsp"))
    for paths in (folder, folder / "*", folder / "*.tsp", f"{folder.parent}/**/*.tsp", listed):
        assert {i.name for i in hb.read_tsplib(paths)} == {"A280", "kro124p"}


def test_best_known_profits_are_never_taken_for_upper_bounds(tmp_path):
    items, table = saved(tmp_path / "k.kp", ITEMS), saved(tmp_path / "b.csv", "name,best\nk,200")
    with refused("Pass sense='max' to read_bounds"):
        hb.read_knapsack(items, hb.read_bounds(table))
    (instance,) = hb.read_knapsack(items, hb.read_bounds(table, "max"))
    assert (instance.lb, instance.ub) == (200, None)


def test_a_capacity_may_have_a_line_of_its_own(tmp_path):
    apart = ITEMS.replace("3 50", "\n3\n50\n")
    one, two = hb.read_knapsack([saved(tmp_path / "a", ITEMS), saved(tmp_path / "b", apart)])
    assert (two.capacity, two.fingerprint) == (50, one.fingerprint)


def test_no_files_and_twin_names_are_refused(folder):
    with refused(r"No instance file matches .*\*\.vrp"):
        hb.read_tsplib(folder / "*.vrp")
    saved(folder / "A280.atsp", RECTANGLE)
    with refused("Duplicate instance names: 'A280'"):
        hb.read_tsplib(folder)


def test_instances_that_the_table_lacks_are_named_with_near_matches(folder):
    with pytest.warns(UserWarning, match=r"no row for 1 instance: kro124p \(near: kro124\)"):
        first, second = hb.read_tsplib(folder, bounds={"a280.tsp": (13, 14), "kro124": 14})
    assert (first.lb, first.ub, second.ub) == (13, 14, None)


def test_a_table_for_other_instances_is_refused(folder):
    with refused("best.csv has no row for 2 instances: A280, kro124p"):
        hb.read_tsplib(folder, bounds=saved(folder / "best.csv", "name,best\nft06,55"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsp.gz", gzip.compress(RECTANGLE.encode())[:-20], "a.tsp.gz cannot be read"),
        ("a.tsp.gz", RECTANGLE.encode(), "a.tsp.gz cannot be read"),
        ("a.tsp", RECTANGLE.encode("utf-16"), "a.tsp is not UTF-8"),
    ],
    ids=["cut short", "not gzip", "utf-16"],
)
def test_unreadable_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with refused(message):
        hb.read_tsplib(tmp_path)


def test_the_size_limit_holds_after_decompression(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * 2**21))
    with refused("larger than the limit of 1 MiB"):
        whole_text(tmp_path / "a.gz", limit=2**20)
