"""Figures of the whole link: continuity, loss against overhead, and the tails of loss and outage length."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from twin.metrics.figures import QUOTED_THRESHOLDS_DB
from twin.report.chart import (
    Chart,
    finish,
    new_figure,
    plot_estimates,
    policy_legend,
    possible,
    round_ticks,
    shade_groups,
)
from twin.report.compared import Compared, Comparison
from twin.report.quantities import CONTINUITY, LOSS, OVERHEAD
from twin.report.style import MUTED, shortened


def continuity(comparison: Comparison) -> Chart | None:
    policies = [policy for policy in comparison.policies if policy.get(CONTINUITY)]
    if not policies:
        return None
    reference = comparison.reference
    figure, grid = new_figure(2.4, columns=2 if reference else 1, wide=reference is not None)
    axes = grid[0, 0]
    for place, policy in enumerate(policies):
        curve = _curve(comparison, policy, "continuity")
        every = 10
        first = place * every // len(policies)
        axes.plot(curve["threshold_db"], 100 * curve["share"], markevery=(first, every), **policy.style.line)
    caption = (
        "Share of UE-slots that are served at or above the threshold. The vertical line is the required SINR."
    )
    best = comparison.ordered[0]
    curve = _curve(comparison, best, "continuity")
    if np.isfinite(curve["low"]).any():
        ends = 100 * curve["low"], 100 * curve["high"]
        axes.fill_between(curve["threshold_db"], *ends, color=best.style.colour, alpha=0.11, lw=0)
        caption += f" The band is the 95% interval of {best.label}."
    axes.margins(x=0)
    axes.set(xlabel="SINR threshold (dB)", ylabel=CONTINUITY.label, xlim=axes.get_xlim())
    axes.set_ylim(possible(axes.get_ylim(), CONTINUITY))
    axes.axvline(comparison.setting.required_snr_db, color=MUTED, linewidth=0.6, zorder=1)
    if reference:
        _paired(grid[0, 1], policies, reference)
        caption += (
            f" Right: the difference from {reference.label} on the same channels. Pairing takes out what the"
            " drops do to all policies alike, so judge differences by these 95% intervals."
        )
    policy_legend(figure, policies)
    return finish(figure, "continuity", caption)


def _paired(axes: Axes, policies: list[Compared], reference: Compared) -> None:
    others = [policy for policy in policies if policy is not reference]
    metrics = [replace(CONTINUITY, key=f"continuity_{db}db") for db in QUOTED_THRESHOLDS_DB]
    for place, policy in enumerate(others):
        at = np.arange(len(metrics)) + 0.7 * ((place + 0.5) / len(others) - 0.5)
        plot_estimates(axes, at, [policy.versus(reference, metric) for metric in metrics], policy.style)
    axes.axhline(0, color=reference.style.colour, linewidth=0.8, zorder=1)
    axes.set_xticks(range(len(metrics)), map(str, QUOTED_THRESHOLDS_DB))
    axes.set(xlabel="SINR threshold (dB)", xlim=(-0.5, len(metrics) - 0.5))
    axes.set_ylabel(f"Continuity minus that of\n{shortened(reference.label, 22)} (points)")
    axes.grid(axis="x", visible=False)
    shade_groups(axes.axvspan, len(metrics))


def loss_against_overhead(comparison: Comparison) -> Chart | None:
    points = [(own, x, y) for own in comparison.policies if (x := own.get(OVERHEAD)) and (y := own.get(LOSS))]
    if not points:
        return None
    figure, ((axes,),) = new_figure(2.3, wide=False)
    for policy, overhead, loss in points:
        plot_estimates(axes, [overhead.value], [loss], policy.style)
        axes.lines[-1].set(markersize=6, markeredgecolor="white", markeredgewidth=0.4, clip_on=False)
    right = max(1.6 * max(overhead.value for _, overhead, _ in points), 2)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    round_ticks(axes.xaxis, 1, right, zero=True)
    axes.set(xlabel="Pilot overhead (% of the cell's symbols)", ylabel="Mean beam loss (dB)")
    top = max(axes.get_ylim()[1], 0.1)
    axes.set(xlim=(-0.3, right), ylim=(-0.04 * top, top))
    policy_legend(figure, [policy for policy, _, _ in points], lines=False)
    caption = (
        "What each policy pays and loses; lower left is better. Bars are 95% intervals, and the axis is"
        " logarithmic above 1%."
    )
    return finish(figure, "loss-overhead", caption)


def loss_tail(comparison: Comparison) -> Chart | None:
    policies = [policy for policy in comparison.policies if policy.get(LOSS)]
    if not policies:
        return None
    figure, ((axes,),) = new_figure(2.3, wide=False)
    curves = [_curve(comparison, policy, "beam_loss") for policy in policies]
    tails = np.array([100 * (1 - curve["share_at_most"]) for curve in curves])
    loss_db, lowest = curves[0]["loss_db"], 0.1
    shown = min(max(int((tails >= lowest).any(axis=0).sum()) + 2, 13), len(loss_db))
    every = max(shown // 5, 1)
    for place, (policy, tail) in enumerate(zip(policies, tails, strict=True)):
        marks = (place * every // len(policies), every)
        axes.plot(
            loss_db[:shown], np.where(tail > 0, tail, np.nan)[:shown], markevery=marks, **policy.style.line
        )
    axes.set(xlim=(0, loss_db[shown - 1]), ylim=(lowest, 100), yscale="log")
    round_ticks(axes.yaxis, lowest, 100)
    axes.set(xlabel="Beam loss (dB)", ylabel="UE-slots with a larger loss (%)")
    seen = [tail[0] >= lowest for tail in tails]
    policy_legend(figure, [own for own, shows in zip(policies, seen, strict=True) if shows] or policies)
    caption = "How often the served beam is more than a given amount below the best beam."
    if hidden := [own.label for own, shows in zip(policies, seen, strict=True) if not shows]:
        caption += f" Below {lowest:g}% throughout: {', '.join(hidden)}."
    return finish(figure, "beam-loss", caption)


def outage_tail(comparison: Comparison) -> Chart | None:
    curves = [(policy, _curve(comparison, policy, "outage")) for policy in comparison.policies]
    curves = [(policy, curve) for policy, curve in curves if len(curve["count"])]
    if not curves:
        return None
    slot_ms, minutes = 1e3 * comparison.slot_s, comparison.ue_minutes
    figure, ((axes,),) = new_figure(2.3, wide=False)
    for place, (policy, curve) in enumerate(curves):
        rate = np.cumsum(curve["count"][::-1])[::-1] / minutes
        # The step starts at one slot, since every outage lasts at least that long.
        length_ms, rate = np.append(slot_ms, 1e3 * curve["length_s"]), np.append(rate[0], rate)
        marked_ms = slot_ms * (length_ms[-1] / slot_ms) ** ((np.arange(4) + place / len(curves)) / 4)
        marks = np.unique(np.searchsorted(length_ms, marked_ms)).tolist()
        axes.plot(length_ms, rate, drawstyle="steps-pre", markevery=marks, **policy.style.line)
    longest_ms = max(1e3 * curve["length_s"][-1] for _, curve in curves)
    most = max(curve["count"].sum() for _, curve in curves) / minutes
    fewest = min(curve["count"][-1] for _, curve in curves) / minutes
    limits = (
        (0.85 * slot_ms, max(1.3 * longest_ms, 5.5 * slot_ms)),
        (0.6 * fewest, max(1.5 * most, 4 * fewest)),
    )
    axes.set(xscale="log", yscale="log", xlim=limits[0], ylim=limits[1])
    round_ticks(axes.xaxis, *limits[0])
    round_ticks(axes.yaxis, *limits[1])
    axes.set(xlabel="Outage length (ms)", ylabel="Outages at least this long\n(per UE-minute)")
    policy_legend(figure, [policy for policy, _ in curves])
    caption = (
        "How often the link is lost for a given time or longer. An outage still open when its UE leaves"
        " counts with the length that it had reached."
    )
    return finish(figure, "outage-lengths", caption)


def _curve(comparison: Comparison, policy: Compared, name: str) -> dict[str, Any]:
    """As arrays, with NaN where undefined."""
    curve = comparison.setting.curves[policy.key]["all"][name]
    return {part: np.array(values, float) for part, values in curve.items()}
