import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import record

from pytest_heurbench import InputError
from pytest_heurbench.store.folder import read_folder
from pytest_heurbench.store.folder_writer import FolderWriter
from pytest_heurbench.store.manifest import Manifest, write_manifest
from pytest_heurbench.store.results import Invocation


def store(folder, records, files=None):
    writer = FolderWriter.new(folder)
    call = Invocation(runs_file=writer.runs_file, started="", command=[])
    write_manifest(folder, Manifest(invocations=[call]))
    for run in records:
        writer.append(run, files or {})
    writer.close()
    return folder


numbers = st.integers(-(2**80), 2**80) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.text(), st.text(), numbers | st.tuples(numbers, numbers))
def test_any_name_and_objective_come_back_exactly(tmp_path_factory, name, file_name, objective):
    folder = tmp_path_factory.mktemp("results")
    run = record(algorithm=name, instance=name, objective=objective)
    (read,) = read_folder(store(folder, [run], {file_name: b"content"})).records
    assert read == run
    kept = (folder / read.files[file_name]).resolve()
    assert kept.read_bytes() == b"content"
    assert kept.is_relative_to(folder.resolve() / "files")


def test_a_rerun_keeps_the_last_record_and_counts_the_failed_attempt(tmp_path):
    results = read_folder(store(tmp_path, [record(status="error"), record(objective=1)]))
    assert [run.status for run in results.records] == ["ok"]
    assert "1 failed attempt" in results.notes[0]


def test_every_cut_of_the_last_line_keeps_the_runs_before_it(tmp_path):
    file = store(tmp_path, [record(seed=0), record(seed=1, instance="é")]) / "runs.jsonl"
    whole = file.read_bytes()
    for length in range(whole.index(b"\n") + 2, len(whole) - 1):
        file.write_bytes(whole[:length])
        results = read_folder(tmp_path)
        assert ([run.seed for run in results.records], len(results.notes)) == ([0], 1)


@pytest.mark.parametrize("damage", [b"<<<<<<< HEAD", b'{"seed": 1}', b"\xff\xfe", b"[" * 10**5])
def test_damage_elsewhere_is_an_error_that_names_the_line(tmp_path, damage):
    file = store(tmp_path, [record(seed=0), record(seed=1)]) / "runs.jsonl"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\n" + damage + b"\n", 1))
    with pytest.raises(InputError, match=r"runs\.jsonl, line 2 is damaged"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [(json.dumps({"format": 99}), "Upgrade"), ("{", "damaged"), ('{"name": "app"}', "not a man")],
)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=message):
        read_folder(tmp_path)


@pytest.mark.parametrize("name", ["../secret", "/etc/passwd", "C:\\secret", "files/../../x"])
def test_a_folder_cannot_name_files_outside_itself(tmp_path, name):
    line = msgspec.json.encode(record(files={"solution.txt": name}))
    (store(tmp_path, []) / "runs.jsonl").write_bytes(line + b"\n")
    with pytest.raises(InputError, match="outside itself"):
        read_folder(tmp_path)


def test_default_folders_made_in_one_second_differ(tmp_path):
    writers = [FolderWriter.dated(tmp_path) for _ in range(3)]
    assert len({writer.path for writer in writers}) == 3
    for writer in writers:
        writer.close()
