"""Figures that split a result: by scene, by the outcome of handovers, and by expert."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from twin.report.chart import Chart, add_legend, finish, new_figure, plot_estimates, policy_legend
from twin.report.compared import CONTINUITY, LOSS, TOP1, Compared, Comparison
from twin.report.style import INK, shortened

_SCENE_NAMES = {
    "los": "LOS",
    "los_slow": "LOS, slow",
    "los_fast": "LOS, fast",
    "nlos": "NLOS",
    "nlos_slow": "NLOS, slow",
    "nlos_fast": "NLOS, fast",
}
_SPEEDS = "Slow is below 60 km/h."
# Shades and hatches, since hues stand for policies.
_FILLS = (("#3b4252", ""), ("#98a1b3", ""), ("#e3e6ec", ""), ("#ffffff", "//////"))
_ROW_IN = 0.2
_MOST_ROUTED = 6


def by_scene(comparison: Comparison) -> Chart | None:
    policies, scenes = comparison.policies, _scenes(comparison.policies)
    metrics = [
        metric
        for metric in (TOP1, LOSS, CONTINUITY)
        if any(policy.get(metric, scene) for policy in policies for scene in scenes)
    ]
    if not metrics:
        return None
    row_in = min(max(0.085 * len(policies), 0.4), 1.5)
    figure, (panels,) = new_figure(0.6 + row_in * len(scenes), columns=len(metrics), sharey=True)
    for axes, metric in zip(panels, metrics, strict=True):
        for place, policy in enumerate(policies):
            at = np.arange(len(scenes)) + 0.84 * ((place + 0.5) / len(policies) - 0.5)
            plot_estimates(
                axes, at, [policy.get(metric, scene) for scene in scenes], policy.style, sideways=True
            )
        for row in range(1, len(scenes), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        axes.set_xlabel(metric.label)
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
    minutes = comparison.setting.ue_slots * comparison.setting.scenario.slot_s / 60
    figure, (grid,) = new_figure(1.0 + _ROW_IN * len(policies), columns=len(panels), sharey=True)
    for axes, (title, parts) in zip(grid, panels.items(), strict=True):
        _stack(axes, {name: counts / minutes for name, counts in parts.items()})
        axes.set_xlabel("Events per UE-minute")
        axes.set_title(title, pad=24)
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=2, handlelength=1, borderpad=0, borderaxespad=0.2
        ).set_in_layout(False)
    _name_rows(grid[0], [policy.short_label for policy in policies])
    caption = (
        "Beam switches are timed against the genie's beam. A cell handover is a ping-pong if it returns to the"
        " previous cell within a second. Kinds of event that never occurred have no panel."
    )
    return finish(figure, "handovers", caption)


_TIMINGS = ("on time", "early", "late", "needless")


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
    height_in = max(0.5 + 0.3 * len(routed) + _ROW_IN * sum(heights), 2.3)
    figure, grid = new_figure(height_in, len(routed), wide=False, sharex=True, height_ratios=heights)
    most = max(len(policy.figures["expert_use"]) for policy in routed)
    for axes, policy in zip(grid[:, 0], routed, strict=True):
        shares = 100 * np.array(list(rows[policy.key].values()))
        _stack(axes, {str(expert): own for expert, own in enumerate(shares.T)})
        _name_rows(axes, list(rows[policy.key]))
        axes.set(title=shortened(policy.label), xlim=(0, 100))
    grid[-1, 0].set_xlabel("Share of decisions (%)")
    add_legend(figure, [(Patch(**_fill(expert)), f"Expert {expert}") for expert in range(most)])
    return finish(figure, "experts", f"Which expert decided, by the true scene. {_SPEEDS}")


def _fill(place: int) -> dict:
    colour, hatch = _FILLS[place % len(_FILLS)]
    hatch += ("", "....", "xxxx", "++++")[place // len(_FILLS) % 4]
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
