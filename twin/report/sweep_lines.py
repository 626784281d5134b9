"""The affected figures against each varied key."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from twin.report.chart import Chart, finish, new_figure, plot_estimates, policy_legend, possible
from twin.report.compared import Comparison, value_text, values_text
from twin.report.quantities import CONTINUITY, LOSS, Metric
from twin.report.style import MUTED, shortened
from twin.report.sweep import FigureOf, Sweep

MAX_FIGURES = 3
_MOST_VALUES = 32
_MOST_TICKS = 8
_ABREAST = 3
_UNITS = {
    **{"ms": "ms", "s": "s", "hz": "Hz", "db": "dB", "dbm": "dBm", "m": "m"},
    **{"kmh": "km/h", "mps": "m/s", "deg": "degrees"},
}


def sweep_charts(sweep: Sweep) -> Iterator[Chart]:
    """A figure for each key, with the other keys held as in the best setting."""
    best = sweep.comparisons[sweep.best].setting.values
    drawn = sorted(sweep.varied, key=lambda key: -len(sweep.values_of(key)))[:MAX_FIGURES]
    for number, key in enumerate(filter(drawn.__contains__, sweep.varied), 1):
        held = {other: best[other] for other in sweep.varied if other != key}
        line = [own for own in sweep.comparisons if held.items() <= own.setting.values.items()]
        caption = (
            f"Against {key}" + f", with {values_text(held)} as in setting {sweep.best}" * bool(held) + "."
        )
        caption += " Bars are 95% intervals over drops; those of differences are paired."
        caption += f" Setting {sweep.best} has the best continuity for {sweep.leader.label}."
        if len(line) > _MOST_VALUES:
            caption += f" {_MOST_VALUES} of the {len(line)} values are drawn."
            line = [line[at] for at in np.linspace(0, len(line) - 1, _MOST_VALUES).round().astype(int)]
        if len(drawn) < len(sweep.varied):
            caption += f" Only the {len(drawn)} keys with the most values are drawn."
        name = f"sweep-{number}-{re.sub('[^A-Za-z0-9_]+', '-', key)[:60]}"
        if any(own.setting.ue_slots for own in line):
            yield _against(sweep, key, line, name, values_text(held), caption)


def key_label(key: str, length: int) -> str:
    stem, _, suffix = key.rpartition("_")
    return shortened(f"{stem} ({_UNITS[suffix]})" if stem and suffix in _UNITS else key, length)


def _against(sweep: Sweep, key: str, line: list[Comparison], name: str, title: str, caption: str) -> Chart:
    values = [own.setting.values[key] for own in line]
    numeric = len({float(value) for value in values if type(value) in (int, float)}) == len(values)
    if numeric:
        line, values = sorted(line, key=lambda own: own.setting.values[key]), sorted(values)
    places = np.array(values, float) if numeric else np.arange(len(values), dtype=float)
    logarithmic = numeric and _is_geometric(places)
    policies = {policy.key: policy for own in line for policy in own.policies}
    panels = _panels(sweep)
    rows = len(panels) // _ABREAST
    figure, grid = new_figure(0.5 + 1.7 * rows + 0.4 * (not numeric), rows, _ABREAST, sharex=True)
    scaled = np.log(places) if logarithmic else places
    spread = 0.1 * np.ptp(scaled) if numeric else 0.6
    for axes, (metric, base, figure_of) in zip(grid.flat, panels, strict=True):
        for order, policy in enumerate(policies.values()):
            estimates = [figure_of(own.index, policy.key, metric) for own in line]
            # Side by side, so that the intervals do not hide each other.
            at = scaled + min(spread, 0.6 * np.diff(scaled).min()) * ((order + 0.5) / len(policies) - 0.5)
            plot_estimates(axes, np.exp(at) if logarithmic else at, estimates, policy.style, joined=numeric)
        if base:
            axes.axhline(0, color=MUTED, linewidth=0.8, zorder=1)
            unit = f" ({metric.difference_unit})" * bool(metric.unit)
            axes.set_ylabel(f"{metric.name}{unit}\nminus {base}".replace("per UE-minute", "per UE-min"))
        else:
            axes.set(ylabel=metric.label.replace(" (per", "\n(per"), ylim=possible(axes.get_ylim(), metric))
    figure.align_ylabels()
    for axes in grid[-1]:
        _value_axis(axes, key if len(key) <= 24 else sweep.brief_keys[key], places, values, logarithmic)
    if title:
        figure.suptitle(shortened(title, 110), fontsize=8)
    policy_legend(figure, list(policies.values()), lines=numeric)
    return finish(figure, name, caption + " Policies are set slightly apart along the axis.")


def _panels(sweep: Sweep) -> list[tuple[Metric, str, FigureOf]]:
    """Whole rows of figures, then a row of differences, each with what it is taken from."""
    most = 2 * _ABREAST if len(sweep.varied) == 1 and len(sweep.metrics) >= 2 * _ABREAST else _ABREAST
    own = [(metric, "", sweep.get) for metric in sweep.metrics[:most]]
    paired = [
        (metric, f"that in setting {sweep.best}", sweep.from_setting(sweep.best))
        for metric in sweep.metrics[:_ABREAST]
    ]
    if sweep.reference:
        base = f"that of {shortened(sweep.reference.label, 16)}"
        paired[1:] = [(metric, base, sweep.from_reference) for metric in (CONTINUITY, LOSS)]
    return [*own, *paired]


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
    axes.set_xlabel(key_label(key, 32))
