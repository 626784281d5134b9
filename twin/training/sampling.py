"""From tracks to training examples: what a policy would have seen, and what it must predict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from predictor.config import HEARD_DECAY, Architecture, Recipe
from predictor.examples import Examples, joined
from twin.channel.recorded.trace import Trace
from twin.metrics.scenes import FAST_MPS
from twin.policies.context import ContextEstimator
from twin.policies.interface import Setup
from twin.policies.network_inputs import frame_inputs, moment_inputs
from twin.policies.observation import Measurements, heard_power, observe
from twin.radio.grid import BeamGrid
from twin.training import schedules
from twin.training.tracks import beam_losses, mirrored_beams, setup_of

_SLOW_MPS, _SLOW_WEIGHT = 0.7, 3
"""Tracks on which fading outlasts a slot are few and unlike the rest, so they are drawn more often."""


class Schedule(NamedTuple):
    """How one track is sounded, and when a decision is asked for. Times are in slots."""

    sounded: np.ndarray
    """[frame] which may run past the track's end."""
    mask: np.ndarray
    """[frame, beam]"""
    frame: np.ndarray
    """[decision] the latest sounding."""
    age: np.ndarray
    """[decision] since then."""
    weight: np.ndarray
    lead: int = 1
    power_only: bool = False
    listening: bool = False
    """Whether the served beam is measured, as in the closed loop."""
    given: bool = True
    """Whether the track's own LOS state and speed are told, where it has them."""


class Sampler:
    def __init__(self, architecture: Architecture, recipe: Recipe, setup: Setup) -> None:
        self._architecture, self._recipe, self._estimator = architecture, recipe, ContextEstimator(setup)
        self._windowed = architecture.input == "pilots"
        self._setup, self._grid, self._mirror = setup, BeamGrid(*setup.beam_shape), mirrored_beams(setup)

    def draw(self, tracks: Sequence[Trace], rng: np.random.Generator, count: int) -> Examples:
        """Sequences from tracks of two slots or more, each slot about as likely as another."""
        slots = np.array([len(track.power) for track in tracks])
        frames = (
            self._architecture.window if self._windowed else min(self._recipe.frames, int(slots.max()) - 1)
        )
        sequences = []
        weight = slots * np.array(
            [_SLOW_WEIGHT if self._recipe.irregular and _is_slow(each) else 1 for each in tracks]
        )
        for number in rng.choice(len(tracks), count, p=weight / weight.sum()):
            track = tracks[number]
            # Seen in a mirror, a track is as likely as before. Measured beams may not be so even.
            if (
                self._recipe.irregular
                and not self._windowed
                and track.measured is not None
                and self._mirror is not None
                and rng.random() < 0.5
            ):
                track = _mirrored(track, self._mirror)
            sequences.append(self.sequence(track, self._schedule(track, frames, rng)))
        return stack(sequences)

    def sequence(self, track: Trace, schedule: Schedule) -> Examples:
        """Without the first axis."""
        setup, last = setup_of(track, self._setup), len(track.power) - 1
        sounded, unserved = np.minimum(schedule.sounded, last), np.zeros(len(schedule.sounded), np.intp)
        response = track.response[sounded] if self._windowed and track.response is not None else None
        measured = Measurements(
            schedule.mask,
            _soundings(track, sounded),
            unserved,
            unserved,
            False,
            response,
            schedule.power_only,
        )
        # The rows are one UE's soundings here.
        seen = observe(setup, 0, schedule.lead, unserved, unserved > 0, measured)
        if not schedule.given or track.los is None or track.speed_mps is None:
            seen.los[:], seen.speed_mps[:] = self._estimator.along(seen, schedule.sounded * setup.slot_s)

        time = schedule.sounded[schedule.frame] + schedule.age
        now, los = np.minimum(time, last), seen.los[schedule.frame]
        if schedule.given and track.los is not None:
            seen.los[:], los = track.los[sounded], track.los[now] > 0
        if schedule.given and track.speed_mps is not None:
            seen.speed_mps[:] = track.speed_mps[sounded]

        slots = np.diff(time, prepend=time[0] - 1)
        power = heard_power(setup, track.power[now[0] : now[-1] + 1].astype(float), schedule.listening)
        # The sums over the slots since each decision before.
        sums = lfilter([1], [1, -HEARD_DECAY], power, axis=0)[now - now[0]]
        sums[1:] = np.maximum(0, sums[1:] - HEARD_DECAY ** slots[1:, None] * sums[:-1])
        target = np.minimum(time + schedule.lead, last)
        mean_power = track.power if track.mean_power is None else track.mean_power
        loss_db, genie_loss_db, usable = beam_losses(
            track.power[target], mean_power[target], self._architecture.classes
        )
        return Examples(
            frames=frame_inputs(
                seen, np.diff(schedule.sounded, prepend=sounded[0]) * setup.slot_s, self._architecture
            ),
            moments=moment_inputs(
                setup,
                age_s=schedule.age * setup.slot_s,
                lead_s=seen.lead_s,
                los=los,
                sounded_los=seen.los[schedule.frame],
                slots=slots,
                hears=schedule.listening,
                served_power=power[now - now[0]],
                heard_power=sums,
            ),
            frame=0 * schedule.frame if self._windowed else schedule.frame,
            serving=np.searchsorted(time + schedule.lead, time, side="right") - 1,
            first_beam=(track.power[sounded[0]] if schedule.listening else seen.power[0]).argmax(),
            loss_db=loss_db,
            genie_loss_db=genie_loss_db,
            weight=schedule.weight * usable * (time + schedule.lead <= last),
            fast_mps=FAST_MPS,
        )

    def _schedule(self, track: Trace, frames: int, rng: np.random.Generator) -> Schedule:
        (slots, beams), irregular = track.power.shape, self._recipe.irregular
        gaps = schedules.irregular_gaps(slots, frames, rng) if irregular else np.ones(frames, int)
        sounded = (
            rng.integers(max(slots - gaps.sum(), 1 if slots < 64 else slots // 8)) + gaps.cumsum() - gaps
        )
        schedule = Schedule(
            sounded, np.ones((frames, beams), bool), np.arange(frames), 0 * gaps, 1 + 0 * gaps
        )
        if irregular:
            power = _soundings(track, np.minimum(sounded, slots - 1)).mean(axis=1)
            schedule = Schedule(
                sounded,
                schedules.irregular_masks(power, gaps, self._grid.steps, rng),
                *schedules.spread_decisions(gaps, rng),
                lead=schedules.irregular_lead(rng),
                power_only=not self._windowed and rng.random() < 0.2,
                listening=rng.random() < (0.9 if track.whole_slots else 0.3),
                given=rng.random() < (0.12 if track.whole_slots else 0.4),
            )
        kept = (
            schedule.frame == frames - 1 if self._windowed else sounded[schedule.frame] + schedule.age < slots
        )
        return schedule._replace(
            frame=schedule.frame[kept], age=schedule.age[kept], weight=schedule.weight[kept]
        )


def stack(sequences: Sequence[Examples]) -> Examples:
    """A batch. Shorter sequences are padded with zeros."""

    def padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
        batch = np.zeros((len(arrays), *max(np.shape(each) for each in arrays)), np.float32)
        for row, each in enumerate(arrays):
            batch[row, ...][tuple(slice(size) for size in np.shape(each))] = each
        return batch

    return joined(sequences, padded)


def _soundings(track: Trace, slots: np.ndarray) -> np.ndarray:
    return track.power[slots, None] if track.measured is None else track.measured[slots]


def _is_slow(track: Trace) -> bool:
    return track.speed_mps is not None and track.speed_mps[len(track.speed_mps) // 2] < _SLOW_MPS


def _mirrored(track: Trace, order: np.ndarray) -> Trace:
    by_beam = {name: getattr(track, name) for name in ("power", "measured", "mean_power")}
    return replace(track, **{name: each[..., order] for name, each in by_beam.items() if each is not None})
