"""The policies of a setting as the report shows them, and the names and units of their figures."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from twin.metrics.estimates import ROUNDING
from twin.report.style import PolicyStyle, shortened
from twin.results.read import Results

TIE = 1e-12
"""Smaller differences are rounding."""


@dataclass(frozen=True)
class Estimate:
    """A figure in the unit in which it is shown, with its 95% interval if it has one."""

    value: float
    interval: tuple[float, float] | None

    @property
    def significant(self) -> bool:
        """For a difference: whether its interval has a width, and leaves out zero."""
        if self.interval is None:
            return False
        low, high = self.interval
        return high - low > ROUNDING * abs(self.value) and (low > TIE or high < -TIE)


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    unit: str
    digits: int

    @property
    def difference_unit(self) -> str:
        return "points" if self.unit == "%" else self.unit

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"

    def estimate(self, value: float | None, interval: Sequence[float] | None) -> Estimate | None:
        if value is None:
            return None
        scale = 100 if self.unit == "%" else 1000 if self.unit == "ms" else 1
        return Estimate(value * scale, (interval[0] * scale, interval[1] * scale) if interval else None)


CONTINUITY = Metric("continuity", "Continuity", "%", 2)
LOSS = Metric("beam_loss_db", "Beam loss", "dB", 2)
TOP1 = Metric("top1", "Top-1", "%", 1)
OVERHEAD = Metric("pilot_overhead", "Pilot overhead", "%", 2)
THROUGHPUT = Metric("throughput_bps_hz", "Throughput", "bit/s/Hz", 2)
OUTAGES = Metric("outages_per_ue_min", "Outages", "per UE-minute", 1)
OUTAGE_P95 = Metric("outage_p95_s", "Outage length, p95", "ms", 0)
SWITCHES = Metric("beam_switches_per_ue_min", "Beam switches", "per UE-minute", 0)
WITHIN_1DB = Metric("within_1db", "Within 1 dB", "%", 1)
OF_TR_38843 = (
    Metric("top3", "Top-3/1", "%", 1),
    Metric("top1_of_3", "Top-1/3", "%", 1),
    WITHIN_1DB,
    Metric("beam_loss_p95_db", "Beam loss, p95", "dB", 2),
    Metric("rs_overhead_reduction", "RS overhead reduction", "%", 1),
    Metric("ue_throughput_mbps", "UE throughput", "Mbit/s", 1),
    Metric("ue_throughput_p5_mbps", "UE throughput, p5", "Mbit/s", 1),
)


@dataclass(frozen=True, eq=False)
class Compared:
    """One policy in one setting."""

    key: str
    style: PolicyStyle
    figures: Mapping[str, Any]
    """Its entry in `summary.json`."""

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

    def get(self, metric: Metric, scene: str = "all") -> Estimate | None:
        figures = self.figures if scene == "all" else self.figures["by_scene"][scene]
        return metric.estimate(figures[metric.key], figures["ci95"].get(metric.key))

    def at_horizon(self, horizon: str) -> "Compared":
        return replace(self, figures=self.figures["by_horizon"][horizon])

    def versus(self, other: "Compared | None", metric: Metric) -> Estimate | None:
        """The paired difference: this policy's figure less the other's."""
        paired = self.figures["versus"].get(other.key, {}).get(metric.key) if other else None
        return metric.estimate(paired["difference"], paired["ci95"]) if paired else None


class Comparison:
    """All policies of one setting."""

    def __init__(self, results: Results, index: int, styles: Mapping[str, PolicyStyle]) -> None:
        self.setting = setting = results.settings[index]
        self.slot_s = setting.slot_s
        self._reference = results.reference
        self.policies = [Compared(key, styles[key], own) for key, own in setting.policies.items()]
        self.metric = LOSS if results.kind == "evaluate" else CONTINUITY
        """What decides the ranking. The open loop has no link to keep, only beams to predict."""
        ranked = sorted((policy for policy in self.policies if policy.get(self.metric)), key=self._rank)
        self.realisable = [policy for policy in ranked if not policy.idealised]
        """Best first; `idealised` likewise."""
        self.idealised = [policy for policy in ranked if policy.idealised]

    @property
    def reference(self) -> Compared | None:
        """What differences are taken from."""
        named = (policy for policy in self.policies if policy.key == self._reference)
        return next(named, None) if len(self.policies) > 1 else None

    @property
    def ordered(self) -> list[Compared]:
        """All policies: by rank, then any that has no figure to rank it by."""
        ranked = self.realisable + self.idealised
        return ranked + [policy for policy in self.policies if policy not in ranked]

    @property
    def ue_minutes(self) -> float:
        return self.setting.ue_slots * self.slot_s / 60

    @property
    def title(self) -> str:
        """The varied values; empty unless this is part of a sweep."""
        return values_text(self.setting.values)

    def featured(self, count: int) -> list[Compared]:
        """For figures with a panel for each policy: the best, and the reference to hold them against."""
        chosen = self.ordered[:count]
        if count > 1 and self.reference in self.realisable and self.reference not in chosen:
            chosen[-1] = self.reference
        return chosen

    def _rank(self, policy: Compared) -> tuple[float, ...]:
        def value(metric: Metric) -> float:
            estimate = policy.get(metric)
            return round(estimate.value, 11) if estimate else 0.0

        return -value(CONTINUITY) * (self.metric is CONTINUITY), value(LOSS), value(OVERHEAD)


def value_text(value: object) -> str:
    """A scenario's value as a user would type it."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def values_text(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key} = {value_text(value)}" for key, value in values.items())
