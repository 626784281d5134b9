"""How long a UE's fading holds, measured on its soundings, since an estimated speed is too vague to tell.

Successive changes of a beam's power correlate by -1/2 if the fading is new in each sounding. The slower the
fading, the nearer to 1 that correlation comes.
"""

from typing import NamedTuple

import numpy as np

from twin.kernels import cached
from twin.policies.tracker.motion import Record

HISTORY = [(name, float) for name in ("smoothness", "pairs", "gap_s")]
"""`smoothness` is that correlation plus 1/2, summed over `pairs` of changes that each took `gap_s`."""
LATEST, CHANGE, AGE, SOUNDINGS = range(4)
"""Rows of a UE's [row, beam] state: the last sounding, its change from the one before, its age, a count."""
_SMOOTHEST = 1.55
_CREEP_MPS = 0.1
"""Whatever else moves makes a parked UE fade a little."""


class Coherence(NamedTuple):
    distance_m: float
    """The fading's time constant is the time taken to travel this far."""
    los_distance_m: float
    """The same in LOS, where the ray's sweep across the beams counts as fading."""
    memory: float
    """Soundings over which the smoothness is averaged."""
    prior_pairs: float
    """It starts from this many soundings of independent fading."""
    threshold: float
    """The smoothness up to which the speed alone decides."""
    gain: float
    """The measured time constant's weight, for each unit of smoothness beyond."""
    gaps: float
    """That time constant in gaps between soundings, at a smoothness of 1/e of the greatest."""


@cached(nogil=True, error_model="numpy", fastmath=True, inline="always")
def record(history: Record, beams: np.ndarray, sounding: np.ndarray, mask: np.ndarray, memory: float) -> None:
    """Take in one UE's sounding [beam]."""
    product = energy = age_s = 0.0
    for beam in range(len(mask)):
        if mask[beam]:
            change = (sounding[beam] - beams[LATEST, beam]) * (beams[SOUNDINGS, beam] > 0)
            if beams[SOUNDINGS, beam] > 1:
                square = (change**2 + beams[CHANGE, beam] ** 2) / 2
                product += change * beams[CHANGE, beam]
                energy += square
                age_s += square * beams[AGE, beam]
            beams[LATEST, beam], beams[CHANGE, beam], beams[AGE, beam] = sounding[beam], change, 0.0
            beams[SOUNDINGS, beam] += 1
    if energy > 0:
        kept = memory / (1 + memory)
        history.smoothness = kept * history.smoothness + product / energy + 0.5
        history.pairs = kept * history.pairs + 1
        history.gap_s += (age_s / energy - history.gap_s) / history.pairs


@cached(nogil=True, error_model="numpy", inline="always")
def fading_rate(history: Record, los: bool, speed_mps: float, coherence: Coherence) -> float:
    """One over the fading's time constant, in 1/s."""
    smoothness = history.smoothness / (history.pairs + coherence.prior_pairs)
    time_s = (coherence.los_distance_m if los else coherence.distance_m) / (speed_mps + _CREEP_MPS)
    weight = min(coherence.gain * (smoothness - coherence.threshold), 1.0)
    if weight > 0 and history.gap_s > 0:
        time_s += weight * (coherence.gaps * history.gap_s / np.log(_SMOOTHEST / smoothness) - time_s)
    return 1 / time_s
