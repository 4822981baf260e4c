"""The two sides of ``heurbench check --against``, each set up to run its own code."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pytest_heurbench.cli.check import checkouts
from pytest_heurbench.cli.check.rounds import Side, running
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.plugin.check import source_redirect
from pytest_heurbench.plugin.check.source_redirect import OURS, SETTINGS, Redirect
from pytest_heurbench.store.code_version import COMPILED

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_DEPENDENCY_FILES = (*_PROJECT_FILES, "requirements*.txt", "*.lock", "environment.y*ml")
_SOURCE_FOLDERS = ("src", "python", "lib", "")


def two_sides(
    ref: str, build: str | None, arguments: list[str], scratch: Path, cleanup: ExitStack
) -> tuple[Side, Side, list[str]]:
    """Return the head, the reference, and notes on what they are."""
    (scratch / "CACHEDIR.TAG").touch()  # keeps it out of the copies, should it be in the checkout
    checkout = checkouts.Checkout(cleanup)
    commit, here = checkout.commit(ref), Path.cwd().resolve().relative_to(checkout.top)
    head, base = (scratch / name / "tree" / checkout.top.name for name in ("new", "old"))
    checkout.check_out(commit, base)
    checkout.snapshot(head)
    if not (base / here).is_dir():
        raise InputError(f"{ref} has no folder {here}, so there is nothing to compare with.")
    changed = checkouts.changed_files(base, head)
    compiled = [n for n in changed if n.suffix.lower() in COMPILED and (base / n).exists()]
    if compiled and not build:
        raise InputError(
            f"Compiled sources differ from {ref}: {listed(compiled)}. Each side needs a build of "
            "its own: add --build COMMAND. If the tests compile them, --build true will do."
        )
    data, installed = checkout.untracked_data(), list(_installed_from(checkout.top))
    sides = []
    for name, tree in (("the working tree", head), (ref, base)):
        redirect = _redirect(checkout.top, tree, here, installed)
        side = Side(
            name=name,
            scratch=tree.parents[1],
            directory=tree / here,
            arguments=[_own_argument(word, redirect) for word in arguments],
            environment=_environment(redirect),
            copy_of=(str(tree.parent), str(checkout.top.parent)),
            is_reference=tree == base,
        )
        if build:  # before the data arrives, in which make would find an earlier build's output
            _build(side, build)
        side.products = sorted(checkouts.product_names(tree, Path(redirect.built)))
        checkout.lend(data, tree)
        _install(redirect, side)
        sides.append(side)
    notes = [f"The working tree against {ref} ({commit[:10]}), in turns on this machine."]
    notes += _what_is_shared(changed, [path.relative_to(checkout.top) for path in data])
    return sides[0], sides[1], notes


def _what_is_shared(changed: list[Path], data: list[Path]) -> Iterator[str]:
    """Yield what a pass says nothing about."""
    if not set(changed).difference(data):
        yield "No file differs, so this compares a commit with itself. Is REF the target branch?"
    if pins := [path for path in changed if any(map(path.match, _DEPENDENCY_FILES))]:
        yield (
            f"{listed(pins, 3)} changed, but both sides use the installed dependencies. To judge "
            'an upgrade, install them with --build into "$HEURBENCH_BUILT".'
        )
    if data:
        yield f"Both sides share {counted(len(data), 'untracked file')}: {listed(data[::-1], 3)}."


def _redirect(top: Path, tree: Path, here: Path, installed: list[Path]) -> Redirect:
    files = [path for path in checkouts.files_of(tree) if not path.name.startswith(".")]
    projects = [here, *here.parents, *(f.parent for f in files if f.name in _PROJECT_FILES)]
    sources = {path for path in files if path.suffix == ".py"}
    owned: dict[str, str] = {}
    for folder in dict.fromkeys(p / name for p in projects for name in _SOURCE_FOLDERS):
        inside = {path.relative_to(folder) for path in sources if path.is_relative_to(folder)}
        for name, parent in _outermost_modules(inside).items():
            owned.setdefault(name, str(tree / folder / parent))
    # What is installed from an unusual layout is found by its name, or not imported at all.
    homes = {name.rpartition(".")[2]: tree / at for name, at in _outermost_modules(sources).items()}
    for name in _outermost_modules(set(installed)):
        owned.setdefault(name, str(homes.get(name.rpartition(".")[2], "")))
    for name in (*sys.stdlib_module_names, OURS):
        owned.pop(name, None)
    tool = Path(source_redirect.__file__).parents[2]
    return Redirect(str(top), str(tree), str(tree.parents[1] / "built"), str(tool), owned)


def _outermost_modules(files: set[Path]) -> dict[str, Path]:
    """Map the dotted name of each outermost package or lone module to the folder that has it."""
    packages = {path.parent for path in files if path.name == "__init__.py" and path.parent.parts}
    found = {}
    for path in sorted(files):
        module = next((folder for folder in reversed(path.parents) if folder in packages), path)
        found[".".join([*module.parent.parts, module.name.partition(".")[0]])] = module.parent
    return found


def _installed_from(folder: Path) -> Iterator[Path]:
    """Yield the modules' files that an installer copied from this folder into the environment."""
    for distribution in _distributions_from(folder):
        for file in map(Path, map(str, distribution.files or ())):
            if file.suffix in (".py", ".so", ".pyd") and file.parts[0][0].isalpha():
                yield file


def _distributions_from(folder: Path) -> Iterator[metadata.Distribution]:
    for distribution in metadata.distributions():
        url = urlsplit(json.loads(distribution.read_text("direct_url.json") or "{}").get("url", ""))
        if url.scheme == "file" and Path(url2pathname(url.path)).resolve().is_relative_to(folder):
            yield distribution


def _own_argument(word: str, redirect: Redirect) -> str:
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return f"{option}{equals}{redirect.own(value)}" if Path(value).is_absolute() else word


def _environment(redirect: Redirect) -> dict[str, str]:
    """Return our environment, with every path into the checkout leading into the worktree."""

    def own(value: str) -> str:
        parts = value.split(os.pathsep)
        return os.pathsep.join(redirect.own(p) if Path(p).is_absolute() else p for p in parts)

    environment = {name: own(value) for name, value in checkouts.environment().items()}
    programs = [str(Path(redirect.built, "bin")), environment.get("PATH", os.defpath)]
    return environment | {"HEURBENCH_BUILT": redirect.built, "PATH": os.pathsep.join(programs)}


def _build(side: Side, command: str) -> None:
    print(f"Building {side.name}: {command}", flush=True)
    options = {"cwd": side.directory, "env": side.environment, "stdin": subprocess.DEVNULL}
    programs = _programs_on_path()
    with running(command, shell=True, **options) as process:
        code = process.wait()
    installed = [distribution.name for distribution in _distributions_from(side.scratch)]
    if installed := installed or sorted(path for path, _ in _programs_on_path() - programs):
        raise InputError(
            f"The build installed {listed(installed)} into the environment, which both sides "
            "share. Install it again from your checkout. Then build in place, or with "
            'pip install --no-deps --target "$HEURBENCH_BUILT" .'
        )
    if code:
        raise InputError(f"The build of {side.name} exited with {code}. Its output is above.")


def _programs_on_path() -> set[tuple[str, int]]:
    """Return each with the time of its last change."""
    found: set[tuple[str, int]] = set()
    for folder in os.get_exec_path():
        with suppress(OSError), os.scandir(folder) as entries:
            found.update((e.path, e.stat(follow_symlinks=False).st_ctime_ns) for e in entries)
    return found


def _install(redirect: Redirect, side: Side) -> None:
    """Have each Python process of this side start with the redirect."""
    folder = side.scratch / "start"
    folder.mkdir()
    shutil.copy(source_redirect.__file__, folder / "sitecustomize.py")
    names = ("checkout", "tree", "built", "tool", "owned")
    settings = json.dumps({name: getattr(redirect, name) for name in names})
    (folder / SETTINGS).write_text(settings, encoding="utf-8")
    paths = [str(folder), redirect.built, side.environment.get("PYTHONPATH")]
    side.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
