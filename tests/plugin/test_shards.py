import shlex
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from suite_support import FAILING_GATE, measure, resume, rows, said, toy

from pytest_heurbench.cli import main
from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.plugin.collecting.collection import ENTRY, Entry
from pytest_heurbench.plugin.collecting.selection import longest_first, shard_of


def fake_items(sizes):
    items = []
    for number, size in enumerate(sizes):
        name = f"i{number}"
        plan = PlannedItem(
            experiment="e", algorithm="a", instance=name, test=name, seeds=1, size=size
        )
        items.append(SimpleNamespace(nodeid=name, size=size, stash=pytest.Stash()))
        items[-1].stash[ENTRY] = Entry(None, plan)
    return items


@given(st.lists(st.integers(1, 100), min_size=1, max_size=40), st.integers(1, 9), st.randoms())
def test_shards_are_disjoint_complete_balanced_and_blind_to_order(sizes, count, random):
    items = fake_items(sizes)
    shares = [shard_of(items, number, count) for number in range(1, count + 1)]
    assert Counter(i.nodeid for share in shares for i in share) == Counter(i.nodeid for i in items)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    costs = [sum(item.size for item in share) for share in shares]
    assert max(costs) - min(costs) <= max(sizes)
    random.shuffle(items)
    assert shard_of(items, 1, count) == shares[0]


@pytest.mark.parametrize(
    ("mode", "order"),
    [
        ("load", [6, 3, 5, 4, 2, 1]),
        ("worksteal", [6, 3, 2, 5, 4, 1]),
        ("loadfile", [6, 5, 4, 3, 2, 1]),
    ],
)
def test_each_of_two_workers_starts_with_one_of_the_longest_items(mode, order):
    items = fake_items([1, 2, 3, 4, 5, 6])
    durations = {item.nodeid: item.size for item in items}
    assert [item.size for item in longest_first(items, durations, 2, mode)] == order


def shards(pytester, numbers, count=3):
    for number in numbers:
        result = measure(pytester, f"--heurbench-shard={number}/{count}", out=f"s{number}")
        assert result.ret == 0
        assert "gates wait" in said(result)
    return [f"s{number}" for number in numbers]


def contents(pytester, folders):
    return {
        p: p.read_bytes() for f in folders for p in (pytester.path / f).rglob("*") if p.is_file()
    }


def test_merged_shards_give_the_rows_and_verdicts_of_one_invocation(pytester, capsys):
    toy(pytester, body="run.attach([run.seed])", extra=FAILING_GATE)
    measure(pytester, out="serial").assert_outcomes(passed=9, failed=1)
    folders = shards(pytester, [1, 2, 3])
    before = contents(pytester, folders)
    capsys.readouterr()
    assert main(["merge", *folders, "-o", "merged"]) == 0
    _, *command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert contents(pytester, folders) == before
    assert len(list((pytester.path / "merged" / "files").rglob("*.json"))) == 24
    assert "--heurbench-no-report" not in command  # the shards put the report off until now
    pytester.runpytest(*command, "--heurbench-no-report").assert_outcomes(
        passed=3, failed=1, deselected=6
    )
    assert rows(pytester, "merged") == rows(pytester, "serial")


def test_a_shard_without_items_passes_and_merges(pytester):
    toy(pytester)
    assert main(["merge", *shards(pytester, range(1, 9), count=8), "-o", "merged"]) == 0


def test_a_missing_shard_is_named_and_resuming_makes_its_runs(pytester, capsys):
    toy(pytester)
    folders = [*shards(pytester, [1, 3]), str(pytester.mkdir("s2"))]
    assert main(["merge", *folders, "-o", "merged"]) == 1
    printed = capsys.readouterr()
    assert "Missing shards: 2/3" in printed.err
    assert "Missing 8 runs" in printed.err
    _, *command = shlex.split(printed.out.splitlines()[-1])
    pytester.runpytest(*command, "--heurbench-no-report").assert_outcomes(passed=5)


def test_equal_duplicates_merge_and_conflicting_ones_are_named(pytester, capsys, monkeypatch):
    toy(pytester, body="import os; algorithm += len(os.environ.get('DRIFT', ''))")
    measure(pytester, out="a")
    measure(pytester, out="b")
    monkeypatch.setenv("DRIFT", "x")
    measure(pytester, out="c")
    assert main(["merge", "a", "b", "-o", "ab"]) == 0
    assert rows(pytester, "ab") == rows(pytester, "a")
    assert main(["merge", "a", "c", "-o", "ac"]) == 2
    assert "good on n30, seed" in capsys.readouterr().err
    assert not (pytester.path / "ac").exists()


def test_mixed_code_is_named(pytester, capsys):
    toy(pytester)
    shards(pytester, [1], count=2)
    toy(pytester, body="algorithm += 1")
    shards(pytester, [2], count=2)
    assert main(["merge", "s1", "s2", "-o", "merged"]) == 2
    assert "test_toy.py differ" in capsys.readouterr().err


@pytest.mark.parametrize("target", ["s1", "s1/inside"])
def test_merge_never_writes_into_an_input(pytester, target):
    toy(pytester)
    before = contents(pytester, shards(pytester, [1], count=1))
    assert main(["merge", "s1", "-o", target]) == 2
    assert contents(pytester, ["s1"]) == before


@pytest.mark.parametrize(("skipped", "code"), [("algorithm == 'absent'", 0), ("True", 1)])
def test_skipped_items_fail_no_shard_and_no_merge(pytester, skipped, code):
    pytester.makepyfile(f"""
        import pytest
        @pytest.mark.heuristic(instances=[1], seeds=2, algorithms=["absent", "present"])
        def test_it(algorithm, run):
            if {skipped}: pytest.skip()
    """)
    assert main(["merge", *shards(pytester, [1, 2], count=2), "-o", "merged"]) == 0
    assert resume(pytester, folder="merged").ret == measure(pytester).ret == code


def test_shards_with_different_seeds_lack_runs_in_either_order(pytester, capsys):
    toy(pytester)
    measure(pytester, "--heurbench-shard=1/2", "--heurbench-seeds=5", out="a")
    measure(pytester, "--heurbench-shard=2/2", out="b")
    for order in ("ab", "ba"):
        assert main(["merge", *order, "-o", order]) == 1
        assert "Missing 3 runs" in capsys.readouterr().err
