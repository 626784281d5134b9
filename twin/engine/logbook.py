"""What a policy did in each slot of a block, and the scoring of it all at once."""

from dataclasses import replace

import numpy as np

from twin.engine.rules import Rules
from twin.link.airtime import Sounder
from twin.link.interference import FLOOR_DB, decibels, uplink_interference
from twin.link.links import Links
from twin.link.stage import Stage
from twin.records import LinkState, ProcedureEvent, Records


class Logbook:
    """Arrays are [slot, ue], in the block's columns."""

    def __init__(self, stage: Stage, rules: Rules, load: float) -> None:
        self._stage = stage
        self._rules = rules
        slots, ues, cells, beams = stage.block.mean_power.shape
        self._load = load if cells > 1 else 0.0
        shape = slots, ues
        self._state = np.zeros(shape, np.int8)
        self._cell = np.full(shape, -1)
        self._beam = np.full(shape, -1)
        self._expert = np.full(shape, -1, np.int8)
        self._first_slot = np.zeros(ues, np.int64)
        self._sounded = np.zeros(shape, bool)
        self._deferred = np.zeros(shape, bool)
        self._scores = np.zeros((*shape, beams))
        self._power = np.zeros((*shape, beams), stage.block.mean_power.dtype)
        self._overhead = np.zeros((slots, cells))

    def write(self, step: int, links: Links, power: np.ndarray) -> None:
        place = self._place(step)
        self._state[place] = links["state"]
        self._cell[place] = links["cell"]
        self._beam[place] = links["beam"]
        self._expert[place] = links["expert"]
        self._scores[place] = links["scores"]
        self._power[place] = power
        self._first_slot[place[1]] = links["first_slot"]

    def write_airtime(self, step: int, sounder: Sounder) -> None:
        place = self._place(step)
        self._sounded[place] = sounder.sounded
        self._deferred[place] = sounder.deferred
        self._overhead[step] = sounder.overhead

    def _place(self, step: int) -> tuple[int, np.ndarray | slice]:
        column = self._stage.column
        return step, slice(None) if len(column) == len(self._first_slot) else column

    def score(self, events: list[ProcedureEvent]) -> Records:
        block, state, cell, beam = self._stage.block, self._state, self._cell, self._beam
        step, column = np.indices(state.shape, sparse=True)
        serving = step, column, cell
        mean_power = block.mean_power[serving]
        best_beam, best = _strongest(self._power)
        genie_beam, mean_best = _strongest(mean_power)
        served = self._power[step, column, beam]
        loss_db = np.where(best_beam >= 0, _lead_db(best, served), np.nan)
        sinr_db, mean_sinr_db = np.full((2, *state.shape), np.nan)
        if self._rules.has_budget:
            noise = 1 + self._interference()
            sinr_db = decibels(served / noise)
            mean_sinr_db = decibels(mean_power[step, column, beam] / noise)
        age = block.first_slot + step - self._first_slot
        return Records(
            block=block,
            state=state,
            scored=(state == LinkState.CONNECTED) & (age >= self._rules.unscored_slots),
            cell=cell,
            beam=beam,
            best_beam=best_beam,
            best_rank=self._rank(best_beam),
            genie_beam=np.where(block.present, genie_beam, -1),
            los=np.where(block.present, block.los[serving].astype(np.int8), -1),
            power=self._power,
            loss_db=loss_db,
            best_cell_loss_db=loss_db + _lead_db(self._stage.strongest.max(axis=2), mean_best),
            sinr_db=sinr_db,
            mean_sinr_db=mean_sinr_db,
            sounded=self._sounded,
            deferred=self._deferred,
            expert=self._expert,
            overhead=self._overhead,
            events=[self._with_result(event, sinr_db) for event in events],
        )

    def _interference(self) -> np.ndarray:
        state = self._state
        if not self._load:
            return np.zeros(state.shape)
        up = (state == LinkState.ACCESS) | (state == LinkState.CONNECTED)
        heard = uplink_interference(self._stage.block.mean_power, self._cell, up, self._load)
        return heard[np.arange(len(state))[:, None], self._cell, self._beam].astype(float)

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
        block = self._stage.block
        place = event.end_slot - block.first_slot, int(block.ue.searchsorted(event.ue))
        return replace(event, to_beam=int(self._beam[place]), snr_after_db=float(sinr_db[place]))


def _strongest(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best beam, or -1 without any signal, and its power."""
    beam = power.argmax(axis=-1)
    best = np.take_along_axis(power, beam[..., None], axis=-1)[..., 0]
    return np.where(best > 0, beam, -1), best


def _lead_db(best: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Zero if both are, and finite if `other` alone is."""
    ratio = np.divide(other, best, out=np.ones(best.shape), where=best > 0, dtype=float)
    return np.clip(0.0 - decibels(ratio), 0, -FLOOR_DB)
