"""Tables for pdfLaTeX, XeLaTeX or LuaLaTeX, with booktabs."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pytest_heurbench.file_names import file_stem
from pytest_heurbench.report.model import Cell, Table

# Points: the article class's column of two, its one-column text, and its two columns together.
_COLUMN, _TEXT, _PAGE = 229, 345, 469
# Points, in \footnotesize: three classes of characters, and the space between two columns.
_NARROW, _USUAL, _WIDE, _PADDING = 3.1, 4.5, 7.0, 8
_BOLD = 1.15
_ROWS_A_FLOAT = 40
_FLOATS_IN_WAITING = 12  # LaTeX stops with an error when too many wait for a page
_SHRINK = (
    r"\providecommand{\resizebox}[3]{#3}%",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_MATHS = {
    **dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK.split(), strict=True)),
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi",
    "Ψ": "Psi", "Ω": "Omega", "∞": "infty", "±": "pm", "×": "times", "·": "cdot",
    "≤": "leq", "≥": "geq", "≈": "approx", "→": "rightarrow",
}  # fmt: skip
_SYMBOLS = {
    **{symbol: rf"${{\{name}}}$" for symbol, name in _MATHS.items()},
    **{symbol: f"\\{symbol}" for symbol in "#$%&_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # or they would be arguments of \\
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}", "ο": "o", "−": "$-$", "–": "--", "—": "---", "…": r"\ldots{}",
    "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}",
    "æ": r"\ae{}", "œ": r"\oe{}", "µ": r"\textmu{}", "’": "'",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
                    "`'^~=u.\"rHvc", strict=True))  # fmt: skip
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹ⁿᵃ"
_SPECIAL = re.compile(rf"[{_RAISED}]+|-(?=-)|(?<![^ (\[])-(?=\d)|[^A-Za-z0-9 .,:;()/+=-]")
_POWER = re.compile(r"\\textasciicircum\{\}(n|-?[\d.]+)")
_EXPONENT = re.compile(r"(?<=\d)e([-+]\d+)")


def escape(text: str) -> str:
    """Return LaTeX that prints the text."""
    return _SPECIAL.sub(_replacement, unicodedata.normalize("NFC", " ".join(text.split())))


def tables_latex(tables: Iterable[Table]) -> str:
    """Render tables as floats for ``\\input``. One too wide or long for a page is continued."""
    floats: list[str] = []
    uses: Counter[str] = Counter()
    for table in tables:
        label = file_stem(table.title).lower().replace("_", "-")
        uses[label] += 1
        floats += _floats(table, label if uses[label] == 1 else f"{label}:{uses[label]}")
    for index in range(_FLOATS_IN_WAITING, len(floats), _FLOATS_IN_WAITING):
        floats[index] = "\\clearpage\n" + floats[index]
    opening = r"% Needs \usepackage{booktabs}, and graphicx to shrink wide tables."
    return "\n\n".join([opening, *floats]) + "\n"


def _replacement(match: re.Match[str]) -> str:
    text = match[0]
    if text == "-":
        return "-{}" if match.string[match.end()] == "-" else "$-$"
    if text[0] in _RAISED:
        return f"$^{{{unicodedata.normalize('NFKC', text).replace('−', '-')}}}$"
    if text in _SYMBOLS:
        return _SYMBOLS[text]
    if text.isascii() and text.isprintable():
        return text
    letter, *accents = list(unicodedata.normalize("NFD", text))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    code = f"{{[U+{ord(text):04X}]}}"  # pdfLaTeX would stop at the character itself
    return rf"\ifdefined\Umathchar {text}\else{code}\fi{{}}" if text.isprintable() else code


def _floats(table: Table, label: str) -> Iterator[str]:
    widths = [_column_width(table, column) for column in range(len(table.columns))]
    caption = rf"\caption{{{escape(f'{table.title}. {table.caption}')}}}\label{{tab:{label}}}"
    for columns in _column_groups(widths):
        width = sum(widths[column] for column in columns)
        kind = "table*" if width > _COLUMN else "table"
        for start in range(0, len(table.rows), _ROWS_A_FLOAT):
            tabular = _tabular(table, table.rows[start : start + _ROWS_A_FLOAT], columns)
            yield "\n".join([
                rf"\begin{{{kind}}}[tp]",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                caption,
                r"\smallskip",
                *([*_SHRINK, *tabular[:-1], tabular[-1] + "}"] if width > _TEXT else tabular),
                rf"\end{{{kind}}}",
            ])  # fmt: skip
            caption = rf"\caption{{{escape(table.title)} (continued).}}"


def _column_width(table: Table, column: int) -> float:
    cells = {(row[column].text, row[column].best) for row in table.rows}
    cells |= {(line, False) for line in _heading_lines(table.columns[column])}
    return _PADDING + max(_width(text) * (_BOLD if bold else 1) for text, bold in cells)


def _width(text: str) -> float:
    narrow = len(re.findall(r"[][ .,:;()_fijlrst]", text))
    wide = len(re.findall(r"[^][ .,:;()_/0-9a-ln-vx-z]|(?<=\d)e(?=[-+])", text))
    return _NARROW * narrow + _WIDE * wide + _USUAL * (len(text) - narrow - wide)


def _column_groups(widths: Sequence[float]) -> list[list[int]]:
    """Split the columns evenly into the fewest groups that fit the page, each led by the first."""
    rest = len(widths) - 1
    groups = [[0]]
    for count in range(1, rest + 1):
        starts = [1 + rest * number // count for number in range(count + 1)]
        groups = [[0, *range(start, stop)] for start, stop in pairwise(starts)]
        if all(len(own) == 2 or sum(widths[c] for c in own) <= _PAGE for own in groups):
            break
    return groups


def _heading_lines(title: str) -> list[str]:
    """Break a long column title after its middlemost space or underscore."""
    breaks = [match.end() for match in re.finditer("[ _](?=.)", title)]
    if len(title) <= 12 or not breaks:
        return [title]
    middle = min(breaks, key=lambda position: abs(2 * position - len(title)))
    return [title[:middle].rstrip(), title[middle:]]


def _tabular(table: Table, rows: Sequence[Sequence[Cell]], columns: list[int]) -> list[str]:
    numeric = table.numeric
    sides = ["r" if numeric[column] else "l" for column in columns]
    titles = []
    for column, side in zip(columns, sides, strict=True):
        lines = r"\\".join(map(escape, parts := _heading_lines(table.columns[column])))
        titles.append(rf"\shortstack[{side}]{{{lines}}}" if len(parts) > 1 else lines)
    return [
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        " & ".join(titles) + r" \\",
        r"\midrule",
        *(" & ".join(_cell(row[column]) for column in columns) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _cell(cell: Cell) -> str:
    text = escape(cell.text)
    if cell.value is not None:  # a number, so ^ and e mean powers
        text = _POWER.sub(lambda found: f"$^{{{found[1]}}}$", text)
        text = _EXPONENT.sub(lambda found: rf"${{\times}}10^{{{int(found[1])}}}$", text)
    return rf"\textbf{{{text}}}" if cell.best else text
