"""The tables of one setting: each policy's figures, and their paired differences from the reference."""

from collections.abc import Iterator, Sequence
from typing import Any

from twin.metrics.pool import REFERENCE
from twin.report import quantities as q
from twin.report.compared import Comparison
from twin.report.quantities import Estimate, Metric
from twin.report.style import IDEALISED_NOTE
from twin.report.table import Cell, Column, Number, Table, Text
from twin.results import layout

PAIRED_NOTE = "A difference is in bold if its 95% interval has a width and leaves out zero."
UNPAIRED_NOTE = (
    "These results are older than the choice of a reference, so some differences have no interval."
    " Running the study again gives them one."
)

_MAIN = (q.CONTINUITY, q.LOSS, q.TOP1, q.OVERHEAD, q.THROUGHPUT, q.OUTAGES, q.OUTAGE_P95, q.SWITCHES)
_PAIRED = (q.CONTINUITY, q.LOSS, q.TOP1, q.OVERHEAD, q.THROUGHPUT, q.OUTAGES, q.SWITCHES)
_BEAMS = (q.SWITCHES, q.BEAM_PING_PONGS, q.DWELL, q.BEAM_FAILURES, q.LINK_FAILURES)
_CELLS = (q.AVOIDABLE, q.HANDOVERS, q.UE_THROUGHPUT, q.PING_PONGS, q.FAILED, q.SIGNALLING, q.INTERRUPTED)
_PAIR_COUNTS = {
    **{"handovers": "Handovers", "ping_pongs": "Ping-pongs", "failures": "Failed"},
    **{"too_late": "Too late", "too_early": "Too early", "wrong_cell": "Wrong cell"},
}
_MOST_PAIRS = 10
_PREDICTION_NOTE = (
    "Top-3/1: the best beam is among the first three predictions. Top-1/3: the first prediction is among the"
    " best three beams. UE throughput is the downlink's, with a cell's time shared among its UEs"
)


def main_table(comparison: Comparison, prefix: str = "", note: str = "") -> Table | None:
    return _own(comparison, f"{prefix}policies", "Policies", _MAIN, note)


def setting_tables(comparison: Comparison, prefix: str = "", over: str = "drops") -> list[Table]:
    """`over` is what the intervals are taken over."""
    return [table for table in _tables(comparison, prefix, over) if table]


def lacks_intervals(comparison: Comparison) -> bool:
    """Whether the reference was chosen for results that hold no intervals against it in LOS and NLOS."""
    reference, setting = comparison.reference, comparison.setting
    unpaired = reference and reference.key != REFERENCE and comparison.scenes and not setting.has_sums
    return bool(unpaired) and setting.drops > 1


def _tables(comparison: Comparison, prefix: str, over: str) -> Iterator[Table | None]:
    setting = comparison.setting
    notes = [f"Intervals are at 95%, over {over}." if setting.drops > 1 else "One drop gives no interval."]
    if comparison.closed_loop:
        notes.append(
            f"Continuity is the share of UE-slots served at {setting.required_snr_db:g} dB SINR or more, and"
            " not interrupted."
        )
    notes += [IDEALISED_NOTE] * any(policy.idealised for policy in comparison.policies)
    yield main_table(comparison, prefix, " ".join(notes))
    note = f"All policies see the same channels. {PAIRED_NOTE}"
    yield _paired(comparison, f"{prefix}paired", "Paired differences", _PAIRED, note)

    if comparison.has_cells:
        note = (
            "Avoidable outage is time without service in which another beam or cell would have served."
            " A ping-pong returns to the previous cell within a second. Counts are over all drops."
        )
        yield _own(comparison, f"{prefix}handovers", "Cell handovers", (*_CELLS, q.INTERRUPTION), note)
        yield _paired(comparison, f"{prefix}handovers-paired", "Cell handovers: differences", _CELLS)
        if comparison.exercised(q.MISTIMED):
            metrics = [q.LINK_FAILURES, *q.MISTIMED]
            yield _own(
                comparison, f"{prefix}mobility", "Radio link failures by the handover at fault", metrics
            )
        yield _cell_pairs(comparison, f"{prefix}cell-pairs") if setting.has_cell_pairs else None
    note = "As shares of UE time. They add up to all that continuity lacks."
    yield _own(comparison, f"{prefix}outage-causes", "Outage by cause", comparison.causes, note)
    if comparison.closed_loop:
        note = "A ping-pong undoes the previous switch within 100 ms. Failures are counted over all drops."
        yield _own(comparison, f"{prefix}beam-switches", "Beam switches and failures", _BEAMS, note)

    by_scene = [own.in_scene(scene) for scene in comparison.scenes for own in (q.CONTINUITY, q.LOSS, q.TOP1)]
    yield _own(comparison, f"{prefix}scenes", "LOS and NLOS", by_scene)
    note = UNPAIRED_NOTE * lacks_intervals(comparison)
    yield _paired(comparison, f"{prefix}scenes-paired", "LOS and NLOS: differences", by_scene, note)

    if setting.predicts_as_3gpp:
        note = _PREDICTION_NOTE + ("." if comparison.closed_loop else ", and without interference.")
        yield _own(comparison, f"{prefix}prediction", "Further figures of TR 38.843", q.OF_TR_38843, note)
    for name, metric in (("top1", q.TOP1), ("loss", q.LOSS)) if len(setting.horizons) > 1 else ():
        metrics, title = list(map(metric.at_horizon, setting.horizons)), f"{metric.name} by horizon"
        yield _own(comparison, f"{prefix}horizons-{name}", title, metrics)
        if metric is q.LOSS:
            yield _paired(comparison, f"{prefix}horizons-{name}-paired", f"{title}: differences", metrics)


def _cell_pairs(comparison: Comparison, name: str) -> Table | None:
    """For the leader and the reference."""

    def trouble(row: dict[str, Any]) -> tuple[int, int]:
        handovers, *faults = (row[key] for key in _PAIR_COUNTS)
        return -sum(faults), -handovers

    every = sorted(comparison.setting.table(layout.CELL_PAIRS).to_pylist(), key=trouble)
    occurred = [key for key in _PAIR_COUNTS if any(row[key] for row in every)]
    rows: list[list[Cell]] = [
        [
            Text.of(policy),
            Text(f"{row['from_cell_name']} to {row['to_cell_name']}"),
            *(Number(Estimate(row[key], None), 0) for key in occurred),
            Number.of(q.INTERRUPTION.estimate(row["interruption_mean_s"], None), q.INTERRUPTION),
        ]
        for policy in comparison.featured(2)
        for row in [row for row in every if row["policy"] == policy.key][:_MOST_PAIRS]
    ]
    counts = (Column(_PAIR_COUNTS[key], numeric=True) for key in occurred)
    columns = [Column("Policy"), Column("Cells"), *counts, Column.of(q.INTERRUPTION)]
    note = f"Up to {_MOST_PAIRS} pairs, most failures and ping-pongs first. cell_pairs.csv has them all."
    return Table(name, "Pairs of cells", columns, rows, note) if rows else None


def _own(
    comparison: Comparison, name: str, title: str, metrics: Sequence[Metric], note: str = ""
) -> Table | None:
    metrics = comparison.exercised(metrics)
    rows = [
        [Text.of(policy), *(Number.of(policy.get(metric), metric) for metric in metrics)]
        for policy in comparison.ordered
    ]
    return Table(name, title, [Column("Policy"), *map(Column.of, metrics)], rows, note) if metrics else None


def _paired(
    comparison: Comparison, name: str, title: str, metrics: Sequence[Metric], note: str = ""
) -> Table | None:
    reference, metrics = comparison.reference, comparison.exercised(metrics)
    if not (reference and metrics):
        return None
    rows = [
        [Text.of(policy), *(Number.of(policy.versus(reference, metric), metric, "+") for metric in metrics)]
        for policy in comparison.ordered
        if policy is not reference
    ]
    columns = [Column("Policy"), *(Column.of(metric, paired=True) for metric in metrics)]
    return Table(name, f"{title} from {reference.label}", columns, rows, note)
