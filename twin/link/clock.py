"""What all policies share: the clock, the current block, and who is present."""

from collections.abc import Generator
from enum import IntEnum

import numpy as np
import simpy

from twin.channel.block import Block
from twin.link.cell_reports import CellReports, SsbBeams

Process = Generator[simpy.Event, None, None]


class Phase(IntEnum):
    """The ticks of a slot. They fix the order of its events, whatever order they were scheduled in."""

    ARRIVE = 0
    COMMIT = 1
    RESUME = 2
    SOUND = 3
    SERVE = 4
    EXPIRE = 5
    """After SERVE, so that an indication beats a timer that runs out in the same slot."""
    LEAVE = 6


_TICKS = len(Phase)


class Clock:
    """Policies read this and never write it, which keeps them independent."""

    block: Block
    strongest: np.ndarray
    """[slot, ue, cell] each cell's best beam's power, with fading averaged out."""
    cell_reports: dict[SsbBeams, CellReports]
    """Kept only where handovers can happen."""
    column: np.ndarray
    """[ue] the block's columns that are present."""

    def __init__(self) -> None:
        self.env = simpy.Environment()
        self.ue: np.ndarray = np.empty(0, np.int64)

    @property
    def slot(self) -> int:
        return int(self.env.now) // _TICKS

    @property
    def step(self) -> int:
        """The slot, counted from the start of the block."""
        return self.slot - self.block.first_slot

    @property
    def slots_served(self) -> int:
        """The number of the first slot that has not been served yet."""
        return self.slot + (int(self.env.now) % _TICKS >= Phase.SERVE)

    def at(self, slot: int, phase: Phase) -> simpy.Event:
        return self.env.timeout(slot * _TICKS + phase - self.env.now)

    def load(self, block: Block) -> None:
        self.block = block
        self.strongest = block.mean_power.max(axis=-1)

    def run_until(self, slot: int, phase: Phase) -> None:
        """Carry out all that comes before this phase."""
        self.env.run(until=slot * _TICKS + phase)
