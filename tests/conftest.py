import contextlib
import importlib
import os
import pkgutil
from pathlib import Path

import pytest
from hypothesis import settings

import pytest_heurbench

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark data."""
    folder = os.environ.get("HEURBENCH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HEURBENCH_DATA does not name the folder of public benchmark data")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _suites_under_test(monkeypatch):
    # They must not write to the summary page of the CI job that runs them.
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    # Python would take an edit of the same length, within the same second, for no change.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)


@pytest.fixture(scope="session")
def _imported():
    """Import ahead what pytester would drop after each run; C extensions load only once."""
    for module in pkgutil.walk_packages(pytest_heurbench.__path__, "pytest_heurbench."):
        if not module.name.endswith("__main__"):
            with contextlib.suppress(ImportError):
                importlib.import_module(module.name)
    for name in ("numpy.random", "scipy.special", "scipy.optimize", "matplotlib.figure"):
        importlib.import_module(name)


@pytest.fixture
def pytester(_imported, pytester, monkeypatch):
    # pytest-asyncio warns in every project without its settings, and older pytest-rerunfailures
    # leaves threads spinning after a session with workers. Their own tests switch them back on.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:asyncio -p no:rerunfailures")
    return pytester
