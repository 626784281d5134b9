"""The affected figures over a grid of two varied keys."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from twin.report.chart import Chart, finish, new_figure
from twin.report.compared import Compared, value_text, values_text
from twin.report.quantities import TIE, Metric, number
from twin.report.style import INK, shortened
from twin.report.sweep import Sweep
from twin.report.sweep_lines import key_label

_PANELS, _ABREAST = 6, 3
_MOST_NUMBERED = 8, 5
"""Rows and columns. A larger grid gets a colour bar instead."""
_MOST_FRAMED = 40
_MOST_TICKS = 8
_COLOURS = "YlOrBr"


def heat_maps(sweep: Sweep) -> Iterator[Chart]:
    """For the leader and the reference, over the two keys with the most values."""
    if len(sweep.varied) < 2:
        return
    across, up = sorted(sweep.varied, key=lambda key: -len(sweep.values_of(key)))[:2]
    if len(sweep.values_of(across)) > _MOST_NUMBERED[1]:
        across, up = up, across
    values = sweep.comparisons[sweep.best].setting.values
    held = {key: values[key] for key in sweep.varied if key not in (across, up)}
    xs, ys = (_in_order(sweep, key) for key in (across, up))
    settings = np.zeros((len(ys), len(xs)), int)
    for own in sweep.comparisons:
        if held.items() <= own.setting.values.items():
            x, y = (value_text(own.setting.values[key]) for key in (across, up))
            settings[ys.index(y), xs.index(x)] = own.index
    featured = {own.key: own for own in (sweep.leader, sweep.reference) if own and own.key in sweep.affected}
    for place, policy in enumerate(featured.values(), 1):
        metrics = [metric for metric in sweep.metrics if policy.key in sweep.extremes(metric)][:_PANELS]
        if not metrics:
            continue
        rows = math.ceil(len(metrics) / _ABREAST)
        panel_in = 0.35 + min(max(0.24 * len(ys), 0.95), 1.9)
        figure, grid = new_figure(0.55 + rows * panel_in, rows, math.ceil(len(metrics) / rows), sharey=True)
        for axes, metric in zip(grid.flat, metrics, strict=False):
            _draw(axes, sweep, policy, metric, settings)
            for axis, texts in ((axes.xaxis, xs), (axes.yaxis, ys)):
                ticks = range(0, len(texts), math.ceil(len(texts) / _MOST_TICKS))
                axis.set_ticks(ticks, [shortened(texts[at], 16) for at in ticks])
            if sum(len(own.get_text()) + 1 for own in axes.get_xticklabels()) > 26:
                axes.tick_params(axis="x", rotation=35, labelrotation_mode="xtick")
        for axes in grid.flat[len(metrics) :]:
            axes.remove()
        figure.supxlabel(key_label(across, 60), fontsize=8)
        figure.supylabel(key_label(sweep.brief_keys[up], 14 + 14 * rows), fontsize=8)
        figure.suptitle(
            shortened(policy.short_label + f", {values_text(held)}" * bool(held), 110), fontsize=8
        )
        caption = f"{policy.label} over {across} and {up}" + f", with {values_text(held)}" * bool(held)
        caption += (
            ". Paler is better, and the best is framed. The tables tell which differences are significant."
        )
        yield finish(figure, f"heat-map-{place}", caption)


def _in_order(sweep: Sweep, key: str) -> list[str]:
    numeric = all(type(own.setting.values[key]) in (int, float) for own in sweep.comparisons)
    return sorted(sweep.values_of(key), key=float) if numeric else sweep.values_of(key)


def _draw(axes: Axes, sweep: Sweep, policy: Compared, metric: Metric, settings: np.ndarray) -> None:
    """`settings` is [row, column]."""
    figures = [sweep.get(index, policy.key, metric) for index in settings.flat]
    values = np.ma.masked_invalid(
        np.reshape([own.value if own else np.nan for own in figures], settings.shape)
    )
    low, high = (values.min(), values.max()) if values.count() else (0, 0)
    # A range that the digits hardly show must not take all colours.
    span = max(high - low, 10.0 ** (1 - metric.digits))
    limits = (high - span, high) if metric.higher_is_better else (low, low + span)
    mesh = axes.pcolormesh(
        *map(np.arange, settings.shape[::-1]),
        values,
        cmap=_COLOURS + "_r" * metric.higher_is_better,
        clim=limits,
    )
    if all(np.less_equal(settings.shape, _MOST_NUMBERED)):
        for (y, x), value in np.ma.ndenumerate(values):
            colour = "white" if sum(mesh.to_rgba(value)[:3]) < 1.4 else INK
            text = axes.text(
                x, y, number(value, metric.digits), color=colour, size=7, ha="center", va="center"
            )
            text.set_in_layout(False)
    else:
        mesh.set_rasterized(True)
        axes.figure.set_dpi(200)
        axes.figure.colorbar(mesh, ax=axes, pad=0.02).outline.set_visible(False)
    if high - low > TIE:
        best = abs(values - (high if metric.higher_is_better else low)) <= TIE
        for y, x in np.argwhere(np.ma.filled(best, False))[:_MOST_FRAMED]:
            axes.add_artist(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, ec=INK, lw=0.9, clip_on=False))
    axes.set_title(metric.label.replace("per UE-minute", "per UE-min"))
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
