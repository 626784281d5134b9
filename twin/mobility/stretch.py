"""A mover's samples, cut at gaps and teleports, and joined by smooth curves."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from twin.errors import InputError
from twin.mobility.samples import Mover

FASTEST_MPS = 150.0
"""A faster step is a teleport, whatever the steps around it."""
SIDESTEP_M = 8.0
"""SUMO changes lanes within one step, however short."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """An unbroken run of at least two samples."""

    mover: Mover
    time_s: np.ndarray
    xy_m: np.ndarray

    def position(self, time_s: np.ndarray) -> np.ndarray:
        """[point, 2] on a cubic through the samples, with a continuous velocity."""
        chord_mps = np.hypot(*np.diff(self.xy_m, axis=0).T) / np.diff(self.time_s)
        velocity = np.gradient(self.xy_m, self.time_s, axis=0, edge_order=2 if len(chord_mps) > 1 else 1)
        # Fritsch and Carlson's bound keeps a mover from overshooting a stop. It is applied to the vector,
        # not to each axis as SciPy's PCHIP would, so that a road's bearing does not change the curve.
        bound_mps = 3 * np.minimum(np.append(chord_mps, np.inf), np.append(np.inf, chord_mps))
        velocity *= np.minimum(1, bound_mps / np.maximum(np.hypot(*velocity.T), 1e-12))[:, None]
        for end, inner, sign in ((0, 1, 1), (-1, -2, -1)):
            velocity[end] *= sign * velocity[end] @ (self.xy_m[inner] - self.xy_m[end]) > 0
        return CubicHermiteSpline(self.time_s, self.xy_m, velocity)(time_s)


def stretches(
    path: Path, mover: Mover, samples: np.ndarray, start_s: float, max_gap_s: float | None
) -> list[Stretch]:
    """From one mover's samples in metres and in order of time. Times come to count from `start_s`."""
    repeated = np.diff(samples["time_s"]) == 0
    if (clash := repeated & np.diff(samples["xy"], axis=0).any(axis=1)).any():
        raise InputError(
            f"{path}: {mover.name!r} is in two places at time {samples['time_s'][1:][clash][0]:.12g} s; "
            "remove one, give each mover its own id, or write times with more decimals"
        )
    samples = samples[np.append(True, ~repeated)]
    if len(samples) < 2:
        return []
    step_s = np.diff(samples["time_s"])
    gap = step_s > (max_gap_s or max(1.0, 2.5 * float(np.quantile(step_s, 0.5, method="lower")))) + 1e-6
    runs = np.split(samples, np.flatnonzero(gap | _teleports(samples, gap)) + 1)
    return [Stretch(mover, run["time_s"] - start_s, run["xy"]) for run in runs if len(run) > 1]


def _teleports(samples: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """[step] whether it is longer than the mover's speed before and after can explain."""
    step_s = np.diff(samples["time_s"])
    step_m = np.hypot(*np.diff(samples["xy"], axis=0).T)
    too_fast = step_m > FASTEST_MPS * step_s + SIDESTEP_M
    chord_mps = np.pad(np.where(gap | too_fast, np.nan, step_m / step_s), 1, constant_values=np.nan)
    stated_mps = samples["speed_mps"]
    nearby_mps = np.fmax.reduce([chord_mps[:-2], chord_mps[2:], stated_mps[:-1], stated_mps[1:]])
    # The last term allows for speeding up at 4 m/s² and braking again between the two samples.
    return too_fast | (step_m > 1.5 * nearby_mps * step_s + SIDESTEP_M + step_s**2)
