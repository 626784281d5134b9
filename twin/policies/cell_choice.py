"""From forecasts of powers to a choice of cells: how long each would serve, against a switch's cost.

A UE loses service where its cell grows too weak, or where a UE of another cell jams its beam. So its choice
counts for the others too, and UEs that would jam each other are best served in turn by one cell.
"""

import math
from typing import NamedTuple

import numpy as np

from twin.kernels import cached

_LIKELY_BEAMS = 3
_NEGLIGIBLE = -7.0
"""Of the log-odds of being jammed."""
_RIVAL_CHANCE = 0.1
"""UEs that are this likely to jam each other soon may switch as a pair."""
_FEW = 3
"""So may two UEs of a cell that has at most this many."""


class Risks(NamedTuple):
    """The chances of an outage in each of a UE's options. The first option is the cell that it is in."""

    cell: np.ndarray
    """[ue, option] or -1."""
    weak: np.ndarray
    """[ue, option, horizon] without any interference."""
    jammed: np.ndarray
    """[ue, option, sender, horizon] on top of that, while this other UE sends in another cell."""


class Terms(NamedTuple):
    span_s: np.ndarray
    """[horizon] how much each counts."""
    load: float
    price_s: float
    """The outage that a switch must save."""
    urgency: float
    """It must also save this share of the first horizon, or else it can wait for a better forecast."""


def risks_of(forecast: dict[str, np.ndarray], cell: np.ndarray, required_db: float) -> Risks:
    """`forecast` has the fields of `CellForecast`, and `cell` is [ue, option]."""
    ue = np.arange(len(cell))[:, None]
    best_db, scale_db, logits = (
        forecast[name][ue, :, cell] for name in ("best_snr_db", "best_scale_db", "beam_logits")
    )
    beam = np.ascontiguousarray(np.argsort(-logits, axis=-1)[..., :_LIKELY_BEAMS])
    odds = np.exp(np.take_along_axis(logits, beam, -1) - logits.max(axis=-1, keepdims=True))
    margin_db = best_db - np.float32(required_db)
    weak = (1 - np.tanh(margin_db / scale_db / 2)) / 2
    share = odds / odds.sum(axis=-1, keepdims=True) * (1 - weak[..., None])
    jammed = _jammed(cell, margin_db, scale_db, beam, share, forecast["snr_db"], forecast["scale_db"])
    return Risks(cell, weak, jammed)


@cached()
def _jammed(
    cell: np.ndarray,
    margin_db: np.ndarray,
    margin_scale_db: np.ndarray,
    beam: np.ndarray,
    share: np.ndarray,
    snr_db: np.ndarray,
    scale_db: np.ndarray,
) -> np.ndarray:
    ues, options, horizons, _ = beam.shape
    jammed = np.zeros((ues, options, ues, horizons), np.float32)
    for ue, option, horizon, rank in np.ndindex(beam.shape):
        own, link = (ue, option, horizon), (horizon, cell[ue, option], beam[ue, option, horizon, rank])
        for sender in range(ues if cell[ue, option] >= 0 else 0):
            spread_db = math.sqrt(scale_db[sender][link] ** 2 + margin_scale_db[own] ** 2)
            log_odds = (snr_db[sender][link] - margin_db[own]) / spread_db
            if log_odds > _NEGLIGIBLE and sender != ue:
                jammed[ue, option, sender, horizon] += share[own][rank] / (1 + math.exp(-log_odds))
    return jammed


_State = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The [ue] option taken; the [cell] number of UEs; the [cell, horizon] outage that they cause, sending."""


def choose(risks: Risks, terms: Terms) -> np.ndarray:
    """[ue] the option to take. The UEs with most to gain switch first, and the others then think again."""
    serving, taken = risks.cell[:, 0], np.zeros(len(risks.cell), np.int64)
    inside = (serving == np.arange(risks.cell.max() + 1)[:, None]).astype(float)  # [cell, ue]
    caused = (risks.jammed[:, 0] * (serving[:, None] != serving)[..., None]).sum(axis=0)
    state = taken, inside.sum(axis=1), inside @ caused
    gain_s = np.zeros(len(taken))
    _find_gains(risks, terms, state, gain_s)
    for ue in np.argsort(-gain_s)[: np.count_nonzero(gain_s)].tolist():
        if taken[ue] == 0:
            _, option, partner, partners_option = _best_switch(risks, terms, state, ue)
            _move(risks, terms, state, ue, option)
            if partner >= 0:
                _move(risks, terms, state, partner, partners_option)
    return taken


@cached()
def _find_gains(risks: Risks, terms: Terms, state: _State, gain_s: np.ndarray) -> None:
    for ue in range(len(gain_s)):
        gain_s[ue] = _best_switch(risks, terms, state, ue)[0]


@cached()
def _best_switch(risks: Risks, terms: Terms, state: _State, ue: int) -> tuple[float, int, int, int]:
    """The gain beyond the price, and the option; and a UE that comes along with its option, or -1."""
    taken, members, _ = state
    cell, most_s, best, partner, partners_option = risks.cell, 0.0, 0, -1, 0
    few, stay = members[cell[ue, 0]] <= _FEW, taken[ue]
    for option in range(1, cell.shape[1]):
        if cell[ue, option] < 0:
            continue
        saved = _move(risks, terms, state, ue, option)
        gain_s = _gain_s(saved, terms, 1.0)
        if gain_s > most_s:
            most_s, best, partner = gain_s, option, -1
        for other in range(len(cell)):
            tied = few
            if cell[other, 0] != cell[ue, 0]:
                tied = risks.jammed[ue, 0, other, 0] + risks.jammed[other, 0, ue, 0] > _RIVAL_CHANCE
            for theirs in range(1, cell.shape[1]):
                if tied and taken[other] == 0 and cell[other, theirs] == cell[ue, option]:
                    gain_s = _gain_s(saved + _move(risks, terms, state, other, theirs), terms, 2.0)
                    _move(risks, terms, state, other, stay)
                    if gain_s > most_s:
                        most_s, best, partner, partners_option = gain_s, option, other, theirs
        _move(risks, terms, state, ue, stay)
    return most_s, best, partner, partners_option


@cached()
def _gain_s(saved: np.ndarray, terms: Terms, switches: float) -> float:
    if saved[0] < switches * terms.urgency:
        return 0.0
    gain_s = -switches * terms.price_s
    for horizon in range(len(saved)):
        gain_s += saved[horizon] * terms.span_s[horizon]
    return gain_s


@cached()
def _move(risks: Risks, terms: Terms, state: _State, ue: int, option: int) -> np.ndarray:
    """Change the state, and give the [horizon] outage that this saves. A cell's UEs share its time."""
    taken, members, harm = state
    old, new = risks.cell[ue, taken[ue]], risks.cell[ue, option]
    saved = np.zeros(len(terms.span_s))
    for sign, own, cell in (-1, taken[ue], old), (1, option, new):
        for horizon in range(len(saved)):
            saved[horizon] -= sign * risks.weak[ue, own, horizon]
            saved[horizon] += _interference(terms, state, horizon)
        members[cell] += sign
        for other in range(len(taken)):
            theirs = risks.cell[other, taken[other]]
            for horizon in range(len(saved) if theirs != cell and other != ue else 0):
                harm[theirs, horizon] += sign * risks.jammed[ue, own, other, horizon]
                harm[cell, horizon] += sign * risks.jammed[other, taken[other], ue, horizon]
        for horizon in range(len(saved)):
            saved[horizon] -= _interference(terms, state, horizon)
    taken[ue] = option
    return saved


@cached()
def _interference(terms: Terms, state: _State, horizon: int) -> float:
    _, members, harm = state
    total = 0.0
    for cell in range(len(members)):
        total += harm[cell, horizon] / max(members[cell], 1)
    return terms.load * total
