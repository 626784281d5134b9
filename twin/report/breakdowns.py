"""Figures that split a result: by scene, outcome of handovers, cause of outages and expert."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from twin.report.chart import (
    Chart,
    add_legend,
    finish,
    new_figure,
    plot_estimates,
    policy_legend,
    possible,
    shade_groups,
)
from twin.report.compared import Compared, Comparison
from twin.report.events import event_batches
from twin.report.quantities import CAUSES, CONTINUITY, LOSS, TOP1
from twin.report.style import INK, shortened

_SCENE_NAMES = {
    "los": "LOS",
    "los_slow": "LOS, slow",
    "los_fast": "LOS, fast",
    "nlos": "NLOS",
    "nlos_slow": "NLOS, slow",
    "nlos_fast": "NLOS, fast",
}
_TIMINGS = ("on time", "early", "late", "needless")
_SPEEDS = "Slow is below 60 km/h."
# Shades and hatches, since hues stand for policies.
_FILLS = (
    ("#3b4252", ""),
    ("#98a1b3", ""),
    ("#e3e6ec", ""),
    ("#ffffff", "//////"),
    ("#98a1b3", "xxxxx"),
    ("#ffffff", "\\" * 6),
    ("#667085", ""),
    ("#e3e6ec", "||||||"),
)
_ROW_IN = 0.2
_MOST_ROUTED = 6


def by_scene(comparison: Comparison) -> Chart | None:
    policies, scenes = comparison.policies, _scenes(comparison.policies)
    metrics = [
        metric
        for metric in (TOP1, LOSS, CONTINUITY)
        if any(policy.get(metric.in_scene(scene)) for policy in policies for scene in scenes)
    ]
    if not metrics:
        return None
    row_in = min(max(0.085 * len(policies), 0.4), 1.5)
    figure, (panels,) = new_figure(0.6 + row_in * len(scenes), columns=len(metrics), sharey=True)
    for axes, metric in zip(panels, metrics, strict=True):
        for place, policy in enumerate(policies):
            at = np.arange(len(scenes)) + 0.84 * ((place + 0.5) / len(policies) - 0.5)
            plot_estimates(
                axes,
                at,
                [policy.get(metric.in_scene(scene)) for scene in scenes],
                policy.style,
                sideways=True,
            )
        shade_groups(axes.axhspan, len(scenes))
        axes.set(xlabel=metric.label, xlim=possible(axes.get_xlim(), metric))
        axes.grid(axis="y", visible=False)
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(scenes)), [_SCENE_NAMES[scene] for scene in scenes])
    panels[0].set_ylim(len(scenes) - 0.5, -0.5)
    policy_legend(figure, policies, lines=False)
    caption = f"Results by line of sight to the serving cell and by speed, with 95% intervals. {_SPEEDS}"
    return finish(figure, "scenes", caption)


def _scenes(policies: Sequence[Compared]) -> list[str]:
    """Those that occurred. LOS is left out if it only repeats its slow or its fast part, and NLOS too."""
    slots = {
        scene: sum(policy.figures["by_scene"][scene]["ue_slots"] or 0 for policy in policies)
        for scene in _SCENE_NAMES
    }
    return [
        scene
        for scene, count in slots.items()
        if count and count not in (slots.get(f"{scene}_slow"), slots.get(f"{scene}_fast"))
    ]


def handovers(comparison: Comparison) -> Chart | None:
    policies = comparison.policies

    def count(name: str) -> np.ndarray:
        return np.array([policy.figures[name] or 0 for policy in policies], float)

    timing = {name.capitalize(): count(f"switches_{name.replace(' ', '_')}") for name in _TIMINGS}
    panels = {
        "Beam switches": timing if any(map(np.any, timing.values())) else {"All": count("beam_switches")},
        "Cell handovers": {
            "Completed": count("cell_handovers") - count("cell_ping_pongs"),
            "Ping-pong": count("cell_ping_pongs"),
            "Still open": count("cell_handovers_open"),
            "Failed": count("cell_handover_failures"),
        },
        "Failures": {"Beam": count("beam_failures"), "Radio link": count("radio_link_failures")},
    }
    panels = {title: parts for title, parts in panels.items() if any(map(np.any, parts.values()))}
    if not panels:
        return None
    figure, (grid,) = new_figure(1.0 + _ROW_IN * len(policies), columns=len(panels), sharey=True)
    for axes, (title, parts) in zip(grid, panels.items(), strict=True):
        _stack(axes, {name: counts / comparison.ue_minutes for name, counts in parts.items()})
        axes.set_xlabel("Events per UE-minute")
        axes.locator_params(axis="x", nbins=4)
        axes.set_title(title, pad=24)
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=2,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=0.8,
            borderpad=0,
            borderaxespad=0.2,
        )
    _name_rows(grid[0], [policy.short_label for policy in policies])
    caption = (
        "Beam switches are timed against the genie's beam. A cell handover is a ping-pong if it returns to"
        " the previous cell within a second. Kinds of event that never occurred have no panel."
    )
    return finish(figure, "handovers", caption)


def outage_causes(comparison: Comparison) -> Chart | None:
    policies = comparison.policies
    shares = {
        cause.name: 100 * np.array([policy.figures[cause.key] or 0 for policy in policies])
        for cause in comparison.causes
    } or _by_first_slot(comparison)
    if not shares:
        return None
    figure, ((axes,),) = new_figure(max(2.3, 0.5 + 0.3 * len(policies)), wide=False)
    _stack(axes, shares)
    _name_rows(axes, [textwrap.fill(policy.short_label, 19) for policy in policies])
    axes.set_xlabel("Time in outage (% of UE time)")
    add_legend(figure, [(Patch(**_fill(place)), name) for place, name in enumerate(shares)])
    caption = (
        "Why the link was down. Beam choice: the best beam would have held."
        " Fading: the served beam holds on average. Cell choice: a stronger cell would have held."
        " Blockage and interference: it would have held without them."
        " Coverage: no cell is strong enough. Procedure: a handover or a recovery."
    )
    return finish(figure, "outage-causes", caption)


def _by_first_slot(comparison: Comparison) -> dict[str, np.ndarray]:
    """Results of twin 0.1.0 know only why each outage began."""
    keys, names = list(comparison.by_key), {cause.key: cause.name for cause in CAUSES}
    shares: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(keys)))
    for rows in event_batches(comparison.setting, "outages", ["policy", "cause", "duration_s"]):
        sums = rows.group_by(["policy", "cause"], use_threads=False).aggregate([("duration_s", "sum")])
        for row in sums.to_pylist():
            name, minutes = names.get(f"outage_{row['cause']}", CAUSES[-1].name), row["duration_s_sum"] / 60
            shares[name][keys.index(row["policy"])] += 100 * minutes / comparison.ue_minutes
    return {name: shares[name] for name in names.values() if name in shares}


def experts(comparison: Comparison) -> Chart | None:
    routed = [policy for policy in comparison.policies if policy.figures["expert_use"]][:_MOST_ROUTED]
    if not routed:
        return None
    rows = {}
    for policy in routed:
        uses = {"All": policy.figures["expert_use"]}
        uses |= {
            _SCENE_NAMES[scene]: policy.figures["by_scene"][scene]["expert_use"] for scene in _scenes(routed)
        }
        rows[policy.key] = {scene: use for scene, use in uses.items() if use}
    heights = [len(rows[policy.key]) for policy in routed]
    height_in = 0.45 + 0.25 * len(routed) + _ROW_IN * sum(heights)
    figure, grid = new_figure(height_in, len(routed), sharex=True, height_ratios=heights)
    most = max(len(policy.figures["expert_use"]) for policy in routed)
    for axes, policy in zip(grid[:, 0], routed, strict=True):
        shares = 100 * np.array(list(rows[policy.key].values()))
        _stack(axes, {str(expert): own for expert, own in enumerate(shares.T)})
        _name_rows(axes, list(rows[policy.key]))
        axes.set(title=shortened(policy.label), xlim=(0, 100))
    grid[-1, 0].set_xlabel("Share of decisions (%)")
    add_legend(figure, [(Patch(**_fill(expert)), f"Expert {expert}") for expert in range(most)])
    return finish(figure, "experts", f"Which expert decided, by the true scene. {_SPEEDS}")


def _fill(place: int) -> dict[str, Any]:
    colour, hatch = _FILLS[place % len(_FILLS)]
    return {"facecolor": colour, "hatch": hatch or None, "edgecolor": INK, "linewidth": 0.4}


def _stack(axes: Axes, parts: Mapping[str, np.ndarray]) -> None:
    """A bar for each row, made of the parts."""
    start = 0.0 * next(iter(parts.values()))
    for place, (name, lengths) in enumerate(parts.items()):
        axes.barh(range(len(lengths)), lengths, 0.68, start, label=name, **_fill(place))
        start = start + lengths
    axes.set_xlim(0, 1.04 * start.max())
    axes.grid(axis="y", visible=False)
    axes.tick_params(axis="y", length=0)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
