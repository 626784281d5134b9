"""The policies that need no tuning. `exhaustive`, `ssb` and `persistence` differ only in how they sound."""

from abc import ABC, abstractmethod

import numpy as np

from twin.block import Block
from twin.policies.interface import Observation, Policy, Setup
from twin.ue_table import UeTable


class TruthPolicy(ABC):
    """A bound, not a method: it reads the channel of the slot that it serves, and sounds nothing."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def read(self, block: Block, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """[link, beam] scores."""


class Oracle(TruthPolicy):
    def read(self, block: Block, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        return block.power(slot, column, cell)


class Genie(TruthPolicy):
    def read(self, block: Block, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        return block.mean_power[slot, column, cell]


class Persistence(Policy):
    """Sample and hold: the beam whose latest measurement is the strongest.

    When a sounding covers only some beams, the others keep their older measurements, and the served beam
    is measured on the data. Forgetting them would make a straw man that can only pick from the last subset.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._table = UeTable(latest=np.zeros(setup.beams))

    def decide(self, observation: Observation) -> np.ndarray:
        self._table.align(observation.ue, reset=observation.new)
        latest = self._table["latest"]
        rows = observation.sounded.nonzero()[0]
        latest[rows, observation.served_beam[rows]] = observation.served_power[rows]
        np.copyto(latest, observation.power, where=observation.mask)
        return latest
