"""Paired differences between the settings of a sweep, which share their worlds drop by drop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from twin.metrics.estimates import Estimates
from twin.metrics.figures import EVENTS, RATES, Sums
from twin.metrics.pool import PAIRED
from twin.results import tidy
from twin.results.reference import Policies

MOST_FOR_ALL_PAIRS = 16
FIGURES = (*(name for name in PAIRED if name not in EVENTS), *RATES)
"""Rates stand for counts, since settings may differ in their UEs or their length."""


class SettingPairs:
    """A column is one policy in one setting. Settings with fewer drops are filled up with empty ones."""

    def __init__(self, settings: Sequence[Policies], sums: Sequence[Sums], slot_s: Sequence[float]) -> None:
        self.columns = [(index, key) for index, policies in enumerate(settings) for key in policies]
        self._place = {column: place for place, column in enumerate(self.columns)}
        self._figures = [figures for policies in settings for figures in policies.values()]
        shape = max(len(own["ue_slots"]) for own in sums), len(self.columns)
        joined: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(shape))
        start = 0
        for own in sums:
            drops, policies = own["ue_slots"].shape
            for name, values in own.items():
                joined[name][:drops, start : start + policies] = values
            start += policies
        self._pooled = Estimates(joined, np.array([slot_s[index] for index, _ in self.columns]), True)

    def versus(self, name: str, base: int | Mapping[str, int]) -> np.ndarray:
        """[column, 3] the figure less the same policy's in the setting `base`, and the 95% interval.

        Each policy may have its own `base`.
        """
        bases = base if isinstance(base, Mapping) else {key: base for _, key in self.columns}
        other = np.array([self._place.get((bases.get(key, -1), key), -1) for _, key in self.columns])
        values = np.array([figures.get(name) for figures in self._figures], float)
        difference = np.where(other >= 0, values - values[other], np.nan)
        paired = self._pooled.versus(name, other)
        # The stored figures have the last word, as restored sums only come close to some.
        ends = paired[:, 1:] + (difference - paired[:, 0])[:, None]
        return np.column_stack([difference, ends])

    def table(self, values: Sequence[dict[str, Any]], bases: Sequence[int] | None = None) -> pa.Table:
        """Every setting less each of `bases`: by default all of a few settings, and the first of many."""
        if bases is None:
            bases = range(len(values) if len(values) <= MOST_FOR_ALL_PAIRS else 1)
        setting, policy = (np.array(part) for part in zip(*self.columns, strict=True))
        names = tidy.main_first([name for name in FIGURES if name in self._figures[0]])
        tables = []
        for base in bases:
            columns = {"policy": pa.array(policy), "versus_setting": pa.array(np.full_like(setting, base))}
            for name in names:
                for suffix, numbers in zip(("", "_low", "_high"), self.versus(name, base).T, strict=True):
                    columns[name + suffix] = pa.array(numbers, mask=~np.isfinite(numbers))
            tables.append(tidy.behind_settings(pa.table(columns), setting, values).filter(setting != base))
        return pa.concat_tables(tables)
