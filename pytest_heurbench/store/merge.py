"""Joining the results folders of shards."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.plan import PlannedItem, seeds_of
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.code_version import changed_sources
from pytest_heurbench.store.conditions import Conditions
from pytest_heurbench.store.folder import StoredRuns, read_runs
from pytest_heurbench.store.folder_writer import FolderWriter
from pytest_heurbench.store.manifest import Manifest, read_manifest, write_manifest


@dataclass
class Merge:
    """Several folders' runs as one, with what stands against joining them."""

    manifest: Manifest = field(default_factory=Manifest)
    stored: StoredRuns = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)  # any of these forbids writing
    notes: list[str] = field(default_factory=list)
    _files: dict[str, Path] = field(default_factory=dict)  # path inside a folder -> that folder
    _instances: dict[tuple[str, str], str | None] = field(default_factory=dict)  # fingerprints
    _folders: list[Path] = field(default_factory=list)

    def add(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        stored, notes = read_runs(folder, manifest)
        self.notes += [f"{folder}: {note}" for note in notes]
        earlier = listed(self._folders, 3)
        if edited := changed_sources(self.manifest.sources, manifest.sources):
            self.conflicts.append(
                f"{folder} was made by other code than {earlier}: {listed(edited)} differ. "
                "Resume the outdated ones from the present code, with --heurbench-rerun."
            )
        if clashes := self._add_runs(folder, stored):
            self.conflicts.append(
                f"{folder} conflicts with {earlier}: {listed(clashes)}. Leave out one of them."
            )
        self.manifest.sources |= manifest.sources
        self.manifest.machines |= manifest.machines
        self._add_plan(manifest.plan)
        self.manifest.invocations += manifest.invocations
        for experiment, bounds in manifest.corrected_bounds.items():
            self.manifest.corrected_bounds.setdefault(experiment, {}).update(bounds)
        self._folders.append(folder)

    def missing(self) -> list[str]:
        """Name the shards and the planned runs that no folder holds, and that were not skipped."""
        calls = self.manifest.invocations
        shards = {call.shard for call in calls if call.shard}
        lines = []
        for total in sorted({total for _, total in shards}):
            if absent := [f"{k}/{total}" for k in range(1, total + 1) if (k, total) not in shards]:
                lines.append(f"Missing shards: {listed(absent, 20)}.")
        skipped = {item for call in calls for item in call.skipped}
        lacking = [
            f"{item.algorithm} on {item.instance}"
            for item in self.manifest.plan
            if item.selected and item.key not in skipped
            for _ in set(seeds_of(item.instance, item.seeds)) - {*self.stored.get(item.key, ())}
        ]
        if lacking:
            names = listed(dict.fromkeys(lacking), 10)
            lines.append(f"Missing {counted(len(lacking), 'run')}: {names}.")
        return lines

    def write(self, folder: Path) -> None:
        for source in self._folders:
            if folder.resolve().is_relative_to(source.resolve()):
                raise InputError(f"{folder} lies in the input {source}. Name a new folder.")
        writer = FolderWriter.new(folder)
        try:
            for name, source in self._files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, folder / name, follow_symlinks=False)
            for runs in self.stored.values():
                writer.append_all(runs.values())
            self.manifest.invocations = [
                msgspec.structs.replace(call, runs_file=writer.runs_file, replaces=[])
                for call in self.manifest.invocations
            ]
            write_manifest(folder, self.manifest)  # last, so that half a merge is no folder
        finally:
            writer.close()

    def _add_plan(self, plan: list[PlannedItem]) -> None:
        """Plan the most that any folder planned, so that their order does not matter."""
        joined = {item.key: item for item in self.manifest.plan}
        for item in plan:
            rivals = item, joined.get(item.key, item)
            joined[item.key] = max(rivals, key=lambda rival: (rival.selected, rival.run_count))
        self.manifest.plan = list(joined.values())

    def _add_runs(self, folder: Path, stored: StoredRuns) -> list[str]:
        clashes = []
        for item, runs in stored.items():
            experiment, algorithm, instance = item
            kept = self.stored.setdefault(item, {})
            sample = next(iter(runs.values()))
            known = self._instances.setdefault((experiment, instance), sample.fingerprint)
            if known != sample.fingerprint:
                clashes.append(f"{instance} has other content")
            elif kept and (
                changes := Conditions.of(sample).changes_since(next(iter(kept.values())))
            ):
                clashes.append(f"{algorithm} on {instance} has another {listed(changes)}")
            for seed, run in runs.items():
                twin = kept.setdefault(seed, run)
                if twin is run and run.files:
                    self._files.update(dict.fromkeys(run.files.values(), folder))
                elif twin is not run and _outcome(twin) != _outcome(run):
                    clashes.append(
                        f"{algorithm} on {instance}, seed {seed}, gave {_outcome(twin)} "
                        f"and {_outcome(run)}"
                    )
        return list(dict.fromkeys(clashes))


def _outcome(run: RunRecord) -> str:
    """Describe what a run found. Times and further metrics differ between honest repeats."""
    return str(run.objective) if run.status == "ok" else f"{run.objective} ({run.status})"
