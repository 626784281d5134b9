"""95% intervals over drops, by the jackknife.

A pooled figure weights each drop by its slots, so the spread of the drops' own figures does not describe it.
Leaving out one drop at a time does. For drops of equal weight this is exactly Student's interval of the mean.
"""

import numpy as np
from scipy.special import stdtrit


def resampled(sums: np.ndarray) -> np.ndarray:
    """From [drop, ...] to [1 + drop, ...]: the total, then the total without each drop, scaled back up."""
    drops = len(sums)
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, (total - sums) * (drops / max(drops - 1, 1))])


def estimate(figure: np.ndarray, drops_with_data: np.ndarray) -> np.ndarray:
    """From a figure of `resampled` sums [1 + drop, ...] to [..., 3]: its value and the interval's ends."""
    value, without = figure[0], figure[1:]
    error = np.sqrt((len(without) - 1) * without.var(axis=0))
    half = error * np.where(drops_with_data > 1, stdtrit(np.maximum(drops_with_data - 1, 1), 0.975), np.nan)
    return np.stack([value, value - half, value + half], axis=-1)
