"""``heurbench report``: the report again, from stored runs alone."""

from __future__ import annotations

import argparse
import atexit
import gc
import runpy
import sys
from pathlib import Path

import pluggy

from pytest_heurbench import builtin_report, hookspecs
from pytest_heurbench.cli.source_arguments import add_source_arguments, read_sources
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.publish import FIGURES, PAGE, SUMMARY, publish, terminal_summary
from pytest_heurbench.report.judgement import read_judgement
from pytest_heurbench.report.style import COLUMN_WIDTH, FIGURE_FORMATS, require_width
from pytest_heurbench.store.manifest import MANIFEST
from pytest_heurbench.store.rebound import with_bounds

_HOOKS = ("pytest_heurbench_figures", "pytest_heurbench_sections")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="DIR",
        help="default: the results folder, or NAME-report for other sources")  # fmt: skip
    add("--format", action="append", metavar="LIST",
        help="of the figures, such as pdf or svg,pdf,png (default: svg)")  # fmt: skip
    add("--width", type=float, default=COLUMN_WIDTH, metavar="INCHES",
        help="of the figures (default: %(default)s, one column of two)")  # fmt: skip
    add("--bounds", type=Path, metavar="FILE", help="measure gaps from this table of bounds")
    add("--hooks", type=Path, metavar="FILE",
        help="a conftest.py whose figures and sections to add")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    """Exit with 1 if a figure or a section failed; the verdicts do not count."""
    formats, width = _formats(arguments.format or ["svg"]), require_width(arguments.width)
    atexit.register(gc.freeze)  # a last search for garbage would add a tenth to the time
    hook = _hook(arguments.hooks)
    results, (source, *further) = read_sources(arguments), arguments.results
    stored = not further and results.folder and (results.folder / MANIFEST).exists()
    home = results.folder if stored else None
    judgement, notes = read_judgement(home) if home else None, list(results.notes)
    if arguments.bounds:
        results, judgement = with_bounds(results, arguments.bounds), None
        notes.append(
            f"Gaps are measured from {arguments.bounds.name}, and no gate has judged them."
        )
    experiments = experiments_of(results)
    if judgement and not judgement.covers([each.table for each in experiments.values()]):
        judgement = None
        notes.append(
            "The runs changed after the gates judged them. --heurbench-resume judges again."
        )
    folder = arguments.output or home or Path(f"{source.resolve().stem}-report")
    folder.mkdir(parents=True, exist_ok=True)
    failures = publish(
        experiments, folder, notes=notes, hook=hook, full=True, formats=formats, width=width,
        verdicts=judgement.verdicts if judgement else [],
        sections=judgement.sections if judgement else {},
        judged=False,
    )  # fmt: skip
    print("\n".join(terminal_summary(experiments, notes)))
    if (folder / PAGE).exists():
        print(f"Report: {folder / PAGE}\nBeside it: {SUMMARY} and {FIGURES}/")
    for line in failures:
        print(line, file=sys.stderr)
    return 1 if failures else 0


def _formats(lists: list[str]) -> list[str]:
    names = [name.strip(" .").lower() for text in lists for name in text.split(",")]
    for name in set(names) - set(FIGURE_FORMATS):
        raise InputError(unknown("figure format", name, FIGURE_FORMATS))
    return list(dict.fromkeys(names))


def _hook(file: Path | None) -> pluggy.HookRelay:
    manager = pluggy.PluginManager("pytest")
    manager.add_hookspecs(hookspecs)
    manager.register(builtin_report)
    if file:
        sys.path.insert(0, str(file.resolve().parent))  # as pytest does for a conftest.py
        names = runpy.run_path(str(file))
        found = {name: builtin_report.hookimpl(names[name]) for name in _HOOKS if name in names}
        if not found:
            raise InputError(f"{file} defines neither {' nor '.join(_HOOKS)}.")
        manager.register(type("Hooks", (), found))
    return manager.hook
