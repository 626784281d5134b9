"""A beam's power averaged over a slot, which at vehicle speeds spans dozens of fades.

Each tap is sampled within the slot, more densely than any two rays can beat. The mean over the subcarriers
is then a quadratic form of the taps. A tap that is very weak in a beam adds its mean power there without
being sampled, since its beats with the others average out. Most pairs of tap and beam are such.
"""

from typing import NamedTuple

import numba
import numpy as np

from twin.channel.paths import SPEED_OF_LIGHT_MPS, smooth_step
from twin.channel.synthesis import Link, direct_path, ray_phasor

_SAMPLES_PER_WAVELENGTH = 2
"""Of the UE's travel. Rays from ahead and from behind beat at twice the Doppler shift."""
_FEWEST_SAMPLES, _MOST_SAMPLES = 3, 200
_UNSAMPLED_SHARE = 4e-5
"""Of the best beam's power, for each wavelength that the UE travels in a slot. At rest, all is sampled."""
_SAMPLES_AT_ONCE = 256
"""So that the samples stay in the cache."""

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


class TapRays(NamedTuple):
    """All scattered rays of a link, tap by tap."""

    first: np.ndarray
    """[tap + 1] each tap's first ray."""
    anchor_m: np.ndarray
    """[tap, 3]"""
    source_m: np.ndarray
    """[3, ray]"""
    phase_cycles: np.ndarray
    amplitude: np.ndarray
    """[ray, slot] at the start of each."""
    gains: np.ndarray
    """[ray, beam, part]"""
    shaded: bool
    """Without blockage, the rays of a tap rise and fall together."""


class Samples(NamedTuple):
    """Where and when some consecutive slots are sampled."""

    counts: np.ndarray
    """[slot]"""
    edges: np.ndarray
    """[slot + 1] each slot's first sample."""
    point_m: np.ndarray
    """[3, sample]"""
    times: np.ndarray
    """[sample] in slots."""
    amplitude_times: np.ndarray
    """[sample] at which to interpolate the amplitudes."""
    floor: np.ndarray
    """[slot] a tap with less power than this in a beam is not sampled."""


def sample_slots(link: Link, slots: np.ndarray, best: np.ndarray) -> Samples:
    """`best` [slot] is the best beam's power with fading averaged out."""
    cycles_per_m = link.radio.carrier_hz / SPEED_OF_LIGHT_MPS
    wavelengths = np.linalg.norm(link.point_m[slots + 1] - link.point_m[slots], axis=1) * cycles_per_m
    counts = np.minimum(_FEWEST_SAMPLES + (_SAMPLES_PER_WAVELENGTH * wavelengths).astype(int), _MOST_SAMPLES)
    edges, row = np.append(0, counts.cumsum()), np.repeat(np.arange(len(slots)), counts)
    times = slots[row] + (np.arange(edges[-1]) - edges[row] + 0.5) / counts[row]
    starts = np.arange(len(link.point_m))
    point_m = np.stack([np.interp(times, starts, axis) for axis in link.point_m.T])
    floor = _UNSAMPLED_SHARE * best * wavelengths.clip(max=_MOST_SAMPLES)
    return Samples(counts, edges, point_m, times, _amplitude_times(link.los_progress, times), floor)


def slot_mean_power(link: Link, sector: int, slots: np.ndarray, best: np.ndarray) -> np.ndarray:
    """[slot, beam] for these consecutive slots of a link that also holds the start of the next."""
    radio = link.radio
    cycles_per_m = radio.carrier_hz / SPEED_OF_LIGHT_MPS
    samples, edges, point_m, _, times, floor = sample_slots(link, slots, best)
    direct, rays = _direct(link, sector, point_m, times), scattered_rays(link, sector)
    correlation = tap_correlation(link)
    batch = max(1, _SAMPLES_AT_ONCE // samples.max())
    firsts = np.arange(0, len(slots), batch)
    ends = np.append(firsts[1:], len(slots))
    mean = _tap_powers(rays, slots[firsts], slots[ends - 1] + 1).sum(axis=3)
    sampled = mean > np.minimum.reduceat(floor, firsts)[:, None, None]
    power = np.empty((radio.beams, len(times)), np.float32)
    for chosen, here in zip(sampled, map(slice, edges[firsts], edges[ends]), strict=True):
        taps = _sample_taps(
            rays, chosen, point_m[0, here], point_m[1, here], times[here], np.float32(cycles_per_m)
        )
        power[:, here] = _band_power(taps, chosen, direct[:, here].copy(), correlation)
    unsampled = np.repeat((mean * ~sampled).sum(axis=1), ends - firsts, axis=0)
    return np.maximum(np.add.reduceat(power, edges[:-1], axis=1) / samples, 0).T + unsampled


def _amplitude_times(los_progress: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Amplitudes go evenly from one slot's start to the next, unless a change of LOS state sets the pace."""
    slot, amplitude = times.astype(int), np.sqrt(smooth_step(los_progress))
    change = np.diff(amplitude)[slot]
    if not change.any():
        return times
    reached = (
        np.sqrt(smooth_step(np.interp(times, np.arange(len(amplitude)), los_progress))) - amplitude[slot]
    )
    return slot + np.divide(reached, change, out=times - slot, where=change != 0).clip(0, 0.999)


def _direct(link: Link, sector: int, point_m: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[beam, sample]"""
    if not link.direct_power.any():
        return np.zeros((link.radio.beams, len(times)), np.complex64)
    gain, phasor = sample_direct(link, point_m, times)
    return (link.codebook.joined(gain[:, sector]) * phasor.view(np.complex64)).T.astype(
        np.complex64, order="C"
    )


def sample_direct(link: Link, point_m: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`direct_path` worked out anew, since near a mast it crosses a beam within a slot."""
    power = np.interp(times, np.arange(len(link.direct_power)), np.sqrt(link.direct_power)) ** 2
    path_m = point_m.T - (0, 0, link.mast_m)
    return direct_path(path_m, power, link.panels, link.codebook, link.radio.carrier_hz)


def scattered_rays(link: Link, sector: int) -> TapRays:
    paths = [part.beams.paths for part in link.scattering]
    amplitude = [
        np.sqrt(
            np.broadcast_to(part.power, (len(each.amplitude), len(part.power)))
            if part.shade is None
            else part.power * (part.shade.interpolation @ part.shade.passing).T
        )
        for part, each in zip(link.scattering, paths, strict=True)
    ]
    gains = np.concatenate([part.beams.gains(sector) for part in link.scattering])
    return TapRays(
        np.append(0, np.concatenate([each.rays_by_tap for each in paths]).cumsum()),
        np.repeat([each.anchor_m for each in paths], [len(each.delay_s) for each in paths], axis=0),
        np.hstack([each.source_m for each in paths]),
        np.concatenate([each.phase_cycles for each in paths]),
        np.ascontiguousarray(np.concatenate(amplitude)),
        gains.reshape(len(gains), link.radio.beams, -1),
        any(part.shade is not None for part in link.scattering),
    )


def tap_correlation(link: Link) -> np.ndarray:
    """[tap, tap] over the subcarriers, with the direct path last. It is real, as the band is symmetric."""
    subcarriers = link.radio.subcarriers
    waves = np.roll(link.tap_waves()[0], -1, axis=1)
    # A subcarrier on the carrier itself has no mirror image.
    return (2 * waves.T @ waves - subcarriers % 2) / np.float32(subcarriers)


@_kernel
def _tap_powers(rays: TapRays, first_slot: np.ndarray, end_slot: np.ndarray) -> np.ndarray:
    """[span, tap, beam, part] with fading averaged out, over spans of slots."""
    (count, beams, parts), spans, taps = rays.gains.shape, len(first_slot), len(rays.anchor_m)
    gains, mean = rays.gains.reshape(count, beams * parts), np.zeros((spans, taps, beams * parts), np.float32)
    for span in range(spans):
        first, end = first_slot[span], end_slot[span]
        for tap in range(taps):
            for ray in range(rays.first[tap], rays.first[tap + 1]):
                amplitude, power = rays.amplitude[ray], np.float32(0)
                for slot in range(first, end):
                    power += amplitude[slot] * amplitude[slot] + amplitude[slot + 1] * amplitude[slot + 1]
                power /= np.float32(2 * (end - first))
                for part in range(beams * parts):
                    mean[span, tap, part] += power * gains[ray, part] * gains[ray, part]
    return mean.reshape(spans, taps, beams, parts)


@_kernel
def _sample_taps(
    rays: TapRays,
    sampled: np.ndarray,
    x_m: np.ndarray,
    y_m: np.ndarray,
    times: np.ndarray,
    cycles_per_m: np.float32,
) -> np.ndarray:
    """[pair, 2 x sample] real parts, then imaginary, of the `sampled` [tap, beam] pairs in their order."""
    count, (_, beams, parts), pair = len(times), rays.gains.shape, 0
    series = np.empty((np.count_nonzero(sampled), 2 * count), np.float32)
    x, y, scale = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for tap in range(len(sampled)):
        first, end, pairs = (
            rays.first[tap],
            rays.first[tap + 1],
            int(np.count_nonzero(sampled[tap : tap + 1])),
        )
        if not pairs:
            continue
        for sample in range(count):
            x[sample], y[sample] = x_m[sample] - rays.anchor_m[tap, 0], y_m[sample] - rays.anchor_m[tap, 1]
        # A complex gain is two real ones, of which the second meets the phasor turned by a quarter.
        phasors = np.empty(((end - first) * parts, 2 * count), np.float32)
        gains = np.empty((pairs, len(phasors)), np.float32)
        for ray in range(first, end):
            if ray == first or rays.shaded:
                for sample in range(count):
                    slot = int(times[sample])
                    start, stop = rays.amplitude[ray, slot], rays.amplitude[ray, slot + 1]
                    scale[sample] = start + (stop - start) * (times[sample] - slot)
            source = rays.source_m[0, ray], rays.source_m[1, ray], rays.source_m[2, ray]
            phase, row = rays.phase_cycles[ray], (ray - first) * parts
            real, imaginary = phasors[row, :count], phasors[row, count:]
            for sample in range(count):
                real[sample], imaginary[sample] = ray_phasor(
                    source, phase, x[sample], y[sample], cycles_per_m, scale[sample]
                )
            for sample in range(count * (parts - 1)):
                phasors[row + 1, sample], phasors[row + 1, count + sample] = -imaginary[sample], real[sample]
            place = 0
            for beam in range(beams):
                if sampled[tap, beam]:
                    for part in range(parts):
                        gains[place, row + part] = rays.gains[ray, beam, part]
                    place += 1
        np.dot(gains, phasors, series[pair : pair + pairs])
        pair += pairs
    return series


@_kernel
def _band_power(
    series: np.ndarray, sampled: np.ndarray, direct: np.ndarray, correlation: np.ndarray
) -> np.ndarray:
    """[beam, sample] the mean over the subcarriers of the sampled taps and the direct path."""
    (taps, beams), count = sampled.shape, direct.shape[1]
    pairs, members, sizes = (
        np.empty((beams, taps), np.intp),
        np.empty((beams, taps), np.intp),
        np.zeros(beams, np.intp),
    )
    pair = 0
    for tap in range(taps):
        for beam in range(beams):
            if sampled[tap, beam]:
                pairs[beam, sizes[beam]], members[beam, sizes[beam]] = pair, tap
                sizes[beam] += 1
                pair += 1
    power = np.empty((beams, count), np.float32)
    path, squares = np.empty(2 * count, np.float32), np.empty(2 * count, np.float32)
    for beam in range(beams):
        for sample in range(count):
            path[sample], path[count + sample] = direct[beam, sample].real, direct[beam, sample].imag
        for sample in range(2 * count):
            squares[sample] = path[sample] * path[sample]
        for place in range(sizes[beam]):
            one, tap = series[pairs[beam, place]], members[beam, place]
            weight = correlation[tap, taps] + correlation[tap, taps]
            for sample in range(2 * count):
                squares[sample] += one[sample] * (one[sample] + weight * path[sample])
            for earlier in range(place):
                other, partner = series[pairs[beam, earlier]], members[beam, earlier]
                weight = correlation[tap, partner] + correlation[tap, partner]
                for sample in range(2 * count):
                    squares[sample] += weight * one[sample] * other[sample]
        for sample in range(count):
            power[beam, sample] = squares[sample] + squares[count + sample]
    return power
