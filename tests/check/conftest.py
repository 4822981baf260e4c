import multiprocessing.util
import os
import tempfile

import pytest
from check_support import SOLVER, SUITE, Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The toy project, as the current directory. Temporary files go to ../scratch."""
    project = Project(tmp_path / "project")
    project.write("pytest.ini", "[pytest]\naddopts = -p heurbench\n")
    project.write("solver.py", SOLVER)
    project.write("test_toy.py", SUITE)
    (tmp_path / "scratch").mkdir()
    multiprocessing.util.get_temp_dir()  # which lasts as long as this process
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.chdir(project.top)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    # Other installed plugins would double the cost of each start.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return project
