"""One drop, stepped slot by slot, with several policies side by side."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from twin.channel.attachment import Attachment
from twin.channel.block import BLOCK_SLOTS
from twin.channel.source import ChannelSource
from twin.engine.foresight import HORIZON_S
from twin.engine.outcome import Outcome
from twin.engine.policy_loop import PolicyLoop
from twin.engine.records import Records
from twin.engine.rules import Rules, run_key
from twin.link.cell_reports import report_cells
from twin.link.clock import Clock, Phase, Process
from twin.policies.interface import Decision, Observation
from twin.policies.registry import PolicyEntry


class Simulation:
    """Call `observe`, then `step`, until it has `ended`. Policies go by their `run_key`.

    `keep` is handed the records of each block, once its last slot has been served.
    """

    def __init__(
        self,
        source: ChannelSource,
        drop: int,
        entries: Sequence[PolicyEntry],
        rules: Rules,
        keep: Callable[[dict[str, Records]], None],
    ) -> None:
        scenario = rules.setup.scenario
        self._clock, self._keep = Clock(), keep
        self._loops = {
            run_key(entry.key, horizon): PolicyLoop(self._clock, entry, source, drop, own)
            for horizon, own in rules.by_horizon().items()
            for entry in entries
        }
        self._report_cells = partial(report_cells, scenario, drop) if scenario.has_handovers else None
        self._attachment = Attachment() if not rules.closed_loop and scenario.cells > 1 else None
        responses = scenario.sounding.report == "pilots" and any(entry.reads_pilots for entry in entries)
        self._blocks = source.blocks(drop, responses)
        foresees = scenario.has_handovers and any(entry.rule == "foresight" for entry in entries)
        ahead = math.ceil(HORIZON_S / scenario.slot_s / BLOCK_SLOTS) if foresees else 0
        self._coming = deque(islice(self._blocks, ahead))
        self.slot = 0
        self._open_block()

    def observe(self) -> dict[str, Observation]:
        """Run until this slot is served. Gives what each policy sees that has something to decide."""
        self._clock.run_until(self.slot, Phase.SERVE)
        return {key: seen for key, loop in self._loops.items() if (seen := loop.observe()) is not None}

    def outcome(self, key: str) -> Outcome:
        """After `observe`: what this slot gives under the decisions that have taken effect."""
        return self._loops[key].outcome()

    def step(self, decisions: Mapping[str, Decision]) -> dict[str, Outcome]:
        """Take the decisions, and serve the slot."""
        outcomes = {key: loop.serve(decisions.get(key)) for key, loop in self._loops.items()}
        self.slot += 1
        block = self._clock.block
        if self.slot == block.first_slot + len(block.present):
            self._clock.run_until(self.slot, Phase.ARRIVE)
            self._keep({key: loop.close_block() for key, loop in self._loops.items()})
            self._open_block()
        return outcomes

    def _open_block(self) -> None:
        self._coming.extend(islice(self._blocks, 1))
        self.ended = not self._coming
        if self._coming:
            clock, known, block = self._clock, list(self._coming), self._coming.popleft()
            clock.load(block)
            if self._report_cells is not None:
                sent = {loop.ssb_beams for loop in self._loops.values()}
                clock.cell_reports = {beams: self._report_cells(block, beams) for beams in sent}
            for loop in self._loops.values():
                loop.open_block(known)
            clock.env.process(self._traffic())

    def _traffic(self) -> Process:
        """The arrivals and departures of one block, and in the open loop its changes of cell."""
        clock, block = self._clock, self._clock.block
        changes = np.append(True, (block.present[1:] != block.present[:-1]).any(axis=1))
        cells = self._attachment.cells(block) if self._attachment else None
        if cells is not None:
            changes[1:] |= (cells[1:] != cells[:-1]).any(axis=1)
        departures = set(block.last_slot.tolist())
        for step, changed in enumerate(changes):
            slot = block.first_slot + step
            if changed:
                yield clock.at(slot, Phase.ARRIVE)
                clock.column = np.flatnonzero(block.present[step])
                clock.ue = block.ue[clock.column]
                for loop in self._loops.values():
                    loop.admit()
                    if cells is not None:
                        loop.attach(cells[step, clock.column])
            if slot in departures:
                yield clock.at(slot, Phase.LEAVE)
                leaving = block.ue[block.last_slot == slot].tolist()
                for loop in self._loops.values():
                    loop.release(leaving)
