"""What pytest loads in every project: options, the marker and two fixtures.

It imports the engine only once an option, a marked test or a gate calls for it.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_heurbench.experiment import Experiment
    from pytest_heurbench.plugin.engine import Engine

ENGINE = pytest.StashKey["Engine"]()

_FLAGS = {
    "": "run every algorithm on every instance and seed, then the gates; store and report it",
    "-no-report": "write no figures and no HTML",
    "-no-gates": "make and store the runs, and leave the gates for a later --heurbench-resume",
    "-update-baseline": "write these runs to the baseline; the regression gate only reports",
}
_VALUES = {
    "-out": ("DIR", "where the results go (default: a new folder under .heurbench/)"),
    "-seeds": ("N", "use this many seeds where the marker gives a count"),
    "-replay": ("SEED", "run this seed alone, in process, and store nothing"),
    "-baseline": ("PATH", "gate against this baseline file or results folder"),
    "-resume": ("DIR", "run only what this results folder lacks, then the gates"),
    "-rerun": ("NAMES", "on resuming, the algorithms to run afresh: a,b or all or none"),
    "-shard": ("K/N", "run the K-th of N shares of the items; gates wait for heurbench merge"),
}
_PATH_OPTIONS = ("--heurbench-out", "--heurbench-baseline", "--heurbench-resume")
_INI = {
    "results": (".heurbench", "the folder in which new results folders are made"),
    "baseline": ("", "the baseline, which must then exist (default: heurbench-baseline.json)"),
    "seeds": ("10", "the number of seeds where the marker gives none"),
    "alpha": ("0.01", "the chance of a false alarm from all regression gates together"),
    "figure_formats": ("svg", "the formats of figures/: any of svg, pdf and png"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("heurbench", "experiments on heuristics (each implies --heurbench)")
    for name, purpose in _FLAGS.items():
        group.addoption(f"--heurbench{name}", action="store_true", default=None, help=purpose)
    for name, (metavar, purpose) in _VALUES.items():
        group.addoption(f"--heurbench{name}", metavar=metavar, help=purpose)
    for name, (default, purpose) in _INI.items():
        parser.addini(f"heurbench_{name}", purpose, default=default)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    from pytest_heurbench import hookspecs

    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start again with ``--heurbench-resume=DIR`` for ``--heurbench-resume DIR``, and the like.

    pytest chooses the root directory before it knows our options, and takes such a path for a
    place with tests. One outside the project would cost it its settings and its baseline.
    """
    call = config.invocation_params
    words: list[str] = []
    for word in map(str, call.args):
        is_path = words and words[-1] in _PATH_OPTIONS
        if is_path and not (call.dir / word).resolve().is_relative_to(call.dir):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return pytest.main(words, call.plugins) if len(words) < len(call.args) else None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "heuristic(instances, seeds=10, algorithms=None, ...): "
        "run this test for each algorithm, instance and seed",
    )
    if is_requested(config):
        _engine(config)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if _is_gate(metafunc):
        _engine(metafunc.config).collection.note_gate(metafunc)
    elif marker := metafunc.definition.get_closest_marker("heuristic"):
        _engine(metafunc.config).collection.parametrize(metafunc, marker)


@pytest.hookimpl(wrapper=True, tryfirst=True)  # outside plugins that replace the items
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    made = yield
    engine = collector.config.stash.get(ENGINE, None)
    return engine.collection.adopt(collector, made) if engine else made


@pytest.fixture
def experiment(request: pytest.FixtureRequest) -> Experiment:
    """This file's experiment. Asking for it makes a test a gate, which runs after the runs."""
    __tracebackhide__ = True
    return _engine(request.config).judging().experiment_for(request.node)


@pytest.fixture
def experiments(request: pytest.FixtureRequest) -> Mapping[str, Experiment]:
    """All experiments by name. Asking for them makes a test a gate, which runs after the runs."""
    __tracebackhide__ = True
    return _engine(request.config).judging().experiments_for(request.node)


def is_requested(config: pytest.Config) -> bool:
    """Say whether any ``--heurbench`` option was given."""
    return any(config.getoption(f"--heurbench{name}") is not None for name in (*_FLAGS, *_VALUES))


def _is_gate(metafunc: pytest.Metafunc) -> bool:
    """Say whether the test reaches our fixtures, and not a project's own of the same name."""
    for name in ("experiment", "experiments"):
        for definition in reversed(metafunc._arg2fixturedefs.get(name, ())):
            if definition.func.__module__ == __name__:
                return True
            if name not in definition.argnames:
                break
    return False


def _engine(config: pytest.Config) -> Engine:
    if ENGINE not in config.stash:
        from pytest_heurbench.plugin.engine import Engine

        config.stash[ENGINE] = Engine(config, requested=is_requested(config))
    return config.stash[ENGINE]
