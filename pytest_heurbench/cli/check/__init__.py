"""``heurbench check``: the regression gate in rounds of seeds, which stop once it is decided."""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType

import pluggy

from pytest_heurbench.cli.check.junit import write_junit
from pytest_heurbench.cli.check.rounds import Side, run_round
from pytest_heurbench.cli.check.verdicts import failed_runs, unmeasured_reference, verdict_on_runs
from pytest_heurbench.cli.compare import announce
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.gates import advice
from pytest_heurbench.gates.comparison import Comparison
from pytest_heurbench.gates.matching import uncollected_entries
from pytest_heurbench.gates.sequential import LOOKS, PAIRED_LOOKS, Progress, take_look
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.publish import publish
from pytest_heurbench.report.comparison import comparison_sections
from pytest_heurbench.store.folder import read_folder
from pytest_heurbench.store.manifest import read_manifest
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.sources import read_results

_REFERENCE_FOLDER = "reference"
_STOPPING = [getattr(signal, s) for s in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, s)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--against", metavar="REF", help="run this git commit too, in place of a stored baseline")
    add("--build", metavar="COMMAND", help="with --against: a shell command that builds each side")
    add("--markdown", type=Path, metavar="FILE", help="write the comparison for a pull request")
    add("pytest", nargs="*", metavar="-- PYTEST ARGS", help="such as paths, -k, -n or --junitxml")
    parser.epilog = (
        "Unit tests and other gates are left to pytest. Exits with 0 if it passed, 1 on a "
        "regression or a failed run, and 2 if it could not judge."
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.against == "":
        raise InputError("--against is empty. Give it a branch, tag or commit.")
    if arguments.build and not arguments.against:
        raise InputError("--build builds the two sides of --against REF. Add that, or build first.")
    with _tidy() as cleanup:
        temporary = tempfile.TemporaryDirectory(prefix="heurbench-", ignore_cleanup_errors=True)
        scratch = Path(cleanup.enter_context(temporary)).resolve()
        check = _Check(arguments.markdown)
        try:
            check.set_up(arguments, scratch, cleanup)
            check.run_rounds()
        except InputError as error:
            cause, *output = str(error).splitlines()
            check.others.append(verdict_on_runs("cannot judge", cause, *output))
        return check.conclude()


class _Check:
    """The sides, and the verdicts so far."""

    def __init__(self, markdown: Path | None) -> None:
        self.others: list[Verdict] = []  # on anything but a regression
        self._markdown = markdown
        self._sides: list[Side] = []
        self._notes: list[str] = []
        self._advice = advice.USUAL
        self._progress: Progress | None = None
        self._baseline, self._results = Results(records=[]), Results(records=[])

    def set_up(self, arguments: argparse.Namespace, scratch: Path, cleanup: ExitStack) -> None:
        if arguments.against:
            from pytest_heurbench.cli.check.sides import two_sides

            ref, build = arguments.against, arguments.build
            self._advice = advice.for_commit(ref)
            *self._sides, self._notes = two_sides(ref, build, arguments.pytest, scratch, cleanup)
        else:
            words, environment = arguments.pytest, dict(os.environ)
            here = Side(scratch=scratch, directory=Path(), arguments=words, environment=environment)
            self._sides = [here]

    def run_rounds(self) -> None:
        head, *references = self._sides
        only = None
        for look in PAIRED_LOOKS if references else LOOKS:
            if only != []:
                subject = counted(len(only), "undecided algorithm") if only else "each algorithm"
                print(f"heurbench: {look.seeds} seeds of {subject}", flush=True)
                run_round(self._sides, look.seeds, only)
                self._read(head, references)
            alpha = head.receipts[0].alpha
            progress = take_look(
                self._baseline,
                self._results,
                look,
                self._progress,
                alpha=alpha,
                advice=self._advice,
            )
            self._progress = progress
            if self.others or not progress.undecided:
                return
            # A deterministic algorithm or a used-up list of seeds has no more runs to give.
            growing = {item.key[:2] for item in self._results.plan if item.run_count == look.seeds}
            only = [key for key in progress.undecided if key in growing]

    def conclude(self) -> int:
        """Print and store the verdicts, and return the exit code."""
        comparison = self._progress.comparison if self._progress else Comparison(())
        if not self.others and all(v.outcome == "not gated" for v in comparison.verdicts):
            cause = "No selected algorithm has runs on both sides, so nothing was compared."
            self.others.append(verdict_on_runs("cannot judge", cause))
        verdicts = [*comparison.verdicts, *self.others]
        receipts = [receipt for side in self._sides for receipt in side.receipts]
        if receipts and (junit := receipts[0].junit):
            write_junit(Path(junit), self._sides[0].junit_files(), verdicts)
            print(f"JUnit XML of all rounds and gates: {_shown(Path(junit))}")
        files = [self._markdown] if self._markdown else []
        if self._results.records:
            self._notes += self._account()
            files.append(self._store(comparison, verdicts) / "comparison.md")
        return announce(comparison, self.others, self._notes, files)

    def _read(self, head: Side, references: list[Side]) -> None:
        results = read_folder(head.folder)
        results.plan = read_manifest(head.folder).plan  # with the experiments that were left out
        self.others += failed_runs(head, references)
        for reference in references:
            self._baseline = read_folder(reference.folder)
            for verdict in unmeasured_reference(reference, self._baseline, results):
                print(f"pytest's output on {reference.name} ends:\n{reference.log()}")
                self.others.append(verdict)
        if path := head.receipts[0].baseline:
            if not self._baseline.records:
                self._baseline = read_results(Path(path))
                self._advice = advice.for_baseline(_shown(Path(path), Path(head.receipts[0].root)))
                self._notes.append(f"Baseline: {_shown(Path(path))}")
            results.plan += self._unseen_entries(head)
        self._results = results

    def _unseen_entries(self, head: Side) -> list[PlannedItem]:
        collected, root = head.collected, Path(head.receipts[0].root)

        def covers(file: str) -> bool:
            return file in collected.whole_files or not (root / file).exists()

        plan, skipped = collected.plan, collected.skipped_files
        return uncollected_entries(self._baseline, plan, covers, skipped)[1]

    def _account(self) -> Iterator[str]:
        """Yield what was and was not judged, with how many runs, and where they are."""
        head, results = self._sides[0], self._results
        seeds: dict[tuple[str, str], int] = {}
        for run in results.records:
            seeds[run.item[:2]] = max(seeds.get(run.item[:2], 0), run.repeat + 1)
        each = listed((f"{name} {count}" for (_, name), count in sorted(seeds.items())), 20)
        made = counted(len(results.records), "run")
        for reference in self._sides[1:]:
            made += f", and {len(self._baseline.records):,} of {reference.name}"
        yield f"Made {made}. Seeds on each instance: {each}."
        for reference in self._sides[1:]:
            if reference.failed:
                tests = listed(reference.failed, 3)
                yield f"Some runs failed on {reference.name}, and count as its worst: {tests}."
        unselected = {item.key for item in results.plan if not item.selected}
        if count := len(unselected.intersection(run.item for run in self._baseline.records)):
            yield f"Not run, so not judged: {counted(count, 'pair')} of algorithm and instance."
        gates = len(head.collected.gap_gates) + len(head.collected.written_gates)
        others = f" and {counted(gates, 'other gate')}" if gates else ""
        yield f"Not judged here: unit tests{others}. pytest --heurbench runs them."
        yield f"Results: {_shown(head.folder)}"

    def _store(self, comparison: Comparison, verdicts: list[Verdict]) -> Path:
        """Leave the verdicts and the reference's runs in the results folder, and return it."""
        folder = self._sides[0].folder
        for reference in self._sides[1:]:
            shutil.copytree(reference.folder, folder / _REFERENCE_FOLDER, dirs_exist_ok=True)
        experiments = {n: e for n, e in experiments_of(read_folder(folder)).items() if len(e.table)}
        sections = comparison_sections(comparison.algorithms)
        self._notes += publish(
            experiments, folder, verdicts=verdicts, sections=sections, notes=[],
            hook=pluggy.HookRelay(), full=False,
        )  # fmt: skip
        return folder


def _shown(path: Path, start: Path | None = None) -> Path:
    start = start or Path.cwd()
    return path.relative_to(start) if path.is_relative_to(start) else path


@contextmanager
def _tidy() -> Iterator[ExitStack]:
    """Yield a stack that unwinds after a signal too, and that no second signal cuts short."""

    def deafen() -> None:
        for number in _STOPPING:
            signal.signal(number, signal.SIG_IGN)

    def stop(number: int, frame: FrameType | None) -> None:
        deafen()
        print("heurbench check: stopped, with no verdict.", file=sys.stderr)
        raise SystemExit(128 + number)

    with ExitStack() as stack:
        for number in _STOPPING:
            if (handler := signal.getsignal(number)) != signal.SIG_IGN:  # nohup ignores one
                signal.signal(number, stop)
            stack.callback(signal.signal, number, handler)
        try:
            yield stack
        finally:
            deafen()
