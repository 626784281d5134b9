"""What the figures share: their frame, legend and error bars, and how they are saved."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from twin.report.compared import Compared
from twin.report.quantities import Estimate, Metric
from twin.report.style import COLUMN_IN, PAGE_IN, RC, PolicyStyle

_LEGEND_HANDLE_IN = 0.38
_LEGEND_ROW_IN = 0.135


@dataclass(frozen=True)
class Chart:
    """A finished figure."""

    name: str
    """The stem of its file."""
    caption: str
    figure: Figure
    svg: bytes

    @property
    def wide(self) -> bool:
        return self.figure.get_figwidth() > COLUMN_IN

    @cached_property
    def pdf(self) -> bytes:
        """Made when it is first asked for, which must be within `paper_style`."""
        pdf = io.BytesIO()
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return pdf.getvalue()


def new_figure(
    height_in: float, rows: int = 1, columns: int = 1, wide: bool = True, **subplots: Any
) -> tuple[Figure, np.ndarray]:
    """The figure, and its axes as [row, column]."""
    figure = Figure((PAGE_IN if wide else COLUMN_IN, height_in), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **subplots)


def finish(figure: Figure, name: str, caption: str) -> Chart:
    # Laying out takes as long as drawing, so it is done once for both formats.
    ConstrainedLayoutEngine(wspace=0.05).execute(figure)
    figure.set_layout_engine(None)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return Chart(name, caption, figure, svg.getvalue())


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Below the axes, where it hides nothing. The figure grows to make room."""
    handles, labels = zip(*entries, strict=True)
    font = FontProperties(size=RC["legend.fontsize"])
    widths_in = np.array(
        [text_to_path.get_text_width_height_descent(own, font, False)[0] / 72 for own in labels]
    )
    for rows in range(1, len(labels) + 1):
        # Matplotlib fills a legend column by column, in just this way.
        columns = np.array_split(widths_in, math.ceil(len(labels) / rows))
        if sum(column.max() + _LEGEND_HANDLE_IN for column in columns) <= figure.get_figwidth() - 0.05:
            break
    figure.set_figheight(figure.get_figheight() + rows * _LEGEND_ROW_IN + 0.1)
    figure.legend(handles, labels, loc="outside lower center", ncols=len(columns))


def policy_legend(figure: Figure, policies: Sequence[Compared], lines: bool = True) -> None:
    add_legend(
        figure,
        [
            (Line2D([], [], **(own.style.line if lines else own.style.points)), own.short_label)
            for own in policies
        ],
    )


def plot_estimates(
    axes: Axes,
    places: Sequence[float] | np.ndarray,
    estimates: Sequence[Estimate | None],
    style: PolicyStyle,
    joined: bool = False,
    sideways: bool = False,
) -> None:
    """Markers with their intervals as bars. With `sideways`, the places are on the y axis."""
    values = [own.value if own else np.nan for own in estimates]
    ends = [(*own.interval, np.nan) if own and own.interval else (np.nan,) * 3 for own in estimates]
    order = slice(None, None, -1 if sideways else 1)
    bars, marks = (np.repeat(places, 3), np.ravel(ends))[order], (places, values)[order]
    axes.plot(*bars, color=style.colour, linewidth=0.7, alpha=0.75, zorder=2)
    axes.plot(*marks, zorder=3, **(style.line if joined else style.points))


def possible(limits: tuple[float, float], metric: Metric) -> tuple[float, float]:
    """Axis limits without the impossible values that matplotlib adds around a constant, such as 105%."""
    low, high = max(limits[0], 0), min(limits[1], 100 if metric.unit == "%" else math.inf)
    margin = 0.05 * (high - low)
    return max(limits[0], low - margin), min(limits[1], high + margin)


def shade_groups(span: Callable[..., object], groups: int) -> None:
    """Every second group along an axis, with `Axes.axhspan` or `Axes.axvspan`."""
    for group in range(1, groups, 2):
        span(group - 0.5, group + 0.5, color="#f4f4f4", linewidth=0, zorder=0)


def round_ticks(axis: Axis, low: float, high: float, zero: bool = False) -> None:
    """Plain numbers on a logarithmic axis: 1, 2, 5, 10 or, over many decades, fewer."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 500 else (1,)
    ticks = [step * 10.0**decade for decade in decades for step in steps]
    axis.set_major_locator(FixedLocator([0.0] * zero + [at for at in ticks if 0.999 * low < at <= high]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))
    axis.set_minor_locator(NullLocator())
