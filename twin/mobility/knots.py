"""From a smooth motion to the knots of a track."""

from collections.abc import Callable

import numpy as np

KNOT_S = 0.05
"""Chords this long stay within 1 mm of a path whose acceleration is 3 m/s²."""


def knot_slots(first_slot: int, last_slot: int, slot_s: float, knot_s: float = KNOT_S) -> np.ndarray:
    """[knot] both ends, and a regular grid between them."""
    stride = max(1, round(knot_s / slot_s))
    return np.unique(np.append(np.arange(first_slot, last_slot, stride), last_slot))


def lone_step_m(slot: np.ndarray, position: Callable[[np.ndarray], np.ndarray]) -> float:
    """A track's `lone_step_m`, from its knots' slots and its position at fractions of a slot."""
    if len(slot) > 1:
        return 0.0
    before, after = position(slot[0] + np.array([-0.5, 0.5]))
    return float(np.hypot(*(after - before)))


def knots(slot: np.ndarray, xy_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The given slots and positions, less those at which the velocity does not change."""
    step_m = np.diff(xy_m, axis=0) / np.diff(slot)[:, None]
    needed = np.ones(len(slot), bool)
    needed[1:-1] = np.abs(np.diff(step_m, axis=0)).max(axis=1) > 1e-11
    return slot[needed], xy_m[needed]
