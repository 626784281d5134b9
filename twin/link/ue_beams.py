"""The beams that UEs with panels listen through, as their own measurements choose them."""

import numpy as np

from twin.channel.block import through_best_ue_beam
from twin.link.clock import Clock
from twin.link.links import Links
from twin.radio.grid import BeamGrid
from twin.radio.sounding import SUBBANDS
from twin.ue_table import UeTable

_WEIGHT_PER_STEP = 0.25
"""Of a sounded beam, in choosing the UE beam for one that lies some steps from it and was not sounded."""
_BESIDE_BEST, _LEAST_SHARE = 0.6, 0.03
"""Terms of a UE beam's claim to the next burst. All three weights gave the least loss on tuning seeds."""


class UeBeams:
    """One policy's UEs. A sounding sweeps all their beams; a broadcast burst is heard on only one."""

    def __init__(
        self, clock: Clock, links: Links, grid: BeamGrid, ue_beams: int, broadcast: bool, sent: np.ndarray
    ) -> None:
        """`sent` [beam] are those of the cell's bursts."""
        self._sent = sent
        self._clock, self._links, self._ue_beams, self._broadcast = clock, links, ue_beams, broadcast
        self._nearness = (_WEIGHT_PER_STEP**grid.steps).astype(np.float32)
        self._table = UeTable(
            # The latest measurement through each of the UE's beams.
            heard=np.zeros((ue_beams, SUBBANDS, grid.beams), np.float32),
            # The UE beam that goes with each beam.
            choice=np.zeros(grid.beams, np.int64),
            # Bursts since each was listened through.
            waited=np.zeros(ue_beams),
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
            table["choice"][rows] = found[:, None]
            # The first burst is heard on that beam.
            table["waited"][rows] = np.arange(self._ue_beams) == found[:, None]

    def measure(self, rows: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """[row, subband, beam] what these UEs report, now that they are sounded on `mask` [row, beam]."""
        if self._broadcast:
            return through_best_ue_beam(self.hear_burst(rows))
        clock, table = self._clock, self._table
        heard = clock.block.pair_measured(clock.step, clock.column[rows], self._links.cell[rows])
        table["heard"][rows] = np.where((mask & self._sent)[:, None, None], heard, table["heard"][rows])
        self._choose(rows, heard, mask)
        return through_best_ue_beam(heard)

    def hear_burst(self, rows: np.ndarray) -> np.ndarray:
        """Each of these UEs listens on one of its beams. Gives the latest [row, ue beam, subband, beam]."""
        clock, table, turn = self._clock, self._table, self._next_turn(rows)
        heard = clock.block.pair_burst(clock.step, clock.column[rows], self._links.cell[rows])
        table["heard"][rows, turn] = heard[np.arange(len(rows)), turn] * self._sent
        table["waited"][rows, turn] = 0
        table["waited"][rows] += 1
        self._choose(rows, table["heard"][rows], self._sent[None])
        return table["heard"][rows]

    def _choose(self, rows: np.ndarray, heard: np.ndarray, mask: np.ndarray) -> None:
        power = heard.sum(axis=2) * mask[:, None]
        self._table["choice"][rows] = np.where(mask[:, None], power, power @ self._nearness).argmax(axis=1)

    def _next_turn(self, rows: np.ndarray) -> np.ndarray:
        """[row] the UE beam for this burst: mostly the best and the two beside it, as a handset tracks them.

        A claim grows with each burst waited, by the beam's power as a share of the best's.
        """
        level = self._table["heard"][rows].sum(axis=2).max(axis=2)
        share = level / np.maximum(level.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        away = (np.arange(self._ue_beams) - level.argmax(axis=1)[:, None]) % self._ue_beams
        beside = (away == 1) | (away == self._ue_beams - 1)
        claim = (np.maximum(share, _LEAST_SHARE) + _BESIDE_BEST * beside) * self._table["waited"][rows]
        return claim.argmax(axis=1)
