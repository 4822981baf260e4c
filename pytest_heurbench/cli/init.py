"""``heurbench init``: a starter test, and on request a CI workflow."""

from __future__ import annotations

import argparse
from importlib.resources import files
from pathlib import Path

from pytest_heurbench.errors import InputError, listed

_STARTER = "test_heuristics.py"
_WORKFLOW = Path(".github", "workflows", "heurbench.yml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="the project's root (default: here)"
    )
    parser.add_argument("--ci", action="store_true", help=f"also write {_WORKFLOW.as_posix()}")


def run(arguments: argparse.Namespace) -> int:
    root: Path = arguments.folder
    tests = next((root / name for name in ("tests", "test") if (root / name).is_dir()), root)
    wanted = {tests / _STARTER: "starter.py.txt"}
    if arguments.ci:
        wanted[root / _WORKFLOW] = "workflow.yml"
    kept = [path for path, template in wanted.items() if not _create(path, template)]
    if len(kept) == len(wanted):
        raise InputError(f"Nothing was written. These exist, and stay as they are: {listed(kept)}.")
    for path in wanted:
        print(f"Kept {path}, which exists." if path in kept else f"Wrote {path}.")
    print("Next, in the project's root: pytest --heurbench")
    if arguments.ci:
        print("For CI, commit a requirements.txt that installs pytest-heurbench, and the baseline")
        print("that pytest --heurbench-update-baseline writes.")
    return 0


def _create(path: Path, template: str) -> bool:
    """Write a template to a path, unless something is there."""
    content = (files("pytest_heurbench.cli") / "templates" / template).read_bytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
