"""Proof that a side of ``heurbench check --against`` ran its own code: a list of what was not."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.check.messages import STRAYS, Order
from pytest_heurbench.plugin.check.source_redirect import Redirect, is_inside
from pytest_heurbench.store.code_version import SCRIPTS

_LIBRARY = re.compile(r"\.(so[.\d]*|dll|pyd)$")
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/lib", "/usr/lib", "/usr/lib64")


class Strays:
    """A plugin that lists them in a file, which workers and forked runs can reach too."""

    def __init__(self, config: pytest.Config, order: Order) -> None:
        redirect = getattr(sys.modules.get("sitecustomize"), "REDIRECT", None)
        if redirect is None:
            raise InputError(
                "This Python did not load sitecustomize from PYTHONPATH, so the sides cannot be "
                "kept apart. Start heurbench with an interpreter that does."
            )
        self._redirect: Redirect = redirect
        self._file = Path(order.receipt + STRAYS)
        self._products = set(order.products)
        self._started = Path(redirect.tree, ".git").stat().st_mtime  # when the worktree was made
        start = subprocess.Popen.__init__

        # An audit hook would do this too, but it slows calls as common as id().
        def watched(process: Any, args: Any, *more: Any, **options: Any) -> None:
            self._note_command(args)
            start(process, args, *more, **options)

        patch = pytest.MonkeyPatch()
        patch.setattr(subprocess.Popen, "__init__", watched)
        config.add_cleanup(patch.undo)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._note(filter(self._is_shared, _libraries()))
        self._note(self._redirect.stray_modules())

    def _note_command(self, command: Any) -> None:
        if isinstance(command, list | tuple):
            words = [os.fsdecode(word) for word in command[:2]]
        elif isinstance(command, str | bytes | os.PathLike):
            words = os.fsdecode(command).split()[:2]
        else:  # an iterator, which reading would use up
            return
        programs = filter(None, map(shutil.which, words[:1]))
        scripts = (word for word in words[1:] if Path(word).suffix in SCRIPTS)
        self._note([*filter(self._is_shared, programs), *filter(self._is_in_checkout, scripts)])

    def _is_shared(self, path: str) -> bool:
        return self._is_in_checkout(path) or self._is_installed_copy(Path(path).absolute())

    def _is_in_checkout(self, path: str) -> bool:
        return self._redirect.own(path) != path

    def _is_installed_copy(self, path: Path) -> bool:
        """Say whether a program or library has the name of one of ours, and predates the check."""
        real = os.path.realpath(path)
        if path.name.partition(".")[0] not in self._products or real == os.path.realpath(
            sys.executable
        ):
            return False
        # The redirect keeps Python packages apart, and the system's own tools are no copies.
        elsewhere = (self._redirect.tree, self._redirect.built, *_SYSTEM_FOLDERS)
        is_python_library = "-packages" in real or "lib-dynload" in real
        if is_python_library or any(is_inside(real, folder) for folder in elsewhere):
            return False
        with suppress(OSError), path.open("rb") as file:
            is_python = re.match(rb"#!.*python", file.read(512))  # and so redirected
            return not is_python and path.stat().st_ctime < self._started
        return False  # the tests made it, and have removed it

    def _note(self, paths: Iterable[str]) -> None:
        if lines := "".join(f"{path}\n" for path in paths):
            with self._file.open("ab") as file:
                file.write(os.fsencode(lines))


def _libraries() -> list[str]:
    """Return the shared libraries in this process, also those that ctypes loaded."""
    mapped: list[Any] = getattr(psutil.Process(), "memory_maps", list)()
    return [region.path for region in mapped if _LIBRARY.search(region.path)]
