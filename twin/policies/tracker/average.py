"""Each beam's power, averaged over the fading and forgotten as the UE moves on."""

from typing import NamedTuple

import numba
import numpy as np

from twin.policies.interface import Observation, Setup
from twin.ue_table import UeTable

# Rows of a UE's state. Each average is followed by its weight, in soundings.
_RECENT, _OLDER, _SHAPE, _LATEST, _ENVELOPE, _ROWS = 0, 2, 4, 6, 8, 10
_TINY, _HUGE = np.float32(1e-12), 1e30
_UNUSUAL, _CLOSE_M = 2.0, 0.5
"""On a narrow band fading is deep: a surprise must then be this many times the UE's usual distance."""


class Average(NamedTuple):
    exponent: float
    """Powers are averaged to this power: beam loss is in decibels, so strong fades must not dominate."""
    creep_mps: float
    """Added to the speed, so that time forgets as well as distance."""
    recent_m: float
    """Memory of the average."""
    older_m: float
    """Memory of a slower one. Their difference is the trend."""
    trend: float
    """Weight of the trend."""
    shape_m: float
    """Memory of the envelope: where the clusters tend to lie once the present ones have gone."""
    shape_beams: float
    """Smoothing of the envelope across beams."""
    shape_weight: float
    """The envelope counts as this many soundings."""
    surprise: float
    """A sounding's squared relative distance from the average, at which the average loses half its weight."""
    surprise_slope: float
    served_weight: float
    """A measurement of the served beam counts as this many soundings."""
    coherence_m: float
    """Within this distance, the fading of the latest measurement still holds."""
    los_haste: float
    """In LOS, distances count this many times."""
    dim_snr: float
    """Linear SNR of the strongest beam at which noise matters as much as fading."""
    dim_haste: float
    """Far below it, distances count this many times: noise needs a longer average."""
    dim_served_weight: float
    """And the served beam, whose measurement has far less noise, gains this weight."""


class PowerAverage:
    def __init__(self, setup: Setup, average: Average) -> None:
        self._average, self._noise = average, float(setup.from_array)
        self._table = UeTable(
            state=np.zeros((_ROWS, setup.beams), np.float32), unit=0.0, usual=0.0, unsounded_m=0.0
        )

    @property
    def latest(self) -> np.ndarray:
        """[ue, beam] each beam's last measurement, to the `exponent`."""
        return self._table["state"][:, _LATEST]

    def scores(self, observation: Observation, elapsed_s: float) -> np.ndarray:
        """Take in the slot, and give [ue, beam] scores that peak at 1."""
        self._table.align(observation.ue, reset=observation.new)
        seen, unit, exponent = observation, self._table["unit"], np.float32(self._average.exponent)
        # Each UE's first power is its unit, so that a trace's own unit changes nothing.
        if not unit.all():
            np.copyto(unit, np.maximum(seen.power.max(axis=1), seen.served_power), where=unit == 0)
        scale = 1 / np.where(unit > 0, unit, 1)
        power = np.minimum(seen.power[seen.sounded] * scale[seen.sounded, None], _HUGE).astype(np.float32)
        served = np.minimum(seen.served_power * scale, _HUGE).astype(np.float32)
        pace_mps = (seen.speed_mps + self._average.creep_mps) * np.where(seen.los, self._average.los_haste, 1)
        return _advance(
            self._table["state"],
            self._table["usual"],
            self._table["unsounded_m"],
            (seen.sounded, seen.mask, power**exponent, seen.served_beam, served**exponent),
            self._noise * scale,
            pace_mps,
            seen.speed_mps,
            elapsed_s,
            seen.lead_s,
            self._average,
        )


@numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _add(state: np.ndarray, ue: int, row: int, beam: int, value: float, weight: np.float32) -> None:
    state[ue, row + 1, beam] += weight
    state[ue, row, beam] += (value - state[ue, row, beam]) * weight / (state[ue, row + 1, beam] + _TINY)


@numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _smooth(state: np.ndarray, ue: int, width_beams: float) -> None:
    """The envelope: the shape under a two-sided exponential window, which also fills unsounded beams."""
    beams, kept = state.shape[2], np.float32(np.exp(-1 / width_beams))
    total = weight = np.float32(0)
    for beam in range(beams):
        total = kept * total + state[ue, _SHAPE, beam] * state[ue, _SHAPE + 1, beam]
        weight = kept * weight + state[ue, _SHAPE + 1, beam]
        state[ue, _ENVELOPE, beam], state[ue, _ENVELOPE + 1, beam] = total, weight
    total = weight = np.float32(0)
    for beam in range(beams - 1, -1, -1):
        state[ue, _ENVELOPE, beam] += total
        state[ue, _ENVELOPE, beam] /= state[ue, _ENVELOPE + 1, beam] + weight + _TINY
        total = kept * (total + state[ue, _SHAPE, beam] * state[ue, _SHAPE + 1, beam])
        weight = kept * (weight + state[ue, _SHAPE + 1, beam])


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _advance(
    state: np.ndarray,
    usual: np.ndarray,
    unsounded_m: np.ndarray,
    measured: tuple[np.ndarray, ...],
    noise: np.ndarray,
    pace_mps: np.ndarray,
    speed_mps: np.ndarray,
    elapsed_s: float,
    lead_s: float,
    average: Average,
) -> np.ndarray:
    sounded, mask, power, served_beam, served = measured
    beams, row, one = mask.shape[1], 0, np.float32(1)
    scores = np.empty(mask.shape, np.float32)
    for ue in range(len(state)):
        top = _TINY
        for beam in range(beams):
            top = max(top, state[ue, _RECENT, beam])
        if top <= _TINY and sounded[ue]:
            top = max(top, power[row].max())  # Without an average yet, every UE would seem to be dim.
        signal = max(top ** (1 / average.exponent) - noise[ue], 0.0)
        dim = 1 / (1 + (signal / (average.dim_snr * noise[ue])) ** 2) if noise[ue] else 0.0
        pace = pace_mps[ue] * (1 - dim + dim * average.dim_haste)
        moved_m = pace * elapsed_s
        unsounded_m[ue] += moved_m
        kept = one
        if sounded[ue]:
            apart = size = level = count = _TINY
            for beam in range(beams):
                known = np.float32(mask[ue, beam] & (state[ue, _RECENT + 1, beam] > 0))
                apart += known * (power[row, beam] - state[ue, _RECENT, beam]) ** 2
                size += known * (power[row, beam] ** 2 + state[ue, _RECENT, beam] ** 2)
                level += power[row, beam]
                count += np.float32(mask[ue, beam])
            distance, limit = apart / size, max(average.surprise, _UNUSUAL * usual[ue])
            kept = np.float32(1 / (1 + (distance / limit) ** average.surprise_slope))
            # Only soundings close together tell fading from change.
            usual[ue] += 0.2 * np.exp(-unsounded_m[ue] / _CLOSE_M) * (min(distance, 2 * limit) - usual[ue])
            unsounded_m[ue] = 0.0
        # Fading follows the true speed, with a little creep for whatever else moves.
        fading_mps = speed_mps[ue] + 0.1 * average.creep_mps
        for place, factor in (
            (_RECENT, kept * np.exp(-moved_m / average.recent_m)),
            (_OLDER, kept * np.exp(-moved_m / average.older_m)),
            (_SHAPE, np.exp(-moved_m / average.shape_m)),
            (_LATEST, np.exp(-min(fading_mps * elapsed_s / average.coherence_m, 20.0))),
        ):
            for beam in range(beams):
                weight = state[ue, place + 1, beam]
                state[ue, place + 1, beam] = max(weight * np.float32(factor), min(weight, _TINY))

        beam = served_beam[ue]
        if served[ue] > 0:
            weight = np.float32(
                average.served_weight * (not mask[ue, beam]) + dim * average.dim_served_weight
            )
            _add(state, ue, _RECENT, beam, served[ue], weight)
            _add(state, ue, _OLDER, beam, served[ue], weight)
            state[ue, _LATEST, beam], state[ue, _LATEST + 1, beam] = served[ue], one
        if sounded[ue]:
            for beam in range(beams):
                value, weight = power[row, beam], np.float32(mask[ue, beam])
                _add(state, ue, _RECENT, beam, value, weight)
                _add(state, ue, _OLDER, beam, value, weight)
                _add(state, ue, _SHAPE, beam, value * count / level, weight)
                if mask[ue, beam]:
                    state[ue, _LATEST, beam], state[ue, _LATEST + 1, beam] = value, one
            _smooth(state, ue, average.shape_beams)
            row += 1

        level = count = _TINY
        for beam in range(beams):
            known = np.float32(state[ue, _RECENT + 1, beam] > 0)
            level += state[ue, _RECENT, beam]
            count += known * state[ue, _ENVELOPE, beam]
        level /= count
        lasting = np.float32(np.exp(-pace * lead_s / average.recent_m))
        coherent = np.float32((1 - dim) * np.exp(-min(fading_mps * lead_s / average.coherence_m, 20.0)))
        top, trend, prior = _TINY, np.float32(average.trend), np.float32(average.shape_weight)
        for beam in range(beams):
            mean = state[ue, _RECENT, beam] + trend * (state[ue, _RECENT, beam] - state[ue, _OLDER, beam])
            weight = state[ue, _RECENT + 1, beam] * lasting
            mean = (weight * mean + prior * level * state[ue, _ENVELOPE, beam]) / (weight + prior)
            mean += coherent * state[ue, _LATEST + 1, beam] * (state[ue, _LATEST, beam] - mean)
            scores[ue, beam] = mean
            top = max(top, mean)
        for beam in range(beams):
            scores[ue, beam] /= top
    return scores
