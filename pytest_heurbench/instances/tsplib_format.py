"""The layout that TSPLIB and CVRPLIB files share: ``KEY : value`` lines, then sections."""

from __future__ import annotations

import re

import numpy as np

from pytest_heurbench.errors import listed
from pytest_heurbench.instances.distances import FUNCTIONS, MAX_MATRIX, Distances
from pytest_heurbench.instances.source import Array, Passage, frozen, line_error, quoted

__tracebackhide__ = True

_KEYWORD = re.compile(r"\n[^\S\n]*([A-Za-z]\w*)[^\S\n]*(:?)")
# EDGE_WEIGHT_FORMAT -> whether the values fill the lower triangle row by row, and the diagonal
_TRIANGLES = {
    "LOWER_ROW": (True, False),
    "LOWER_DIAG_ROW": (True, True),
    "UPPER_ROW": (False, False),
    "UPPER_DIAG_ROW": (False, True),
    "UPPER_COL": (True, False),
    "UPPER_DIAG_COL": (True, True),
    "LOWER_COL": (False, False),
    "LOWER_DIAG_COL": (False, True),
}


class Entries(dict[str, Passage]):
    """The text after each keyword of a file."""

    def __init__(self, file: Passage) -> None:
        super().__init__()
        self._file = file
        text = "\n" + file.text
        keywords = list(_KEYWORD.finditer(text))
        starts = [*(keyword.start() for keyword in keywords), len(text)]
        _require_empty(Passage(file.path, text[: starts[0]], 0))
        line = 1 + text.count("\n", 0, starts[0])
        for keyword, end in zip(keywords, starts[1:], strict=True):
            key, body = keyword[1].upper(), text[keyword.end() : end]
            if key == "EOF":
                break
            if key in self and key != "COMMENT":
                raise line_error(file.path, line, f"{key} appears for the second time.")
            if key.endswith("_SECTION"):
                self[key] = Passage(file.path, body, line)
            else:
                value, _, rest = body.partition("\n")
                if not keyword[2]:
                    _require_empty(Passage(file.path, f"{keyword[1]} {value}", line))
                if rest:
                    _require_empty(Passage(file.path, rest, line + 1))
                self[key] = Passage(file.path, value.strip(), line)
            line += 1 + body.count("\n")

    def __missing__(self, key: str) -> Passage:
        problem = f"the file ends without {key}. Is it cut short, or in another format?"
        raise self._file.split_last()[1].error(problem)

    def choice(self, key: str, supported: list[str]) -> str:
        """Return a keyword's value, which some files follow with a remark."""
        word = "".join(self[key].text.upper().split()[:1])
        if word not in supported:
            raise self[key].error(
                f"{key} {quoted(word)} is not supported here. Supported: {listed(supported, 20)}."
            )
        return word

    def header(self, types: list[str]) -> tuple[int, str]:
        """Check the problem's type, and return the number of nodes and the weight type."""
        if "TYPE" in self:
            self.choice("TYPE", types)
        kind = self.choice("EDGE_WEIGHT_TYPE", [*FUNCTIONS, "EXPLICIT"])
        dimension = self["DIMENSION"]
        nodes = dimension.count(dimension.number("DIMENSION"), "DIMENSION")
        if kind == "EXPLICIT":
            dimension.count(nodes, "DIMENSION of an explicit matrix", MAX_MATRIX)
            self.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
        return nodes, kind

    def by_node(self, section: str, nodes: int, columns: int, what: str) -> Array:
        """Return a section with one line for each node, in the order of the nodes' numbers."""
        table = self[section].table(nodes, 1 + columns, f"node and {what}")
        expected = np.arange(1, nodes + 1)
        if (table[:, 0] != expected).any():
            order = np.argsort(table[:, 0], kind="stable")
            wrong = table[order, 0] != expected - (table[order[0], 0] == 0)
            if wrong.any():
                problem = f"the nodes must be numbered from 1 to {nodes:,}, each once."
                raise self[section].error(problem, int(order[wrong.argmax()]))
            table = table[order]
        return table[:, 1:]

    def nodes_in(self, section: str, nodes: int | None = None) -> Array:
        """Return the nodes that a section lists before its closing -1, counted from 0."""
        values = self[section].stream()
        ends = np.flatnonzero(values == -1)
        values = values[: ends[0]] if len(ends) else values
        if ((values < 1) | (values > (nodes or len(values))) | (values % 1 != 0)).any():
            raise self[section].error(f"{section} must list nodes from 1 to DIMENSION.")
        return values.astype(np.int64) - 1

    def distances(self, nodes: int, kind: str) -> Distances:
        """Return the distances that the coordinates or the explicit weights define."""
        if kind != "EXPLICIT":
            axes = FUNCTIONS[kind][0]
            points = self.by_node("NODE_COORD_SECTION", nodes, axes, "coordinates")
            return Distances(kind, frozen(points))
        layout = self.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
        section, what = self["EDGE_WEIGHT_SECTION"], f"weights ({layout} of {nodes:,} nodes)"
        if layout == "FULL_MATRIX":
            return Distances(kind, frozen(section.stream(nodes**2, what).reshape(nodes, nodes)))
        lower, diagonal = _TRIANGLES[layout]
        weights = section.stream(nodes * (nodes + (1 if diagonal else -1)) // 2, what)
        triangle = np.tri(nodes, k=0 if diagonal else -1, dtype=bool)
        triangle = triangle if lower else triangle.T
        matrix = np.zeros((nodes, nodes))
        matrix[triangle] = matrix.T[triangle] = weights
        return Distances(kind, frozen(matrix))


def ends_well(nodes: int, kind: str, end: Passage) -> bool:
    """Say whether a file ends as a whole one does: with the last node's line, or with EOF."""
    rows = [words for _, words in end.rows()]
    if kind == "EXPLICIT":
        return rows[-1:] == [["EOF"]]
    return [words[0] for words in rows if len(words) > 1][-1:] == [str(nodes)]


def _require_empty(passage: Passage) -> None:
    for line, words in passage.rows()[:1]:
        problem = (
            f"expected 'KEY : value' or a section's name, but found {quoted(' '.join(words))}."
        )
        raise line_error(passage.path, line, problem)
