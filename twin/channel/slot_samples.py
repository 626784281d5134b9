"""Where a link is sampled within its slots."""

from typing import NamedTuple

import numpy as np

from twin.channel.paths import smooth_step
from twin.channel.synthesis import Link
from twin.kernels import kernel, subroutine

_SAMPLES_PER_WAVELENGTH = 2
"""Of the UE's travel. Rays from ahead and from behind beat at twice the Doppler shift."""
_FEWEST_SAMPLES, _MOST_SAMPLES = 3, 200
_PLACES_PER_BEAM = 8
"""For each beamwidth that the direct path may turn by. Near a mast it crosses a beam within a slot."""
_PLACES_IN_A_CHANGE = 8
"""Of the LOS state, during which the amplitudes follow a curve."""
_UNSAMPLED_SHARE = 4e-5
"""Of the best beam's power, for each wavelength that the UE travels in a slot. At rest, all is sampled."""


class Places(NamedTuple):
    """The middles of the equal parts into which some consecutive slots are cut."""

    counts: np.ndarray
    """[slot]"""
    edges: np.ndarray
    """[slot + 1] each slot's first place."""
    point_m: np.ndarray
    """[place, 3]"""
    times: np.ndarray
    """[place] in slots."""
    amplitude_times: np.ndarray
    """[place] at which to interpolate the amplitudes."""
    floor: np.ndarray
    """[slot] a tap with less power than this in a beam is not sampled."""


def sample_slots(link: Link, slots: np.ndarray, best: np.ndarray, together: int = 1) -> Places:
    """Each place stands for `together` samples around it, over which gains and amplitudes are held.

    `best` [slot] is the best beam's power with fading averaged out.
    """
    beamwidth_rad = 2 / max(link.radio.antennas, link.radio.rows)
    course = link.point_m, link.los_progress, link.mast_m
    return Places(*_places(*course, link.cycles_per_m, beamwidth_rad, slots, best, together))


@kernel
def _places(
    start_m: np.ndarray,
    los_progress: np.ndarray,
    mast_m: float,
    cycles_per_m: float,
    beamwidth_rad: float,
    slots: np.ndarray,
    best: np.ndarray,
    together: int,
) -> tuple[np.ndarray, ...]:
    counts, edges = np.empty(len(slots), np.intp), np.zeros(len(slots) + 1, np.intp)
    floor = np.empty(len(slots))
    for row, slot in enumerate(slots):
        x_m, y_m, rise_m = start_m[slot, 0], start_m[slot, 1], mast_m - start_m[slot, 2]
        step_m = np.hypot(start_m[slot + 1, 0] - x_m, start_m[slot + 1, 1] - y_m)
        wavelengths = step_m * cycles_per_m
        samples = min(_FEWEST_SAMPLES + int(_SAMPLES_PER_WAVELENGTH * wavelengths), _MOST_SAMPLES)
        places = -(-samples // together)
        if max(los_progress[slot], los_progress[slot + 1]) > 0:
            turn_rad = step_m / max(np.sqrt(x_m * x_m + y_m * y_m + rise_m * rise_m), 1.0)
            places = max(places, min(1 + int(_PLACES_PER_BEAM * turn_rad / beamwidth_rad), _MOST_SAMPLES))
        if _changes(los_progress[slot], los_progress[slot + 1]):
            places = max(places, min(samples, _PLACES_IN_A_CHANGE))
        counts[row], edges[row + 1] = places, edges[row] + places
        floor[row] = _UNSAMPLED_SHARE * best[row] * min(wavelengths, _MOST_SAMPLES)
    point_m, times, amplitude_times = np.empty((edges[-1], 3)), np.empty(edges[-1]), np.empty(edges[-1])
    for row, slot in enumerate(slots):
        for place in range(edges[row], edges[row + 1]):
            share = (place - edges[row] + 0.5) / counts[row]
            for axis in range(3):
                point_m[place, axis] = (1 - share) * start_m[slot, axis] + share * start_m[slot + 1, axis]
            times[place] = slot + share
            amplitude_times[place] = slot + _amplitude_share(
                los_progress[slot], los_progress[slot + 1], share
            )
    return counts, edges, point_m, times, amplitude_times, floor


@subroutine
def _changes(progress: float, next_progress: float) -> bool:
    return max(progress, next_progress) > 0 and min(progress, next_progress) < 1


@subroutine
def _amplitude_share(progress: float, next_progress: float, share: float) -> float:
    """Amplitudes go evenly from one slot's start to the next, unless a change of LOS state sets the pace."""
    if not _changes(progress, next_progress):
        return share
    start, end = np.sqrt(smooth_step(progress)), np.sqrt(smooth_step(next_progress))
    now = np.sqrt(smooth_step(progress + share * (next_progress - progress)))
    return share if start == end else min(max((now - start) / (end - start), 0), 0.999)
