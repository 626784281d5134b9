"""A beam's power averaged over a slot, which at vehicle speeds spans dozens of fades.

Each tap is sampled within the slot, more densely than any two rays can beat. The mean over the subcarriers
is then a quadratic form of the taps. A tap that is very weak in a beam adds its mean power there without
being sampled, since its beats with the others average out. Most pairs of tap and beam are such.

Tap 0 is the direct path.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twin.channel.response import band_correlation
from twin.channel.series import (
    RUN_SAMPLES,
    RUNS,
    SEED,
    SERIES,
    Runs,
    batch_of_runs,
    rms_over_runs,
    seed_rays,
    sum_series,
)
from twin.channel.slot_samples import Places, sample_slots
from twin.channel.synthesis import Link
from twin.channel.tap_means import bundle_rays, summed_means, tap_means
from twin.channel.tap_rays import RayBatch, TapRays, link_rays
from twin.kernels import aligned, aligned_zeros, kernel, subroutine
from twin.vectors import LANES, load, store, zeros


class _DirectPaths(NamedTuple):
    gains: np.ndarray
    """[place, part] only for the places of links that have a direct path."""
    amplitude: np.ndarray
    """[link, 1, slot]"""
    lit: np.ndarray
    """[link] whether it has any."""
    mast_m: float


def slot_mean_power(
    links: Sequence[Link], sector: int, rays: RayBatch, present: np.ndarray, best: np.ndarray
) -> np.ndarray:
    """[link, slot, beam] as `Batch.slot_mean_power`."""
    first, places = links[0], sample_slots(links, present, best, RUN_SAMPLES)
    amplitude = np.sqrt(np.array([link.direct_power for link in links], np.float32))
    lit = amplitude.max(axis=1) > 0
    path_m = places.point_m.compress(lit[places.link][places.row], axis=0)
    path_m[:, 2] -= first.mast_m
    gains = first.codebook.parts(*first.panels.view(path_m)[..., sector])
    power = np.zeros((*present.shape, first.radio.beams), np.float32)
    _add_slot_means(
        power,
        rays,
        _DirectPaths(gains, amplitude[:, None], lit, float(first.mast_m)),
        places,
        places.edges[places.link.searchsorted(np.arange(len(links) + 1))],
        first.cycles_per_m,
        first.radio.subcarriers,
        first.radio.subcarrier_spacing_hz,
    )
    return np.maximum(power, 0, out=power)


@kernel
def _add_slot_means(
    total: np.ndarray,
    batch: RayBatch,
    direct: _DirectPaths,
    places: Places,
    edges: np.ndarray,
    cycles_per_m: float,
    subcarriers: int,
    spacing_hz: float,
) -> None:
    """`edges` [link + 1] is each link's first place."""
    beams, unlit = total.shape[2], 0
    for link in range(len(total)):
        rays, end = link_rays(batch, link), edges[link + 1]
        bundles, correlation = bundle_rays(rays), band_correlation(rays.delay_s, subcarriers, spacing_hz)
        unlit += 0 if direct.lit[link] else end - edges[link]
        for first in range(edges[link], end, RUNS):
            runs = batch_of_runs(places, first, end)
            envelopes = rms_over_runs(rays.amplitude, runs)
            mean, shape = tap_means(bundles, envelopes, len(correlation))
            rows, used = _series_rows(mean, runs.floor, direct.lit[link])
            series, power = aligned((used, SERIES)), summed_means(mean, shape, rows)
            if direct.lit[link]:
                gains = _direct_by_run(direct.gains, unlit, direct.amplitude[link], runs, beams)
                rise_m = direct.mast_m - places.point_m[first, 2]
                _add_direct(power, series, rows[0], gains, runs, rise_m, cycles_per_m)
            _sample_taps(series, rows, rays, envelopes, runs, np.float32(cycles_per_m))
            _add_band_power(power, series, rows, correlation)
            for run in range(min(RUNS, end - first)):
                slot, length = np.uint64(runs.slot[run]), runs.length[run]
                for beam in range(beams):
                    total[link, slot, beam] += length * power[beam, run]


@subroutine
def _direct_by_run(
    parts: np.ndarray, skipped: int, amplitude: np.ndarray, runs: Runs, beams: int
) -> np.ndarray:
    """[beam, real or imaginary, run] with the path's amplitude. `parts` lacks `skipped` earlier places."""
    gains, rms = aligned_zeros((beams, 2, RUNS)), rms_over_runs(amplitude, runs)
    each = parts.shape[1] // beams
    for run in range(RUNS):
        place, scale = np.uint64(runs.place[run] - skipped), rms[0, run]
        for part in range(each):
            for beam in range(beams):
                gains[beam, part, run] = scale * parts[place, np.uint64(beam * each + part)]
    return gains


@subroutine
def _series_rows(mean: np.ndarray, floor: np.float32, has_direct: bool) -> tuple[np.ndarray, int]:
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
    x_m, y_m = runs.middle_m[0], runs.middle_m[2 * RUNS]
    source_m, phase_cycles = np.empty((3, 1), np.float32), np.empty(1, np.float32)
    source_m[0, 0], source_m[1, 0], source_m[2, 0] = -x_m, -y_m, rise_m
    phase_cycles[0] = -np.sqrt(x_m * x_m + y_m * y_m + rise_m * rise_m) * cycles_per_m % 1
    anchor_m, ones = np.empty((1, 3)), np.ones((1, RUNS), np.float32)
    anchor_m[0, 0], anchor_m[0, 1] = x_m, y_m
    ray = TapRays(
        np.arange(2), np.zeros(1), anchor_m, source_m, phase_cycles, ones, np.zeros(1, np.intp), ones
    )
    seed, phasors = aligned((1, SEED)), aligned((1, SERIES))
    seed_rays(seed, aligned((2, 2 * RUNS)), ray, 0, ones, runs, np.float32(cycles_per_m))
    sum_series(phasors, 0, seed, 1, ones, 0, 0)
    for beam, row in enumerate(rows):
        for run in range(0, RUNS, LANES):
            real, imaginary = load(gains, 2 * beam * RUNS + run), load(gains, (2 * beam + 1) * RUNS + run)
            if row < 0:
                place = beam * RUNS + run
                store(power, place, load(power, place) + real * real + imaginary * imaginary)
                continue
            for place in range(run, SERIES, 2 * RUNS):
                cosine, sine = load(phasors, place), load(phasors, place + RUNS)
                store(series, row * SERIES + place, real * cosine - imaginary * sine)
                store(series, row * SERIES + place + RUNS, real * sine + imaginary * cosine)


@subroutine
def _sample_taps(
    series: np.ndarray,
    rows: np.ndarray,
    rays: TapRays,
    envelopes: np.ndarray,
    runs: Runs,
    cycles_per_m: np.float32,
) -> None:
    """Fill the series of each scattered tap's sampled beams."""
    first, gains, beams = rays.first, rays.gains, np.empty(rows.shape[1], np.intp)
    most, flat = 0, rows.ravel()
    for tap in range(len(rows)):
        most = max(most, first[tap + 1] - first[tap])
    seeds, moved_m = aligned((most, SEED)), aligned((2, 2 * RUNS))
    for tap in range(1, len(rows)):
        found = _list_sampled(flat, tap * len(beams), 1, beams)
        if found:
            seed_rays(seeds, moved_m, rays, tap, envelopes, runs, cycles_per_m)
        for place in range(found):
            beam, count = beams[place], first[tap + 1] - first[tap]
            sum_series(
                series, rows[tap, beam], seeds, count, gains, first[tap] * len(beams) + beam, len(beams)
            )


@subroutine
def _add_band_power(power: np.ndarray, series: np.ndarray, rows: np.ndarray, correlation: np.ndarray) -> None:
    """Add to `power` [beam, run] the sampled taps, averaged over the subcarriers and over each run.

    This is the quadratic form of `correlation`, from its lower triangle.
    """
    (taps, beams), flat = rows.shape, rows.ravel()
    sampled, weights, first = np.empty(taps, np.intp), np.empty(taps, np.float32), 0
    for beam in range(beams):
        found = _list_sampled(flat, beam, beams, sampled)
        for place in range(found):
            for partner in range(place + 1):
                twice_or_once = np.float32((1 + (partner < place)) / RUN_SAMPLES)
                weights[partner] = twice_or_once * correlation[sampled[place], sampled[partner]]
            for run in range(0, RUNS, LANES):
                total = load(power, beam * RUNS + run)
                for start in range(first * SERIES + run, (first + 1) * SERIES, 4 * RUNS):
                    a = b = c = d = zeros()
                    for partner in range(place + 1):
                        weight, other = weights[partner], start + partner * SERIES
                        a, b = a + weight * load(series, other), b + weight * load(series, other + RUNS)
                        c = c + weight * load(series, other + 2 * RUNS)
                        d = d + weight * load(series, other + 3 * RUNS)
                    own = start + place * SERIES
                    total = total + (
                        a * load(series, own)
                        + b * load(series, own + RUNS)
                        + (c * load(series, own + 2 * RUNS) + d * load(series, own + 3 * RUNS))
                    )
                store(power, beam * RUNS + run, total)
        first += found


@subroutine
def _list_sampled(rows: np.ndarray, first: int, step: int, indices: np.ndarray) -> int:
    """Put first in `indices` those that have a row, and count them. It has no branch to mispredict."""
    found = 0
    for index in range(len(indices)):
        indices[np.uint64(found)] = index
        found += rows[np.uint64(first + index * step)] >= 0
    return found
