"""The policies of a setting as the terminal and the report show them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from twin.metrics.figures import RATES
from twin.report.quantities import CAUSES, CONTINUITY, LOSS, OVERHEAD, Estimate, Metric
from twin.report.style import PolicyStyle, policy_styles, shortened
from twin.results.read import Results
from twin.scenario.handover import DEFAULT_RULE, split_rule


@dataclass(frozen=True, eq=False)
class Compared:
    """One policy in one setting."""

    key: str
    style: PolicyStyle
    figures: Mapping[str, Any]
    """Its entry in `summary.json`."""
    ue_minutes: float

    @property
    def label(self) -> str:
        return self.figures["label"]

    @property
    def idealised(self) -> bool:
        return self.figures["idealised"]

    @property
    def short_label(self) -> str:
        """For figures, where a star marks an idealised policy."""
        return shortened(self.label) + " *" * self.idealised

    def get(self, metric: Metric) -> Estimate | None:
        """None also for a figure that is newer than the results."""
        figures = self._part(metric)
        return metric.estimate(figures.get(metric.key), figures["ci95"].get(metric.key))

    def versus(self, other: "Compared | None", metric: Metric) -> Estimate | None:
        """The paired difference: this policy's figure less the other's."""
        if other is None or not self.ue_minutes:
            return None
        # Policies share their UE-minutes, so the difference of two rates is that of their counts.
        key, factor = (RATES[metric.key], 1 / self.ue_minutes) if metric.key in RATES else (metric.key, 1)
        if paired := self._part(metric)["versus"].get(other.key, {}).get(key):
            return metric.estimate(paired["difference"], paired["ci95"], factor)
        own, theirs = self.get(metric), other.get(metric)
        return Estimate(own.value - theirs.value, None) if own and theirs and other is not self else None

    def _part(self, metric: Metric) -> Mapping[str, Any]:
        if metric.horizon:
            return self.figures["by_horizon"][metric.horizon]
        return self.figures["by_scene"][metric.scene] if metric.scene else self.figures


class Comparison:
    """All policies of one setting."""

    def __init__(self, results: Results, index: int, styles: Mapping[str, PolicyStyle]) -> None:
        self.index = index
        self.setting = setting = results.settings[index]
        self.slot_s = setting.slot_s
        self.ue_minutes = setting.ue_slots * self.slot_s / 60
        self.by_key = {
            key: Compared(key, styles[key], own, self.ue_minutes) for key, own in setting.policies.items()
        }
        self.policies = list(self.by_key.values())
        self.reference = self.by_key.get(results.reference) if len(self.policies) > 1 else None
        """What differences are taken from."""
        self.closed_loop = results.kind != "evaluate"
        self.metric = CONTINUITY if self.closed_loop else LOSS
        """What decides the ranking. The open loop has no link to keep, only beams to predict."""
        ranked = sorted((policy for policy in self.policies if policy.get(self.metric)), key=self._rank)
        self.realisable = [policy for policy in ranked if not policy.idealised]
        """Best first; `idealised` likewise."""
        self.idealised = [policy for policy in ranked if policy.idealised]

    @property
    def ordered(self) -> list[Compared]:
        """All policies: by rank, then any that has no figure to rank it by."""
        ranked = self.realisable + self.idealised
        return ranked + [policy for policy in self.policies if policy not in ranked]

    @property
    def title(self) -> str:
        """The varied values; empty unless this is part of a sweep."""
        return values_text(self.setting.values)

    @property
    def rules_differ(self) -> bool:
        """Then some policies may put more UEs in a cell than others, and they share its time."""
        return len({split_rule(own.key)[1] or DEFAULT_RULE for own in self.policies}) > 1

    @property
    def has_cells(self) -> bool:
        """Whether UEs had other cells to go to. The scenario would tell too, but is slow to read."""
        started = (own.figures["cell_handovers_started"] for own in self.policies)
        return any(started) or self.setting.has_cell_pairs

    @property
    def scenes(self) -> tuple[str, ...]:
        """LOS and NLOS, if both occurred."""
        both = ("los", "nlos")
        occurred = (
            any(own.figures["by_scene"][scene]["ue_slots"] for own in self.policies) for scene in both
        )
        return both if all(occurred) else ()

    def exercised(self, metrics: Iterable[Metric]) -> list[Metric]:
        """Those that some policy has, less the counts and rates of events that never occurred."""
        return [
            metric
            for metric in metrics
            if any(
                (own := policy.get(metric)) and (own.value or (metric.unit and metric.key not in RATES))
                for policy in self.policies
            )
        ]

    @property
    def causes(self) -> list[Metric]:
        """The causes of outage that occurred. Results of twin 0.1.0 do not tell them slot by slot."""
        known = all(self.policies[0].get(cause) for cause in CAUSES)
        return [cause for cause in CAUSES if known and any(own.figures[cause.key] for own in self.policies)]

    def featured(self, count: int) -> list[Compared]:
        """For figures with a panel for each policy: the best, and the reference to hold them against."""
        chosen = self.ordered[:count]
        if count > 1 and self.reference and self.reference not in chosen:
            chosen[-1] = self.reference
        return chosen

    def _rank(self, policy: Compared) -> list[float]:
        return [
            metric.cost(own) if (own := policy.get(metric)) else 0 for metric in (self.metric, LOSS, OVERHEAD)
        ]


def comparisons_of(results: Results) -> list[Comparison]:
    """One for each setting, in which each policy keeps its style."""
    styles = policy_styles(key for setting in results.settings for key in setting.policies)
    return [Comparison(results, index, styles) for index in range(len(results.settings))]


def value_text(value: object) -> str:
    """A scenario's value as a user would type it."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def values_text(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key} = {value_text(value)}" for key, value in values.items())
