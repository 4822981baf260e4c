"""The pytest commands that messages tell users to run."""

from __future__ import annotations

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_ONE_TIME_OPTIONS = ("--heurbench-out", "--heurbench-resume", "--heurbench-rerun")
_PUTTING_OFF = ("--heurbench-no-gates", "--heurbench-no-report")


def command_text(words: Sequence[str]) -> str:
    """Quote a command for this platform's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def replay_command(test: str, seed: int) -> str:
    """Return the command that repeats one run of the item that ``test`` selects."""
    return command_text(["pytest", test, f"--heurbench-replay={seed}"])


def resume_command(command: Sequence[str], folder: Path | str, *, judging: bool = False) -> str:
    """Turn the command that made a folder into the one that continues it, or that judges it."""
    options = (*_ONE_TIME_OPTIONS, "--heurbench-shard") if judging else _ONE_TIME_OPTIONS
    flags = ("--heurbench", *(_PUTTING_OFF if judging else ()))
    words = [
        word
        for previous, word in zip(["", *command], command, strict=False)
        if previous not in options and word.partition("=")[0] not in options and word not in flags
    ]
    return command_text([*words, f"--heurbench-resume={folder}"])
