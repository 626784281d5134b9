"""The SINRs that procedures see under one policy."""

import numpy as np

from twin.link.interference import (
    beam_activity,
    decibels,
    downlink_over_uplink,
    received_by_cell,
    uplink_interference,
)
from twin.link.links import Links
from twin.link.stage import Stage
from twin.scenario.schema import Scenario


class Air:
    """Remembers the slot served last."""

    def __init__(self, stage: Stage, links: Links, scenario: Scenario) -> None:
        self._stage = stage
        self._links = links
        self._gain = downlink_over_uplink(scenario)
        self._load = scenario.link.load if scenario.cells > 1 else 0.0
        self._activity = np.zeros((scenario.cells, scenario.radio.beams))

    def serve(self, power: np.ndarray, up: np.ndarray) -> np.ndarray:
        """[ue] downlink SINR, from the served beams' uplink SNRs in this slot."""
        stage, cell = self._stage, self._links["cell"]
        self._power, self._up, self._cell = power, up, cell
        self._uplink: np.ndarray | None = None
        if not self._load:
            return power * self._gain
        self._activity = beam_activity(cell[up], self._links["beam"][up], self._activity.shape, self._load)
        received = received_by_cell(stage.block.mean_power[stage.step], self._activity)[stage.column]
        received[np.arange(len(cell)), cell] = 0
        return power / (1 / self._gain + received.sum(axis=1))

    def uplink_sinr_db(self, row: int) -> float:
        """Of a UE that has just been served."""
        stage = self._stage
        if self._uplink is None:
            self._uplink = self._power
            if self._load:
                mean_power = stage.block.mean_power[stage.step, stage.column][None]
                heard = uplink_interference(mean_power, self._cell[None], self._up[None], self._load)[0]
                self._uplink = self._power / (1 + heard[self._cell, self._links["beam"]])
        return float(decibels(self._uplink[row]))

    def candidate(self, row: int, cell: int) -> tuple[int, float]:
        """The beam that an SSB search of the cell finds, and its downlink SINR, with fading averaged out."""
        stage = self._stage
        mean_power = stage.block.mean_power[stage.step, stage.column[row]]
        received = received_by_cell(mean_power[None], self._activity)[0]
        received[cell] = 0
        beam = int(mean_power[cell].argmax())
        return beam, float(mean_power[cell, beam] / (1 / self._gain + received.sum()))
