"""One JUnit XML file for ``heurbench check``: the items of all rounds, then the gates."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, parse

from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.plugin.check.messages import OWN_GATES

_TAGS = {"failed": "failure", "cannot judge": "failure", "not gated": "skipped"}
_COUNTS = {"errors": "error", "failures": "failure", "skipped": "skipped"}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, rounds: Iterable[Path], verdicts: Iterable[Verdict]) -> None:
    """Join pytest's files. An item shows its last round, as a failure ends the rounds."""
    cases: dict[tuple[str | None, str | None], Element] = {}
    for file in rounds:
        for case in parse(file).iter("testcase"):
            key = case.get("classname"), case.get("name")
            if key in cases:
                case.set("time", f"{_seconds([case, cases[key]]):.3f}")
            if key[0] != OWN_GATES:
                cases[key] = case
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="heurbench check")
    suite.extend([*cases.values(), *map(_case, verdicts)])
    suite.attrib.update(tests=str(len(suite)), time=f"{_seconds(suite):.3f}")
    for count, tag in _COUNTS.items():
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _case(verdict: Verdict) -> Element:
    experiment, gate, summary, text = (
        _NOT_XML.sub("\ufffd", text)
        for text in (verdict.experiment, verdict.gate, verdict.summary, str(verdict))
    )
    case = Element("testcase", classname=experiment, name=gate, time="0")
    if tag := _TAGS.get(verdict.outcome):
        SubElement(case, tag, message=summary).text = text
    else:
        SubElement(case, "system-out").text = text
    return case


def _seconds(cases: Iterable[Element]) -> float:
    return sum(float(case.get("time", 0)) for case in cases)
