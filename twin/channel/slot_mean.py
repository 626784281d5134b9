"""A beam's power averaged over a slot, which at vehicle speeds spans dozens of fades.

Each tap is sampled within the slot, more densely than any two rays can beat. The mean over the subcarriers
is then a quadratic form of the taps. A tap that is very weak in a beam adds its mean power there without
being sampled, since its beats with the others average out. Most pairs of tap and beam are such.

Tap 0 is the direct path.
"""

from typing import NamedTuple

import numpy as np

from twin.channel.series import (
    RUN_SAMPLES,
    RUNS,
    SERIES,
    Runs,
    batch_of_runs,
    measure_from,
    rms_over_runs,
    sample_ray,
)
from twin.channel.slot_samples import Places, sample_slots
from twin.channel.synthesis import Link, direct_gains
from twin.channel.tap_means import bundle_rays, summed_means, tap_means
from twin.channel.tap_rays import TapRays
from twin.kernels import TERMS, add_two_sums, aligned, aligned_zeros, clear, inlined, kernel, subroutine

_RAYS_AT_ONCE = 2 * TERMS
"""So that their series stay in the cache."""


class _DirectPath(NamedTuple):
    gains: np.ndarray
    """[place, beam] complex; no rows in NLOS."""
    amplitude: np.ndarray
    """[1, slot]"""
    rise_m: float
    """From the UE up to the mast's top."""


def slot_mean_power(link: Link, sector: int, slots: np.ndarray, best: np.ndarray) -> np.ndarray:
    """[slot, beam] for these consecutive slots of a link that also holds the start of the next."""
    places, gains = sample_slots(link, slots, best, RUN_SAMPLES), np.empty((0, link.radio.beams))
    if link.direct_power.any():
        parts = direct_gains(places.point_m - (0, 0, link.mast_m), link.panels, link.codebook)
        gains = link.codebook.joined(parts[:, sector])
    amplitude = np.sqrt(link.direct_power[None], dtype=np.float32)
    direct = _DirectPath(gains.astype(np.complex64), amplitude, link.mast_m - link.point_m[0, 2])
    rays, correlation = link.rays(sector), link.tap_correlation()
    return _slot_means(rays, direct, correlation, places, link.point_m, link.cycles_per_m)


@kernel
def _slot_means(
    rays: TapRays,
    direct: _DirectPath,
    correlation: np.ndarray,
    places: Places,
    start_m: np.ndarray,
    cycles_per_m: float,
) -> np.ndarray:
    count, beams, first_slot = len(places.times), rays.gains.shape[1], int(places.times[0])
    total, bundles = np.zeros((len(places.counts), beams), np.float32), bundle_rays(rays)
    for first in range(0, count, RUNS):
        runs = batch_of_runs(places, start_m, first)
        envelopes = rms_over_runs(rays.amplitude, runs)
        mean, shape = tap_means(bundles, envelopes, len(correlation))
        floor = places.floor[runs.slot[0] - first_slot : runs.slot[-1] - first_slot + 1].min()
        rows, used = _series_rows(mean, floor, len(direct.gains) > 0)
        series = aligned_zeros((used + TERMS) * SERIES)
        power = summed_means(mean, shape, rows < 0)
        if len(direct.gains):
            _add_direct(
                power, series, rows[0], _direct_by_run(direct, runs), runs, direct.rise_m, cycles_per_m
            )
        _sample_taps(series, rows, rays, envelopes, runs, np.float32(cycles_per_m))
        _add_band_power(power, series, rows, correlation)
        for run in range(min(RUNS, count - first)):
            row, length = runs.slot[run] - first_slot, runs.length[run]
            for beam in range(beams):
                total[row, beam] += length * power[beam, run]
    return np.maximum(total, np.float32(0))


@subroutine
def _direct_by_run(direct: _DirectPath, runs: Runs) -> np.ndarray:
    """[beam, real or imaginary, run] with the path's amplitude."""
    gains = np.empty((direct.gains.shape[1], 2, RUNS), np.float32)
    amplitude = rms_over_runs(direct.amplitude, runs)[0]
    for run in range(RUNS):
        for beam in range(len(gains)):
            gain = direct.gains[runs.place[run], beam]
            gains[beam, 0, run], gains[beam, 1, run] = amplitude[run] * gain.real, amplitude[run] * gain.imag
    return gains


@subroutine
def _series_rows(mean: np.ndarray, floor: float, has_direct: bool) -> tuple[np.ndarray, int]:
    """[tap, beam] each sampled pair's row among the series, or -1; and their number.

    A beam's rows follow one another.
    """
    rows, used = np.empty(mean.shape, np.intp), 0
    for beam in range(mean.shape[1]):
        # The direct path is sampled wherever it has something to beat with.
        beats = False
        for tap in range(len(mean)):
            beats |= mean[tap, beam] > floor
        for tap in range(len(mean)):
            sampled = mean[tap, beam] > floor if tap else has_direct and beats
            rows[tap, beam] = used if sampled else -1
            used += sampled
    return rows, used


@subroutine
def _add_direct(
    power: np.ndarray,
    series: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    runs: Runs,
    rise_m: float,
    cycles_per_m: float,
) -> None:
    """To its `rows` of the series, and in the other beams to `power` [beam, run].

    It is a ray whose source is the mast, and whose gains change from run to run.
    """
    x_m, y_m = runs.middle_m[0], runs.middle_m[RUNS]
    source_m = np.float32(-x_m), np.float32(-y_m), np.float32(rise_m)
    phase_cycles = np.float32(-np.sqrt(x_m * x_m + y_m * y_m + rise_m * rise_m) * cycles_per_m % 1)
    phasors, moved_m = aligned(SERIES), np.empty(4 * RUNS, np.float32)
    measure_from(x_m, y_m, runs, moved_m)
    sample_ray(
        phasors,
        0,
        source_m,
        phase_cycles,
        moved_m,
        np.float32(cycles_per_m),
        np.ones((1, RUNS), np.float32),
        0,
    )
    for beam, row in enumerate(rows):
        if row < 0:
            for run in range(RUNS):
                power[beam, run] += gains[beam, 0, run] ** 2 + gains[beam, 1, run] ** 2
            continue
        own = series[row * SERIES :]
        for run in range(RUNS):
            real, imaginary = gains[beam, 0, run], gains[beam, 1, run]
            for sample in range(RUN_SAMPLES):
                place = 2 * RUNS * sample + run
                own[place] = real * phasors[place] - imaginary * phasors[place + RUNS]
                own[place + RUNS] = real * phasors[place + RUNS] + imaginary * phasors[place]


@subroutine
def _sample_taps(
    series: np.ndarray,
    rows: np.ndarray,
    rays: TapRays,
    envelopes: np.ndarray,
    runs: Runs,
    cycles_per_m: np.float32,
) -> None:
    """Add each scattered ray to the series of its tap's sampled beams. The last row of `series` is spare."""
    phasors, moved_m = aligned_zeros(_RAYS_AT_ONCE * SERIES), aligned(4 * RUNS)
    weights = np.empty((_RAYS_AT_ONCE, 2), np.float32)
    beams, spare = np.empty(rows.shape[1], np.intp), len(series) // SERIES - 1
    first_ray, sources_m, gains = rays.first, rays.source_m, rays.gains
    for tap in range(1, len(rows)):
        found = _list_sampled(rows[tap], beams)
        if not found:
            continue
        measure_from(rays.anchor_m[tap, 0], rays.anchor_m[tap, 1], runs, moved_m)
        for first in range(first_ray[tap], first_ray[tap + 1], _RAYS_AT_ONCE):
            count = min(_RAYS_AT_ONCE, first_ray[tap + 1] - first)
            for row, ray in enumerate(range(first, first + count)):
                source_m = sources_m[0, ray], sources_m[1, ray], sources_m[2, ray]
                sample_ray(
                    phasors,
                    row,
                    source_m,
                    rays.phase_cycles[ray],
                    moved_m,
                    cycles_per_m,
                    envelopes,
                    rays.envelope[ray],
                )
            for place in range(0, found, 2):
                one, other = beams[place], beams[min(place + 1, found - 1)]
                for row in range(_RAYS_AT_ONCE):
                    weights[row, 0] = gains[first + row, one] if row < count else 0
                    weights[row, 1] = gains[first + row, other] if row < count else 0
                into = rows[tap, one], spare if other == one else rows[tap, other]
                add_two_sums(series, into, weights, (0, 1), phasors, 0, count, SERIES)


@subroutine
def _add_band_power(power: np.ndarray, series: np.ndarray, rows: np.ndarray, correlation: np.ndarray) -> None:
    """Add to `power` [beam, run] the sampled taps, averaged over the subcarriers and over each run.

    This is the quadratic form of `correlation`, from its lower triangle, two taps at a time.
    """
    taps, beams = rows.shape
    sampled, weights, mixed = (
        np.empty(taps, np.intp),
        np.zeros((taps + TERMS, 2), np.float32),
        aligned(2 * SERIES),
    )
    first = 0
    for beam in range(beams):
        found = _list_sampled(rows[:, beam], sampled)
        for done in range(0, found, 2):
            end = min(done + 2, found)
            for place in range(done, end):
                for partner in range(end):
                    twice_or_once = np.float32(1 + np.sign(place - partner))
                    weights[partner, place - done] = (
                        twice_or_once * correlation[sampled[place], sampled[partner]]
                    )
            for unused in range(end, end + TERMS):
                weights[unused, 0] = weights[unused, 1] = 0
            clear(mixed)
            add_two_sums(mixed, (0, 1), weights, (0, 1), series, first, end, SERIES)
            for place in range(done, end):
                own, others = np.uint64((first + place) * SERIES), np.uint64((place - done) * SERIES)
                for run in range(RUNS):
                    total = np.float32(0)
                    for part in range(2 * RUN_SAMPLES):
                        sample = np.uint64(part * RUNS + run)
                        total += series[own + sample] * mixed[others + sample]
                    power[beam, run] += total * np.float32(1 / RUN_SAMPLES)
        first += found


@inlined
def _list_sampled(rows: np.ndarray, indices: np.ndarray) -> int:
    """Put first in `indices` those that have a row, and count them. It has no branch to mispredict."""
    found = 0
    for index in range(len(rows)):
        indices[found] = index
        found += rows[index] >= 0
    return found
