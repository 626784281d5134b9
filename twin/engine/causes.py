"""Why a UE has no service in a slot, and whether some cell could have given it."""

from dataclasses import dataclass

import numpy as np

from twin.channel.attachment import HYSTERESIS_DB
from twin.link.clock import Clock
from twin.link.events import Cause, LinkState
from twin.link.interference import decibels, linear

_OF_STATE = {
    LinkState.HANDOVER: Cause.HANDOVER,
    LinkState.BEAM_RECOVERY: Cause.BEAM_FAILURE,
    LinkState.REESTABLISHING: Cause.RADIO_LINK_FAILURE,
}


@dataclass(frozen=True)
class Served:
    """How one policy served a block. Arrays are [slot, ue], and as in `Records`."""

    state: np.ndarray
    cell: np.ndarray
    ue_beam: np.ndarray
    on_air: np.ndarray
    """The share of the slot in which the UE sends."""
    best_beam: np.ndarray
    best_power: np.ndarray
    sinr_db: np.ndarray
    mean_sinr_db: np.ndarray
    blockage_db: np.ndarray


def judge(clock: Clock, served: Served, required_db: float) -> tuple[np.ndarray, np.ndarray]:
    """[slot, ue] the `Cause`, and whether an outage was avoidable.

    Each other beam and cell meets the same senders as the slot had. Other cells' fading is averaged out.
    """
    state, required = served.state, linear(required_db)
    cause, avoidable = np.zeros(state.shape, np.int8), np.zeros(state.shape, bool)
    down = (state > LinkState.CONNECTED) | ((state != LinkState.ABSENT) & (served.sinr_db < required_db))
    if not down.any():
        return cause, avoidable
    at = step, column = np.nonzero(down)
    cell, strongest = served.cell[at], clock.strongest[at]
    own = np.arange(len(cell)), cell

    rival = strongest >= required
    rival[own] = True
    row, other = np.nonzero(rival)
    beam = clock.block.mean_power[step[row], column[row], other].argmax(axis=1)
    noise = np.ones(strongest.shape)
    noise[row, other] = _noise(clock, served, step[row], column[row], other, beam)
    holds = strongest >= required * noise
    holds_on_average = holds[own] | (served.mean_sinr_db[at] >= required_db)
    holds[own] = False
    best_holds = served.best_power[at] >= required * _noise(
        clock, served, step, column, cell, served.best_beam[at]
    )
    avoidable[at] = best_holds | holds.any(axis=1)

    # A cell about as strong as one that would do was no better choice: it only had a quieter moment.
    own_snr, blockage_db = strongest[own][:, None], served.blockage_db[at]
    better = holds & ((own_snr < required) | (strongest > linear(HYSTERESIS_DB) * own_snr))
    in_reach = decibels(strongest[own]) + blockage_db >= required_db
    tests = {
        **{own_cause: state[at] == own_state for own_state, own_cause in _OF_STATE.items()},
        Cause.BEAM_CHOICE: best_holds,
        Cause.FADING: holds_on_average,
        Cause.CELL_CHOICE: better.any(axis=1),
        Cause.BLOCKAGE: in_reach & (blockage_db > decibels(noise[own])),
        Cause.INTERFERENCE: in_reach | (strongest >= required).any(axis=1),
    }
    cause[at] = np.select(list(tests.values()), list(tests), Cause.COVERAGE)
    return cause, avoidable


def _noise(
    clock: Clock, served: Served, step: np.ndarray, column: np.ndarray, cell: np.ndarray, beam: np.ndarray
) -> np.ndarray:
    """[link] noise and interference on these beams, from the other cells' UEs but the link's own."""
    most = np.count_nonzero(served.on_air, axis=1).max()
    sender = np.argsort(-served.on_air, axis=1)[step, :most]
    step, cell = step[:, None], cell[:, None]
    heard = clock.block.pair_mean_power(step, sender, cell, served.ue_beam[step, sender], beam[:, None])
    counts = (served.cell[step, sender] != cell) & (sender != column[:, None])
    return 1 + (heard * served.on_air[step, sender] * counts).sum(axis=1)
