"""What it takes to reproduce runs. Environment variables and credentials are never read into it."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import msgspec
import psutil
import threadpoolctl

from pytest_heurbench.store.results import Machine

_SECRET_NAME = r"[\w.-]*(?:token|secret|passw|pwd|credential|auth|licen[sc]e|key\b|_key)[\w.-]*"
_SECRET_OPTION = re.compile(rf"--?{_SECRET_NAME}", re.IGNORECASE)
_SECRET_VALUE = re.compile(rf"(?<![\w.-])({_SECRET_NAME}=|env:\w+=).*", re.IGNORECASE | re.DOTALL)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")


def this_machine(workers: int, threads: int | None, facts: Mapping[str, str]) -> Machine:
    """Describe the machine and the process that are about to make runs."""
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return Machine(
        cpu=cpu_name(),
        host=platform.node(),
        cores=usable_cores(),
        memory=psutil.virtual_memory().total,
        os=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=f"{platform.python_implementation()} {platform.python_version()}",
        compiler=platform.python_compiler(),
        packages=_packages(),
        workers=workers,
        threads=max(pools, default=threads),
        tracer=_tracer(),
        facts=dict(facts),
    )


def machine_key(machine: Machine) -> str:
    return hashlib.sha256(msgspec.json.encode(machine)).hexdigest()[:8]


def usable_cores() -> int:
    """Count the cores that this process may use, such as those that Slurm granted it."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cpu_name() -> str:
    if sys.platform == "darwin":
        return (_output("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()).strip()
    if sys.platform != "linux":
        return platform.processor()
    first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", first_core, re.MULTILINE))
    # Clouds give several generations one name, and Arm gives none; the numbers tell them apart.
    numbers = [fields.get(key) for key in ("cpu family", "model", "CPU implementer", "CPU part")]
    name = fields.get("model name", platform.machine())
    return f"{name} ({'/'.join(filter(None, numbers))})" if any(numbers) else name


def git_state(root: Path, sources: Mapping[str, str]) -> tuple[str | None, bool | None]:
    """Return the commit, and whether tracked files or untracked sources differ from it."""
    git = ("git", "--no-optional-locks", "-C", str(root))
    status = _output(*git, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    commit = re.search(r"^# branch\.oid (\w+)", status or "", re.MULTILINE)
    if status is None or commit is None:
        return None, None
    untracked = _output(*git, "ls-files", "-z", "--others", "--exclude-standard") or ""
    changed = any(not line.startswith("#") for line in status.splitlines())
    return commit[1], changed or any(name in sources for name in untracked.split("\0"))


def masked(command: Sequence[str]) -> list[str]:
    """Hide the values of options that are named like secrets, and logins in URLs."""
    words = []
    for previous, word in zip(["", *command], command, strict=False):
        if _SECRET_OPTION.fullmatch(previous) and not word.startswith("--"):
            words.append("***")
        else:
            words.append(_URL_LOGIN.sub("***@", _SECRET_VALUE.sub(r"\1***", word)))
    return words


def _packages() -> dict[str, str]:
    versions: dict[str, str] = {}
    for distribution in metadata.distributions():
        # Parsing whole metadata files, READMEs included, would cost a millisecond each.
        head = (distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or "")[
            :999
        ]
        fields = dict(reversed(re.findall(r"^(Name|Version): (\S+)", head, re.MULTILINE)))
        if len(fields) == 2:
            versions.setdefault(fields["Name"], fields["Version"])
    return dict(sorted(versions.items(), key=lambda pair: pair[0].lower()))


def _tracer() -> str | None:
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    if coverage is not None and coverage.current():
        return "coverage"
    if sys.gettrace():
        return "a debugger or tracer"
    if sys.getprofile():
        return "a profiler"
    if sys.version_info >= (3, 12):
        tools = sys.monitoring.DEBUGGER_ID, sys.monitoring.COVERAGE_ID, sys.monitoring.PROFILER_ID
        return next(filter(None, map(sys.monitoring.get_tool, tools)), None)
    return None


def _output(*argv: str) -> str | None:
    try:
        done = subprocess.run(argv, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
