"""What one slot gave to each UE."""

from dataclasses import dataclass

import numpy as np

from twin.link.interference import FLOOR_DB, decibels


@dataclass(frozen=True)
class Outcome:
    """The truth about a slot, for rewards. No policy of a run sees it. Arrays are [ue]."""

    ue: np.ndarray
    up: np.ndarray
    """Not interrupted."""
    power: np.ndarray
    """[ue, beam] the uplink SNR of every beam of the serving cell, linear, through its best UE beam."""
    served_power: np.ndarray
    sinr: np.ndarray
    """Of the served beam in the uplink, linear."""
    overhead: np.ndarray
    """The share of its cell's symbols that went to sounding."""

    @property
    def sinr_db(self) -> np.ndarray:
        return decibels(self.sinr)

    @property
    def loss_db(self) -> np.ndarray:
        return lead_db(self.power.max(axis=1), self.served_power)


def lead_db(best: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Zero if both are, and finite if `other` alone is."""
    ratio = np.divide(other, best, out=np.ones(best.shape), where=best > 0, dtype=float)
    return np.clip(0.0 - decibels(ratio), 0, -FLOOR_DB)
