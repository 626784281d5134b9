"""The arrays that a model learns from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    """Sequences of soundings, and of the decisions that follow them. All are float32.

    Decisions are [ue, decision], in order of time, and those past a sequence's end have no weight.
    """

    frames: dict[str, np.ndarray]
    """The fields of `Frames`."""
    moments: dict[str, np.ndarray]
    """The fields of `Moment`, but for the served beam. Its two powers are [ue, decision, beam], since it is
    the model's own choice."""
    frame: np.ndarray
    """The latest frame. With raw pilots there is one decision, after the last."""
    serving: np.ndarray
    """The earlier decision whose beam is served, or -1 for `first_beam`."""
    first_beam: np.ndarray
    """[ue] of initial access."""
    loss_db: np.ndarray
    """[ue, decision, beam] below the best beam of the slot that is served."""
    genie_loss_db: np.ndarray
    """Zero where the genie is unknown."""
    weight: np.ndarray
    fast_mps: float
    """The speed that parts the slow scenes, and so their experts, from the fast."""


class CellExamples(NamedTuple):
    """Scenes: the UEs of one world just after a report of cells, and what came next. All are float32."""

    memory: dict[str, np.ndarray]
    """[scene, ue, ...] the cell head's."""
    power_db: np.ndarray
    """[scene, ue, horizon, cell, beam] SNR with fading averaged out, at one moment of each horizon."""
    known: np.ndarray
    """[scene, ue, horizon] whether the UE has reported, and is still there then."""
    reported: np.ndarray
    """[scene, ue, cell] in the last report."""
    in_service: np.ndarray
    """[scene, cell]"""
    required_db: np.ndarray
    """[scene] the SINR that service takes."""


def joined(
    parts: Sequence[Examples], join: Callable[[Sequence[np.ndarray]], np.ndarray] = np.concatenate
) -> Examples:
    frames, moments, *arrays, fast_mps = zip(*parts, strict=True)
    named = ({name: join([own[name] for own in group]) for name in group[0]} for group in (frames, moments))
    return Examples(*named, *map(join, arrays), fast_mps[0])  # type: ignore[arg-type, call-arg]
