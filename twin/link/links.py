"""The state of every UE's link under one policy."""

import numpy as np

from twin.link.stage import Stage
from twin.records import LinkState
from twin.ue_table import UeTable

NEVER = 2**62


def ranking_around(beam: np.ndarray, beams: int) -> np.ndarray:
    """[ue, beam] scores for a bare choice of beam: that beam, then the others by their distance from it."""
    return -np.abs(np.arange(beams, dtype=float) - beam[:, None])


class Links(UeTable):
    """A row for each UE that is present."""

    def __init__(self, stage: Stage, beams: int) -> None:
        super().__init__(
            state=np.array(LinkState.ABSENT, np.int8),
            cell=0,
            beam=0,
            scores=np.zeros(beams),
            expert=-1,
            first_slot=0,
            new=True,
            # When it was first sounded since its link came up. Earlier decisions are blind, or stale.
            heard_slot=NEVER,
            # Wants a sounding.
            waiting=True,
        )
        self._stage = stage
        self._beams = beams

    @property
    def up(self) -> np.ndarray:
        """[ue] not interrupted."""
        return self["state"] <= LinkState.CONNECTED.value

    def row(self, ue: int) -> int:
        return int(self.ue.searchsorted(ue))

    def admit(self) -> None:
        """Follow the stage. A newcomer takes the best cell, and that cell's true best beam."""
        stage = self._stage
        self.align(stage.ue)
        rows = np.flatnonzero(self["state"] == LinkState.ABSENT)
        if len(rows):
            column = stage.column[rows]
            cell = stage.strongest[stage.step, column].argmax(axis=1)
            self.connect(rows, cell, stage.block.power(stage.step, column, cell).argmax(axis=1))
            self["state"][rows] = LinkState.ACCESS
            self["first_slot"][rows] = stage.slot

    def connect(self, rows: np.ndarray, cell: np.ndarray | int, beam: np.ndarray) -> None:
        self["state"][rows] = LinkState.CONNECTED
        self["cell"][rows] = cell
        self["beam"][rows] = beam
        self["scores"][rows] = ranking_around(beam, self._beams)
        self["expert"][rows] = -1
        self["waiting"][rows] = True

    def interrupt(self, row: int, state: LinkState) -> None:
        self["state"][row] = state
        self["heard_slot"][row] = NEVER
