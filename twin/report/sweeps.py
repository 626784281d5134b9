"""The key metrics against each varied key."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from twin.metrics.pool import REFERENCE
from twin.report.chart import Chart, finish, new_figure, plot_estimates, policy_legend, possible
from twin.report.compared import (
    CONTINUITY,
    LOSS,
    OVERHEAD,
    THROUGHPUT,
    Comparison,
    value_text,
    values_text,
)
from twin.report.style import shortened

MAX_FIGURES = 12
_MOST_TICKS = 8
_PANELS = (
    (CONTINUITY, False),
    (LOSS, False),
    (OVERHEAD, False),
    (CONTINUITY, True),
    (LOSS, True),
    (THROUGHPUT, False),
)
_UNITS = {
    **{"ms": "ms", "s": "s", "hz": "Hz", "db": "dB", "dbm": "dBm", "m": "m"},
    **{"kmh": "km/h", "mps": "m/s", "deg": "degrees"},
}


def sweep_charts(comparisons: Sequence[Comparison]) -> Iterator[Chart]:
    """A figure for each key and each choice of the other keys' values; of very many, an even sample."""
    varied = [
        key
        for key in comparisons[0].setting.values
        if len({value_text(own.setting.values[key]) for own in comparisons}) > 1
    ]
    number = count(1)
    for key in varied:
        slices: dict[str, list[Comparison]] = {}
        for own in comparisons:
            held = {other: value for other, value in own.setting.values.items() if other != key}
            slices.setdefault(values_text(held), []).append(own)
        room = min(max(MAX_FIGURES // len(varied), 1), len(slices))
        for place in np.linspace(0, len(slices) - 1, room).round().astype(int):
            held_text, line = list(slices.items())[place]
            caption = f"Against {key}" + f", with {held_text}" * bool(held_text) + "."
            caption += " Bars are 95% intervals over drops; those of differences are paired."
            if room < len(slices):
                caption += f" {room} of {len(slices)} such cuts are drawn; summary.csv has all settings."
            name = f"sweep-{next(number)}-{re.sub('[^A-Za-z0-9_]+', '-', key)[:60]}"
            if any(own.setting.ue_slots for own in line):
                yield _against(key, line, name, held_text, caption)


def _against(key: str, line: list[Comparison], name: str, title: str, caption: str) -> Chart:
    values = [own.setting.values[key] for own in line]
    numeric = len({float(value) for value in values if type(value) in (int, float)}) == len(values)
    if numeric:
        line, values = sorted(line, key=lambda own: own.setting.values[key]), sorted(values)
    places = np.array(values, float) if numeric else np.arange(len(values), dtype=float)
    logarithmic = numeric and _is_geometric(places)
    policies = {policy.key: policy for own in line for policy in own.policies}
    # The same policy throughout, or the lines would join differences from different things.
    references = [own.reference for own in line if own.reference]
    reference = next((own for own in references if own.key == REFERENCE), next(iter(references), None))
    panels = [(metric, paired) for metric, paired in _PANELS if reference or not paired]
    figure, grid = new_figure(4.0 if numeric else 4.4, 2, len(panels) // 2, sharex=True)
    scaled = np.log(places) if logarithmic else places
    spread = 0.1 * np.ptp(scaled) if numeric else 0.6
    for axes, (metric, paired) in zip(grid.flat, panels, strict=True):
        for order, policy in enumerate(policies.values()):
            own = [next((one for one in each.policies if one.key == policy.key), None) for each in line]
            estimates = [
                None if one is None else one.versus(reference, metric) if paired else one.get(metric)
                for one in own
            ]
            # Side by side, so that the intervals do not hide each other.
            at = scaled + min(spread, 0.6 * np.diff(scaled).min()) * ((order + 0.5) / len(policies) - 0.5)
            plot_estimates(axes, np.exp(at) if logarithmic else at, estimates, policy.style, joined=numeric)
        if paired and reference:
            axes.axhline(0, color=reference.style.colour, linewidth=0.8, zorder=1)
            axes.set_ylabel(
                f"{metric.name} minus that of\n{shortened(reference.label, 18)} ({metric.difference_unit})"
            )
        else:
            axes.set(ylabel=metric.label, ylim=possible(axes.get_ylim(), metric))
    figure.align_ylabels()
    for axes in grid[-1]:
        _value_axis(axes, key, places, values, logarithmic)
    if title:
        figure.suptitle(shortened(title, 110), fontsize=8)
    policy_legend(figure, list(policies.values()), lines=numeric)
    return finish(figure, name, caption + " Policies are set slightly apart along the axis.")


def _is_geometric(values: np.ndarray) -> bool:
    """Whether they are more evenly spaced on a logarithmic axis."""
    if len(values) < 3 or values[0] <= 0:
        return False
    plain, logarithmic = (np.diff(own).min() / np.ptp(own) for own in (values, np.log(values)))
    return logarithmic > 1.5 * plain


def _value_axis(axes: Axes, key: str, places: np.ndarray, values: list[object], logarithmic: bool) -> None:
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    scaled = np.log(places) if logarithmic else places
    ticks = [0]
    for index in range(1, len(places)):
        if scaled[index] - scaled[ticks[-1]] >= np.ptp(scaled) / (_MOST_TICKS + 1):
            ticks.append(index)
    labels = [shortened(value_text(values[index]), 20) for index in ticks]
    crowded = (max(map(len, labels)) + 1) * np.ptp(scaled) / np.diff(scaled[ticks]).min() > 24
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(places[ticks], labels, **slant)
    stem, _, suffix = key.rpartition("_")
    label = f"{stem} ({_UNITS[suffix]})" if stem and suffix in _UNITS else key
    axes.set_xlabel(shortened(label, 32))
