"""A table of results, and its forms as HTML, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import zip_longest

from twin.report.compared import Compared
from twin.report.quantities import Estimate, Metric, number
from twin.results.tables import FORMULA

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
        # After the end of a row, LaTeX would read these as its arguments.
        **{"[": "{[}", "]": "{]}", "*": "{*}"},
    }
)
_LONG = 24
"""A longer text wraps."""
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    colour: str = ""
    """A policy's."""
    setting: int | None = None
    """The setting that a click opens."""

    @classmethod
    def of(cls, policy: Compared) -> "Text":
        return cls(policy.label + " *" * policy.idealised, policy.style.colour)


@dataclass(frozen=True, slots=True)
class Number:
    estimate: Estimate
    digits: int
    sign: str = ""
    """A plus for a difference."""

    @classmethod
    def of(cls, estimate: Estimate | None, metric: Metric, sign: str = "") -> "Number | None":
        return cls(estimate, metric.digits, sign) if estimate else None

    @property
    def significant(self) -> bool:
        return bool(self.sign) and self.estimate.significant

    def with_margins(self) -> tuple[str, str, str]:
        """The value, and how far its interval reaches above and below it; these are empty without one."""
        value, interval, digits = self.estimate.value, self.estimate.interval, self.digits
        # Rounded to zero, a significant difference would pass for none.
        while self.significant and digits < 6 and not round(value, digits):
            digits += 1
        above, below = (
            (f"{side:z.{digits}f}" for side in (interval[1] - value, value - interval[0]))
            if interval
            else ("", "")
        )
        return f"{value:{self.sign * bool(round(value, digits))}z.{digits}f}", above, below


Cell = Text | Number | None


@dataclass(frozen=True)
class Column:
    head: str
    unit: str = ""
    numeric: bool = False

    @classmethod
    def of(cls, metric: Metric, paired: bool = False) -> "Column":
        return cls(metric.name, metric.difference_unit if paired else metric.unit, numeric=True)


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    names: int = 1
    """How many columns name a row, and so stay in view."""

    @cached_property
    def html(self) -> str:
        """The head and the body. A space, not a break, parts a figure from its interval, for copying."""
        heads = (
            f'<th scope="col"{"" if own.numeric else " class=text"}>{_breakable(own.head)}'
            + f" <small>{_breakable(own.unit)}</small>" * bool(own.unit)
            + "</th>"
            for own in self.columns
        )
        rows = (
            "<tr>" + "".join(_html(cell, at < self.names) for at, cell in enumerate(row)) + "</tr>\n"
            for row in self.rows
        )
        return f"<thead><tr>{''.join(heads)}</tr></thead>\n<tbody>\n{''.join(rows)}</tbody>"

    @cached_property
    def csv(self) -> str:
        """In the units shown. Each end of an interval has a column."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(
            _inert(own.head + f" ({own.unit})" * bool(own.unit) + end)
            for own in self.columns
            for end in (("", " low", " high") if own.numeric else ("",))
        )
        writer.writerows(
            [part for own, cell in zip(self.columns, row, strict=True) for part in _csv(cell, own.numeric)]
            for row in self.rows
        )
        return text.getvalue()

    @cached_property
    def latex(self) -> str:
        """A `tabular`, to be put into the paper's own `table`. It shrinks if it is wider than the line."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cells) + r" \\"

        heads = [[*halves(own.head), *[f"({own.unit})"] * bool(own.unit)] for own in self.columns]
        lines = [
            *(
                f"% {_one_line(text)}"
                for text in (self.title, self.note, r"\usepackage{booktabs,graphicx}")
                if text
            ),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            r"\begin{tabular}{" + "".join("lr"[own.numeric] for own in self.columns) + "}",
            r"\toprule",
            *(line(list(map(_latex_text, row))) for row in zip_longest(*heads, fillvalue="")),
            r"\midrule",
            *(line([_latex(cell) for cell in row]) for row in self.rows),
            r"\bottomrule",
            r"\end{tabular}}",
        ]
        return "\n".join(lines) + "\n"


def halves(head: str) -> list[str]:
    """A long head on two lines, parted at the space, dot or underscore nearest to its middle."""
    parts = [at + 1 for at, character in enumerate(head[:-1]) if character in " ._" and len(head) > 10]
    at = min(parts, key=lambda own: abs(own - len(head) / 2), default=0)
    return [head[:at].strip(), head[at:]] if at else [head]


def _breakable(text: str) -> str:
    """A long key may wrap after its dots and underscores."""
    return re.sub(r"([._])(?=[a-z])", r"\1<wbr>", escape(text))


def _html(cell: Cell, names_row: bool) -> str:
    if cell is None:
        return "<td class=none>&ndash;</td>"
    if isinstance(cell, Number):
        text = number(cell.estimate.value, cell.digits, cell.sign)
        if cell.estimate.interval:
            # Only for a difference does it matter on which side of zero an end lies.
            digits = len(text.partition(".")[2])
            ends = (end if cell.sign else round(end, digits) for end in cell.estimate.interval)
            low, high = (number(end, cell.digits, cell.sign) for end in ends)
            text += f" <small>{low} to {high}</small>"
        return f"<td{' class=significant' * cell.significant}>{text}</td>"
    text = escape(cell.text)
    if cell.colour:
        text = f'<span class=policy><i style="background:{cell.colour}"></i>{text}</span>'
    if cell.setting is not None:
        text = f'<a href="#setting" data-setting={cell.setting}>{text}</a>'
    if names_row:
        return f"<th scope=row class=text>{text}</th>"
    return f'<td class="text{" long" * (len(cell.text) > _LONG and not cell.colour)}">{text}</td>'


def _csv(cell: Cell, numeric: bool) -> list[str]:
    if isinstance(cell, Number):
        ends = cell.estimate.interval or ()
        return [*(f"{value:z.6g}" for value in (cell.estimate.value, *ends)), "", ""][:3]
    return [_inert(cell.text) if cell else "", *["", ""] * numeric]


def _inert(text: str) -> str:
    return "'" + text if re.match(FORMULA, text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _latex(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return _latex_text(cell.text) if cell else "--"
    value, above, below = cell.with_margins()
    value = rf"\mathbf{{{value}}}" if cell.significant else value
    if not above:
        return f"${value}$"
    return rf"${value} \pm {above}$" if above == below else f"${value}^{{+{above}}}_{{-{below}}}$"


def _latex_text(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX)
    return rf"\parbox[t]{{2.6cm}}{{\raggedright {escaped}\strut}}" if len(text) > _LONG else escaped


def _one_line(text: str) -> str:
    return text if text.isprintable() else "".join(own if own.isprintable() else " " for own in text)
