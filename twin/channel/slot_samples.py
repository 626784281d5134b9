"""Where a link is sampled within its slots, and its rays in the form that the samplers read."""

from typing import NamedTuple

import numba
import numpy as np

from twin.channel.paths import smooth_step
from twin.channel.synthesis import Link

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


class TapRays(NamedTuple):
    """All scattered rays of a link, tap by tap."""

    first: np.ndarray
    """[tap + 1] each tap's first ray."""
    anchor_m: np.ndarray
    """[tap, 3]"""
    source_m: np.ndarray
    """[3, ray]"""
    phase_cycles: np.ndarray
    gains: np.ndarray
    """[ray, beam] real. A ray with complex gains stands twice, the second time a quarter of a cycle on."""
    envelope: np.ndarray
    """[ray] its row of `amplitude`. Without blockage, the rays of a segment rise and fall together."""
    amplitude: np.ndarray
    """[envelope, slot] at the start of each."""


def sample_slots(link: Link, slots: np.ndarray, best: np.ndarray, together: int = 1) -> Samples:
    """`best` [slot] is the best beam's power with fading averaged out.

    Each place stands for `together` samples around it.
    """
    return Samples(*_sample(link.point_m, link.los_progress, link.cycles_per_m, slots, best, together))


@numba.njit(cache=True, nogil=True)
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


@numba.njit(cache=True, nogil=True)
def _risen(progress: float, next_progress: float, share: float) -> float:
    """Amplitudes go evenly from one slot's start to the next, unless a change of LOS state sets the pace."""
    if max(progress, next_progress) <= 0 or min(progress, next_progress) >= 1:
        return share
    start, end = np.sqrt(smooth_step(progress)), np.sqrt(smooth_step(next_progress))
    now = np.sqrt(smooth_step(progress + share * (next_progress - progress)))
    return share if start == end else min(max((now - start) / (end - start), 0), 0.999)


def scattered_rays(link: Link, sector: int) -> TapRays:
    paths = [part.beams.paths for part in link.scattering]
    amplitude = [
        np.sqrt(
            part.power[None]
            if part.shade is None
            else part.power * (part.shade.passing.T @ part.shade.interpolation.T)
        )
        for part in link.scattering
    ]
    rays_by_envelope = [
        np.full(len(rows), len(each.amplitude) // len(rows))
        for rows, each in zip(amplitude, paths, strict=True)
    ]
    sizes = np.concatenate(rays_by_envelope)
    rays = TapRays(
        np.concatenate([[0], *(each.rays_by_tap for each in paths)]).cumsum(),
        np.array([each.anchor_m for each in paths]).repeat([len(each.delay_s) for each in paths], axis=0),
        np.concatenate([each.source_m for each in paths], axis=1),
        np.concatenate([each.phase_cycles for each in paths]),
        np.concatenate([part.beams.gains(sector) for part in link.scattering]),
        np.arange(len(sizes)).repeat(sizes),
        np.concatenate(amplitude),
    )
    return rays if rays.gains.shape[1] == link.radio.beams else _with_real_gains(rays)


def _with_real_gains(rays: TapRays) -> TapRays:
    count = len(rays.gains)
    return rays._replace(
        first=2 * rays.first,
        source_m=rays.source_m.repeat(2, axis=1),
        phase_cycles=np.add.outer(rays.phase_cycles, np.array([0, 0.25], np.float32)).ravel(),
        gains=rays.gains.reshape(count, -1, 2).swapaxes(1, 2).reshape(2 * count, -1),
        envelope=rays.envelope.repeat(2),
    )


def tap_correlation(link: Link) -> np.ndarray:
    """[tap, tap] over the subcarriers, with the direct path first. It is real, as the band is symmetric."""
    subcarriers, (waves, _) = link.radio.subcarriers, link.tap_waves
    # A subcarrier on the carrier itself has no mirror image.
    return (2 * waves.T @ waves - subcarriers % 2) / np.float32(subcarriers)
