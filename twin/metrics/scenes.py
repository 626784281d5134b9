"""The paper's scenes: LOS or NLOS, slower or faster than 60 km/h."""

import numpy as np

FAST_MPS = 60 / 3.6

CLASSES = 9
"""Each UE-slot is in one class: LOS state (unknown, NLOS, LOS) by speed (unknown, slow, fast)."""

SCENES = {
    "all": list(range(CLASSES)),
    "los": [6, 7, 8],
    "nlos": [3, 4, 5],
    "los_slow": [7],
    "los_fast": [8],
    "nlos_slow": [4],
    "nlos_fast": [5],
}
"""The classes that make up each scene."""


def group_of(policy: np.ndarray | int, los: np.ndarray | int, speed_mps: np.ndarray | float) -> np.ndarray:
    """One index for a policy and a class. `los` is 1, 0 or -1, and an unknown speed is NaN."""
    # Speeds come from differences of positions, so exactly 60 km/h must not flicker between the scenes.
    speed = np.where(np.isnan(speed_mps), 0, 1 + np.greater_equal(speed_mps, FAST_MPS - 1e-4))
    return CLASSES * policy + 3 * (np.asarray(los, np.int64) + 1) + speed
