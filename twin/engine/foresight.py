"""The idealised rule `foresight`: it knows every UE's coming channel, and plans switches under LTM's delays.

It knows powers with fading averaged out, and not when the bursts of interference come. So it minimises the
expected outage, by dynamic programming for one UE after another.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from twin.channel.block import Block
from twin.kernels import cached
from twin.link.clock import Clock
from twin.link.interference import decibels
from twin.link.links import Links
from twin.scenario.handover import HANDOVER_PRICE_S
from twin.scenario.schema import Scenario

HORIZON_S = 1.5
_FADING_DB = 1.0
"""The chance of an outage falls off with the margin as a logistic curve of this scale."""


class _Plan:
    """The cell of each UE in each slot of a block."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.beam = block.mean_power.argmax(axis=-1)
        self.power = np.take_along_axis(block.mean_power, self.beam[..., None], axis=-1)[..., 0]
        self.cell = self.power.argmax(axis=-1)

    def column(self, ue: int) -> int | None:
        column = int(self.block.ue.searchsorted(ue))
        return column if ue in self.block.ue[column : column + 1] else None

    def outage(self, column: int, scenario: Scenario) -> np.ndarray:
        """[slot, cell] the expected outage of this UE in each cell, and of the others that it would jam."""
        block, link, cells = self.block, scenario.link, np.arange(scenario.cells)
        slot, others = np.arange(len(self.cell))[:, None], np.flatnonzero(block.ue != block.ue[column])
        cell, present = self.cell[:, others], block.present[:, others]
        inside = (cell[..., None] == cells) & present[..., None]
        """[slot, other, cell]"""
        outside, ues = present[..., None] & ~inside, inside.sum(axis=1)

        def lost(signal: np.ndarray, jam: np.ndarray | float = 0.0) -> np.ndarray:
            return expit((link.required_snr_db - decibels(signal / (1 + jam))) / _FADING_DB)

        power = self.power[:, column]
        heard = block.mean_power[slot[..., None], others[:, None], cells, self.beam[:, column, None]]
        sends = outside * (link.load / ues[slot, cell].clip(min=1))[..., None]
        jammed = (lost(power[:, None], heard) - lost(power)[:, None]) / (1 + 1e-6 - lost(power)[:, None])
        own = 1 - (1 - lost(power)) * (1 - sends * jammed).prod(axis=1)

        theirs = self.power[slot, others, cell]
        harm = lost(theirs, block.mean_power[slot, column, cell, self.beam[slot, others, cell]]) - lost(
            theirs
        )
        return (own + (outside * harm[..., None]).sum(axis=1) * link.load / (1 + ues)) * block.present[
            :, column, None
        ]


class Foresight:
    def __init__(self, clock: Clock, links: Links, scenario: Scenario) -> None:
        self._clock, self._links, self._scenario = clock, links, scenario
        settings = scenario.procedures.ltm
        self._delays = scenario.slots_in(settings.preparation_ms), scenario.slots_in(settings.interruption_ms)
        self._plans: list[_Plan] = []

    def plan(self, blocks: Sequence[Block]) -> None:
        """For the first of these blocks, which is the clock's. The others follow it."""
        self._plans = self._plans[1:] + [_Plan(block) for block in blocks[len(self._plans[1:]) :]]
        now, links = self._plans[0], self._links
        serving = dict(zip(links.ue.tolist(), links.cell.tolist(), strict=True))
        self._target = np.zeros(now.power.shape, np.int64)
        """[slot, ue, serving cell]"""
        self._first_beam = np.zeros(now.power.shape, np.int64)
        """[slot, ue, target]"""
        for place, ue in enumerate(now.block.ue.tolist()):
            track = [(plan, column) for plan in self._plans if (column := plan.column(ue)) is not None]
            outage = np.concatenate([plan.outage(column, self._scenario) for plan, column in track])
            first = int(now.block.present[:, place].argmax())
            start = serving.get(ue, int(now.power[first, place].argmax()))
            target, cell = _best_course(
                outage, first, start, *self._delays, HANDOVER_PRICE_S / self._scenario.slot_s
            )
            for plan, column in track:
                plan.cell[:, column], cell = np.split(cell, [len(plan.cell)])
            beam = np.concatenate([plan.beam[:, column] for plan, column in track])
            joins = np.minimum(np.arange(len(now.cell)) + sum(self._delays) + 1, len(beam) - 1)
            self._target[:, place], self._first_beam[:, place] = target[: len(now.cell)], beam[joins]

    def orders(self) -> tuple[np.ndarray, np.ndarray]:
        """[ue] the cells and first beams, as a policy would name them in this slot."""
        step, column = self._clock.step, self._clock.column
        target = self._target[step, column, self._links.cell]
        return target, self._first_beam[step, column, target]


@cached()
def _best_course(
    outage: np.ndarray, first: int, start: int, command: int, gap: int, price: float
) -> tuple[np.ndarray, np.ndarray]:
    """From [slot, cell] costs: the [slot, cell] order to give, and the [slot] cells from `start` at `first`.

    An order in slot t leaves the slots up to t + command in the old cell. `gap` slots are then lost.
    """
    slots, cells = outage.shape
    away = command + gap + 1
    cost, to_come = np.zeros((slots + 2 * away, cells)), np.zeros((slots + away, cells))
    cost[:slots] = outage
    target = np.empty((slots, cells), np.int64)
    for slot in range(slots - 1, -1, -1):
        joined = to_come[slot + away] + cost[slot + away : slot + away + command + 1].sum(axis=0)
        best = joined.argmin()
        switch = gap + price + joined[best]
        for cell in range(cells):
            stay = cost[slot + command + 1, cell] + to_come[slot + 1, cell]
            target[slot, cell], to_come[slot, cell] = (best, switch) if switch < stay else (cell, stay)
    course, slot = np.full(slots, start), first
    while slot < slots:
        if target[slot, course[slot]] == course[slot]:
            slot += 1
        else:
            course[slot + away :] = target[slot, course[slot]]
            slot += away
    return target, course
