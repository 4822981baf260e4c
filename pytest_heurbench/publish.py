"""What a session leaves for people: the terminal's summary, summary.md, the page and figures/."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pluggy

from pytest_heurbench.errors import InputError
from pytest_heurbench.experiment import Experiment
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.report.content.context import environment_section
from pytest_heurbench.report.content.front import Front, front_of
from pytest_heurbench.report.content.remarks import machine_remarks
from pytest_heurbench.report.judgement import write_judgement
from pytest_heurbench.report.mishaps import Mishaps
from pytest_heurbench.report.model import Section
from pytest_heurbench.report.style import COLUMN_WIDTH
from pytest_heurbench.report.text.summary import summary_markdown
from pytest_heurbench.report.text.terminal import experiment_lines, wrapped
from pytest_heurbench.store.atomic import write_atomically

SUMMARY, PAGE, FIGURES = "summary.md", "report.html", "figures"


def terminal_summary(experiments: Mapping[str, Experiment], notes: Sequence[str]) -> list[str]:
    """Return each experiment's summary and then the notes, within 80 columns."""
    tables, mishaps = [experiment.table for experiment in experiments.values()], Mishaps()
    lines: list[str] = []
    for table in tables:
        with mishaps.guarding(f"The summary of {table.name!r}"):
            lines += [*experiment_lines(table), ""]
    return lines + wrapped([*machine_remarks(tables), *notes, *mishaps.lines])


def publish(
    experiments: Mapping[str, Experiment],
    folder: Path,
    *,
    verdicts: Sequence[Verdict],
    sections: Mapping[str, Sequence[Section]],
    notes: Sequence[str],
    hook: pluggy.HookRelay,
    full: bool,
    formats: Sequence[str] = ("svg",),
    width: float = COLUMN_WIDTH,
    judged: bool = True,
) -> list[str]:
    """Write summary.md, and with ``full`` the page and the figures. Return lines on what failed.

    ``judged`` says that the gates have just run, so that their verdicts are stored too.
    """
    tables, mishaps = [experiment.table for experiment in experiments.values()], Mishaps()
    if judged:
        with mishaps.guarding("Storing the verdicts"):
            write_judgement(folder, tables, verdicts, sections)
    with mishaps.guarding("The report"):
        (folder / PAGE).unlink(missing_ok=True)  # it would show an earlier session's verdicts
        front = front_of(tables, verdicts, sections, notes)
        _write(folder / SUMMARY, summary_markdown(front, tables, sections, mishaps))
        if full:
            with _undisturbed():
                page = _page(experiments, front, sections, hook, mishaps, folder, formats, width)
            _write(folder / PAGE, page)
    return wrapped(mishaps.lines)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Draw without the garbage collector, which would walk every run again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings():
            # A project that makes warnings errors means its own, not matplotlib's.
            warnings.simplefilter("ignore", DeprecationWarning)
            yield
    finally:
        if collecting:
            gc.enable()


def _page(
    experiments: Mapping[str, Experiment],
    front: Front,
    sections: Mapping[str, Sequence[Section]],
    hook: pluggy.HookRelay,
    mishaps: Mishaps,
    folder: Path,
    formats: Sequence[str],
    width: float,
) -> str:
    from pytest_heurbench.report.page.html import page_html
    from pytest_heurbench.report.page.parts import Workshop

    workshop, parts = Workshop(folder / FIGURES, formats, width, mishaps), []
    for name, experiment in experiments.items():
        figures = _ask(hook.pytest_heurbench_figures, experiment, _named, mishaps)
        added = _ask(hook.pytest_heurbench_sections, experiment, _listed, mishaps)
        parts.append(workshop.part(experiment.table, figures, [*added, *sections.get(name, ())]))
    front.notes.extend(mishaps.lines)
    tables = [experiment.table for experiment in experiments.values()]
    return page_html(front, parts, environment_section(tables))


def _ask(
    hook: pluggy.HookCaller,
    experiment: Experiment,
    entries: Callable[[Any], Iterable[Any]],
    mishaps: Mishaps,
) -> list[Any]:
    """Gather the plugins' answers. They are asked one by one, so that one's error spares the rest.

    Only pluggy can run wrappers, so with one of those all are asked at once.
    """
    plugins = hook.get_hookimpls()[::-1]
    what = f"{hook.name} for {experiment.name!r}"
    answers: list[Any] = []
    found: list[Any] = []
    if any(plugin.wrapper or plugin.hookwrapper for plugin in plugins):
        with mishaps.guarding(what):
            answers, plugins = hook(experiment=experiment), []
    for plugin in plugins:
        with mishaps.guarding(what):
            if not (plugin.wrapper or plugin.hookwrapper):
                answers.append(plugin.function(*[experiment] * len(plugin.argnames)))
    for answer in answers:
        with mishaps.guarding(what):
            found += entries(answer) if answer is not None else ()
    return found


def _named(answer: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(answer, Mapping):
        raise InputError(f"It returned a {type(answer).__name__}. Return {{name: figure}}.")
    return answer.items()


def _listed(answer: Any) -> Iterable[Any]:
    return [answer] if isinstance(answer, Section) else list(answer)


def _write(path: Path, text: str) -> None:
    write_atomically(path, text.encode(errors="replace"))
