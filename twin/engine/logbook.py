"""What a policy did in each slot of a block, and the scoring of it all at once."""

from dataclasses import replace

import numpy as np

from twin.engine.causes import Served, judge
from twin.engine.outcome import Outcome, lead_db
from twin.engine.records import Records
from twin.engine.rules import Rules
from twin.link.air import Air
from twin.link.airtime import Sounder
from twin.link.clock import Clock
from twin.link.events import LinkState, ProcedureEvent
from twin.link.interference import decibels
from twin.link.links import Links
from twin.radio.budget import rsrp_dbm


class Logbook:
    """Arrays are [slot, ue], in the block's columns."""

    def __init__(self, clock: Clock, rules: Rules, has_budget: bool) -> None:
        self._clock, self._rules, self._has_budget = clock, rules, has_budget
        slots, ues, cells, beams = clock.block.mean_power.shape
        shape = slots, ues
        self._state = np.zeros(shape, np.int8)
        self._cell = np.full(shape, -1)
        self._beam = np.full(shape, -1)
        self._ue_beam = np.zeros(shape, np.int64)
        self._expert = np.full(shape, -1, np.int8)
        self._first_slot = np.zeros(shape, np.int64)
        self._sounded = np.zeros(shape, bool)
        self._sounded_beams = np.zeros(shape, np.int64)
        self._deferred = np.zeros(shape, bool)
        self._scores = np.zeros((*shape, beams))
        self._power = np.zeros((*shape, beams), clock.block.mean_power.dtype)
        self._served = np.zeros(shape, self._power.dtype)
        self._sinr, self._noise = np.zeros(shape), np.ones(shape)
        self._downlink_sinr, self._on_air = np.zeros(shape), np.zeros(shape)
        self.overhead = np.zeros((slots, cells))
        """[slot, cell]"""
        self._cell_overhead = np.zeros((slots, cells))

    def write(self, step: int, links: Links, ue_beam: np.ndarray, outcome: Outcome, air: Air) -> None:
        place = self._place(step)
        self._state[place] = links.state
        self._cell[place] = links.cell
        self._beam[place], self._ue_beam[place] = links.beam, ue_beam
        self._expert[place] = links.expert
        self._scores[place] = links.scores
        self._power[place], self._served[place] = outcome.power, outcome.served_power
        self._first_slot[place] = links.arrived_slot
        self._sinr[place], self._noise[place] = air.uplink_sinr, air.uplink_noise
        self._downlink_sinr[place], self._on_air[place] = air.downlink_sinr, air.on_air

    def write_airtime(self, step: int, sounder: Sounder, mask: np.ndarray) -> None:
        place = self._place(step)
        self._sounded[place] = sounder.sounded
        self._sounded_beams[place] = mask.sum(axis=1)
        self._deferred[place] = sounder.deferred
        self.overhead[step] = np.minimum(self.overhead[step] + sounder.overhead, 1)
        self._cell_overhead[step] += sounder.cell_overhead

    def charge(self, step: int, share: np.ndarray) -> None:
        """Before `write_airtime`: the [cell] airtime of the cell reports."""
        self.overhead[step] = self._cell_overhead[step] = np.minimum(share, 1)

    def _place(self, step: int) -> tuple[int, np.ndarray | slice]:
        column = self._clock.column
        return step, slice(None) if len(column) == self._state.shape[1] else column

    def score(self, events: list[ProcedureEvent], messages: list[tuple[int, int, int]]) -> Records:
        block, state, cell, beam = self._clock.block, self._state, self._cell, self._beam
        step, column = np.indices(state.shape, sparse=True)
        serving = step, column, cell
        mean_power = block.mean_power[serving]
        best_beam, best = _strongest(self._power)
        genie_beam, mean_best = _strongest(mean_power)
        served = self._served
        loss_db = np.where(best_beam >= 0, lead_db(best, served), np.nan)
        sinr_db, mean_sinr_db, served_dbm, downlink_sinr_db, blockage_db, interference_db = np.full(
            (6, *state.shape), np.nan
        )
        cause, avoidable = np.zeros(state.shape, np.int8), np.zeros(state.shape, bool)
        if self._has_budget:
            sinr_db = decibels(self._sinr)
            mean_sinr_db = decibels(block.pair_mean_power(*serving, self._ue_beam, beam) / self._noise)
            served_dbm = rsrp_dbm(self._rules.setup.scenario, 0) + decibels(served)
            downlink_sinr_db = decibels(self._downlink_sinr)
            blockage_db, interference_db = self._blockage_db(mean_best), decibels(self._noise)
            cause, avoidable = judge(
                self._clock,
                Served(
                    state,
                    cell,
                    self._ue_beam,
                    self._on_air,
                    best_beam,
                    best,
                    sinr_db,
                    mean_sinr_db,
                    blockage_db,
                ),
                self._rules.setup.scenario.link.required_snr_db,
            )
        signalled = np.zeros(state.shape, np.int64)
        for own_slot, ue, count in messages:
            signalled[own_slot - block.first_slot, block.ue.searchsorted(ue)] += count
        slot, trials = block.first_slot + step, self._rules.trials
        age = slot - self._first_slot
        return Records(
            block=block,
            state=state,
            scored=(state == LinkState.CONNECTED) & self._rules.scored(age, block.last_slot - slot),
            cell=cell,
            beam=beam,
            ue_beam=self._ue_beam if block.ue_beams > 1 else np.full(state.shape, -1),
            best_beam=best_beam,
            best_rank=self._rank(best_beam),
            served_rank=np.count_nonzero(self._power > self._power[step, column, beam, None], axis=-1),
            genie_beam=np.where(block.present, genie_beam, -1),
            los=np.where(block.present, block.los[serving].astype(np.int8), -1),
            power=self._power,
            loss_db=loss_db,
            best_cell_loss_db=loss_db + lead_db(self._clock.strongest.max(axis=2), mean_best),
            sinr_db=sinr_db,
            mean_sinr_db=mean_sinr_db,
            rsrp_dbm=served_dbm,
            downlink_sinr_db=downlink_sinr_db,
            blockage_db=blockage_db,
            interference_db=interference_db,
            cause=cause,
            avoidable=avoidable,
            messages=signalled,
            sounded=self._sounded,
            sounded_share=self._sounded_beams / self._power.shape[-1],
            full_sweeps=np.ones(age.shape) if trials is None else trials.sweeps(age),
            deferred=self._deferred,
            expert=self._expert,
            overhead=self.overhead,
            cell_overhead=self._cell_overhead,
            events=[self._with_result(event, sinr_db) for event in events],
        )

    def _blockage_db(self, mean_best: np.ndarray) -> np.ndarray:
        unblocked = mean_best.copy()
        if self._rules.setup.scenario.channel.blockage:
            for column, cells in enumerate(self._cell.T):
                for cell in set(cells.tolist()) - {-1}:
                    np.copyto(
                        unblocked[:, column],
                        self._clock.block.unblocked_power(column, cell),
                        where=cells == cell,
                    )
        return lead_db(unblocked, mean_best)

    def _rank(self, best_beam: np.ndarray) -> np.ndarray:
        """Of equal scores the lower beam ranks first, as it does when the beam is committed."""
        scores, best = self._scores, best_beam[..., None]
        beams = scores.shape[-1]
        own = np.take_along_axis(scores, best, axis=-1)
        ahead = (scores > own) | ((scores == own) & (np.arange(beams) < best))
        return np.where(best_beam >= 0, np.count_nonzero(ahead, axis=-1), beams)

    def _with_result(self, event: ProcedureEvent, sinr_db: np.ndarray) -> ProcedureEvent:
        if event.outcome != "completed":
            return event
        block = self._clock.block
        place = event.end_slot - block.first_slot, int(block.ue.searchsorted(event.ue))
        return replace(event, to_beam=int(self._beam[place]), snr_after_db=float(sinr_db[place]))


def _strongest(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best beam, or -1 without any signal, and its power."""
    beam = power.argmax(axis=-1)
    best = np.take_along_axis(power, beam[..., None], axis=-1)[..., 0]
    return np.where(best > 0, beam, -1), best
