"""Rays sampled along a UE's track, in runs of a few centimetres.

Over a run, a ray keeps its amplitude, its gains and its Doppler shift. A series holds one batch of runs, as
[sample of the run, real or imaginary, run] flattened, the samples going from the middle of the run outwards.
Its length is fixed, so that each loop compiles to whole vector instructions.
"""

from typing import NamedTuple

import numpy as np

from twin.channel.phasors import phasor, ray_cycles
from twin.channel.slot_samples import Places
from twin.channel.tap_rays import TapRays
from twin.kernels import aligned, subroutine
from twin.vectors import LANES, load, repeated, store, zeros

RUN_SAMPLES = 8
RUNS = 32
SERIES = RUN_SAMPLES * 2 * RUNS
SEED = 5 * RUNS
"""What a ray's series grows from: its two middle samples as [real or imaginary, earlier or later, run], and
then twice the cosine of its turn from one sample to the next."""


class Runs(NamedTuple):
    """A batch. A short one is filled up with its last run."""

    place: np.ndarray
    """[run] which of the `Places` is its middle."""
    slot: np.ndarray
    length: np.ndarray
    """[run] in slots."""
    elapsed: np.ndarray
    """[run] the share of their way that the amplitudes have come from the slot's start to the next."""
    middle_m: np.ndarray
    """[x or y, earlier or later, run] flattened: the places of the two middle samples."""
    floor: np.float32
    """The lowest of its slots'."""


@subroutine
def batch_of_runs(places: Places, first: int, end: int) -> Runs:
    place, slot, middle_m = np.empty(RUNS, np.intp), np.empty(RUNS, np.intp), np.empty(4 * RUNS)
    length, elapsed, floor = np.empty(RUNS, np.float32), np.empty(RUNS, np.float32), np.inf
    for run in range(RUNS):
        own = place[run] = min(first + run, end - 1)
        row = places.row[own]
        slot[run], elapsed[run] = places.slot[row], places.amplitude_share[own]
        length[run], floor = 1 / (places.edges[row + 1] - places.edges[row]), min(floor, places.floor[row])
        for axis in range(2):
            step_m = places.step_m[row, axis] * length[run] / RUN_SAMPLES
            middle_m[2 * axis * RUNS + run] = places.point_m[own, axis] - step_m / 2
            middle_m[(2 * axis + 1) * RUNS + run] = places.point_m[own, axis] + step_m / 2
    return Runs(place, slot, length, elapsed, middle_m, np.float32(floor))


@subroutine
def rms_over_runs(amplitude: np.ndarray, runs: Runs) -> np.ndarray:
    """[row, run] of an `amplitude` [row, slot] that goes evenly from each slot's start to the next."""
    rms, slot = aligned((len(amplitude), RUNS)), runs.slot
    for row in range(len(amplitude)):
        for run in range(RUNS):
            start = amplitude[row, np.uint64(slot[run])]
            change = amplitude[row, np.uint64(slot[run] + 1)] - start
            middle, rise = start + change * runs.elapsed[run], change * runs.length[run]
            # A ramp's mean square exceeds that of its middle by a twelfth of its rise squared.
            rms[row, run] = np.sqrt(middle * middle + rise * rise * np.float32(1 / 12))
    return rms


@subroutine
def seed_rays(
    seeds: np.ndarray,
    moved_m: np.ndarray,
    rays: TapRays,
    tap: int,
    envelopes: np.ndarray,
    runs: Runs,
    cycles_per_m: np.float32,
) -> None:
    """Fill a `SEED` for each ray of a tap. `envelopes` [envelope, run] are their amplitudes.

    `moved_m` is room for `Runs.middle_m` as seen from the anchor.
    """
    sources_m, phase_cycles, envelope = rays.source_m, rays.phase_cycles, rays.envelope
    first, end = rays.first[tap], rays.first[tap + 1]
    for axis in range(2):
        anchor_m = rays.anchor_m[tap, axis]
        for sample in range(2 * RUNS):
            moved_m[axis, sample] = runs.middle_m[2 * axis * RUNS + sample] - anchor_m
    for row, ray in enumerate(range(first, end)):
        source_m, phase = (sources_m[0, ray], sources_m[1, ray], sources_m[2, ray]), phase_cycles[ray]
        for sample in range(2 * RUNS):
            seeds[row, sample] = ray_cycles(
                source_m, phase, moved_m[0, sample], moved_m[1, sample], cycles_per_m
            )
    for row in range(end - first):
        for sample in range(2 * RUNS):
            seeds[row, sample], seeds[row, 2 * RUNS + sample] = phasor(seeds[row, sample])
    for row in range(end - first):
        for run in range(0, RUNS, LANES):
            start, amplitude = row * SEED + run, load(envelopes, envelope[first + row] * RUNS + run)
            twice_cosine = zeros() + np.float32(2)
            for place in range(start, start + 4 * RUNS, 2 * RUNS):
                earlier, later = load(seeds, place), load(seeds, place + RUNS)
                twice_cosine = twice_cosine - (later - earlier) * (later - earlier)
                store(seeds, place, amplitude * earlier)
                store(seeds, place + RUNS, amplitude * later)
            store(seeds, start + 4 * RUNS, twice_cosine)


@subroutine
def sum_series(
    series: np.ndarray, row: int, seeds: np.ndarray, count: int, gains: np.ndarray, first: int, step: int
) -> None:
    """Fill a row with the sum of `count` seeded rays, ray n under the gain at flat index `first + n * step`.

    From the middle outwards z[k + 1] = c z[k] - z[k - 1], with c twice the cosine. So each sample is linear
    in the middle ones times powers of c, and only these need summing over the rays.
    """
    for run in range(0, RUNS, LANES):
        for part in range(2):
            back = _moments(seeds, 2 * part * RUNS + run, 4 * RUNS + run, count, gains, first, step)
            ahead = _moments(seeds, (2 * part + 1) * RUNS + run, 4 * RUNS + run, count, gains, first, step)
            _outwards(series, row * SERIES + part * RUNS + run, back, ahead)
            _outwards(series, row * SERIES + (2 + part) * RUNS + run, ahead, back)


@subroutine
def _moments(
    seeds: np.ndarray, sample: int, twice_cosine: int, count: int, gains: np.ndarray, first: int, step: int
) -> tuple:
    """The sums of gain x sample x c^k, for k from 0 to 3."""
    plain = once = twice = thrice = zeros()
    for ray in range(count):
        c = load(seeds, ray * SEED + twice_cosine)
        term = load(seeds, ray * SEED + sample) * repeated(gains, first + ray * step)
        plain, term = plain + term, term * c
        once, term = once + term, term * c
        twice, thrice = twice + term, thrice + term * c
    return plain, once, twice, thrice


@subroutine
def _outwards(series: np.ndarray, start: int, near: tuple, far: tuple) -> None:
    """The four samples of one side, from the `_moments` of its middle sample and of the other side's."""
    store(series, start, near[0])
    store(series, start + 4 * RUNS, near[1] - far[0])
    store(series, start + 8 * RUNS, near[2] - near[0] - far[1])
    store(series, start + 12 * RUNS, near[3] - near[1] - near[1] - far[2] + far[0])
