"""Maps of where outages and handovers happen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Wedge
from matplotlib.ticker import MaxNLocator

from twin.report.chart import Chart, add_legend, finish, new_figure
from twin.report.compared import Comparison
from twin.report.style import INK, PAGE_IN
from twin.scenario.physics import Site

_SQUARES = 48
"""Along the longer side."""
_VISITED = "#e6e6e6"
_HEAT = ListedColormap(colormaps["inferno_r"](np.linspace(0.1, 0.9, 256)))


@dataclass(frozen=True)
class _Layer:
    label: str
    table: str
    where: dict[str, str]
    weight: str | None = None


_LAYERS = (
    _Layer("Time in outage (s)", "outages", {}, "duration_s"),
    _Layer("Beam switches (count)", "handovers", {"kind": "beam"}),
    _Layer("Cell handovers (count)", "handovers", {"kind": "cell"}),
)
_FAILED = _Layer("Failed handover", "handovers", {"kind": "cell", "outcome": "failed"})


def event_map(comparison: Comparison, places_m: np.ndarray) -> Chart | None:
    policies, sites = comparison.featured(2), comparison.setting.scenario.sites
    corners = [
        (xy_m.min(axis=0), xy_m.max(axis=0))
        for layer in _LAYERS
        for policy in policies
        for xy_m, _ in _events(comparison, policy.key, layer)
    ]
    if not corners:
        return None
    masts_m = np.array([(site.x_m, site.y_m) for site in sites])
    edges_m = _edges(np.concatenate([*corners, places_m, masts_m]))

    def binned(layer: _Layer) -> np.ndarray:
        """[policy, x, y]"""
        sums = np.zeros((len(policies), len(edges_m[0]) - 1, len(edges_m[1]) - 1))
        for own, policy in zip(sums, policies, strict=True):
            for xy_m, weights in _events(comparison, policy.key, layer):
                own += np.histogramdd(xy_m, edges_m, weights=weights)[0]
        return sums

    layers = {layer.label: sums for layer in _LAYERS if (sums := binned(layer)).any()}
    failed = binned(_FAILED)
    visited = np.histogramdd(places_m, edges_m)[0] > 0
    shape = np.ptp(edges_m[1]) / np.ptp(edges_m[0])
    # A long road lies better with a row for each kind of event, and a town with a row for each policy.
    flat = shape < 0.6
    rows, columns = (len(layers), len(policies))[:: 1 if flat else -1]
    panel_in = min((PAGE_IN - 0.6 - 0.7 * flat) / columns * shape, 2.6)
    height_in = rows * (max(panel_in, 0.85) + 0.3) + (0.35 if flat else 0.95)
    figure, grid = new_figure(height_in, rows, columns, sharex=True, sharey=True)
    for panels, (label, sums) in zip(grid if flat else grid.T, layers.items(), strict=True):
        norm = PowerNorm(0.5, 0, sums.max())
        for axes, policy, own, failures in zip(panels, policies, sums, failed, strict=True):
            _squares(axes, edges_m, visited, cmap=ListedColormap([_VISITED]))
            heat = _squares(axes, edges_m, own, cmap=_HEAT, norm=norm)
            _draw_sites(axes, sites, 0.045 * max(map(np.ptp, edges_m)))
            if label == _LAYERS[2].label:
                at = [
                    (edges[:-1] + edges[1:])[index] / 2
                    for edges, index in zip(edges_m, failures.nonzero(), strict=True)
                ]
                axes.plot(*at, "x", color=INK, markersize=5, markeredgewidth=0.9)
            axes.set(aspect="equal", xlim=edges_m[0][[0, -1]], ylim=edges_m[1][[0, -1]])
            axes.set_title(policy.short_label, fontsize=7)
            axes.grid(visible=False)
        side = (
            {"location": "right", "aspect": 14, "pad": 0.02} if flat else {"location": "bottom", "pad": 0.03}
        )
        bar = figure.colorbar(heat, ax=panels, ticks=MaxNLocator(3, integer="count" in label), **side)
        bar.set_label(label.replace(" (", "\n(") if flat else label, fontsize=7)
    for axes in grid[-1]:
        axes.set_xlabel("East (m)")
    for axes in grid[:, 0]:
        axes.set_ylabel("North (m)")
    entries = [
        (Line2D([], [], color=INK, marker="^", linestyle="none"), "Site"),
        (Patch(**_SECTOR), "Sector's direction"),
    ]
    entries += [(Patch(color=_VISITED), "UEs passed, no event")] * bool(visited.any())
    entries += [(Line2D([], [], color=INK, marker="x", linestyle="none"), _FAILED.label)] * bool(failed.any())
    add_legend(figure, entries)
    caption = (
        f"Totals over all drops, in squares of {edges_m[0][1] - edges_m[0][0]:g} m. An event counts where it"
        " began, so squares with more traffic collect more."
    )
    return finish(figure, "map", caption)


def _events(
    comparison: Comparison, policy: str, layer: _Layer
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Positions [event, 2] and weights, a batch at a time: a long run has millions."""
    where = layer.where | {"policy": policy}
    wanted = pc.field("x_m").is_valid()
    for column, value in where.items():
        wanted &= pc.field(column) == value
    columns = ["x_m", "y_m", *where, *filter(None, [layer.weight])]
    with pq.ParquetFile(comparison.setting.folder / f"{layer.table}.parquet") as file:
        for batch in file.iter_batches(columns=columns, use_threads=False):
            if len(rows := batch.filter(wanted)):
                xy_m = np.column_stack([rows["x_m"].to_numpy(), rows["y_m"].to_numpy()])
                yield xy_m, rows[layer.weight].to_numpy() if layer.weight else None


def _edges(points_m: np.ndarray) -> list[np.ndarray]:
    """Of round squares that hold all points, with a margin for the sectors."""
    low, high = points_m.min(axis=0), points_m.max(axis=0)
    span_m = max((high - low).max(), 20)
    side_m = np.diff(MaxNLocator(_SQUARES, steps=[1, 2, 2.5, 4, 5, 8, 10]).tick_values(0, span_m))[0]
    margins_m = np.maximum(0.05 * span_m, (0.25 * span_m - (high - low)) / 2)
    first, last = np.floor((low - margins_m) / side_m), np.ceil((high + margins_m) / side_m)
    return [side_m * np.arange(start, stop + 1) for start, stop in zip(first, last, strict=True)]


def _squares(axes: Axes, edges_m: list[np.ndarray], values: np.ndarray, **colours: Any) -> AxesImage:
    extent = edges_m[0][0], edges_m[0][-1], edges_m[1][0], edges_m[1][-1]
    shown = np.where(values > 0, values, np.nan).T
    return axes.imshow(shown, extent=extent, origin="lower", interpolation="none", **colours)


_SECTOR: dict[str, Any] = {"facecolor": "#ffffffb0", "edgecolor": INK, "linewidth": 0.5}


def _draw_sites(axes: Axes, sites: Sequence[Site], radius_m: float) -> None:
    wedges = [
        Wedge((site.x_m, site.y_m), radius_m, bearing - 30, bearing + 30)
        for site in sites
        for bearing in site.sectors_deg
    ]
    axes.add_collection(PatchCollection(wedges, zorder=3, **_SECTOR))
    axes.plot([site.x_m for site in sites], [site.y_m for site in sites], "^", color=INK, ms=3.5, zorder=4)
