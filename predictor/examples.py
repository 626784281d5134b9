"""The arrays that a model learns from."""

from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    """Sequences of soundings, and the slots to predict after each. All float32; the first five are `Frames`.

    With raw pilots there are targets after the last frame only.
    """

    signal: np.ndarray
    mask: np.ndarray
    gap_s: np.ndarray
    los: np.ndarray
    speed_mps: np.ndarray
    age_s: np.ndarray
    """[decision, ue, frame] like the next five, which are as in `Moment`. Decisions are in order of time."""
    lead_s: np.ndarray
    los_now: np.ndarray
    los_changed: np.ndarray
    heard_weight: np.ndarray
    heard_decay: np.ndarray
    served_power: np.ndarray
    """[decision, ue, frame, beam] for whichever beam the model chose at the decision before."""
    heard_power: np.ndarray
    """[decision, ue, frame, beam] likewise."""
    loss_db: np.ndarray
    """[decision, ue, frame, beam] below the best beam of the slot that is served."""
    genie_loss_db: np.ndarray
    """[decision, ue, frame] zero where the genie is unknown."""
    weight: np.ndarray
    """[decision, ue, frame] zero where there is no target."""
