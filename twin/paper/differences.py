"""Paired differences between two models that were trained on the same seeds and scored on the same tracks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

Figures = dict[str, Any]
"""One policy's, as in `summary.json`, and in `by_group` some for each independent group of test tracks."""

COMPARED = ("top1", "transition_accuracy", "beam_loss_db")


def paired_difference(own: Sequence[Figures], other: Sequence[Figures], field: str) -> tuple[float, float]:
    """The mean of `own` less `other` over the seeds, and half the width of its 95% interval.

    Other seeds and other test tracks would both move it, so the two Student intervals add in quadrature.
    A policy without seeds is given once. What cannot be estimated is NaN.
    """
    own_seeds, other_seeds = (np.array([each[field] for each in side], float) for side in (own, other))
    own_groups, other_groups = (
        np.array([each["by_group"][field] for each in side], float).mean(axis=0) for side in (own, other)
    )
    by_seed, by_group = own_seeds - other_seeds, own_groups - other_groups
    return float(by_seed.mean()), math.hypot(_half_width(by_seed), _half_width(by_group))


def _half_width(samples: np.ndarray) -> float:
    samples = samples[np.isfinite(samples)]
    if len(samples) < 2:
        return math.nan
    return stdtrit(len(samples) - 1, 0.975) * samples.std(ddof=1) / math.sqrt(len(samples))
