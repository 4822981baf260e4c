"""Imports go one way, as docs/contributing.md draws them."""

import ast
from pathlib import Path

import pytest

import pytest_heurbench as hb

PACKAGE = Path(hb.__file__).parent
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")
# Any other top-level module is a foundation, which imports none of these.
LAYERS = [
    *("instances", "capture", "network", "store", "analysis", "gates", "report", "experiment"),
    *("loading", "builtin_report", "publish", "plugin", "cli"),
]


def layer(name):
    return LAYERS.index(name) if name in LAYERS else -1


def imported(node):
    """Yield what a module imports when it runs, at the top or in functions."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_no_module_imports_a_later_layer_and_only_the_plugin_imports_pytest():
    offences = []
    for path in MODULES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imported(ast.parse(path.read_text(encoding="utf-8"))):
            package, part, *_ = [*name.split("."), ""]
            backwards = package == "pytest_heurbench" and layer(part) > layer(own)
            if backwards or (package in ("pytest", "_pytest") and own != "plugin"):
                offences.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert offences == []


@pytest.mark.parametrize("name", hb.__all__)
def test_each_public_name_loads_and_is_in_the_docs(name):
    assert getattr(hb, name) is not None
    pages = (Path(__file__).parents[1] / "docs").glob("*.md")
    assert any(name in page.read_text(encoding="utf-8") for page in pages)
