"""The SINRs under one policy, in both directions."""

import numpy as np

from twin.link.clock import Clock
from twin.link.interference import (
    beam_activity,
    received_by_cell,
    uplink_interference,
)
from twin.link.links import Links
from twin.radio.budget import downlink_over_uplink
from twin.scenario.schema import Scenario


class Air:
    """The fields are [ue] and linear, and describe the slot served last."""

    uplink_noise: np.ndarray
    """Noise and interference on the served beam, in units of the noise."""
    uplink_sinr: np.ndarray
    downlink_sinr: np.ndarray

    def __init__(self, clock: Clock, links: Links, scenario: Scenario, drop: int) -> None:
        self._drop = drop
        self._clock = clock
        self._links = links
        self._gain = downlink_over_uplink(scenario)
        self._load = scenario.link.load if scenario.cells > 1 else 0.0
        self._activity = np.zeros((scenario.cells, scenario.radio.beams))

    def serve(self, power: np.ndarray) -> None:
        """Take the [ue] served beams' uplink SNRs of this slot."""
        clock, links = self._clock, self._links
        self.downlink_sinr = power * self._gain
        self.uplink_noise = np.ones(len(power))
        if self._load:
            cell, beam, up = links.cell, links.beam, links.up
            mean_power = clock.block.mean_power[clock.step]
            heard = uplink_interference(mean_power[clock.column][None], cell[None], up[None], self._load)
            self.uplink_noise += heard[0, cell, beam]
            self._activity = beam_activity(cell[up], beam[up], self._activity.shape, self._load)
            received = received_by_cell(mean_power, self._activity)[clock.column]
            received[np.arange(len(cell)), cell] = 0
            self.downlink_sinr = power / (1 / self._gain + received.sum(axis=1))
        self.uplink_sinr = power / self.uplink_noise

    def candidate(self, row: int, cell: int) -> tuple[int, float]:
        """The beam that an SSB search of the cell finds, and its downlink SINR, with fading averaged out."""
        clock = self._clock
        mean_power = clock.block.mean_power[clock.step, clock.column[row]]
        received = received_by_cell(mean_power[None], self._activity)[0]
        received[cell] = 0
        beam = int(mean_power[cell].argmax())
        return beam, float(mean_power[cell, beam] / (1 / self._gain + received.sum()))
