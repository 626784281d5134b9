"""The coverage along the streets of a ray-traced place."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twin.report.chart import Chart, add_legend, finish, new_figure
from twin.report.compared import Comparison
from twin.report.ground import BUILDING, RASTER_DPI, SITE, WALL, draw_buildings, draw_sites
from twin.report.style import PAGE_IN
from twin.report.surroundings import Surroundings

_NO_PATH = "#111111"
# Weak places are dark, since they are the ones to find.
_RSRP = ListedColormap(colormaps["plasma"](np.linspace(0.08, 0.97, 64)))
_CELL_COLOURS = [*colormaps["tab20"](np.r_[0:20:2, 1:20:2])]
_PANEL_IN = (PAGE_IN - 0.8) / 2


def coverage_map(comparison: Comparison, surroundings: Surroundings | None) -> Chart | None:
    if surroundings is None:
        return None
    scenario = comparison.setting.scenario
    xy_m, rsrp_dbm = surroundings.street_xy_m, surroundings.street_rsrp_dbm
    points_m = np.concatenate([xy_m, [(site.x_m, site.y_m) for site in scenario.sites]])
    low, high = points_m.min(axis=0), points_m.max(axis=0)
    span_m = max((high - low).max(), 20)
    margins_m = np.maximum(0.07 * span_m, (0.5 * span_m - (high - low)) / 2)
    low, high = low - margins_m, high + margins_m
    width_in, height_in = _PANEL_IN * (high - low) / (high - low).max()
    figure, (panels,) = new_figure(
        height_in + 1.2, columns=1 + (scenario.cells > 1), sharex=True, sharey=True
    )
    figure.set_dpi(RASTER_DPI)
    heard = np.isfinite(rsrp_dbm)
    size_pt = max(1.2 * surroundings.spacing_m * 72 * width_in / (high - low)[0], 1.8)
    dots: dict[str, Any] = {"s": size_pt**2, "linewidths": 0, "rasterized": True, "zorder": 2}
    for axes, title in zip(panels, ("Best beam of any cell", "Best cell"), strict=False):
        axes.set(title=title, xlabel="East (m)", xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect=1)
        axes.grid(visible=False)
        draw_buildings(axes, surroundings)
        axes.scatter(*xy_m[~heard].T, color=_NO_PATH, **dots)
        draw_sites(axes, scenario.sites, 0.035 * span_m, numbered=axes is not panels[0])
    panels[0].set_ylabel("North (m)")
    weakest, strongest = surroundings.range_dbm
    levels = panels[0].scatter(
        *xy_m[heard].T, c=rsrp_dbm[heard], cmap=_RSRP, vmin=weakest, vmax=strongest, **dots
    )
    bar = figure.colorbar(
        levels,
        ax=panels,
        location="bottom",
        extend="both",
        anchor=(0, 1),
        shrink=0.95 / len(panels),
        aspect=30,
        pad=0.02,
    )
    bar.set_label("RSRP (dBm)", fontsize=7)
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], **SITE), "Site"),
        (Patch(fc=BUILDING, ec=WALL, linewidth=0.4), "Building"),
    ]
    if not heard.all():
        entries.append((Patch(color=_NO_PATH), "No path"))
    for axes in panels[1:]:
        for cell, colour in zip(np.unique(surroundings.street_cell[heard]), cycle(_CELL_COLOURS)):
            axes.scatter(*xy_m[heard & (surroundings.street_cell == cell)].T, color=colour, **dots)
            entries.append((Patch(color=colour), f"Cell {cell}"))
    add_legend(figure, entries)
    caption = f"Coverage along the streets, without fading or blockers. {surroundings.credit}"
    return finish(figure, "coverage", caption.strip())


def coverage_style(surroundings: Surroundings) -> dict[str, Any]:
    """For the replay to draw it alike."""
    return {
        "colours": [to_hex(_RSRP(step)) for step in range(_RSRP.N)],
        "range_dbm": surroundings.range_dbm,
        "credit": str(surroundings.credit),
        **{"no_path": _NO_PATH, "building": BUILDING, "wall": WALL},
    }
