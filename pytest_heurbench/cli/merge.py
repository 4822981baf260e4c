"""``heurbench merge``: join the results folders of shards."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from pytest_heurbench.errors import counted
from pytest_heurbench.store.commands import resume_command
from pytest_heurbench.store.manifest import MANIFEST
from pytest_heurbench.store.merge import Merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="never changed")
    parser.add_argument("-o", "--out", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.epilog = (
        "Exits with 1 if runs are missing, having written what there is, "
        "and with 2, having written nothing, if folders conflict."
    )


def run(arguments: argparse.Namespace) -> int:
    merge = Merge()
    # A shard that was killed before it had collected its tests leaves a folder without results.
    started = [path for path in arguments.folders if not _never_started(path)]
    for folder in started or arguments.folders:
        merge.add(folder)
    missing = merge.missing()
    for line in (*merge.notes, *merge.conflicts, *missing):
        print(line, file=sys.stderr)
    if merge.conflicts:
        print("Nothing was written.", file=sys.stderr)
        return 2
    merge.write(arguments.out)
    runs = counted(sum(map(len, merge.stored.values())), "run")
    print(f"Merged {runs} from {counted(len(started), 'folder')} into {arguments.out}.")
    print("To run what is missing, and then the gates:" if missing else "To run the gates:")
    command = merge.manifest.invocations[-1].command
    print(f"  {resume_command(command, arguments.out, judging=True)}")
    return 1 if missing else 0


def _never_started(folder: Path) -> bool:
    unfinished = folder.is_dir() and not (folder / MANIFEST).exists()
    return unfinished and all(path.name.startswith(".") for path in folder.iterdir())
