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
from twin.channel.slot_samples import Samples, TapRays, sample_slots, scattered_rays, tap_correlation
from twin.channel.synthesis import Link, direct_gains
from twin.kernels import add_two_sums, aligned, clear, kernel

_RAYS_AT_ONCE = 10
"""So that their series stay in the cache."""


class _DirectPath(NamedTuple):
    gains: np.ndarray
    """[sample, beam] complex; no rows in NLOS."""
    amplitude: np.ndarray
    """[1, slot]"""
    rise_m: float
    """From the UE up to the mast's top."""


def slot_mean_power(link: Link, sector: int, slots: np.ndarray, best: np.ndarray) -> np.ndarray:
    """[slot, beam] for these consecutive slots of a link that also holds the start of the next."""
    samples, gains = sample_slots(link, slots, best, RUN_SAMPLES), np.empty((0, link.radio.beams))
    if link.direct_power.any():
        # Worked out anew, since near a mast the direct path crosses a beam within a slot.
        parts = direct_gains(samples.point_m - (0, 0, link.mast_m), link.panels, link.codebook)
        gains = link.codebook.joined(parts[:, sector])
    amplitude = np.sqrt(link.direct_power[None], dtype=np.float32)
    direct = _DirectPath(gains.astype(np.complex64), amplitude, link.mast_m - link.point_m[0, 2])
    rays, correlation = scattered_rays(link, sector), tap_correlation(link)
    return _slot_means(rays, direct, correlation, samples, link.point_m, link.cycles_per_m)


@kernel
def _slot_means(
    rays: TapRays,
    direct: _DirectPath,
    correlation: np.ndarray,
    samples: Samples,
    start_m: np.ndarray,
    cycles_per_m: float,
) -> np.ndarray:
    count, beams, first_slot = len(samples.times), rays.gains.shape[1], int(samples.times[0])
    total = np.zeros((len(samples.counts), beams), np.float32)
    for first in range(0, count, RUNS):
        runs = batch_of_runs(samples, start_m, first)
        envelopes, gains = rms_over_runs(rays.amplitude, runs), _direct_gains(direct, runs)
        mean, course = _tap_powers(rays, envelopes)
        floor = samples.floor[runs.slot[0] - first_slot : runs.slot[-1] - first_slot + 1].min()
        rows, used = _series_rows(mean, floor, len(direct.gains) > 0)
        series = aligned(used + 1, SERIES)
        clear(series)
        _sample_direct(series, rows[0], gains, runs, direct.rise_m, cycles_per_m)
        _sample_taps(series, rows[1:], rays, envelopes, runs, np.float32(cycles_per_m))
        power = _unsampled_power(rows, mean, course, gains)
        _add_band_power(power, series, rows, correlation)
        for run in range(min(RUNS, count - first)):
            row, length = runs.slot[run] - first_slot, runs.length[run]
            for beam in range(beams):
                total[row, beam] += length * power[beam, run]
    return np.maximum(total, np.float32(0))


@kernel
def _direct_gains(direct: _DirectPath, runs: Runs) -> np.ndarray:
    """[beam, real or imaginary, run] with the path's amplitude."""
    gains = np.zeros((direct.gains.shape[1], 2, RUNS), np.float32)
    amplitude = rms_over_runs(direct.amplitude, runs)[0]
    for run in range(RUNS if len(direct.gains) else 0):
        for beam, gain in enumerate(direct.gains[runs.sample[run]]):
            gains[beam, 0, run], gains[beam, 1, run] = amplitude[run] * gain.real, amplitude[run] * gain.imag
    return gains


@kernel
def _tap_powers(rays: TapRays, envelopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the scattered taps, with fading averaged out.

    Gives the mean [tap, beam] over the batch, and its course [tap, run], whose own mean is 1.
    """
    gains, first, envelope, squares = rays.gains, rays.first, rays.envelope, envelopes * envelopes
    mean = np.zeros((len(first), gains.shape[1]), np.float32)
    course = np.zeros((len(first), RUNS), np.float32)
    power = squares @ np.full(RUNS, 1 / RUNS, np.float32)
    for tap in range(1, len(first)):
        total = np.float32(0)
        for ray in range(first[tap - 1], first[tap]):
            row = envelope[ray]
            if power[row] == 0:
                continue
            weight = power[row]
            for beam in range(gains.shape[1]):
                mean[tap, beam] += weight * gains[ray, beam] * gains[ray, beam]
            if total == 0 or row != envelope[ray - 1]:
                total += weight
                for run in range(RUNS):
                    course[tap, run] += squares[row, run]
        for run in range(RUNS if total else 0):
            course[tap, run] /= total
    return mean, course


@kernel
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


@kernel
def _sample_direct(
    series: np.ndarray, rows: np.ndarray, gains: np.ndarray, runs: Runs, rise_m: float, cycles_per_m: float
) -> None:
    """It is a ray whose source is the mast, and whose gains change from run to run."""
    x_m, y_m = runs.middle_m[0], runs.middle_m[RUNS]
    source_m = np.float32(-x_m), np.float32(-y_m), np.float32(rise_m)
    phase_cycles = np.float32(-np.sqrt(x_m * x_m + y_m * y_m + rise_m * rise_m) * cycles_per_m % 1)
    phasors, moved_m = aligned(1, SERIES), np.empty(4 * RUNS, np.float32)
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
        for run in range(RUNS if row >= 0 else 0):
            real, imaginary = gains[beam, 0, run], gains[beam, 1, run]
            for sample in range(RUN_SAMPLES):
                place = 2 * RUNS * sample + run
                series[row, place] = real * phasors[0, place] - imaginary * phasors[0, place + RUNS]
                series[row, place + RUNS] = real * phasors[0, place + RUNS] + imaginary * phasors[0, place]


@kernel
def _sample_taps(
    series: np.ndarray,
    rows: np.ndarray,
    rays: TapRays,
    envelopes: np.ndarray,
    runs: Runs,
    cycles_per_m: np.float32,
) -> None:
    """Add each scattered ray to the series of its tap's sampled beams. The last row of `series` is spare."""
    phasors, moved_m = aligned(_RAYS_AT_ONCE, SERIES), aligned(1, 4 * RUNS)[0]
    weights, beams = np.empty((2, _RAYS_AT_ONCE), np.float32), np.empty(rows.shape[1], np.intp)
    first_ray, anchor_m, sources_m, phase_cycles, gains, envelope, _ = rays
    for tap in range(len(rows)):
        found = 0
        for beam in range(len(beams)):
            beams[found] = beam
            found += rows[tap, beam] >= 0
        if not found:
            continue
        measure_from(anchor_m[tap, 0], anchor_m[tap, 1], runs, moved_m)
        for first in range(first_ray[tap], first_ray[tap + 1], _RAYS_AT_ONCE):
            count = min(_RAYS_AT_ONCE, first_ray[tap + 1] - first)
            for row, ray in enumerate(range(first, first + count)):
                source_m = sources_m[0, ray], sources_m[1, ray], sources_m[2, ray]
                sample_ray(
                    phasors, row, source_m, phase_cycles[ray], moved_m, cycles_per_m, envelopes, envelope[ray]
                )
            for place in range(0, found, 2):
                one, other = beams[place], beams[min(place + 1, found - 1)]
                for row in range(count):
                    weights[0, row], weights[1, row] = gains[first + row, one], gains[first + row, other]
                other_row = len(series) - 1 if other == one else rows[tap, other]
                add_two_sums(series, rows[tap, one], other_row, weights, phasors, 0, count)


@kernel
def _unsampled_power(rows: np.ndarray, mean: np.ndarray, course: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """[beam, run]"""
    power = (mean * (rows < 0)).T @ course
    for beam, row in enumerate(rows[0]):
        for run in range(RUNS if row < 0 else 0):
            power[beam, run] += gains[beam, 0, run] ** 2 + gains[beam, 1, run] ** 2
    return power


@kernel
def _add_band_power(power: np.ndarray, series: np.ndarray, rows: np.ndarray, correlation: np.ndarray) -> None:
    """Add to `power` [beam, run] the sampled taps, averaged over the subcarriers and over each run.

    Each tap meets itself, and twice each tap before it. They go two at a time.
    """
    taps, beams = rows.shape
    sampled, weights, met = np.empty(taps, np.intp), np.zeros((2, taps), np.float32), aligned(2, SERIES)
    first = 0
    for beam in range(beams):
        found = 0
        for tap in range(taps):
            sampled[found] = tap
            found += rows[tap, beam] >= 0
        for done in range(0, found, 2):
            end = min(done + 2, found)
            for place in range(done, end):
                for partner in range(end):
                    times = np.float32(1 + np.sign(place - partner))
                    weights[place - done, partner] = times * correlation[sampled[place], sampled[partner]]
            clear(met)
            add_two_sums(met, 0, 1, weights, series, first, end)
            for place in range(done, end):
                for run in range(RUNS):
                    total = np.float32(0)
                    for part in range(2 * RUN_SAMPLES):
                        total += (
                            series[first + place, part * RUNS + run] * met[place - done, part * RUNS + run]
                        )
                    power[beam, run] += total * np.float32(1 / RUN_SAMPLES)
        first += found
