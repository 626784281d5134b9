"""A beam pair's power averaged over a slot, sampled as `twin.channel.slot_mean` samples a beam's.

The scattered rays meet the UE's beams as these point in the middle of the slot.
"""

import numpy as np

from twin.channel.pairs.link import PairLink, direct_coupling
from twin.channel.phasors import phasor, ray_cycles
from twin.channel.response import band_correlation
from twin.channel.slot_samples import Places, sample_slots
from twin.channel.synthesis import direct_gains, direct_phasor
from twin.channel.tap_rays import TapRays
from twin.kernels import cached, kernel

_LANES = 8
"""The real and imaginary parts of up to four ports, which fill one vector register."""
_SAMPLES_AT_ONCE = 128

_kernel = cached(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


def slot_mean_pairs(
    link: PairLink, sector: int, rays: TapRays, present: np.ndarray, best: np.ndarray
) -> np.ndarray:
    """[present slot, ue beam, beam] of one link of `Batch.slot_mean_power`."""
    coupling, radio = link.ray_coupling(sector).T, link.radio
    # The ports fade apart, so the beats that an unsampled tap would bring matter less.
    places = sample_slots([link], present[None], best[None] * coupling.shape[1])
    slots = places.slot
    correlation = band_correlation(rays.delay_s, radio.subcarriers, radio.subcarrier_spacing_hz)
    ue_gains = np.concatenate([link.ue_gains(part, slots + 0.5) for part in link.scattering], axis=2)
    lanes = np.stack([_lanes(coupling), _lanes(1j * coupling)], axis=1)
    direct = _direct(link, sector, places)
    cycles_per_m = np.float32(link.cycles_per_m)
    power = np.empty((len(slots), link.handset.beams, link.radio.beams), np.float32)
    batch = max(1, _SAMPLES_AT_ONCE // np.diff(places.edges).max())
    for first in range(0, len(slots), batch):
        end = min(first + batch, len(slots))
        start, stop = places.edges[first], places.edges[end]
        phasors = _phasors(rays, places.point_m[start:stop], cycles_per_m)
        for row in range(first, end):
            here = slice(places.edges[row], places.edges[row + 1])
            power[row] = _slot_power(
                rays,
                slots[row],
                places.amplitude_share[here].astype(np.float32),
                phasors,
                here.start - start,
                lanes,
                ue_gains[min(row, len(ue_gains) - 1)],
                (direct[0][here], direct[1][here], direct[2][here]),
                correlation,
                np.float32(places.floor[row]),
            )
    return np.maximum(power, 0)


def _lanes(ports: np.ndarray) -> np.ndarray:
    """[row, lane] from complex [row, port]."""
    lanes = np.zeros((len(ports), _LANES // 2), np.complex64)
    lanes[:, : ports.shape[1]] = ports
    return lanes.view(np.float32)


def _direct(link: PairLink, sector: int, places: Places) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direct path's three factors: [sample, ue beam], [sample, beam] and [sample, lane]."""
    path_m, starts = places.point_m - (0, 0, link.mast_m), np.arange(len(link.direct_power))
    slot = places.slot[places.row]
    amplitude = np.interp(slot + places.amplitude_share, starts, np.sqrt(link.direct_power)).astype(
        np.float32
    )
    gains = direct_gains(path_m, link.panels, link.codebook)[:, sector] * amplitude[:, None]
    coupling = direct_coupling(path_m, link.panels, link.handset)[:, sector]
    phasor = direct_phasor(path_m, link.cycles_per_m).view(np.complex64)
    return link.direct_ue_gains(places.point_m, slot + places.share), gains, _lanes(coupling * phasor)


@kernel
def _phasors(rays: TapRays, point_m: np.ndarray, cycles_per_m: np.float32) -> np.ndarray:
    """[ray, 2, sample] of unit amplitude."""
    phasors = np.empty((len(rays.phase_cycles), 2, len(point_m)), np.float32)
    for tap in range(len(rays.anchor_m)):
        x, y = (
            (point_m[:, 0] - rays.anchor_m[tap, 0]).astype(np.float32),
            (point_m[:, 1] - rays.anchor_m[tap, 1]).astype(np.float32),
        )
        for ray in range(rays.first[tap], rays.first[tap + 1]):
            source = rays.source_m[0, ray], rays.source_m[1, ray], rays.source_m[2, ray]
            phase, real, imaginary = rays.phase_cycles[ray], phasors[ray, 0], phasors[ray, 1]
            for sample in range(len(x)):
                real[sample] = ray_cycles(source, phase, x[sample], y[sample], cycles_per_m)
            for sample in range(len(x)):
                real[sample], imaginary[sample] = phasor(real[sample])
    return phasors


@_kernel
def _slot_power(
    rays: TapRays,
    slot: int,
    progress: np.ndarray,
    phasors: np.ndarray,
    offset: int,
    lanes: np.ndarray,
    ue_gains: np.ndarray,
    direct: tuple[np.ndarray, np.ndarray, np.ndarray],
    correlation: np.ndarray,
    floor: np.float32,
) -> np.ndarray:
    """[ue beam, beam] over one slot, whose samples begin at `offset` in `phasors`."""
    mean = _tap_powers(rays, slot, ue_gains)
    (taps, pairs), beams, count = mean.shape, rays.gains.shape[1], len(progress)
    power, chosen = np.zeros(pairs, np.float32), np.empty(pairs, np.intp)
    # For each pair, its sampled taps and their rows in `series`.
    sizes, members, rows = (
        np.zeros(pairs, np.intp),
        np.empty((pairs, taps), np.intp),
        np.empty((pairs, taps), np.intp),
    )
    series, used = np.empty((np.count_nonzero(mean > floor), count * _LANES), np.float32), 0
    for tap in range(taps):
        found = 0
        for pair in range(pairs):
            if mean[tap, pair] > floor:
                chosen[found], members[pair, sizes[pair]], rows[pair, sizes[pair]] = (
                    pair,
                    tap,
                    used + found,
                )
                sizes[pair] += 1
                found += 1
            else:
                power[pair] += mean[tap, pair]
        if found:
            first, end = rays.first[tap], rays.first[tap + 1]
            gains = np.empty((found, end - first), np.float32)
            for place in range(found):
                ue_beam, beam = divmod(chosen[place], beams)
                for ray in range(first, end):
                    gains[place, ray - first] = ue_gains[ue_beam, ray] * rays.gains[ray, beam]
            coupled = _coupled(rays, slot, progress, phasors, offset, lanes, first, end)
            np.dot(gains, coupled, series[used : used + found])
            used += found
    _add_sampled(power, series, sizes, members, rows, direct, correlation)
    return power.reshape(-1, beams)


@_kernel
def _tap_powers(rays: TapRays, slot: int, ue_gains: np.ndarray) -> np.ndarray:
    """[tap, pair] with fading averaged out."""
    taps, beams = len(rays.anchor_m), rays.gains.shape[1]
    mean = np.zeros((taps, len(ue_gains), beams), np.float32)
    gains, squares = rays.gains, np.empty(beams, np.float32)
    for tap in range(taps):
        for ray in range(rays.first[tap], rays.first[tap + 1]):
            row = rays.envelope[ray]
            power = (rays.amplitude[row, slot] ** 2 + rays.amplitude[row, slot + 1] ** 2) * np.float32(0.5)
            if power == 0:
                continue
            for beam in range(beams):
                squares[beam] = gains[ray, beam] * gains[ray, beam]
            for ue_beam in range(len(ue_gains)):
                weight = power * ue_gains[ue_beam, ray] * ue_gains[ue_beam, ray]
                for beam in range(beams):
                    mean[tap, ue_beam, beam] += weight * squares[beam]
    return mean.reshape(taps, -1)


@_kernel
def _coupled(
    rays: TapRays,
    slot: int,
    progress: np.ndarray,
    phasors: np.ndarray,
    offset: int,
    lanes: np.ndarray,
    first: int,
    end: int,
) -> np.ndarray:
    """[ray, sample x lane] what each port takes from some rays, before the beams."""
    count = len(progress)
    coupled = np.empty((end - first, _LANES * count), np.float32)
    for ray in range(first, end):
        start = rays.amplitude[rays.envelope[ray], slot]
        change = rays.amplitude[rays.envelope[ray], slot + 1] - start
        real, imaginary, row = phasors[ray, 0, offset:], phasors[ray, 1, offset:], coupled[ray - first]
        plain, turned = lanes[ray, 0], lanes[ray, 1]
        for sample in range(count):
            scale = start + change * progress[sample]
            x, y = scale * real[sample], scale * imaginary[sample]
            for lane in range(_LANES):
                row[_LANES * sample + lane] = x * plain[lane] + y * turned[lane]
    return coupled


@_kernel
def _add_sampled(
    power: np.ndarray,
    series: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    rows: np.ndarray,
    direct: tuple[np.ndarray, np.ndarray, np.ndarray],
    correlation: np.ndarray,
) -> None:
    """Add to `power` [pair] the sampled taps and the direct path, averaged over time and subcarriers."""
    ue_gains, gains, lanes = direct
    count, beams = gains.shape
    strength, lit = (lanes * lanes).sum(axis=1), gains.any()
    path = np.zeros(count * _LANES, np.float32)
    for pair in range(len(power)):
        total = np.float32(0)
        ue_beam, beam = divmod(pair, beams)
        for sample in range(count if lit else 0):
            gain = ue_gains[sample, ue_beam] * gains[sample, beam]
            total += gain * gain * strength[sample]
            if sizes[pair]:
                for lane in range(_LANES):
                    path[_LANES * sample + lane] = gain * lanes[sample, lane]
        for place in range(sizes[pair]):
            one, tap = series[rows[pair, place]], members[pair, place]
            total += _inner(one, one)
            if lit:
                total += np.float32(2) * correlation[tap, 0] * _inner(one, path)
            for earlier in range(place):
                weight = np.float32(2) * correlation[tap, members[pair, earlier]]
                total += weight * _inner(one, series[rows[pair, earlier]])
        power[pair] += total / count


@_kernel
def _inner(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(one)):
        total += one[place] * other[place]
    return total
