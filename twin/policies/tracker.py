"""The classical baseline."""

import numpy as np

from twin.policies.interface import Observation, Policy, Setup
from twin.ue_table import UeTable

_MEMORY_S = 0.25


class Tracker(Policy):
    """The last sounding in LOS, and an average of the powers in NLOS."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        blank = np.zeros(setup.beams)
        self._table = UeTable(average=blank, heard_s=blank - np.inf)

    def decide(self, observation: Observation) -> np.ndarray:
        self._table.align(observation.ue, reset=observation.new)
        average, heard_s = self._table["average"], self._table["heard_s"]
        kept = np.exp((heard_s - observation.time_s) / _MEMORY_S) * ~observation.los[:, None]
        np.copyto(average, kept * average + (1 - kept) * observation.power, where=observation.mask)
        heard_s[observation.mask] = observation.time_s
        return average
