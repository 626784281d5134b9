"""Where links are sampled within their slots."""

from collections.abc import Sequence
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
    """The middles of the equal parts into which slots are cut. A row is one slot of one link."""

    link: np.ndarray
    """[row] rising."""
    slot: np.ndarray
    step_m: np.ndarray
    """[row, 3] the UE's move in the slot."""
    floor: np.ndarray
    """[row] a tap with less power than this in a beam is not sampled."""
    edges: np.ndarray
    """[row + 1] each one's first place."""
    row: np.ndarray
    """[place]"""
    point_m: np.ndarray
    """[place, 3]"""
    share: np.ndarray
    """[place] of the slot that has passed."""
    amplitude_share: np.ndarray
    """[place] of their way from the slot's start to the next that the amplitudes have come."""


def sample_slots(links: Sequence[Link], present: np.ndarray, best: np.ndarray, together: int = 1) -> Places:
    """Each place stands for `together` samples around it, over which gains and amplitudes are held.

    The other arguments are those of `Batch.slot_mean_power`.
    """
    first = links[0]
    beamwidth_rad = 2 / max(first.radio.antennas, first.radio.rows)
    start_m = np.array([each.point_m for each in links])
    progress = np.array([each.los_progress for each in links])
    link, slot = np.array(present.nonzero())
    course = start_m, progress, first.mast_m, first.cycles_per_m
    return Places(link, slot, *_places(*course, beamwidth_rad, link, slot, best[present], together))


@kernel
def _places(
    start_m: np.ndarray,
    los_progress: np.ndarray,
    mast_m: float,
    cycles_per_m: float,
    beamwidth_rad: float,
    links: np.ndarray,
    slots: np.ndarray,
    best: np.ndarray,
    together: int,
) -> tuple[np.ndarray, ...]:
    steps_m, floor, edges = np.empty((len(slots), 3)), np.empty(len(slots)), np.zeros(len(slots) + 1, np.intp)
    for row, slot in enumerate(slots):
        link = links[row]
        for axis in range(3):
            steps_m[row, axis] = start_m[link, slot + 1, axis] - start_m[link, slot, axis]
        x_m, y_m, rise_m = start_m[link, slot, 0], start_m[link, slot, 1], mast_m - start_m[link, slot, 2]
        step_m = np.hypot(steps_m[row, 0], steps_m[row, 1])
        progress = los_progress[link, slot], los_progress[link, slot + 1]
        wavelengths = step_m * cycles_per_m
        samples = min(_FEWEST_SAMPLES + int(_SAMPLES_PER_WAVELENGTH * wavelengths), _MOST_SAMPLES)
        places = -(-samples // together)
        if max(progress) > 0:
            turn_rad = step_m / max(np.sqrt(x_m * x_m + y_m * y_m + rise_m * rise_m), 1.0)
            places = max(places, min(1 + int(_PLACES_PER_BEAM * turn_rad / beamwidth_rad), _MOST_SAMPLES))
        if _changes(*progress):
            places = max(places, min(samples, _PLACES_IN_A_CHANGE))
        edges[row + 1] = edges[row] + places
        floor[row] = _UNSAMPLED_SHARE * best[row] * min(wavelengths, _MOST_SAMPLES)
    rows, point_m = np.empty(edges[-1], np.intp), np.empty((edges[-1], 3))
    shares, amplitude_shares = np.empty(edges[-1]), np.empty(edges[-1])
    for row, slot in enumerate(slots):
        link = links[row]
        for place in range(edges[row], edges[row + 1]):
            share = (place - edges[row] + 0.5) / (edges[row + 1] - edges[row])
            for axis in range(3):
                point_m[place, axis] = start_m[link, slot, axis] + share * steps_m[row, axis]
            rows[place], shares[place] = row, share
            amplitude_shares[place] = _amplitude_share(
                los_progress[link, slot], los_progress[link, slot + 1], share
            )
    return steps_m, floor, edges, rows, point_m, shares, amplitude_shares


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
