"""The beams that UEs with panels listen through, as their own measurements choose them."""

import numpy as np

from twin.channel.block import through_best_ue_beam
from twin.link.clock import Clock
from twin.link.links import Links
from twin.radio.grid import BeamGrid
from twin.radio.sounding import SUBBANDS
from twin.ue_table import UeTable

_WEIGHT_PER_STEP = 0.5
"""Of a sounded beam, in choosing the UE beam for one that lies some steps from it and was not sounded."""


class UeBeams:
    """One policy's UEs. A sounding sweeps all their beams; a broadcast burst is heard on one, in turn."""

    def __init__(self, clock: Clock, links: Links, grid: BeamGrid, ue_beams: int, broadcast: bool) -> None:
        self._clock, self._links, self._ue_beams, self._broadcast = clock, links, ue_beams, broadcast
        self._nearness = (_WEIGHT_PER_STEP**grid.steps).astype(np.float32)
        self._table = UeTable(
            # The latest measurement through each of the UE's beams.
            heard=np.zeros((ue_beams, SUBBANDS, grid.beams), np.float32),
            # The UE beam that goes with each beam.
            choice=np.zeros(grid.beams, np.int64),
            turn=0,
            up_slot=-1,
        )

    def admit(self) -> None:
        self._table.align(self._links.ue)

    @property
    def choice(self) -> np.ndarray:
        """[ue, beam]"""
        return self._table["choice"]

    def own(self) -> np.ndarray:
        """[ue] each UE's choice for its served beam."""
        return self.choice[np.arange(len(self.choice)), self._links.beam]

    def follow_links(self) -> None:
        """A link that has just come up keeps the UE beam that its search found, and forgets the rest."""
        clock, links, table = self._clock, self._links, self._table
        rows = np.flatnonzero(links.up & (links.up_slot != table["up_slot"]))
        if len(rows):
            found = clock.block.best_ue_beam(
                clock.step, clock.column[rows], links.cell[rows], links.beam[rows]
            )
            table["heard"][rows], table["up_slot"][rows] = 0, links.up_slot[rows]
            table["choice"][rows], table["turn"][rows] = found[:, None], found

    def measure(self, rows: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """[row, subband, beam] what these UEs report, now that they are sounded on `mask` [row, beam]."""
        clock, table = self._clock, self._table
        heard = clock.block.pair_measured(clock.step, clock.column[rows], self._links.cell[rows])
        if self._broadcast:
            turn = table["turn"][rows] % self._ue_beams
            table["heard"][rows, turn] = heard[np.arange(len(rows)), turn]
            table["turn"][rows] += 1
            heard = table["heard"][rows]
        power = heard.sum(axis=2) * mask[:, None]
        table["choice"][rows] = np.where(mask[:, None], power, power @ self._nearness).argmax(axis=1)
        return through_best_ue_beam(heard)
