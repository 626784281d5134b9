"""From rays to taps, and from taps to subcarriers: TR 38.901 eq. (7.5-30) at the start of each slot.

The subcarriers lie symmetrically about the carrier. With C and S the sums of the taps under the cosines and
the sines of their delays' phases, the response is C - jS above the carrier and C + jS as far below it.

The work goes in tiles of slots and beams that stay in the cache. A tile's taps are flattened from
[group of slots, tap, slot of the group, real or imaginary, beam].
"""

import numpy as np

from twin.channel.phasors import phasor, ray_phasor
from twin.channel.tap_rays import TapRays
from twin.kernels import TERMS, add_two_sums, aligned, aligned_zeros, clear, inlined, kernel, subroutine

_SLOTS, _BEAMS = 16, 32
_GROUP_SLOTS = 2
_GROUP_WIDTH = _GROUP_SLOTS * 2 * _BEAMS
_RAYS_AT_ONCE = 4 * TERMS


@kernel
def delay_waves(delay_s: np.ndarray, subcarriers: int, spacing_hz: float) -> np.ndarray:
    """[tap, 2 x subcarrier] cosines, then sines, of the delays' phases on the upper half of the band."""
    half = (subcarriers + 1) // 2
    waves = np.empty((len(delay_s), 2 * half), np.float32)
    for tap in range(len(delay_s)):
        cosine, sine, cycles = waves[tap, :half], waves[tap, half:], spacing_hz * delay_s[tap]
        for step in range(half):
            cosine[step], sine[step] = phasor((subcarriers // 2 + step - (subcarriers - 1) / 2) * cycles)
    return waves


@kernel
def frequency_response(
    rays: TapRays,
    direct: np.ndarray,
    waves: np.ndarray,
    point_m: np.ndarray,
    cycles_per_m: float,
    subcarriers: int,
) -> np.ndarray:
    """[slot, subcarrier, beam x 2] with the UE at `point_m` [slot, 3].

    `direct` [slot, beam] is the direct path's complex tap; it has no rows in NLOS.
    """
    slots, beams = len(point_m), rays.gains.shape[1]
    response = aligned(slots * subcarriers * 2 * beams).reshape(slots, subcarriers, 2 * beams)
    for start in range(0, slots, _SLOTS):
        amplitude, live = _live_taps(rays, start, min(start + _SLOTS, slots), len(direct) > 0)
        spans = _spans(live, rays, amplitude)
        live_waves = np.zeros((len(live) + TERMS, waves.shape[1]), np.float32)
        for row, tap in enumerate(live):
            for column in range(waves.shape[1]):
                live_waves[row, column] = waves[tap, column]
        for first_beam in range(0, beams, _BEAMS):
            taps = aligned_zeros((_SLOTS // _GROUP_SLOTS * len(live) + TERMS) * _GROUP_WIDTH)
            _fill_direct(taps, len(live), direct[start : start + _SLOTS, first_beam : first_beam + _BEAMS])
            _sum_rays(taps, live, rays, amplitude, point_m[start : start + _SLOTS], cycles_per_m, first_beam)
            _spread_over_band(response, start, first_beam, taps, spans, live_waves)
    return response


@subroutine
def _live_taps(rays: TapRays, start: int, stop: int, has_direct: bool) -> tuple[np.ndarray, np.ndarray]:
    """The amplitudes [envelope, slot of the tile], and the taps that have any."""
    amplitude = np.zeros((len(rays.amplitude), _SLOTS), np.float32)
    for row in range(len(amplitude)):
        for slot in range(stop - start):
            amplitude[row, slot] = rays.amplitude[row, start + slot]
    live, count = np.zeros(len(rays.anchor_m), np.intp), int(has_direct)
    for tap in range(1, len(live)):
        # No shade is total, so any of its rays speaks for a tap.
        if amplitude[rays.envelope[rays.first[tap]]].any():
            live[count] = tap
            count += 1
    return amplitude, live[:count]


@subroutine
def _spans(live: np.ndarray, rays: TapRays, amplitude: np.ndarray) -> np.ndarray:
    """[group, 2] from the first of the `live` taps that has power in a group of slots, to past the last."""
    spans = np.zeros((_SLOTS // _GROUP_SLOTS, 2), np.intp)
    for place, tap in enumerate(live):
        for slot in range(_SLOTS):
            if tap == 0 or amplitude[rays.envelope[rays.first[tap]], slot] > 0:
                group = slot // _GROUP_SLOTS
                spans[group, 0], spans[group, 1] = spans[group, 0] if spans[group, 1] else place, place + 1
    return spans


@inlined
def _real_row(slot: int, tap: int, taps: int) -> int:
    """Among a tile's rows of beams. The imaginary parts are in the next."""
    return ((slot // _GROUP_SLOTS * taps + tap) * _GROUP_SLOTS + slot % _GROUP_SLOTS) * 2


@subroutine
def _fill_direct(taps: np.ndarray, count: int, direct: np.ndarray) -> None:
    for slot in range(len(direct)):
        start = _real_row(slot, 0, count) * _BEAMS
        for beam in range(direct.shape[1]):
            taps[start + beam], taps[start + _BEAMS + beam] = direct[slot, beam].real, direct[slot, beam].imag


@subroutine
def _sum_rays(
    taps: np.ndarray,
    live: np.ndarray,
    rays: TapRays,
    amplitude: np.ndarray,
    point_m: np.ndarray,
    cycles_per_m: float,
    first_beam: int,
) -> None:
    first_ray, anchor_m, sources_m, all_gains = rays.first, rays.anchor_m, rays.source_m, rays.gains
    gains, beams = aligned_zeros(_RAYS_AT_ONCE * _BEAMS), min(_BEAMS, all_gains.shape[1] - first_beam)
    phasors = aligned(_RAYS_AT_ONCE * 2 * _SLOTS).reshape(_RAYS_AT_ONCE, 2 * _SLOTS)
    moved_m = np.zeros(2 * _SLOTS, np.float32)
    for place, tap in enumerate(live):
        for slot in range(len(point_m)):
            moved_m[slot] = point_m[slot, 0] - anchor_m[tap, 0]
            moved_m[_SLOTS + slot] = point_m[slot, 1] - anchor_m[tap, 1]
        for first in range(first_ray[tap], first_ray[tap + 1], _RAYS_AT_ONCE):
            count = min(_RAYS_AT_ONCE, first_ray[tap + 1] - first)
            for row, ray in enumerate(range(first, first + count)):
                source_m, phase = (
                    (sources_m[0, ray], sources_m[1, ray], sources_m[2, ray]),
                    rays.phase_cycles[ray],
                )
                envelope = rays.envelope[ray]
                for slot in range(_SLOTS):
                    real, imaginary = ray_phasor(
                        source_m, phase, moved_m[slot], moved_m[_SLOTS + slot], np.float32(cycles_per_m)
                    )
                    phasors[row, slot] = amplitude[envelope, slot] * real
                    phasors[row, _SLOTS + slot] = amplitude[envelope, slot] * imaginary
                for beam in range(beams):
                    gains[np.uint64(row * _BEAMS + beam)] = all_gains[ray, np.uint64(first_beam + beam)]
            for row in range(count, _RAYS_AT_ONCE):
                for column in range(2 * _SLOTS):
                    phasors[row, column] = 0
            for slot in range(len(point_m)):
                if amplitude[rays.envelope[first], slot] == 0:
                    continue
                row = _real_row(slot, place, len(live))
                add_two_sums(taps, (row, row + 1), phasors, (slot, _SLOTS + slot), gains, 0, count, _BEAMS)


@subroutine
def _spread_over_band(
    response: np.ndarray, start: int, first_beam: int, taps: np.ndarray, spans: np.ndarray, waves: np.ndarray
) -> None:
    (slots, subcarriers, parts), half = response.shape, waves.shape[1] // 2
    sums, beams = aligned(2 * _GROUP_WIDTH), min(_BEAMS, parts // 2 - first_beam)
    for group, first in enumerate(range(start, min(start + _SLOTS, slots), _GROUP_SLOTS)):
        skipped, end = spans[group, 0], spans[group, 1]
        weights, first_row = waves[skipped:], group * (len(waves) - TERMS) + skipped
        for step in range(half):
            clear(sums)
            add_two_sums(
                sums, (0, 1), weights, (step, half + step), taps, first_row, end - skipped, _GROUP_WIDTH
            )
            for row in range(min(_GROUP_SLOTS, slots - first)):
                _unfold(response, first + row, subcarriers - half + step, first_beam, beams, sums, row, 1)
                _unfold(response, first + row, half - 1 - step, first_beam, beams, sums, row, -1)


@inlined
def _unfold(
    response: np.ndarray,
    slot: int,
    subcarrier: int,
    first_beam: int,
    beams: int,
    sums: np.ndarray,
    row: int,
    side: int,
) -> None:
    """From `sums`, which hold a group's C and then its S. `side` is 1 above the carrier and -1 below."""
    sign, start, out = np.float32(side), np.uint64(2 * _BEAMS * row), np.uint64(2 * first_beam)
    for beam in range(beams):
        cosine, sine = start + np.uint64(beam), start + np.uint64(_GROUP_WIDTH + beam)
        real = sums[cosine] + sign * sums[sine + np.uint64(_BEAMS)]
        imaginary = sums[cosine + np.uint64(_BEAMS)] - sign * sums[sine]
        response[slot, subcarrier, out + np.uint64(2 * beam)] = real
        response[slot, subcarrier, out + np.uint64(2 * beam + 1)] = imaginary
