"""The closed loop: every decision is served, and has its consequences."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from twin.block import BLOCK_SLOTS
from twin.engine.rules import Rules
from twin.engine.simulation import Blocks, simulate
from twin.mobility.track import Track
from twin.mobility.traffic import movers
from twin.policies.interface import Setup
from twin.policies.registry import resolve
from twin.records import Records
from twin.scenario.schema import Scenario
from twin.world import World

TURNOVER = 4
"""A block may hold this many times the UEs that are allowed at a time, since each needs a column."""


def run_drop(scenario: Scenario, drop: int) -> Iterator[dict[str, Records]]:
    """The records of the scenario's policies, by key, for one block after another."""
    setup = Setup(scenario, scenario.radio.beams, scenario.slot_s)
    return simulate(setup, resolve(scenario.policies), world_blocks(scenario, drop), Rules())


def world_blocks(scenario: Scenario, drop: int) -> Blocks:
    """A drop's channel. Only the movers of the current block are held."""
    world = World(scenario, drop)
    coming = movers(scenario, drop)
    waiting = next(coming, None)
    ids = count()
    ues: dict[int, Track] = {}
    blockers: list[Track] = []
    for first_slot in range(0, scenario.slots, BLOCK_SLOTS):
        slots = min(BLOCK_SLOTS, scenario.slots - first_slot)
        ues = {ue: track for ue, track in ues.items() if track.last_slot >= first_slot}
        blockers = [track for track in blockers if track.last_slot >= first_slot]
        while waiting is not None and waiting.first_slot < first_slot + slots:
            blockers.append(waiting)
            if waiting.is_ue:
                ues[next(ids)] = waiting
            waiting = next(coming, None)
        # Only now is it known how many UEs a traffic file has, and how quickly they come and go.
        at_once = sum(track.first_slot <= first_slot for track in ues.values())
        scenario.check_size(max(at_once, len(ues) // TURNOVER))
        last_slot = np.array([track.last_slot for track in ues.values()], np.int64)
        yield world.block(first_slot, slots, ues, blockers), last_slot
