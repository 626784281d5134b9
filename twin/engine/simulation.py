"""Runs policies side by side over a stream of blocks."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from twin.block import Block
from twin.engine.policy_loop import PolicyLoop
from twin.engine.rules import Rules
from twin.link.monitor import CellQuality
from twin.link.stage import Phase, Process, Stage
from twin.policies.interface import Setup
from twin.policies.registry import PolicyEntry
from twin.records import Records

Blocks = Iterable[tuple[Block, np.ndarray]]
"""Consecutive blocks from slot 0, each with the [ue] last slot of its UEs."""


def simulate(
    setup: Setup, entries: Sequence[PolicyEntry], blocks: Blocks, rules: Rules
) -> Iterator[dict[str, Records]]:
    """Each block's records, by policy key."""
    scenario = setup.scenario
    stage = Stage()
    loops = {entry.key: PolicyLoop(stage, entry, setup, rules) for entry in entries}
    quality = CellQuality(scenario) if scenario.procedures.enabled and scenario.cells > 1 else None
    for block, last_slot in blocks:
        stage.load(block)
        if quality is not None:
            stage.quality_db = quality.filter(stage)
        for loop in loops.values():
            loop.open_block()
        stage.env.process(_traffic(stage, last_slot, loops.values()))
        stage.run_block()
        yield {key: loop.close_block() for key, loop in loops.items()}


def _traffic(stage: Stage, last_slot: np.ndarray, loops: Collection[PolicyLoop]) -> Process:
    """The arrivals and departures of one block."""
    block = stage.block
    changes = np.append(True, (block.present[1:] != block.present[:-1]).any(axis=1))
    departures = set(last_slot.tolist())
    for step, changed in enumerate(changes):
        slot = block.first_slot + step
        if changed:
            yield stage.at(slot, Phase.ARRIVE)
            stage.column = np.flatnonzero(block.present[step])
            stage.ue = block.ue[stage.column]
            for loop in loops:
                loop.admit()
        if slot in departures:
            yield stage.at(slot, Phase.LEAVE)
            leaving = block.ue[last_slot == slot].tolist()
            for loop in loops:
                loop.release(leaving)
