"""Rays sampled along a UE's track, in runs of a few centimetres.

Over a run, a ray keeps its amplitude, its gains and its Doppler shift. A series holds one batch of runs, as
[sample of the run, real or imaginary, run] flattened, the samples going from the middle of the run outwards.
Its length is fixed, so that each loop compiles to whole vector instructions.
"""

from typing import NamedTuple

import numpy as np

from twin.channel.phasors import ray_phasor
from twin.channel.slot_samples import Places
from twin.kernels import aligned, inlined, subroutine

RUN_SAMPLES = 8
RUNS = 32
SERIES = RUN_SAMPLES * 2 * RUNS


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
    """[earlier or later, x or y, run] flattened: the places of the two middle samples."""


@subroutine
def batch_of_runs(places: Places, start_m: np.ndarray, first: int) -> Runs:
    """The UE starts each slot at `start_m` [slot, 3]."""
    place, slots, middle_m = np.empty(RUNS, np.intp), np.empty(RUNS, np.intp), np.empty(4 * RUNS)
    length, elapsed = np.empty(RUNS, np.float32), np.empty(RUNS, np.float32)
    for run in range(RUNS):
        place[run] = min(first + run, len(places.times) - 1)
        slot = slots[run] = int(places.times[place[run]])
        length[run] = 1 / places.counts[slot - int(places.times[0])]
        elapsed[run] = places.amplitude_times[place[run]] - slot
        for axis in range(2):
            step_m = (start_m[slot + 1, axis] - start_m[slot, axis]) * length[run] / RUN_SAMPLES
            middle_m[axis * RUNS + run] = places.point_m[place[run], axis] - step_m / 2
            middle_m[(2 + axis) * RUNS + run] = places.point_m[place[run], axis] + step_m / 2
    return Runs(place, slots, length, elapsed, middle_m)


@subroutine
def rms_over_runs(amplitude: np.ndarray, runs: Runs) -> np.ndarray:
    """[row, run] of an `amplitude` [row, slot] that goes evenly from each slot's start to the next."""
    rms, slot = aligned(len(amplitude) * RUNS).reshape(-1, RUNS), runs.slot
    for row in range(len(amplitude)):
        for run in range(RUNS):
            start = amplitude[row, np.uint64(slot[run])]
            change = amplitude[row, np.uint64(slot[run] + 1)] - start
            middle, rise = start + change * runs.elapsed[run], change * runs.length[run]
            # A ramp's mean square exceeds that of its middle by a twelfth of its rise squared.
            rms[row, run] = np.sqrt(middle * middle + rise * rise * np.float32(1 / 12))
    return rms


@inlined
def measure_from(anchor_x_m: float, anchor_y_m: float, runs: Runs, moved_m: np.ndarray) -> None:
    """Fill `moved_m` with `Runs.middle_m` as seen from an anchor."""
    for entry in range(4 * RUNS):
        moved_m[entry] = runs.middle_m[entry] - (anchor_y_m if entry // RUNS % 2 else anchor_x_m)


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
                offset = (4 * step + part) * RUNS + run
                series[start + np.uint64(offset)], series[start + np.uint64(offset + 2 * RUNS)] = back, ahead
                back, last_back = twice_cosine * back - last_back, back
                ahead, last_ahead = twice_cosine * ahead - last_ahead, ahead
