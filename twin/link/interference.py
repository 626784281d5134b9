"""What makes interference come and go: each cell serves one of its UEs, or none, in bursts."""

import math

import numpy as np

from twin.randomness import hashed_arrays, keys, uniform
from twin.scenario.schema import Scenario

FLOOR_DB = -100.0
MOST_TICKS = 100
"""A slot that holds more bursts than this gets their mean."""
_CHUNK_SLOTS = 64


def decibels(ratio: np.ndarray) -> np.ndarray:
    """Finite even without any signal."""
    return 10 * np.log10(np.maximum(ratio, 10 ** (FLOOR_DB / 10)))


def linear(db: float) -> float:
    return 10 ** (db / 10)


class Bursts:
    """A burst ends at each tick with the same chance. A tick is a slot, or a part of one for short bursts.

    The draws are functions of (seed, drop, cell, tick) alone. A burst ranks all UEs at random, and serves
    the first that the cell can serve. So policies agree on the UE wherever their cells' UEs allow it, and
    when that UE is interrupted or leaves, the next takes its place.
    """

    def __init__(self, scenario: Scenario, drop: int) -> None:
        slot_ms, burst_ms = scenario.slot_s * 1e3, scenario.link.burst_ms
        self._load, self._cells = scenario.link.load, scenario.cells
        self._averaged = burst_ms * MOST_TICKS < slot_ms
        if not self._averaged:
            self._ticks = math.ceil(slot_ms / burst_ms * (1 - 1e-9))
            self._end_chance = slot_ms / self._ticks / burst_ms
        self._cell_key = keys(scenario.seed, drop, "bursts", np.arange(self._cells))
        self._start = np.zeros(self._cells, np.uint64)
        """[cell] the tick at which the latest burst began."""
        self._drawn_slots = 0

    def shares(self, slot: int, ue: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """[ue] the share of the slot in which each is served, of the UEs that can be. Slots never fall."""
        if self._averaged:
            return self._load / np.bincount(cell)[cell]
        while slot >= self._drawn_slots:
            self._draw_chunk()
        step = slot % _CHUNK_SLOTS
        rank = hashed_arrays(self._rank_key[step, cell], ue.astype(np.uint64)[:, None])  # [ue, tick]
        first = np.zeros((self._cells, self._ticks), np.uint64)
        np.maximum.at(first, cell, rank)
        served = (rank == first[cell]) & self._busy[step, cell]
        return served.sum(axis=1) / self._ticks

    def _draw_chunk(self) -> None:
        """The bursts of the next slots, as [slot, cell, tick]."""
        first_tick = self._drawn_slots * self._ticks
        tick = np.arange(first_tick, first_tick + _CHUNK_SLOTS * self._ticks, dtype=np.uint64)[:, None]
        begins = uniform(hashed_arrays(self._cell_key, tick), 1)[..., 0] < self._end_chance
        start = np.maximum.accumulate(np.where(begins, tick, self._start))
        burst_key = hashed_arrays(self._cell_key, start).reshape(_CHUNK_SLOTS, self._ticks, -1).swapaxes(1, 2)
        # Of a burst's stream, the first number began it, the second makes it busy, and the third ranks UEs.
        self._busy = uniform(burst_key, 2)[..., 1] < self._load
        self._rank_key = hashed_arrays(burst_key, np.full(1, 2, np.uint64))
        self._start = start[-1]
        self._drawn_slots += _CHUNK_SLOTS
