"""From marked tests to items: one for each algorithm and instance, and one for each ``max_gap``."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import pytest

from pytest_heurbench.capture.case import Case
from pytest_heurbench.errors import InputError
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.plan import ItemKey, PlannedItem
from pytest_heurbench.plugin.collecting.marker import Marker
from pytest_heurbench.plugin.collecting.variants import short_id, variant_name
from pytest_heurbench.plugin.messages import GapGate
from pytest_heurbench.plugin.settings import Settings
from pytest_heurbench.record import Sense

PAIR = "heurbench_pair"  # a parameter that no test requests, so every test gets its items
_RUN_FIXTURES = ("instance", "algorithm", "run", "network")
_MOST_BASELINE_SEEDS = 40
_DETERMINISM_CHECKS = 3


@dataclass(frozen=True, slots=True)
class Entry:
    """A collected item that makes runs."""

    case: Case
    planned: PlannedItem


ENTRY = pytest.StashKey[Entry]()
WRITTEN_GATE = pytest.StashKey[bool]()
GAP_GATE = pytest.StashKey[GapGate]()


class GapGateHandle(pytest.Item):
    """Stands for a ``max_gap`` gate while tests are selected; the controller runs the real one."""

    def runtest(self) -> None:
        raise AssertionError("Handles are taken out of the session before anything runs.")


class Collection:
    """Sees every marked test and gate before ``-k``, ``-m`` or ``--lf`` filter them."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.entries: dict[ItemKey, Entry] = {}
        self.gate_ids: set[str] = set()
        self._settings = settings
        self._making: Marker | None = None  # of the test whose items pytest is making
        self._making_gate = False
        self._senses: dict[str, Sense] = {}
        self._instances: dict[tuple[str, str], Instance] = {}
        by_name = config.getoption("keyword") or any("[" in arg for arg in config.args)
        filtered = by_name or config.getoption("deselect") or config.getoption("lf", False)
        self._smallest_only = not (settings.measuring or settings.replay is not None or filtered)

    def note_gate(self, metafunc: pytest.Metafunc) -> None:
        if "run" in metafunc.fixturenames and metafunc.definition.get_closest_marker("heuristic"):
            with _as_collection_error(metafunc.definition.name):
                raise InputError(
                    "It asks for both run and experiment, but a gate runs after all the runs. "
                    "Move what needs the experiment to a test of its own."
                )
        self._making, self._making_gate = None, True

    def parametrize(self, metafunc: pytest.Metafunc, mark: pytest.Mark) -> None:
        self._making, self._making_gate = None, False
        with _as_collection_error(metafunc.definition.name):
            marker = Marker.read(mark)
            ours = [name for name in _RUN_FIXTURES if name != "algorithm" or marker.algorithms]
            _require_fitting_fixtures(metafunc, ours)
        algorithms = marker.algorithms or {metafunc.definition.name.removeprefix("test_"): None}
        instances = marker.instances
        if self._smallest_only:  # plain pytest need not pay for items that it would deselect
            instances = [min(instances, key=size_order)]
        requested = [name for name in ours if name in metafunc.fixturenames]
        values, ids = [], []
        for instance in instances:  # outermost, so that its data is loaded once
            for name, algorithm in algorithms.items():
                given = {"instance": instance, "algorithm": algorithm}
                values.append([(name, instance), *map(given.get, requested)])
                ids.append(f"{name}-{instance.name}" if marker.algorithms else instance.name)
        metafunc.fixturenames.append(PAIR)
        metafunc.parametrize([PAIR, *requested], values, ids=ids)
        self._making = marker

    def pytest_make_parametrize_id(self, val: object, argname: str) -> str | None:
        return short_id(argname, val) if self._making else None

    def adopt(self, collector: pytest.Collector, made: Any) -> Any:
        """Take note of the items that pytest made of one test, and add its ``max_gap`` gates."""
        marker, is_gate = self._making, self._making_gate
        self._making, self._making_gate = None, False
        if not isinstance(made, list) or not made or not isinstance(made[0], pytest.Function):
            return made
        if is_gate:
            for item in made:
                item.stash[WRITTEN_GATE] = True
                item.add_marker("heuristic")
                self.gate_ids.add(item.nodeid)
        if (
            marker is None
            or not hasattr(made[0], "callspec")
            or PAIR not in made[0].callspec.params
        ):
            return made
        with _as_collection_error(made[0].originalname):
            bases = dict(self._enter(item, marker) for item in made)
            marker.require_known_names({*bases, *bases.values()})
            gates = self._gap_gates(collector, made, marker, bases)
        return [*made, *gates] if self._settings.measuring else made

    def _enter(self, item: pytest.Function, marker: Marker) -> tuple[str, str]:
        """Add an item to the plan. Return its algorithm's name with and without the variant."""
        base, instance = cast(tuple[str, Instance], item.callspec.params[PAIR])
        ours = {PAIR, *_RUN_FIXTURES} - (set() if marker.algorithms else {"algorithm"})
        parameters = {k: v for k, v in item.callspec.params.items() if k not in ours}
        algorithm = variant_name(base, parameters, "-".join(item.callspec._idlist[1:]))
        experiment = marker.experiment or default_experiment(item)
        case = marker.case(experiment, algorithm, base, instance)
        max_slowdown = marker.setting("max_slowdown", 1, algorithm, base, instance)
        planned = PlannedItem(
            experiment=experiment,
            algorithm=algorithm,
            instance=instance.name,
            test=item.nodeid,
            # A deterministic algorithm's times still scatter.
            seeds=self._seeds(marker, once=case.deterministic and max_slowdown is None),
            size=instance.size,
            features=dict(instance.features) or None,
            tolerance=marker.setting("tolerance", 0, algorithm, base, instance) or 0.0,
            max_slowdown=max_slowdown,
            anytime=marker.anytime,
        )
        self._require_consistent(case, planned)
        item.stash[ENTRY] = self.entries[planned.key] = Entry(case, planned)
        return algorithm, base

    def _seeds(self, marker: Marker, *, once: bool) -> int | list[int]:
        settings = self._settings
        # An update is the one moment at which a false claim of determinism can be found out.
        proofs = _DETERMINISM_CHECKS if settings.update_baseline else 1
        if isinstance(marker.seeds, list):
            return marker.seeds[:proofs] if once else marker.seeds
        if once:
            return proofs
        count = marker.seeds or settings.default_seeds
        if settings.update_baseline:
            count = max(count, min(4 * count, _MOST_BASELINE_SEEDS))
        return settings.seeds or count

    def _require_consistent(self, case: Case, planned: PlannedItem) -> None:
        twin = self.entries.get(planned.key)
        if twin and twin.planned.test != planned.test:
            raise InputError(
                f"{planned.algorithm!r} on {planned.instance!r} is in the experiment "
                f"{planned.experiment!r} twice: {twin.planned.test} and {planned.test}. "
                "Rename one, or give one test an experiment= of its own."
            )
        if case.sense and self._senses.setdefault(case.experiment, case.sense) != case.sense:
            raise InputError(
                f"The experiment {case.experiment!r} would be both minimised and maximised. "
                "Give this test an experiment= of its own."
            )
        first = self._instances.setdefault((case.experiment, planned.instance), case.instance)
        if first is not case.instance:
            if not self._same_instance(first, case.instance):
                raise InputError(
                    f"Two different instances in the experiment {case.experiment!r} are named "
                    f"{first.name!r}. Rename one, or give this test an experiment= of its own."
                )
            self._instances[case.experiment, planned.instance] = case.instance

    def _same_instance(self, first: Instance, second: Instance) -> bool:
        if (first.size, first.features) != (second.size, second.features):
            return False
        if not self._settings.measuring:  # fingerprints may have to load the data
            return True
        same = first.fingerprint == second.fingerprint
        first.release()
        second.release()
        return same

    def _gap_gates(
        self,
        collector: pytest.Collector,
        items: list[pytest.Function],
        marker: Marker,
        bases: dict[str, str],
    ) -> list[GapGateHandle]:
        handles = []
        for algorithm, base in bases.items():
            limit = marker.setting("max_gap", -math.inf, algorithm, base)
            if limit is None:
                continue
            # The name lets `file::test` and `-k algorithm` select the gate with its runs.
            name = f"{items[0].originalname}[max_gap-{algorithm}]"
            nodeid = f"{collector.nodeid}::{name}"
            handle = GapGateHandle.from_parent(collector, name=name, nodeid=nodeid)
            handle.own_markers.extend(items[0].own_markers)
            handle.stash[GAP_GATE] = GapGate(
                nodeid=nodeid,
                experiment=items[0].stash[ENTRY].case.experiment,
                algorithm=algorithm,
                instances=[instance.name for instance in marker.instances],
                at_most=limit,
            )
            self.gate_ids.add(nodeid)
            handles.append(handle)
        return handles


def default_experiment(item: pytest.Item) -> str:
    """Return the name of the experiment of a test file whose markers name none."""
    return item.path.stem.removeprefix("test_")


def size_order(instance: Instance) -> float:
    return math.inf if instance.size is None else instance.size


@contextmanager
def _as_collection_error(test: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.Collector.CollectError(f"{test}: {error}") from None


def _require_fitting_fixtures(metafunc: pytest.Metafunc, ours: list[str]) -> None:
    parametrized: set[str] = set()
    for mark in metafunc.definition.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        parametrized.update(names.replace(",", " ").split() if isinstance(names, str) else names)
    if "seed" in parametrized:
        raise InputError(
            "Parametrizing seed would make each seed an algorithm of its own. "
            "Give the marker seeds=[...], and read run.seed."
        )
    for name in parametrized.intersection(ours):
        raise InputError(f"The marker supplies {name}. Take it out of parametrize, or rename it.")
    definitions = metafunc._arg2fixturedefs
    if "algorithm" in metafunc.fixturenames and "algorithm" not in {
        *ours,
        *parametrized,
        *definitions,
    }:
        raise InputError("It asks for algorithm, but the marker has none. Add algorithms=[...].")
    for name, (*_, definition) in definitions.items():
        wanted = set(ours).intersection(definition.argnames)
        if wanted and definition.scope != "function":
            raise InputError(
                f"The {definition.scope}-scoped fixture {name!r} asks for {min(wanted)}, which "
                "changes from run to run. Give it function scope, or load the data once with "
                "hb.Instance(name, load=...)."
            )
