"""The page: its figures, and everything that it holds so as to work alone."""

import base64
import gzip
import json
from collections.abc import Sequence
from urllib.parse import quote

import jinja2
import numpy as np

from twin.report import breakdowns, curves
from twin.report.chart import Chart
from twin.report.compared import Comparison
from twin.report.contents import Contents
from twin.report.coverage import coverage_map
from twin.report.heat_map import heat_maps
from twin.report.horizons import by_horizon
from twin.report.places import event_map
from twin.report.replay import Replay, for_page, read_places, read_replay, read_surroundings
from twin.report.style import paper_style
from twin.report.sweep_lines import sweep_charts
from twin.report.timeline import timeline
from twin.results import layout

_MOST_ROWS_WITH_FIGURES = 1000
"""Policies over all settings. The tables of a larger sweep leave neither time nor room for one setting's."""
_MOST_FURTHER_CHARTS = 8
"""Shared among the settings beside the one that is shown in full, to keep a report quick to build."""


def page_files(contents: Contents) -> dict[str, bytes]:
    """The page and its figures, by relative path."""
    shown, sweep = contents.shown, contents.sweep
    in_full = contents.rows <= _MOST_ROWS_WITH_FIGURES
    replay, places_m = read_replay(shown.setting) if in_full else None, read_places(shown.setting)
    with paper_style():
        sweeps = [*heat_maps(sweep), *sweep_charts(sweep)] if sweep else []
        drawn = _sections(shown, replay, places_m) if in_full else {}
        charts = [*sweeps, *(chart for own in drawn.values() for chart in own)]
        files = {f"figures/{chart.name}.pdf": chart.pdf for chart in charts}
        others = [own for own in contents.comparisons if own is not shown]
        further = {own.index: _further_charts(own, _MOST_FURTHER_CHARTS // len(others)) for own in others}
    page = (
        _environment()
        .get_template("report.html")
        .render(
            contents=contents,
            results=contents.results,
            shown=shown,
            sweeps=sweeps,
            sections=drawn,
            further=further,
            in_full=in_full,
            replay=replay and for_page(replay, shown, places_m),
        )
    )
    return files | {layout.REPORT: page.encode(errors="replace")}


def _sections(shown: Comparison, replay: Replay | None, places_m: np.ndarray) -> dict[str, list[Chart]]:
    sections = {
        "Horizons": [by_horizon(shown)],
        "Continuity": [curves.continuity(shown)],
        "Beam loss": [curves.loss_against_overhead(shown), curves.loss_tail(shown)],
        "Outages": [curves.outage_tail(shown), breakdowns.outage_causes(shown)],
        "One UE": [timeline(shown, replay)],
        "Scenes": [breakdowns.by_scene(shown)],
        "Handovers": [breakdowns.handovers(shown)],
        "Map": [coverage_map(shown, read_surroundings(shown.setting)), event_map(shown, places_m)],
        "Experts": [breakdowns.experts(shown)],
    }
    return {title: [*filter(None, charts)] for title, charts in sections.items() if any(charts)}


def _further_charts(own: Comparison, room: int) -> list[Chart]:
    draws = [curves.continuity, curves.loss_tail, breakdowns.outage_causes]
    draws.insert(0 if own.has_cells else len(draws), breakdowns.handovers)
    return [chart for draw in draws[:room] if (chart := draw(own))]


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("twin.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "in_url": _in_url, "packed": _packed}
    return environment


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _in_url(text: str) -> str:
    """Leaves as much as may be, since plain text packs better than base 64."""
    return quote(text, safe="\\{}$^,()+*/:;=", errors="replace")


def _packed(views: Sequence[str | None]) -> str:
    return _base64(gzip.compress(json.dumps(views).encode(), 4, mtime=0))
