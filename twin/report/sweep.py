"""The settings of a sweep side by side: the figures that they affect, and the best setting in each."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from twin.report import quantities as q
from twin.report.compared import Compared, Comparison, value_text, values_text
from twin.report.quantities import Estimate, Metric
from twin.report.verdict import CLEAR, judge_lead
from twin.results.read import Results

FigureOf = Callable[[int, str, Metric], Estimate | None]
"""Of a setting and a policy's key."""

MOST_METRICS = 7
_LEAST_SPREAD = 0.02
"""Of a figure that the varied keys are not known to govern, as a share of its largest value."""
_GOVERNED = {
    "procedures.beam_failure": (q.BEAM_FAILURES, q.INTERRUPTED, q.LINK_FAILURES),
    "procedures.radio_link": (q.LINK_FAILURES, q.INTERRUPTED, q.FAILED),
    "procedures": (q.HANDOVERS, q.PING_PONGS, q.AVOIDABLE, q.FAILED, q.INTERRUPTED),
    "": (q.LOSS, q.OVERHEAD),
}
"""By the start of a key. The first that fits counts."""
_OTHERS = (
    *(q.OVERHEAD, q.TOP1, q.THROUGHPUT, q.OUTAGES, q.SWITCHES, q.HANDOVERS, q.PING_PONGS, q.FAILED),
    *(q.AVOIDABLE, q.SIGNALLING, q.BEAM_FAILURES, q.LINK_FAILURES),
)


@dataclass(frozen=True)
class Extremes:
    """One policy's best and worst setting in one figure."""

    best: int
    worst: int
    lead: Estimate | None
    """The paired difference of the best from the worst."""
    behind: int
    """How many settings are clearly worse than the best."""
    others: int
    differ: bool


class Sweep:
    def __init__(self, results: Results, comparisons: Sequence[Comparison]) -> None:
        self.results, self.comparisons = results, comparisons
        self.policies = {key: own for each in reversed(comparisons) for key, own in each.by_key.items()}
        """Each as in the first setting that has it."""
        self.varied = [key for key in results.varied if len(self.values_of(key)) > 1]
        minutes = [own.ue_minutes for own in comparisons]
        self._minutes = minutes[0] if math.isclose(min(minutes), max(minutes)) else None
        """Of every setting, if they agree. Only then can counts be compared."""
        self._extremes: dict[Metric, dict[str, Extremes]] = {}

    def values_of(self, key: str) -> list[str]:
        return list(dict.fromkeys(value_text(own.setting.values[key]) for own in self.comparisons))

    @cached_property
    def brief_keys(self) -> dict[str, str]:
        """The varied keys without as much of their start as tells nothing."""
        keys = self.results.varied
        tails = Counter(key.rpartition(".")[2] for key in keys)
        return {key: tail if tails[tail := key.rpartition(".")[2]] == 1 else key for key in keys}

    def title(self, setting: int) -> str:
        values = self.comparisons[setting].setting.values
        return values_text({self.brief_keys[key]: value for key, value in values.items()})

    @cached_property
    def affected(self) -> set[str]:
        """The policies whose results depend on the setting. Others may follow keys that were not varied."""
        outcomes = {
            (key, *(own.figures[metric.key] for metric in (q.CONTINUITY, q.LOSS, q.OVERHEAD, q.THROUGHPUT)))
            for each in self.comparisons
            for key, own in each.by_key.items()
        }
        return {key for key, count in Counter(key for key, *_ in outcomes).items() if count > 1}

    @cached_property
    def leader(self) -> Compared:
        """Of the affected policies, the one that most often ranks first."""
        firsts = Counter(
            min(ranked, key=lambda policy: policy.key not in self.affected).key
            for own in self.comparisons
            if (ranked := own.realisable + own.idealised)
        )
        return self.policies[max(self.policies, key=lambda key: firsts[key])]

    @cached_property
    def reference(self) -> Compared | None:
        return next(filter(None, (own.reference for own in self.comparisons)), None)

    @cached_property
    def best(self) -> int:
        """The leader's setting with the highest continuity."""
        extremes = self.extremes(q.CONTINUITY).get(self.leader.key)
        return extremes.best if extremes else 0

    @cached_property
    def metrics(self) -> list[Metric]:
        """Continuity, what the keys govern and beam loss, then whatever else changes most."""
        governed = [
            metric
            for key in self.varied
            for metric in next(own for start, own in _GOVERNED.items() if key.startswith(start))
        ]
        cells = any(own.has_cells for own in self.comparisons)
        spreads = {
            metric: self._spread(self._comparable(metric))
            for metric in (*governed, *_OTHERS)
            if cells or metric is not q.AVOIDABLE
        }
        governed = list(dict.fromkeys(metric for metric in governed if spreads.get(metric)))
        others = [metric for metric, spread in spreads.items() if spread > _LEAST_SPREAD]
        others.sort(key=lambda metric: -spreads[metric])
        chosen = dict.fromkeys([q.CONTINUITY, *governed[:3], q.LOSS, *governed, *others, q.OVERHEAD])
        return [self._comparable(metric) for metric in chosen][:MOST_METRICS]

    def get(self, setting: int, policy: str, metric: Metric) -> Estimate | None:
        own = self.comparisons[setting].by_key.get(policy)
        return own.get(metric) if own else None

    def from_reference(self, setting: int, policy: str, metric: Metric) -> Estimate | None:
        own = self.comparisons[setting]
        return own.by_key[policy].versus(own.reference, metric) if policy in own.by_key else None

    def from_setting(self, base: int) -> FigureOf:
        """Each policy's paired differences from itself in the setting `base`."""
        paired = cache(lambda metric: self._versus(metric, base))
        return lambda setting, policy, metric: (
            paired(metric).get((setting, policy)) if setting != base else Estimate(0, None)
        )

    def _versus(self, metric: Metric, base: int | dict[str, int]) -> dict[tuple[int, str], Estimate]:
        """By setting and policy, the paired difference from the setting `base`, or from each policy's own."""
        pairs, factor = self.results.pairs, 1 if metric.unit else self._minutes or 0
        paired = pairs.versus(metric.rate.key, base)
        known = np.isfinite(paired)
        return {
            column: estimate
            for column, (value, *ends), (has_value, *has_ends) in zip(
                pairs.columns, paired.tolist(), known.tolist(), strict=True
            )
            if has_value and (estimate := metric.estimate(value, ends if all(has_ends) else None, factor))
        }

    def extremes(self, metric: Metric) -> dict[str, Extremes]:
        """By policy, for those that have the figure in at least two settings."""
        if metric not in self._extremes:
            self._extremes[metric] = self._find_extremes(metric)
        return self._extremes[metric]

    def _find_extremes(self, metric: Metric) -> dict[str, Extremes]:
        ranked = {}
        for key in self.policies:
            figures = ((index, self.get(index, key, metric)) for index in range(len(self.comparisons)))
            costs = {index: metric.cost(own) for index, own in figures if own}
            if len(costs) > 1:
                ranked[key] = sorted(costs, key=costs.__getitem__)
        paired = self._versus(metric, {key: own[0] for key, own in ranked.items()})
        return {
            key: Extremes(
                best,
                others[-1],
                -paired[others[-1], key],
                sum(judge_lead(metric, paired[at, key], self.get(at, key, metric)) in CLEAR for at in others),
                len(others),
                judge_lead(metric, paired[others[-1], key], self.get(others[-1], key, metric)) != "tie",
            )
            for key, (best, *others) in ranked.items()
        }

    def _comparable(self, metric: Metric) -> Metric:
        return metric if self._minutes else metric.rate

    def _spread(self, metric: Metric) -> float:
        """The widest range of any policy's figure over the settings, as a share of the largest figure."""
        by_policy = [
            [
                value
                for own in self.comparisons
                if (value := own.setting.policies.get(key, {}).get(metric.key)) is not None
            ]
            for key in self.policies
        ]
        if not (largest := max((max(own) for own in by_policy if own), default=0)):
            return 0
        spread = max(max(own) - min(own) for own in by_policy if own) / largest
        return spread if spread > 1e-9 else 0
