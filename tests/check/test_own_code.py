"""Whichever way the project is installed, a Python process of each side imports that side."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from check_support import Project

from pytest_heurbench.cli.check.sides import two_sides
from pytest_heurbench.errors import InputError

# As editable installs do it: by the top-level name, or module by module.
FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if file := {mapping!r}.get(name):
            return importlib.util.spec_from_file_location(name, file)
sys.meta_path.insert({position}, Finder)
"""


@pytest.fixture
def site(project, monkeypatch):
    """A folder that is set up like site-packages."""
    site = Project(project.top.parent / "site-packages")
    site.write("sitecustomize.py", f"import site; site.addsitedir({str(site.top)!r})")
    monkeypatch.setenv("PYTHONPATH", str(site.top))
    monkeypatch.syspath_prepend(site.top)
    return site


def package(project, folder):
    """Commit a package that says "old", and make it say "new"."""
    project.write(f"{folder}/__init__.py", "")
    project.write(f"{folder}/core.py", "print('old')")
    project.commit()
    return project.write(f"{folder}/core.py", "print('new')")


def outputs(project, code="import pkg.core", build=None):
    """Return the last line that the code prints on the head and on the reference."""
    with ExitStack() as cleanup:
        *sides, _ = two_sides("main", build, [], project.top.parent / "scratch", cleanup)
        return [
            subprocess.run(
                [sys.executable, "-c", code],
                cwd=side.directory,
                env=side.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ).stdout.splitlines()[-1]
            for side in sides
        ]


def install(site, project, *files):
    for name in files:
        site.write(name, "print('installed')")
    site.write("pkg-1.dist-info/METADATA", "Name: pkg\nVersion: 1\n")
    site.write("pkg-1.dist-info/RECORD", "".join(f"{name},,\n" for name in files))
    site.write("pkg-1.dist-info/direct_url.json", json.dumps({"url": project.top.as_uri()}))


@pytest.mark.parametrize("folder", ["src", "odd/place"])
def test_an_editable_install_by_path(project, site, folder):
    package(project, f"{folder}/pkg")
    site.write("pkg.pth", str(project.top / folder))
    assert outputs(project) == ["new", "old"]


def test_an_editable_install_by_a_tree_of_links(project, site):
    project.write(".gitignore", "build/")
    core = package(project, "odd/place/pkg")
    links = project.top / "build" / "pkg"
    links.mkdir(parents=True)
    for file in core.parent.iterdir():
        (links / file.name).symlink_to(file)
    site.write("pkg.pth", str(links.parent))
    assert outputs(project) == ["new", "old"]


@pytest.mark.parametrize("position", [0, 99])
@pytest.mark.parametrize("folder", ["src", "odd/place"])
def test_an_editable_install_by_import_hook(project, site, folder, position):
    core = package(project, f"{folder}/pkg")
    mapping = {"pkg": str(core.with_name("__init__.py")), "pkg.core": str(core)}
    site.write("finder.py", FINDER.format(mapping=mapping, position=position))
    site.write("pkg.pth", "import finder")
    assert outputs(project) == ["new", "old"]


@pytest.mark.parametrize("folder", ["src", "odd/place"])
def test_an_installed_copy_gives_way_to_the_sources(project, site, folder):
    package(project, f"{folder}/pkg")
    install(site, project, "pkg/__init__.py", "pkg/core.py")
    assert outputs(project) == ["new", "old"]


def test_a_namespace_package_keeps_its_other_parts(project, site):
    package(project, "src/space/pkg")
    install(site, project, "space/pkg/__init__.py", "space/pkg/core.py")
    site.write("space/other.py", "")
    assert outputs(project, "import space.other, space.pkg.core") == ["new", "old"]


@pytest.mark.parametrize("module", ["pkg.built", "built"])
def test_an_installed_build_serves_neither_side(project, site, module):
    package(project, "src/pkg")
    install(site, project, "pkg/__init__.py", "pkg/built.py", "built.py")
    assert all(
        f"No module named {module!r}" in line for line in outputs(project, f"import {module}")
    )


def test_the_reference_lacks_a_module_that_the_change_adds(project, site):
    package(project, "src/pkg")
    project.write("src/pkg/added.py", "print('new')")
    site.write("pkg.pth", str(project.top / "src"))
    new, old = outputs(project, "import pkg.added")
    assert new == "new"
    assert "No module named 'pkg.added'" in old


def test_an_environment_inside_the_checkout_is_shared(project, monkeypatch):
    package(project, "pkg")
    project.write(".venv/pyvenv.cfg", "")
    library = project.write(".venv/lib/site-packages/library.py", "print(__file__)")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))
    assert outputs(project, "import library") == [str(library)] * 2


def test_variables_that_lead_into_the_checkout_lead_to_each_side(project, monkeypatch):
    monkeypatch.setenv("SOLVER", str(package(project, "pkg")))
    assert outputs(project, "import os; exec(open(os.environ['SOLVER']).read())") == ["new", "old"]


def test_a_build_may_install_into_a_folder_of_its_own(project):
    package(project, "pkg")
    build = 'mkdir "$HEURBENCH_BUILT" && cp -r pkg "$HEURBENCH_BUILT" && rm pkg/core.py'
    assert outputs(project, build=build) == ["new", "old"]


def test_a_build_that_installs_into_the_environment_is_refused(project, site):
    package(project, "pkg")
    install(site, project)
    build = f'echo "{{\\"url\\": \\"file://$PWD\\"}}" > {site.top}/pkg-1.dist-info/direct_url.json'
    with pytest.raises(InputError, match="installed pkg into the environment"):
        outputs(project, build=build)


def test_a_build_that_installs_a_program_for_both_sides_is_refused(project, site, monkeypatch):
    package(project, "pkg")
    monkeypatch.setenv("PATH", str(site.top), prepend=os.pathsep)
    with pytest.raises(InputError, match="solve into the environment"):
        outputs(project, build=f"cp pkg/core.py {site.top}/solve")


def test_ignored_programs_stay_behind_and_executable_instances_do_not(project):
    project.write(".gitignore", "local/")
    package(project, "pkg")
    project.write("local/solve", "#!/bin/sh\n").chmod(0o755)
    project.write("local/ft06", "6 6\n").chmod(0o755)
    assert outputs(project, "import os; print(*os.listdir('local'))") == ["ft06"] * 2


def test_a_folder_of_scripts_hides_no_library(project):
    project.write("packaging/version.py", "")
    package(project, "pkg")
    assert outputs(project, "from packaging.version import parse; print(parse('01'))") == ["1"] * 2


def test_a_submodule_is_as_each_side_has_it(project):
    library = Project(project.top.parent / "library")
    library.write("core.py", "print('old')")
    library.commit()
    project.commit()
    project.git("submodule", "add", "-q", library.top, "pkg")
    project.commit()
    submodule = Project(project.top / "pkg")
    submodule.write("core.py", "print('new')")
    submodule.commit()
    assert outputs(project) == ["new", "old"]
    assert [len(p.git("worktree", "list").splitlines()) for p in (project, submodule)] == [1, 1]


def test_data_beside_the_checkout_is_found(project):
    package(project, "pkg")
    Project(project.top.parent).write("data/n1.txt", "an instance")
    assert outputs(project, "print(open('../data/n1.txt').read())") == ["an instance"] * 2


@pytest.mark.parametrize(
    ("file", "note"),
    [(None, "compares a commit with itself"), ("requirements.txt", "the installed dependencies")],
)
def test_it_says_what_the_sides_cannot_differ_in(project, file, note):
    project.write("requirements.txt", "pyvrp==0.13\n")
    project.commit()
    if file:
        project.write(file, "pyvrp==0.14\n")
    with ExitStack() as cleanup:
        *_, notes = two_sides("main", None, [], project.top.parent / "scratch", cleanup)
    assert len(notes) == 2
    assert note in notes[1]
