"""Temporary git worktrees of a commit and of the user's files. The checkout is only read."""

from __future__ import annotations

import filecmp
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pytest_heurbench.errors import InputError
from pytest_heurbench.store.code_version import COMPILED, SCRIPTS, is_program, walk_project

_SETTINGS = {".toml", ".yaml", ".yml", ".ini", ".cfg"}  # instances come in these too
_CODE = (SCRIPTS - _SETTINGS) | COMPILED | {".pyc", ".o", ".obj", ".a", ".lib", ".class"}
_MOST_COPIED = 2**28  # bytes of untracked data; the largest files beyond that are linked
# A git hook that calls us has these set, and they would aim every command at the user's index.
_AIMING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _AIMING}


class Checkout:
    """The repository around the current directory."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        try:
            self.top = Path(_git(Path.cwd(), "rev-parse", "--show-toplevel").strip()).resolve()
        except InputError as error:
            raise InputError(f"--against needs a git checkout. {error}") from None

    def commit(self, ref: str) -> str:
        """Return the commit that a name stands for."""
        if commit := _commit(self.top, ref):
            return commit
        shallow = _git(self.top, "rev-parse", "--is-shallow-repository").strip() == "true"
        if _commit(self.top, f"origin/{ref}"):
            cure = f"Did you mean origin/{ref}?"
        elif shallow:
            cure = (
                "The clone is shallow. Fetch its history: fetch-depth: 0 for actions/checkout, "
                "GIT_DEPTH: 0 on GitLab, or git fetch --unshallow."
            )
        else:
            cure = "Check the name with git branch --all, or git fetch it."
        raise InputError(f"This repository has no commit, branch or tag {ref!r}. {cure}")

    def check_out(self, commit: str, tree: Path) -> None:
        """Make a worktree of a commit, with the submodules as they were then."""
        self._link_neighbours(tree)
        self._check_out(self.top, commit, tree)

    def snapshot(self, tree: Path) -> None:
        """Make a worktree with the checkout's files as they are, committed or not."""
        self._link_neighbours(tree)
        self._add_worktree(self.top, self.commit("HEAD"), tree, "--no-checkout")
        _git(tree, "read-tree", "HEAD")
        unignored = set(_listed(self.top, "--cached", "--others", "--exclude-standard"))
        for path in {*_listed(self.top, "--cached"), *unignored.intersection(_walk(self.top))}:
            if path.is_symlink() or path.is_file():
                shutil.copy2(path, self._place(path, tree), follow_symlinks=False)

    def untracked_data(self) -> list[Path]:
        """Return the files that git does not track and that are no code, smallest first."""
        tracked = set(_listed(self.top, "--cached"))
        data = [path for path in _walk(self.top) if path not in tracked and not _is_code(path)]
        return sorted(data, key=lambda path: path.lstat().st_size)

    def lend(self, data: list[Path], tree: Path) -> None:
        """Add the files that a worktree lacks. Copies keep its tests from writing to ours."""
        copied = 0
        for path in data:
            target = self._place(path, tree)
            if target.is_symlink() or target.exists():
                continue
            copied += path.lstat().st_size
            if copied > _MOST_COPIED:
                with suppress(OSError):  # Windows lets few users make links
                    target.symlink_to(path)
                    continue
            shutil.copy2(path, target, follow_symlinks=False)

    def _check_out(self, repository: Path, commit: str, tree: Path) -> None:
        self._add_worktree(repository, commit, tree)
        for entry in _git(tree, "ls-files", "-z", "--stage").split("\0"):
            facts, _, name = entry.partition("\t")
            if facts.startswith("160000") and (repository / name / ".git").exists():
                pinned = facts.split()[1]
                if not _commit(repository / name, pinned):
                    raise InputError(
                        f"The submodule {name} lacks the commit {pinned[:10]}. "
                        f"Get it with: git -C {name} fetch origin {pinned}"
                    )
                self._check_out(repository / name, pinned, tree / name)

    def _add_worktree(self, repository: Path, commit: str, tree: Path, *options: str) -> None:
        self._cleanup.callback(_remove_worktree, repository, tree)
        _git(repository, "worktree", "add", "--quiet", "--detach", *options, str(tree), commit)

    def _link_neighbours(self, tree: Path) -> None:
        """Let a path such as ../data lead where it does from the checkout."""
        tree.parent.mkdir(parents=True)
        with suppress(OSError):
            for neighbour in self.top.parent.iterdir():
                if neighbour != self.top and neighbour.is_dir():
                    (tree.parent / neighbour.name).symlink_to(neighbour, target_is_directory=True)

    def _place(self, path: Path, tree: Path) -> Path:
        target = tree / path.relative_to(self.top)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target


def files_of(tree: Path) -> list[Path]:
    """Return a worktree's files, by their paths from its top."""
    return [path.relative_to(tree) for path in _walk(tree)]


def changed_files(old: Path, new: Path) -> list[Path]:
    """Return the files that differ between two worktrees, or that only one has."""
    names = sorted(map(str, {*files_of(old), *files_of(new)}))
    _, changed, lone = filecmp.cmpfiles(old, new, names, shallow=False)
    lone = [name for name in lone if (old / name).is_file() or (new / name).is_file()]
    return [Path(name) for name in changed + lone]


def product_names(*folders: Path) -> set[str]:
    """Return the names, less suffixes, of the programs and libraries that a project may make."""
    paths = (Path(at, name) for top in folders for at, _, files in os.walk(top) for name in files)
    return {
        path.name.partition(".")[0]
        for path in paths
        if path.suffix.lower() in COMPILED or is_program(str(path))
    }


def _is_code(path: Path) -> bool:
    if path.name == "_version.py":  # packaging tools generate it, and packages import it
        return False
    if path.is_file() and is_program(str(path)):
        with path.open("rb") as file:  # some file systems mark plain instances executable too
            start = file.read(1024)
        return start.startswith(b"#!") or b"\0" in start
    return path.suffix.lower() in _CODE or ".so" in path.suffixes


def _walk(top: Path) -> Iterator[Path]:
    """Yield the files and links, less environments, caches, build folders and results."""
    for folder, folders, files in walk_project(top):
        for path in (Path(folder, name) for name in files + folders if name != ".git"):
            if path.is_symlink() or path.is_file():
                yield path


def _listed(repository: Path, *options: str) -> Iterator[Path]:
    for name in filter(None, _git(repository, "ls-files", "-z", *options).split("\0")):
        path = repository / name
        is_submodule = not path.is_symlink() and (path / ".git").exists()
        yield from _listed(path, *options) if is_submodule else [path]


def _commit(repository: Path, ref: str) -> str | None:
    try:
        words = "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        return _git(repository, *words).strip()
    except InputError:
        return None


def _remove_worktree(repository: Path, tree: Path) -> None:
    with suppress(InputError):  # it was never made
        _git(repository, "worktree", "remove", "--force", "--force", str(tree))


def _git(folder: Path, *words: str) -> str:
    quiet = "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor="
    try:
        done = subprocess.run(
            ["git", *quiet, *words], cwd=folder, env=environment(), capture_output=True
        )
    except FileNotFoundError:
        raise InputError("git is not on PATH. Install it.") from None
    if done.returncode:
        raise InputError(f"git {words[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)
