"""Where a link is sampled within its slots."""

from typing import NamedTuple

import numpy as np

from twin.channel.paths import smooth_step
from twin.channel.synthesis import Link
from twin.kernels import kernel, subroutine

_SAMPLES_PER_WAVELENGTH = 2
"""Of the UE's travel. Rays from ahead and from behind beat at twice the Doppler shift."""
_FEWEST_SAMPLES, _MOST_SAMPLES = 3, 200
_UNSAMPLED_SHARE = 4e-5
"""Of the best beam's power, for each wavelength that the UE travels in a slot. At rest, all is sampled."""


class Samples(NamedTuple):
    """The middles of the equal parts into which some consecutive slots are cut."""

    counts: np.ndarray
    """[slot]"""
    edges: np.ndarray
    """[slot + 1] each slot's first sample."""
    point_m: np.ndarray
    """[sample, 3]"""
    times: np.ndarray
    """[sample] in slots."""
    amplitude_times: np.ndarray
    """[sample] at which to interpolate the amplitudes."""
    floor: np.ndarray
    """[slot] a tap with less power than this in a beam is not sampled."""


def sample_slots(link: Link, slots: np.ndarray, best: np.ndarray, together: int = 1) -> Samples:
    """`best` [slot] is the best beam's power with fading averaged out.

    Each place stands for `together` samples around it.
    """
    return Samples(*_sample(link.point_m, link.los_progress, link.cycles_per_m, slots, best, together))


@kernel
def _sample(
    start_m: np.ndarray,
    los_progress: np.ndarray,
    cycles_per_m: float,
    slots: np.ndarray,
    best: np.ndarray,
    together: int,
) -> tuple[np.ndarray, ...]:
    counts, edges = np.empty(len(slots), np.intp), np.zeros(len(slots) + 1, np.intp)
    floor = np.empty(len(slots))
    for row, slot in enumerate(slots):
        east_m, north_m = start_m[slot + 1, 0] - start_m[slot, 0], start_m[slot + 1, 1] - start_m[slot, 1]
        wavelengths = np.hypot(east_m, north_m) * cycles_per_m
        needed = min(_FEWEST_SAMPLES + int(_SAMPLES_PER_WAVELENGTH * wavelengths), _MOST_SAMPLES)
        counts[row] = -(-needed // together)
        edges[row + 1] = edges[row] + counts[row]
        floor[row] = _UNSAMPLED_SHARE * best[row] * min(wavelengths, _MOST_SAMPLES)
    point_m, times, amplitude_times = np.empty((edges[-1], 3)), np.empty(edges[-1]), np.empty(edges[-1])
    for row, slot in enumerate(slots):
        for sample in range(edges[row], edges[row + 1]):
            share = (sample - edges[row] + 0.5) / counts[row]
            for axis in range(3):
                point_m[sample, axis] = (1 - share) * start_m[slot, axis] + share * start_m[slot + 1, axis]
            times[sample] = slot + share
            amplitude_times[sample] = slot + _risen(los_progress[slot], los_progress[slot + 1], share)
    return counts, edges, point_m, times, amplitude_times, floor


@subroutine
def _risen(progress: float, next_progress: float, share: float) -> float:
    """Amplitudes go evenly from one slot's start to the next, unless a change of LOS state sets the pace."""
    if max(progress, next_progress) <= 0 or min(progress, next_progress) >= 1:
        return share
    start, end = np.sqrt(smooth_step(progress)), np.sqrt(smooth_step(next_progress))
    now = np.sqrt(smooth_step(progress + share * (next_progress - progress)))
    return share if start == end else min(max((now - start) / (end - start), 0), 0.999)
