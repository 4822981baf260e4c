"""Makes a Python process import the project from a worktree, however the project is installed.

``heurbench check --against`` copies this file to a folder on PYTHONPATH as ``sitecustomize``, so
that it reaches workers and solvers' subprocesses too. It may use the standard library alone.
"""
# ruff: noqa: PTH110, PTH118, PTH120, PTH123  (importing pathlib would slow the start of each process)

from __future__ import annotations

import json
import os
import site
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

SETTINGS = "redirect.json"
OURS = "pytest_heurbench"  # both sides are measured by the same tool


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def moved(path: str, source: str, target: str) -> str:
    """Return the counterpart in ``target`` of a path in ``source``, and other paths unchanged."""
    if not is_inside(path, source):
        return path
    return os.path.normpath(os.path.join(target, os.path.relpath(path, source)))


class Redirect:
    """An import finder. ``owned`` has the folder in which to find each of the project's modules."""

    def __init__(
        self, checkout: str, tree: str, built: str, tool: str, owned: dict[str, str]
    ) -> None:
        self.checkout, self.tree, self.owned = checkout, tree, owned
        self.built = built  # where a build command may install the project
        self.tool = tool  # the folder that holds this package
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self._environments = [p for p in prefixes if p != checkout and is_inside(p, checkout)]

    def own(self, path: str) -> str:
        """Return this side's counterpart of a path. An environment in the checkout is shared."""
        real = os.path.realpath(path)
        shared = "site-packages" in real or any(is_inside(real, e) for e in self._environments)
        if shared or self._is_own(real) or not is_inside(real, self.checkout):
            return path
        return moved(real, self.checkout, self.tree)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] == OURS:
            return None if path else PathFinder.find_spec(name, [self.tool])
        built = PathFinder.find_spec(name, [self.built]) if path is None else None
        if built and built.origin:
            return built
        home = self._home(name)
        if home is not None and (spec := self._find_own(name, path, home)):
            return spec
        spec = self._ask_the_others(name, path, target)
        if not (spec and spec.has_location and spec.origin and self._is_stray(name, spec.origin)):
            return spec
        counterpart = self.own(spec.origin)
        home = counterpart.rsplit(os.sep, 2 if spec.submodule_search_locations else 1)[0]
        if spec := self._find_own(name, path, home):
            return spec
        raise ModuleNotFoundError(
            f"No module named {name!r} in {self.tree}. If it is compiled or generated, give "
            "heurbench check the command that makes it: --build COMMAND.",
            name=name,
        )

    def stray_modules(self) -> Iterator[str]:
        """Yield the project's files that got into this process from elsewhere all the same."""
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            ours = isinstance(file, str) and is_inside(file, f"{self.tool}{os.sep}{OURS}")
            if isinstance(file, str) and not ours and self._is_stray(name, file):
                yield file

    def _find_own(self, name: str, path: Sequence[str] | None, home: str) -> ModuleSpec | None:
        folders = [*map(self.own, sys.path if path is None else path), *filter(None, [home])]
        return PathFinder.find_spec(name, [f for f in folders if self._is_own(os.path.realpath(f))])

    def _is_stray(self, name: str, file: str) -> bool:
        if self._home(name) is None:
            return self.own(file) != file
        return not self._is_own(os.path.realpath(file))

    def _home(self, name: str) -> str | None:
        """Return where a module of the project is, "" if its package knows, else None."""
        package = name.rpartition(".")[0]
        if package and self._home(package) is not None:
            return ""
        # A script such as packaging/version.py is no part of the library of that name.
        is_library = getattr(sys.modules.get(package), "__file__", None)
        return None if is_library else self.owned.get(name)

    def _is_own(self, path: str) -> bool:
        return is_inside(path, self.tree) or is_inside(path, self.built)

    def _ask_the_others(self, *question: Any) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        answers = (finder.find_spec(*question) for finder in later if hasattr(finder, "find_spec"))
        return next(filter(None, answers), None)


def _install() -> Redirect:
    here = os.path.dirname(__file__)
    hidden = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if hidden and hidden.loader:  # the environment's own sitecustomize
        hidden.loader.exec_module(module_from_spec(hidden))
    with open(os.path.join(here, SETTINGS), encoding="utf-8") as file:
        redirect = Redirect(**json.load(file))
    # A folder with no counterpart may hold links to the sources, which the finder follows.
    sys.path[:] = [own if os.path.exists(own := redirect.own(p)) else p for p in sys.path]
    site.addsitedir(redirect.built)
    sys.meta_path.insert(0, redirect)
    return redirect


if __name__ == "sitecustomize":
    REDIRECT = _install()
