"""The scattered taps' powers over a batch of runs, with fading averaged out."""

from typing import NamedTuple

import numpy as np

from twin.channel.series import RUNS
from twin.channel.tap_rays import TapRays
from twin.kernels import aligned, aligned_zeros, subroutine
from twin.vectors import LANES, load, six_sums, store

_NO_POWER = 1e-36
"""Much less would have no reciprocal in single precision."""


class Bundles(NamedTuple):
    """Rays that share a tap and an envelope."""

    tap: np.ndarray
    envelope: np.ndarray
    power: np.ndarray
    """[bundle, beam] under an envelope of 1."""


@subroutine
def bundle_rays(rays: TapRays) -> Bundles:
    first, gains, envelope = rays.first, rays.gains, rays.envelope
    most, count = min(len(gains), len(first) + len(rays.amplitude)), 0
    taps, envelopes = np.empty(most, np.intp), np.empty(most, np.intp)
    power = np.zeros((most, gains.shape[1]), np.float32)
    for tap in range(len(first) - 1):
        for ray in range(first[tap], first[tap + 1]):
            if ray == first[tap] or envelope[ray] != envelope[ray - 1]:
                taps[count], envelopes[count] = tap, envelope[ray]
                count += 1
            for beam in range(gains.shape[1]):
                power[count - 1, beam] += gains[ray, beam] * gains[ray, beam]
    return Bundles(taps[:count], envelopes[:count], power[:count])


@subroutine
def tap_means(bundles: Bundles, envelopes: np.ndarray, taps: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean [tap, beam] over the batch, and its shape [tap, run], whose own mean is 1."""
    power, squares = bundles.power, envelopes * envelopes
    mean, shape = np.zeros((taps, power.shape[1]), np.float32), aligned_zeros((taps, RUNS))
    level, total = np.zeros(len(squares), np.float32), np.zeros(taps, np.float32)
    for run in range(RUNS):
        for row in range(len(squares)):
            level[row] += squares[row, run] * np.float32(1 / RUNS)
    for bundle, tap in enumerate(bundles.tap):
        row = bundles.envelope[bundle]
        weight = level[row]
        total[tap] += weight
        for beam in range(power.shape[1]):
            mean[tap, beam] += weight * power[bundle, beam]
        for run in range(0, RUNS, LANES):
            store(shape, tap * RUNS + run, load(shape, tap * RUNS + run) + load(squares, row * RUNS + run))
    for tap in range(taps):
        scale = np.float32(1) / total[tap] if total[tap] > _NO_POWER else np.float32(0)
        for place in range(tap * RUNS, (tap + 1) * RUNS, LANES):
            store(shape, place, scale * load(shape, place))
    return mean, shape


@subroutine
def summed_means(mean: np.ndarray, shape: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[beam, run] the sum of `tap_means` over the pairs whose `rows` [tap, beam] are negative."""
    taps, beams = mean.shape
    weights, power = np.zeros((taps, beams + 5), np.float32), aligned((beams + 5, RUNS))
    for tap in range(taps):
        for beam in range(beams):
            weights[tap, beam] = mean[tap, beam] if rows[tap, beam] < 0 else np.float32(0)
    for beam in range(0, beams, 6):
        firsts = beam, beam + 1, beam + 2, beam + 3, beam + 4, beam + 5
        for run in range(0, RUNS, LANES):
            sums = six_sums(weights, firsts, beams + 5, shape, run, RUNS, taps)
            for place in range(6):
                store(power, (beam + place) * RUNS + run, sums[place])
    return power[:beams]
