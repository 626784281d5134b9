"""Rays sampled along a UE's track, in runs of a few centimetres.

Over a run, a ray keeps its amplitude and its Doppler shift. A series holds one batch of runs, as
[sample of the run, real or imaginary, run] flattened. Its length is fixed, so that each loop compiles to
whole vector instructions.
"""

from typing import NamedTuple

import numpy as np

from twin.channel.phasors import ray_phasor
from twin.channel.slot_samples import Samples
from twin.kernels import aligned, inlined, subroutine

RUN_SAMPLES = 8
RUNS = 32
SERIES = RUN_SAMPLES * 2 * RUNS


class Runs(NamedTuple):
    """A batch. A short one is filled up with its last run."""

    sample: np.ndarray
    """[run] which of the `Samples` is its middle."""
    slot: np.ndarray
    length: np.ndarray
    """[run] in slots."""
    risen: np.ndarray
    """[run] how far the amplitudes have come from the slot's start to the next."""
    middle_m: np.ndarray
    """[earlier or later, x or y, run] flattened: the places of the two middle samples."""


@subroutine
def batch_of_runs(samples: Samples, start_m: np.ndarray, first: int) -> Runs:
    """The UE starts each slot at `start_m` [slot, 3]."""
    sample, slots, middle_m = np.empty(RUNS, np.intp), np.empty(RUNS, np.intp), np.empty(4 * RUNS)
    length, risen = np.empty(RUNS, np.float32), np.empty(RUNS, np.float32)
    for run in range(RUNS):
        sample[run] = min(first + run, len(samples.times) - 1)
        slot = slots[run] = int(samples.times[sample[run]])
        length[run] = 1 / samples.counts[slot - int(samples.times[0])]
        risen[run] = samples.amplitude_times[sample[run]] - slot
        for axis in range(2):
            step_m = (start_m[slot + 1, axis] - start_m[slot, axis]) * length[run] / RUN_SAMPLES
            middle_m[axis * RUNS + run] = samples.point_m[sample[run], axis] - step_m / 2
            middle_m[(2 + axis) * RUNS + run] = samples.point_m[sample[run], axis] + step_m / 2
    return Runs(sample, slots, length, risen, middle_m)


@subroutine
def rms_over_runs(amplitude: np.ndarray, runs: Runs) -> np.ndarray:
    """[row, run] of an `amplitude` [row, slot] that goes evenly from each slot's start to the next."""
    rms, slot = aligned(len(amplitude) * RUNS).reshape(-1, RUNS), runs.slot
    for row in range(len(amplitude)):
        for run in range(RUNS):
            start = amplitude[row, np.uint64(slot[run])]
            change = amplitude[row, np.uint64(slot[run] + 1)] - start
            middle, rise = start + change * runs.risen[run], change * runs.length[run]
            rms[row, run] = np.sqrt(middle * middle + rise * rise * np.float32(1 / 12))
    return rms


@inlined
def measure_from(anchor_x_m: float, anchor_y_m: float, runs: Runs, moved_m: np.ndarray) -> None:
    """Fill `moved_m` with `Runs.middle_m` as seen from an anchor."""
    for place in range(4 * RUNS):
        moved_m[place] = runs.middle_m[place] - (anchor_y_m if place // RUNS % 2 else anchor_x_m)


@inlined
def sample_ray(
    series: np.ndarray,
    row: int,
    source_m: tuple,
    phase_cycles: np.float32,
    moved_m: np.ndarray,
    cycles_per_m: np.float32,
    amplitude: np.ndarray,
    envelope: int,
) -> None:
    """Fill a row from the two middle samples outwards, by z[n + 1] = 2 cos(turn) z[n] - z[n - 1]."""
    start = np.uint64(row * SERIES)
    for run in range(RUNS):
        x_m, y_m, later_x_m, later_y_m = (
            moved_m[run],
            moved_m[RUNS + run],
            moved_m[2 * RUNS + run],
            moved_m[3 * RUNS + run],
        )
        earlier = ray_phasor(source_m, phase_cycles, x_m, y_m, cycles_per_m)
        later = ray_phasor(source_m, phase_cycles, later_x_m, later_y_m, cycles_per_m)
        twice_cosine = np.float32(2) - (later[0] - earlier[0]) ** 2 - (later[1] - earlier[1]) ** 2
        for part in range(2):
            back, ahead = amplitude[envelope, run] * earlier[part], amplitude[envelope, run] * later[part]
            last_back, last_ahead = ahead, back
            for step in range(RUN_SAMPLES // 2):
                place = (4 * step + part) * RUNS + run
                series[start + np.uint64(place)], series[start + np.uint64(place + 2 * RUNS)] = back, ahead
                back, last_back = twice_cosine * back - last_back, back
                ahead, last_ahead = twice_cosine * ahead - last_ahead, ahead
