"""Each reported figure, from sums and histograms. NaN stands for undefined."""

from collections.abc import Mapping

import numpy as np

from twin.metrics.tally import LOSS_BINS_PER_DB, Histogram

Sums = Mapping[str, np.ndarray]

QUOTED_THRESHOLDS_DB = (5, 10, 15)

COUNTS = frozenset(
    {
        *("ue_slots", "scored_slots", "outages", "deferred_soundings", "beam_switches", "ping_pongs"),
        *("switches_on_time", "switches_early", "switches_late", "switches_needless"),
        *("cell_handovers_started", "cell_handovers", "cell_handover_failures", "cell_handovers_open"),
        *("cell_ping_pongs", "beam_failures", "radio_link_failures"),
    }
)
SHARES = frozenset(
    {
        *("top1", "top3", "transition_accuracy", "transition_share", "false_switch_rate", "within_1db"),
        *("continuity", "continuity_no_fading", "interrupted_share", "pilot_overhead"),
        *(f"continuity_{threshold}db" for threshold in QUOTED_THRESHOLDS_DB),
        *("cell_handover_failure_rate", "cell_ping_pong_rate"),
    }
)
_PER_UE_MINUTE = (
    *("outages", "beam_switches", "ping_pongs", "cell_handovers", "cell_handover_failures"),
    *("cell_ping_pongs", "beam_failures", "radio_link_failures"),
)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    # Sums with one drop taken out are zero only to rounding.
    return part / np.where(whole > 1e-9, whole, np.nan)


def from_sums(sums: Sums, slot_s: float, closed_loop: bool) -> dict[str, np.ndarray]:
    """The figures that are functions of sums. Every array keeps the shape of the sums."""
    figures = _beams(sums) | _link(sums, slot_s) | _switches(sums, slot_s)
    for name, values in _procedures(sums, slot_s).items():
        figures[name] = values if closed_loop else values * np.nan
    for name in _PER_UE_MINUTE:
        figures[f"{name}_per_ue_min"] = ratio(figures[name], sums["ue_slots"]) * 60 / slot_s
    return figures


def from_histograms(
    histograms: Mapping[str, Histogram], policy: int, classes: list[int], slot_s: float
) -> dict[str, float]:
    """Percentiles and maxima, which have no interval."""
    outages = histograms["outage"].of(policy, classes)
    return {
        "beam_loss_p95_db": _percentile(*histograms["loss"].of(policy, classes), 95) / LOSS_BINS_PER_DB,
        "outage_p95_s": round(_percentile(*outages, 95) * slot_s, 9),
        "outage_longest_s": round(_percentile(*outages, 100) * slot_s, 9),
    }


def _percentile(values: np.ndarray, counts: np.ndarray, percent: int) -> float:
    """The smallest value that at least that share of the samples do not exceed."""
    if not len(values):
        return np.nan
    return float(values[np.searchsorted(100 * np.cumsum(counts), percent * counts.sum())])


def _beams(sums: Sums) -> dict[str, np.ndarray]:
    scored = sums["scored_slots"]
    return {
        "ue_slots": sums["ue_slots"],
        "scored_slots": scored,
        "top1": ratio(sums["top1"], scored),
        "top3": ratio(sums["top3"], scored),
        "transition_accuracy": ratio(sums["transitions_hit"], sums["transitions"]),
        "transition_share": ratio(sums["transitions"], sums["transitions"] + sums["steady_slots"]),
        "false_switch_rate": ratio(sums["false_switches"], sums["steady_slots"]),
        "beam_loss_db": ratio(sums["loss_db"], sums["signal_slots"]),
        "within_1db": ratio(sums["within_1db"], scored),
        "best_cell_loss_db": ratio(sums["best_cell_loss_db"], sums["signal_slots"]),
    }


def _link(sums: Sums, slot_s: float) -> dict[str, np.ndarray]:
    slots = sums["link_slots"]
    return {
        "continuity": ratio(sums["served_slots"], slots),
        "continuity_no_fading": ratio(sums["served_faded_out"], sums["faded_out_slots"]),
        **{f"continuity_{db}db": ratio(sums[f"served_at_{db}db"], slots) for db in QUOTED_THRESHOLDS_DB},
        "interrupted_share": ratio(sums["interrupted_slots"], slots),
        "outages": np.where((slots > 0) | (sums["ue_slots"] == 0), sums["outages"], np.nan),
        "outage_mean_s": ratio(sums["outage_slots"], sums["outages"]) * slot_s,
        "pilot_overhead": ratio(sums["overhead"], sums["cell_slots"]),
        "soundings_per_ue_s": ratio(sums["soundings"], sums["ue_slots"]) / slot_s,
        "deferred_soundings": sums["deferred"],
        "throughput_bps_hz": ratio(sums["rate_bps_hz"], slots),
    }


def _switches(sums: Sums, slot_s: float) -> dict[str, np.ndarray]:
    judged = sums["judged_switches"]
    timing = {name: sums[name] for name in ("on_time", "early", "late")}
    timing["needless"] = judged - sum(timing.values())
    has_genie = (judged > 0) | (sums["beam_switches"] == 0)
    return {
        "beam_switches": sums["beam_switches"],
        "ping_pongs": sums["ping_pongs"],
        "dwell_mean_s": ratio(sums["dwell_slots"], sums["dwells"]) * slot_s,
        **{f"switches_{name}": np.where(has_genie, count, np.nan) for name, count in timing.items()},
    }


def _procedures(sums: Sums, slot_s: float) -> dict[str, np.ndarray]:
    completed, failed, still_open = (sums[f"handovers_{end}"] for end in ("completed", "failed", "open"))
    return {
        "cell_handovers_started": completed + failed + still_open,
        "cell_handovers": completed,
        "cell_handover_failures": failed,
        "cell_handovers_open": still_open,
        "cell_handover_failure_rate": ratio(failed, completed + failed),
        "cell_ping_pongs": sums["cell_ping_pongs"],
        "cell_ping_pong_rate": ratio(sums["cell_ping_pongs"], completed),
        "time_of_stay_s": ratio(sums["stay_slots"], sums["stays"]) * slot_s,
        "beam_failures": sums["beam_failures"],
        "radio_link_failures": sums["radio_link_failures"],
    }
