"""This invocation's results folder: opening or resuming it, and storing each run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.plan import ItemKey
from pytest_heurbench.plugin.messages import Collected
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord
from pytest_heurbench.store import resume
from pytest_heurbench.store.code_version import changed_sources
from pytest_heurbench.store.environment import git_state, machine_key, masked
from pytest_heurbench.store.folder import StoredRuns, read_runs, results_of
from pytest_heurbench.store.folder_writer import FolderWriter, runs_file_name
from pytest_heurbench.store.manifest import MANIFEST, Manifest, read_manifest, write_manifest
from pytest_heurbench.store.results import Invocation, Machine, Results

_XFAILED = "XFailed"  # how the message of a run that called pytest.xfail() begins


class Recorder:
    """Owns the folder. A dry one, for ``--collect-only``, reads it but writes nothing."""

    def __init__(self, settings: Settings, command: list[str], dry: bool) -> None:
        self._settings = settings
        self._command = command
        self._dry = dry
        self._writer: FolderWriter | None = None
        self._manifest = Manifest()
        self.stored_failures: list[RunRecord] = []  # of earlier invocations
        self._has_unplanned_seeds = False
        if folder := settings.resume:
            if (folder / MANIFEST).exists():
                self._writer = None if dry else FolderWriter(folder)
                self._manifest = read_manifest(folder)
            elif not folder.is_dir() or any(path.name[0] != "." for path in folder.iterdir()):
                raise InputError(
                    f"There are no results to resume in {folder}. Check the path, or start with "
                    "--heurbench-out. An empty folder starts afresh."
                )
        if (folder := settings.resume or settings.out) and not dry and not self._writer:
            self._writer = FolderWriter.new(folder)

    @property
    def folder(self) -> Path | None:
        """The results folder, once it holds a manifest."""
        return self._writer.path if self._writer and self._manifest.invocations else None

    def open(self, collected: Collected) -> dict[ItemKey, list[int]]:
        """Write the plan down before any run. Return the seeds that are stored already."""
        settings, manifest = self._settings, self._manifest
        stored: StoredRuns = {}
        replaced: list[ItemKey] = []
        if settings.resume and manifest.invocations:
            stored, _ = read_runs(settings.resume, manifest)
            keys = [item.key for item in collected.plan]
            conditions = dict(zip(keys, collected.conditions, strict=True))
            replaced = resume.items_to_replace(
                manifest, stored, collected.sources, conditions, settings.rerun
            )
            for item in replaced:
                del stored[item]
            resume.correct_bounds(manifest, stored, conditions)
            plan = resume.merged_plan(manifest.plan, collected.plan)
            self._has_unplanned_seeds = bool(resume.drop_unplanned_seeds(stored, plan))
            self._note_failures(settings.resume, stored, collected)
        # A mistyped path or -k must not use up the folder.
        if not self._dry and (self.folder or any(item.selected for item in collected.plan)):
            self._begin(collected, replaced)
        return {item: list(runs) for item, runs in stored.items()}

    def admit(self, collected: Collected) -> None:
        """Note a further worker's machine, unless its copy of the project differs."""
        if self.folder is None:
            return
        if edited := changed_sources(self._manifest.sources, collected.sources):
            raise InputError(
                f"A worker on {collected.machine.host} has other sources than the first: "
                f"{listed(edited)}. Give all workers the same code, and resume."
            )
        if machine_key(collected.machine) not in self._manifest.machines:
            self._add(collected.machine)
            write_manifest(self.folder, self._manifest)

    def store(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        assert self._writer is not None
        self._writer.append(record, files)

    def note_skipped(self, items: list[ItemKey]) -> None:
        if items and self.folder:
            self._manifest.invocations[-1].skipped = items
            write_manifest(self.folder, self._manifest)

    def results(self, collected: Collected, covers: Callable[[str], bool]) -> Results:
        """Read the runs back, as ``hb.load`` would, less items and seeds that left the suite."""
        if self.folder is None:
            return Results(records=[], plan=collected.plan)
        manifest = self._manifest
        stored, notes = read_runs(self.folder, manifest)
        current = {item.key for item in collected.plan}
        gone = {item.key for item in manifest.plan if item.key not in current and covers(item.file)}
        plan = [item for item in manifest.plan if item.key not in gone]
        left_out = sum(len(stored.pop(item, ())) for item in gone)
        if self._has_unplanned_seeds:
            left_out += resume.drop_unplanned_seeds(stored, plan)
        if left_out:
            runs = counted(left_out, "stored run")
            notes.append(f"Left out: {runs} of items or seeds no longer in the suite.")
        return replace(results_of(self.folder, manifest, stored, notes), plan=plan)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _note_failures(self, folder: Path, stored: StoredRuns, collected: Collected) -> None:
        must_pass = set(collected.share).difference(collected.expected_to_fail)
        selected = {item: dict(runs) for item, runs in stored.items() if item in must_pass}
        self.stored_failures = [
            run
            for run in results_of(folder, self._manifest, selected, []).records
            if run.status in FAILS_THE_ITEM and not str(run.message).startswith(_XFAILED)
        ]

    def _begin(self, collected: Collected, replaced: list[ItemKey]) -> None:
        settings, manifest = self._settings, self._manifest
        commit, dirty = git_state(settings.root, collected.sources)
        writer = self._writer = self._writer or FolderWriter.dated(settings.results_parent)
        writer.runs_file = runs_file_name(len(manifest.invocations) + 1)
        invocation = Invocation(
            runs_file=writer.runs_file,
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            command=masked(self._command),
            commit=commit,
            dirty=dirty,
            shard=settings.shard,
            replaces=replaced,
        )
        manifest.plan = resume.merged_plan(manifest.plan, collected.plan)
        manifest.sources |= collected.sources
        self._add(collected.machine)
        manifest.invocations.append(invocation)
        write_manifest(writer.path, manifest)

    def _add(self, machine: Machine) -> None:
        self._manifest.machines[machine_key(machine)] = machine
