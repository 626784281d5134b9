"""Writes `report.html` and `figures/*.pdf`, from a result folder alone."""

import base64
import zipfile
import zlib
from pathlib import Path
from typing import Any

import jinja2

from twin.errors import InputError
from twin.files.atomic import real_path, write_whole
from twin.files.output import amend_output
from twin.report import breakdowns, compared, curves
from twin.report.chart import Chart
from twin.report.compared import Comparison
from twin.report.coverage import coverage_map
from twin.report.horizons import by_horizon
from twin.report.places import event_map
from twin.report.replay import for_page, read_places, read_replay, read_surroundings
from twin.report.style import paper_style, policy_styles
from twin.report.sweeps import sweep_charts
from twin.report.timeline import timeline
from twin.report.verdict import judge, judge_sweep, number
from twin.results import layout
from twin.results.names import find_reference
from twin.results.read import Results, open_results
from twin.results.summary import summary_text, take_reference, write_breakdowns
from twin.results.workspace import RESULTS

_COLUMNS = (
    *(compared.CONTINUITY, compared.LOSS, compared.TOP1, compared.OVERHEAD, compared.THROUGHPUT),
    *(compared.OUTAGES, compared.OUTAGE_P95, compared.SWITCHES),
)
_PAIRED_COLUMNS = (compared.CONTINUITY, compared.LOSS, compared.TOP1, compared.OVERHEAD, compared.THROUGHPUT)


def build_report(folder: str | Path, reference: object = None) -> Path:
    """Returns the report's path. Given `settings/N` of a sweep, it reports on that one setting, there.

    With a `reference`, the summary and its tables take their differences from that policy from now on.
    """
    rebuild(Path(folder), reference)
    return Path(folder).expanduser() / layout.REPORT


def rebuild(folder: Path, reference: object = None, page: bool = True) -> tuple[Results, int | None]:
    """Returns the results, and the one setting of them that was meant, if any."""
    whole, part = _split(folder)
    with amend_output(whole, RESULTS) as built:
        results = open_results(whole)
        only = _setting_at(results, part)
        changed = reference is not None and _change_reference(results, reference, built)
        # A sweep's own page must not go on with another reference than its CSV files.
        for index in dict.fromkeys([only, *[None] * changed] * page):
            own = built if index is None else layout.setting_folder(built, results.kind, index)
            for name, content in report_files(results, index).items():
                write_whole(own / name, content)
        if changed:
            # Replaced in one step: moving files in would leave the folder without its summary for a moment.
            write_whole(results.folder / layout.SUMMARY, summary_text(results.summary))
    return results, only


def _change_reference(results: Results, given: object, built: Path) -> bool:
    specs = {key: own["spec"] for key, own in results.summary["provenance"]["policies"].items()}
    policies = (pair for setting in results.settings for pair in setting.policies.items())
    reference = find_reference(given, {key: (own["label"], specs.get(key, key)) for key, own in policies})
    if reference == results.summary.get("reference"):
        return False
    take_reference(results, reference)
    write_breakdowns(results, built)
    return True


def report_files(results: Results, only: int | None = None) -> dict[str, bytes]:
    """The page and its figures, by relative path."""
    try:
        with paper_style():
            page, charts = _contents(results, only)
        html = _render(page)
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{results.folder}: no report could be made of these results ({error!r:.200}); "
            "if a file is missing or damaged, restore it or run the study again"
        ) from error
    figures = {f"figures/{chart.name}.pdf": chart.pdf for chart in charts}
    return figures | {layout.REPORT: html.encode(errors="replace")}


def _split(folder: Path) -> tuple[Path, Path | None]:
    """The result folder, and the folder of a setting if that was given."""
    own = real_path(folder)
    whole = own.parent.parent
    inside = own.parent == layout.setting_folder(whole, "sweep", 0).parent
    if inside and (whole / layout.SUMMARY).is_file() and not (own / layout.SUMMARY).exists():
        return whole, own
    if not (own / layout.SUMMARY).is_file():
        open_results(folder)  # It says what is wrong, before a lock is put there.
    return own, None


def _setting_at(results: Results, folder: Path | None) -> int | None:
    folders = [setting.folder for setting in results.settings]
    if folder and folder not in folders:
        raise InputError(f"{folder}: no such setting; give one from 0 to {len(folders) - 1}")
    return folders.index(folder) if folder else None


def _contents(results: Results, only: int | None) -> tuple[dict[str, Any], list[Chart]]:
    styles = policy_styles(key for setting in results.settings for key in setting.policies)
    indices = range(len(results.settings)) if only is None else [only]
    comparisons = [Comparison(results, index, styles) for index in indices]
    verdicts = [judge(comparison) for comparison in comparisons]
    shown = next((own for own in comparisons if own.setting.ue_slots), comparisons[0])
    replay, places_m = read_replay(shown.setting), read_places(shown.setting)
    sweeps = list(sweep_charts(comparisons))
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
    drawn = {title: [chart for chart in charts if chart] for title, charts in sections.items()}
    page = {
        "results": results,
        "verdict": judge_sweep(comparisons, verdicts),
        "settings": list(zip(comparisons, verdicts, strict=True)),
        "shown": shown,
        "sweeps": sweeps,
        "sections": {title: charts for title, charts in drawn.items() if charts},
        "columns": [metric for metric in _COLUMNS if any(own.get(metric) for own in shown.policies)],
        "prediction_columns": [
            metric
            for metric in compared.OF_TR_38843
            if shown.setting.predicts_as_3gpp and any(own.get(metric) for own in shown.policies)
        ],
        "paired_columns": [
            metric
            for metric in _PAIRED_COLUMNS
            if any(own.versus(shown.reference, metric) for own in shown.policies)
        ],
        "replay": replay and for_page(replay, shown, places_m),
    }
    return page, [*sweeps, *(chart for charts in drawn.values() for chart in charts)]


def _render(page: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("twin.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "typed": compared.value_text,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return environment.get_template("report.html").render(page, OVERHEAD=compared.OVERHEAD)
