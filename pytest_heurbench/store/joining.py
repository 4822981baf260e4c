"""Runs from several sources as one study, such as a colleague's table beside a results folder."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import replace

import msgspec

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.rebound import rebound
from pytest_heurbench.store.results import Machine, Results


def joined(first: Results, second: Results, source: str) -> Results:
    """Add the algorithms of ``second``, which was read from ``source``, to ``first``.

    Where both describe an instance, ``first`` holds, so that all gaps have one reference.
    """
    homes = _homes(first, second, source)
    described = {(run.experiment, run.instance): run for run in first.records}
    taken = {run.item for run in first.records}
    folder = first.folder or second.folder
    records = []
    for old in second.records:
        run = msgspec.structs.replace(
            old, experiment=homes[old.experiment], machine=old.machine or source
        )
        if run.item in taken:
            raise InputError(
                f"{source} and an earlier source both hold {run.algorithm!r} on {run.instance!r}. "
                "Rename one of the algorithms. To join shards, use heurbench merge."
            )
        if run.files and second.folder:
            run.files = {
                name: os.path.relpath(second.folder / path, folder)
                for name, path in run.files.items()
            }
        model = described.get((run.experiment, run.instance))
        records.append(_described_as(model, run, source) if model else run)
    plan = [
        msgspec.structs.replace(item, experiment=homes.get(item.experiment, item.experiment))
        for item in second.plan
    ]
    # Naming the unknown machine keeps its times from passing as comparable with known ones.
    unknown = {source: Machine(cpu=f"that of {source}", host=source)} if first.machines else {}
    return replace(
        first,
        records=first.records + records,
        plan=first.plan + plan,
        machines=first.machines | second.machines | unknown,
        invocations=first.invocations + second.invocations,
        folder=folder,
        notes=first.notes + second.notes,
    )


def _homes(first: Results, second: Results, source: str) -> dict[str, str]:
    """Return the experiment that each of the second's joins: by name, or else by its instances."""
    ours, homes = _instances(first), {}
    for name, instances in _instances(second).items():
        candidates = [name] if name in ours else list(ours)
        sharing = [other for other in candidates if ours[other] & instances]
        if not sharing:
            known = sorted(set().union(*(ours[other] for other in candidates)))
            raise InputError(
                f"{name!r} in {source} shares no instance with the earlier runs. It has "
                f"{listed(sorted(instances))}; they have {listed(known)}. Name them alike."
            )
        if len(sharing) > 1:
            raise InputError(
                f"The runs in {source} could belong to {listed(sharing)}. "
                "Say which in a column 'experiment'."
            )
        homes[name] = sharing[0]
    if len(set(homes.values())) < len(homes):
        raise InputError(
            f"The experiments {listed(homes)} in {source} would be pooled. "
            f"Name each like one of the earlier ones: {listed(ours)}."
        )
    return homes


def _instances(results: Results) -> dict[str, set[str]]:
    found = defaultdict(set)
    for run in results.records:
        found[run.experiment].add(run.instance)
    return found


def _described_as(model: RunRecord, run: RunRecord, source: str) -> RunRecord:
    """Give a run the size, features and bounds that the earlier source has for its instance."""
    if run.sense != model.sense:
        raise InputError(
            f"The sense of {run.instance!r} is {run.sense!r} in {source}, but {model.sense!r} "
            "earlier. Give a table a column 'sense'."
        )
    if model.fingerprint and run.fingerprint and model.fingerprint != run.fingerprint:
        raise InputError(f"{run.instance!r} has other content in {source}. Rename one of the two.")
    for name, value in (run.features or {}).items():
        # A table takes a metric that is constant on each instance for a feature.
        if isinstance(value, int | float) and name not in (model.features or ()):
            run.metrics = {**(run.metrics or {}), name: value}
    run.size, run.features = model.size, model.features
    bounds = model.known_lb, model.known_ub
    return run if bounds == (None, None) else rebound(run, bounds)
