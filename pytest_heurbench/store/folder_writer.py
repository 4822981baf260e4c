"""Writing a results folder: one writer at a time, each run as it ends."""

from __future__ import annotations

import hashlib
import itertools
import time
from collections.abc import Iterable, Mapping
from io import FileIO
from pathlib import Path

import filelock
import msgspec

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.file_names import file_stem
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.manifest import MANIFEST

_OUR_FILES = ("runs*.jsonl", MANIFEST, "summary.md", "report.html", "comparison.md", "figures")
_ENCODER = msgspec.json.Encoder()


class FolderWriter:
    """Holds a folder's lock, which the system frees however the process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs_file = runs_file_name(1)
        self._runs: FileIO | None = None
        path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(path / ".lock", thread_local=False)
        try:
            self._lock.acquire(timeout=1)  # a killed invocation's children may need a moment
        except filelock.Timeout:
            raise InputError(
                f"Another invocation is writing to {path}. Wait for it to end, or give this one "
                "a folder of its own and join the two with heurbench merge."
            ) from None

    @classmethod
    def new(cls, path: Path) -> FolderWriter:
        """Claim a folder that holds no results."""
        _require_unused(path)
        writer = cls(path)
        try:
            _require_unused(path)  # another invocation may have come and gone meanwhile
        except InputError:
            writer.close()
            raise
        return writer

    @classmethod
    def dated(cls, parent: Path) -> FolderWriter:
        """Make a new folder, named after the time, that git ignores."""
        stamp = time.strftime("%Y-%m-%d_%H%M%S")
        for number in itertools.count(1):
            path = parent / (stamp if number == 1 else f"{stamp}_{number}")
            try:
                path.mkdir(parents=True)
                break
            except FileExistsError:
                if not path.is_dir():
                    raise
        (path / ".gitignore").write_text("*\n")
        return cls(path)

    def append(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        """Store a run. Its files come first, so that a stored run never lacks them."""
        if files:
            record.files = {name: self._keep(record, name, files[name]) for name in files}
        self._write(_ENCODER.encode(record) + b"\n")

    def append_all(self, records: Iterable[RunRecord]) -> None:
        """Store runs whose files are in the folder already."""
        self._write(_ENCODER.encode_lines(records))

    def close(self) -> None:
        if self._runs is not None:
            self._runs.close()
        self._lock.release()

    def _write(self, lines: bytes) -> None:
        if self._runs is None:
            self._runs = FileIO(self.path / self.runs_file, "a")  # unbuffered
        while lines:
            lines = lines[self._runs.write(lines) :]

    def _keep(self, record: RunRecord, name: str, content: bytes) -> str:
        digest = hashlib.sha256(_ENCODER.encode([record.key, name]))
        digest.update(content)
        run = f"{file_stem(record.instance, 60)}-{record.seed}-{digest.hexdigest()[:12]}"
        label = ".".join(file_stem(part, 40) for part in name.rsplit(".", 1))
        path = self.path / "files" / f"{file_stem(record.algorithm, 60)}-runs" / f"{run}-{label}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path.relative_to(self.path).as_posix()


def runs_file_name(invocation: int) -> str:
    """Name the file of a folder's n-th invocation. A torn line thus stays the last of its file."""
    return "runs.jsonl" if invocation == 1 else f"runs-{invocation}.jsonl"


def _require_unused(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Name a folder for the results.")
    if used := sorted(found.name for pattern in _OUR_FILES for found in path.glob(pattern)):
        raise InputError(
            f"{path} already holds {listed(used, 3)}, and results are never overwritten. "
            f"Name another folder, or continue these results with --heurbench-resume={path}."
        )
