"""From rays to taps, and from taps to subcarriers: TR 38.901 eq. (7.5-30) at the start of each slot.

The subcarriers lie symmetrically about the carrier. With C and S the sums of the taps under the cosines and
the sines of their delays' phases, the response is C - jS above the carrier and C + jS as far below it.

The work goes three slots at a time, whose taps stay in the cache.
"""

import numpy as np

from twin.channel.phasors import phasor, ray_cycles
from twin.channel.tap_rays import RayBatch, TapRays, link_rays
from twin.kernels import aligned, aligned_zeros, kernel, subroutine
from twin.radio.sounding import SUBBANDS, sound_one
from twin.vectors import LANES, as_complex, six_sums, store, times_j

_SLOTS = 3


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
def band_correlation(delay_s: np.ndarray, subcarriers: int, spacing_hz: float) -> np.ndarray:
    """[tap, tap] over the subcarriers: Dirichlet's kernel. It is real, as the band is symmetric."""
    correlation = np.empty((len(delay_s), len(delay_s)), np.float32)
    for tap in range(len(delay_s)):
        for other in range(len(delay_s)):
            cycles = spacing_hz * (delay_s[tap] - delay_s[other])
            whole = np.rint(cycles)
            divisor = np.float32(subcarriers) * phasor((cycles - whole) / 2)[1]
            ratio = phasor(subcarriers * (cycles - whole) / 2)[1] / divisor if divisor else np.float32(1)
            # With an even number, the subcarriers lie half a spacing off the carrier.
            correlation[tap, other] = -ratio if (subcarriers - 1) & int(whole) & 1 else ratio
    return correlation


@kernel
def sound_rays(
    batch: RayBatch,
    direct: np.ndarray,
    point_m: np.ndarray,
    cycles_per_m: float,
    subcarriers: int,
    spacing_hz: float,
    noise_keys: np.ndarray,
    keeps_response: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each link's powers, as `sound_one` fills them, and [link, slot, subcarrier, beam x 2].

    The UEs are at `point_m` [link, slot, 3], and `direct` [link, slot, beam] is the direct path's tap.
    A response that is not kept has no slots, and never leaves the cache.
    """
    links, slots, beams = direct.shape
    power, kept = np.empty((links, 2, slots, SUBBANDS, beams), np.float32), slots if keeps_response else 0
    response, passing = aligned((links, kept, subcarriers, 2 * beams)), aligned((subcarriers, 2 * beams))
    whole = -(-beams // LANES) * LANES
    padded = aligned((subcarriers, 2 * whole))
    for link in range(links):
        rays, has_direct = link_rays(batch, link), _has_power(direct[link])
        gains = (
            rays.gains if whole == beams else _resized(rays.gains, aligned_zeros((len(rays.gains), whole)))
        )
        waves = delay_waves(rays.delay_s, subcarriers, spacing_hz)
        taps, phasors = aligned((_SLOTS, len(waves), 2 * whole)), aligned_zeros((2 * _SLOTS, len(gains)))
        live_waves, own_m = np.empty_like(waves), point_m[link]
        own_power, own_keys = power[link], noise_keys[link]
        for start in range(0, slots, _SLOTS):
            stop = min(start + _SLOTS, slots)
            live = _live_taps(rays, start, stop, has_direct)
            for slot in range(start, stop):
                _fill_phasors(phasors, 2 * (slot - start), rays, live, slot, own_m, np.float32(cycles_per_m))
            _sum_rays(taps, live, rays.first, phasors, gains)
            for row, tap in enumerate(live):
                for column in range(waves.shape[1]):
                    live_waves[row, column] = waves[tap, column]
            for slot in range(start, stop):
                own, now = taps[slot - start], response[link, slot] if keeps_response else passing
                for beam in range(beams if has_direct else 0):
                    own[0, 2 * beam] = direct[link, slot, beam].real
                    own[0, 2 * beam + 1] = direct[link, slot, beam].imag
                _spread_over_band(now if whole == beams else padded, own, live_waves, len(live))
                sound_one(own_power, slot, now if whole == beams else _resized(padded, now), own_keys)
    return power, response


@subroutine
def _has_power(direct: np.ndarray) -> bool:
    found = False
    for slot in range(len(direct)):
        for beam in range(direct.shape[1]):
            found |= (direct[slot, beam].real != 0) | (direct[slot, beam].imag != 0)
    return found


@subroutine
def _resized(values: np.ndarray, room: np.ndarray) -> np.ndarray:
    """`room` with as many of the columns of `values` as both have. The work is on whole vectors of beams."""
    for row in range(len(values)):
        for column in range(min(values.shape[1], room.shape[1])):
            room[row, column] = values[row, column]
    return room


@subroutine
def _live_taps(rays: TapRays, start: int, stop: int, has_direct: bool) -> np.ndarray:
    """Those that have power in any of these slots."""
    live, count = np.zeros(len(rays.anchor_m), np.intp), int(has_direct)
    for tap in range(1, len(live)):
        # No shade is total, so any of its rays speaks for a tap.
        envelope, total = rays.envelope[rays.first[tap]], np.float32(0)
        for slot in range(start, stop):
            total += rays.amplitude[envelope, slot]
        live[count] = tap
        count += int(total > 0)
    return live[:count]


@subroutine
def _fill_phasors(
    phasors: np.ndarray,
    row: int,
    rays: TapRays,
    live: np.ndarray,
    slot: int,
    point_m: np.ndarray,
    cycles_per_m: np.float32,
) -> None:
    """[`row` and the next, ray] real and imaginary, with the amplitude, for the rays of the `live` taps."""
    first_ray, anchor_m, sources_m, phase_cycles = rays.first, rays.anchor_m, rays.source_m, rays.phase_cycles
    envelope, amplitude, done = rays.envelope, rays.amplitude, 0
    for place, tap in enumerate(live):
        # The taps of a segment share their anchor, and make one long loop.
        if (
            place + 1 < len(live)
            and live[place + 1] == tap + 1
            and anchor_m[tap, 0] == anchor_m[tap + 1, 0]
            and anchor_m[tap, 1] == anchor_m[tap + 1, 1]
        ):
            continue
        first, end, done = np.uint64(first_ray[live[done]]), np.uint64(first_ray[tap + 1]), place + 1
        x_m = np.float32(point_m[slot, 0] - anchor_m[tap, 0])
        y_m = np.float32(point_m[slot, 1] - anchor_m[tap, 1])
        if first < end and envelope[first] == envelope[end - np.uint64(1)]:
            value = amplitude[envelope[first], slot]
            for ray in range(first, end):
                phasors[row, ray] = value
        else:
            for ray in range(first, end):
                phasors[row, ray] = amplitude[np.uint64(envelope[ray]), slot]
        for ray in range(first, end):
            source_m = sources_m[0, ray], sources_m[1, ray], sources_m[2, ray]
            phasors[row + 1, ray] = ray_cycles(source_m, phase_cycles[ray], x_m, y_m, cycles_per_m)
        for ray in range(first, end):
            real, imaginary = phasor(phasors[row + 1, ray])
            value = phasors[row, ray]
            phasors[row, ray], phasors[row + 1, ray] = value * real, value * imaginary


@subroutine
def _sum_rays(
    taps: np.ndarray, live: np.ndarray, first_ray: np.ndarray, phasors: np.ndarray, gains: np.ndarray
) -> None:
    """Fill `taps` [slot, live tap, beam x 2]."""
    (rays, beams), rows = gains.shape, taps.shape[1]
    for row, tap in enumerate(live):
        first, count = first_ray[tap], first_ray[tap + 1] - first_ray[tap]
        firsts = first, first + rays, first + 2 * rays, first + 3 * rays, first + 4 * rays, first + 5 * rays
        for beam in range(0, beams, LANES):
            sums = six_sums(phasors, firsts, 1, gains, first * beams + beam, beams, count)
            for slot in range(_SLOTS):
                lower, upper = as_complex(sums[2 * slot], sums[2 * slot + 1])
                place = 2 * ((slot * rows + row) * beams + beam)
                store(taps, place, lower)
                store(taps, place + LANES, upper)


@subroutine
def _spread_over_band(response: np.ndarray, taps: np.ndarray, waves: np.ndarray, count: int) -> None:
    """Fill `response` [subcarrier, beam x 2] from the first `count` of `taps` [tap, beam x 2]."""
    (subcarriers, width), half = response.shape, waves.shape[1] // 2
    for first in range(0, half, 3):
        steps = first, min(first + 1, half - 1), min(first + 2, half - 1)
        firsts = (*steps, half + steps[0], half + steps[1], half + steps[2])
        for part in range(0, width, LANES):
            sums = six_sums(waves, firsts, 2 * half, taps, part, width, count)
            for place in range(3):
                cosine, turned = sums[place], times_j(sums[3 + place])
                store(response, (subcarriers - half + steps[place]) * width + part, cosine - turned)
                store(response, (half - 1 - steps[place]) * width + part, cosine + turned)
