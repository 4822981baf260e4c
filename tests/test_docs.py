"""Every code block in the docs runs. docs/contributing.md describes the conventions."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DIRECTIVE = re.compile(r"^<!-- (\w+):?(.*?)-->", re.MULTILINE)

# Untitled Python blocks share a namespace, so one interpreter runs all the steps of a page.
DRIVER = """
import json, pathlib, subprocess, sys
sys.path.insert(0, "")
namespace = {"__name__": "__main__"}
for line, language, options, title, code in json.load(sys.stdin):
    print(f"--- the block at line {line}", flush=True)
    if title:
        pathlib.Path(title).parent.mkdir(parents=True, exist_ok=True)
        pathlib.Path(title).write_text(code, encoding="utf-8")
    elif language == "python":
        exec(compile(code, f"the block at line {line}", "exec"), namespace)
    else:
        done = subprocess.run(["bash", "-ec", code], stdin=subprocess.DEVNULL)
        assert bool(done.returncode) == ("fails" in options), f"exit code {done.returncode}"
"""


def steps_of(text):
    steps = []
    for block in BLOCK.finditer(text):
        language, options, code = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        title = re.search(r'title="(.+?)"', options)
        assert title or language in ("python", "sh", "text"), f"nothing runs the block at {line}"
        if language != "text" or title:
            steps.append((line, language, options.split(), title and title[1], code))
    return [step for step in steps if "setup" not in step[2]]


@pytest.mark.docs
@pytest.mark.parametrize(
    "page", [p for p in PAGES if steps_of(p.read_text())], ids=lambda p: p.stem
)
def test_the_code_blocks_run(page, tmp_path, request):
    text = page.read_text()
    folder = tmp_path / "project"
    directives = [(name, words.split()) for name, words in DIRECTIVE.findall(text)]
    if any(name == "example" for name, _ in directives):
        junk = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(ROOT / "example_project", folder, ignore=junk)
    folder.mkdir(exist_ok=True)
    for name, words in directives:
        for word in words:
            if name == "data":
                (folder / word).symlink_to(request.getfixturevalue("data") / word)
            if name == "needs" and not (importlib.util.find_spec(word) or shutil.which(word)):
                pytest.skip(f"{word} is not installed")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-c", DRIVER],
        input=json.dumps(steps_of(text)),
        cwd=folder,
        env=environment | {"PATH": path, "MPLBACKEND": "agg"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
