"""The SINRs under one policy, in both directions. Interference has its fading averaged out.

It passes through the beams at both ends: the sender's own, and the one that the receiver listens through.
"""

from typing import NamedTuple

import numpy as np

from twin.link.clock import Clock
from twin.link.interference import Bursts, decibels
from twin.link.links import Links
from twin.radio.budget import downlink_over_uplink, rsrp_dbm
from twin.scenario.schema import Scenario


class Reading(NamedTuple):
    """Of a served beam in one slot."""

    uplink_sinr_db: float
    downlink_sinr_db: float
    rsrp_dbm: float


class Candidate(NamedTuple):
    """A beam on which a UE may try to gain access, with fading averaged out. Both ratios are linear."""

    beam: int
    snr: float
    """Its RSRP over the UE's noise."""
    sinr: float


class Air:
    """The fields are [ue] and linear, and describe the slot served last."""

    uplink_noise: np.ndarray
    """Noise and interference on the served beam, in units of the noise."""
    uplink_sinr: np.ndarray
    downlink_sinr: np.ndarray
    on_air: np.ndarray
    """The share of the slot in which the UE interferes with other cells."""

    def __init__(self, clock: Clock, links: Links, scenario: Scenario, drop: int) -> None:
        self._clock, self._links, self._scenario = clock, links, scenario
        self._gain = downlink_over_uplink(scenario)
        self._bursts = Bursts(scenario, drop) if scenario.cells > 1 and scenario.link.load else None
        # [link] the links on the air, and their shares of the slot.
        self._cell = self._beam = np.empty(0, np.int64)
        self._share = np.empty(0)

    def serve(self, power: np.ndarray, ue_beam: np.ndarray) -> None:
        """Take the [ue] uplink SNRs of this slot, on the served beams and these UE beams."""
        clock, links = self._clock, self._links
        self._power = power
        self.uplink_noise, self.on_air = np.ones(len(power)), np.zeros(len(power))
        downlink_noise: np.ndarray | float = 1.0
        if self._bursts is not None:
            up = np.flatnonzero(links.up)
            share = self._bursts.shares(clock.slot, links.ue[up], links.cell[up])
            self.on_air[up], on_air = share, up[share > 0]
            self._cell, self._beam, self._share = links.cell[on_air], links.beam[on_air], share[share > 0]
            heard = clock.block.pair_mean_power(
                clock.step, clock.column[on_air, None], links.cell, ue_beam[on_air, None], links.beam
            )
            self.uplink_noise += self._from_other_cells(heard, links.cell)
            downlink_noise = self._downlink_noise(clock.column, links.cell, ue_beam)
        self.uplink_sinr = power / self.uplink_noise
        self.downlink_sinr = power * self._gain / downlink_noise

    def reading(self, row: int) -> Reading:
        ratios = np.array([self.uplink_sinr[row], self.downlink_sinr[row], self._power[row]])
        uplink_sinr_db, downlink_sinr_db, uplink_snr_db = decibels(ratios).tolist()
        return Reading(uplink_sinr_db, downlink_sinr_db, rsrp_dbm(self._scenario, uplink_snr_db))

    def candidate(self, row: int, cell: int, named: int | None = None) -> Candidate:
        """The named beam, or the cell's of the highest RSRP, under the bursts of the slot served last."""
        block, step, column, cells = (
            self._clock.block,
            self._clock.step,
            self._clock.column[[row]],
            np.array([cell]),
        )
        mean_power = block.mean_power[step, column, cells]
        beam = mean_power.argmax(axis=1) if named is None else np.array([named])
        snr = float(mean_power[0, beam[0]]) * self._gain
        (noise,) = self._downlink_noise(column, cells, block.best_ue_beam(step, column, cells, beam))
        return Candidate(int(beam[0]), snr, snr / float(noise))

    def _downlink_noise(self, column: np.ndarray, cell: np.ndarray, ue_beam: np.ndarray) -> np.ndarray:
        """[ue] noise and interference of the UEs that listen to these cells, in units of their noise."""
        heard = self._clock.block.pair_mean_power(
            self._clock.step, column, self._cell[:, None], ue_beam, self._beam[:, None]
        )
        return 1 + self._gain * self._from_other_cells(heard, cell)

    def _from_other_cells(self, heard: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """[ue] the mean over the slot of [link, ue] powers. The links of one cell take turns."""
        return self._share @ (heard * (self._cell[:, None] != cell))
