"""From tracks to training examples: what a policy would have seen, and what it must predict."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.signal import lfilter

from predictor.config import HEARD_DECAY, Architecture, Recipe
from predictor.examples import Examples, joined
from twin.channel.recorded.trace import Trace
from twin.metrics.scenes import FAST_MPS
from twin.policies.context import ContextEstimator
from twin.policies.interface import Setup
from twin.policies.network_inputs import as_inputs, frame_inputs, moment_fields, pilot_planes
from twin.policies.observation import Measurements, RawPilots, heard_power, observe
from twin.radio.grid import BeamGrid
from twin.training import schedules
from twin.training.tracks import beam_losses, mirrored_beams, setup_of

_SLOW_MPS, _SLOW_WEIGHT = 0.7, 3
"""Tracks on which fading outlasts a slot are few and unlike the rest, so they are drawn more often."""


class Schedule(NamedTuple):
    """How tracks are sounded, and when a decision is asked for. Times are in slots from their start."""

    sounded: np.ndarray
    """[frame] which may run past a track's end."""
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


class _SpreadPilots:
    """Spreads each track's pilots once, and keeps them as long as the track lives."""

    def __init__(self, setup: Setup) -> None:
        self._radio, self._planes = setup.scenario.radio, WeakKeyDictionary[Trace, np.ndarray]()

    def windows(self, tracks: Sequence[Trace], slots: np.ndarray) -> np.ndarray:
        """[ue, frame, 2, subcarrier, beam] at [ue, frame] slots, of which a track repeats its last."""
        windows = np.empty((*slots.shape, 2, self._radio.subcarriers, self._radio.beams), np.float32)
        for track, own, window in zip(tracks, slots, windows, strict=True):
            if track not in self._planes:
                pilots = RawPilots(self._radio, np.ones(len(track.power), bool), track.response, "pilots")
                self._planes[track] = pilot_planes(pilots())
            self._planes[track].take(own, axis=0, out=window, mode="clip")
        return windows


class Sampler:
    def __init__(self, architecture: Architecture, recipe: Recipe, setup: Setup) -> None:
        self._architecture, self._recipe, self._estimator = architecture, recipe, ContextEstimator(setup)
        self._windowed = architecture.input == "pilots"
        # Where all beams are always sounded, a slot's raw pilots are the same in every window that has it.
        self._pilots = _SpreadPilots(setup) if self._windowed and not recipe.irregular else None
        self._observed = architecture.model_copy(update={"input": "power"}) if self._pilots else architecture
        self._setup, self._grid, self._mirror = setup, BeamGrid(*setup.beam_shape), mirrored_beams(setup)
        self._tracks: Sequence[Trace] = ()

    def draw(self, tracks: Sequence[Trace], rng: np.random.Generator, count: int) -> Examples:
        """Sequences from tracks of two slots or more, each slot about as likely as another."""
        irregular = self._recipe.irregular
        if tracks is not self._tracks:
            # The same tracks come for several steps.
            self._tracks, self._slots = tracks, np.array([len(track.power) for track in tracks])
            weight = self._slots * [_SLOW_WEIGHT if irregular and _is_slow(each) else 1 for each in tracks]
            self._chance = weight / weight.sum()
        longest = int(self._slots.max())
        frames = self._architecture.window if self._windowed else min(self._recipe.frames, longest - 1)
        chosen = [tracks[number] for number in rng.choice(len(tracks), count, p=self._chance)]
        if irregular:
            return stack([self._irregular(track, frames, rng) for track in chosen])
        return self._regular(chosen, frames, rng)

    def sequences(self, tracks: Sequence[Trace], schedule: Schedule, start: np.ndarray | int = 0) -> Examples:
        """Of tracks of one `_kind`, each from its `start` on. Estimating the context takes a single track.

        In the paper's task the signal is left as powers, for `_regular` to replace.
        """
        first, ues, frames = tracks[0], len(tracks), len(schedule.sounded)
        setup, start = setup_of(first, self._setup), np.reshape(start, (-1, 1))
        last = np.array([[len(track.power) - 1] for track in tracks])

        def at(field: str, time: np.ndarray) -> np.ndarray:
            """[ue, time, ...] A track that has ended repeats its last slot."""
            rows = zip(tracks, np.minimum(start + time, last), strict=True)
            return np.array([getattr(track, field)[slots] for track, slots in rows])

        def as_sounded(field: str) -> np.ndarray:
            """[ue x frame, ...] the rows of the observation."""
            return _flat(at(field, schedule.sounded))

        unserved = np.zeros(ues * frames, np.intp)
        measured = Measurements(
            np.tile(schedule.mask, (ues, 1)),
            as_sounded("power")[:, None] if first.measured is None else as_sounded("measured"),
            unserved,
            unserved,
            False,
            as_sounded("response")
            if self._observed.input == "pilots" and first.response is not None
            else None,
            schedule.power_only,
        )
        seen = observe(setup, 0, schedule.lead, unserved, unserved > 0, measured)
        if not (schedule.given and _is_labelled(first)):
            seen.los[:], seen.speed_mps[:] = self._estimator.along(seen, schedule.sounded * setup.slot_s)
        if schedule.given and first.speed_mps is not None:
            seen.speed_mps[:] = as_sounded("speed_mps")
        tells_los = schedule.given and first.los is not None
        if tells_los:
            seen.los[:] = as_sounded("los")
        gap_s = np.diff(schedule.sounded, prepend=schedule.sounded[0]) * setup.slot_s
        frame_rows = frame_inputs(seen, np.tile(gap_s, ues), self._observed)

        time = schedule.sounded[schedule.frame] + schedule.age
        slots, sounded_los = np.diff(time, prepend=time[0] - 1), seen.los.reshape(ues, -1)[:, schedule.frame]
        power = at("power", np.arange(time[0], time[-1] + 1))
        power = heard_power(setup, power.astype(float), schedule.listening)
        # The sums over the slots since each decision before.
        sums = lfilter([1], [1, -HEARD_DECAY], power, axis=1)[:, time - time[0]]
        sums[:, 1:] = np.maximum(0, sums[:, 1:] - HEARD_DECAY ** slots[1:, None] * sums[:, :-1])
        fields = moment_fields(
            setup,
            age_s=np.tile(schedule.age * setup.slot_s, ues),
            lead_s=seen.lead_s,
            los=_flat(at("los", time) > 0 if tells_los else sounded_los),
            sounded_los=_flat(sounded_los),
            slots=np.tile(slots, ues),
            hears=schedule.listening,
            served_power=_flat(power[:, time - time[0]]),
            heard_power=_flat(sums),
        )

        target = time + schedule.lead
        truth = at("power", target)
        loss_db, genie_loss_db, usable = beam_losses(
            truth, truth if first.mean_power is None else at("mean_power", target), self._architecture.classes
        )
        accessed = at("power", schedule.sounded[:1])[:, 0] if schedule.listening else seen.power[::frames]
        return Examples(
            frames={name: each.reshape(ues, -1, *each.shape[1:]) for name, each in frame_rows.items()},
            moments={
                name: each.reshape(ues, -1, *each.shape[1:]) for name, each in as_inputs(fields).items()
            },
            frame=np.tile(0 * schedule.frame if self._windowed else schedule.frame, (ues, 1)),
            serving=np.tile(np.searchsorted(target, time, side="right") - 1, (ues, 1)),
            first_beam=accessed.argmax(axis=1),
            loss_db=loss_db,
            genie_loss_db=genie_loss_db,
            weight=schedule.weight * usable * (start + target <= last),
            fast_mps=FAST_MPS,
        )

    def _regular(self, tracks: list[Trace], frames: int, rng: np.random.Generator) -> Examples:
        """The paper's task, all beams in every slot. So one schedule serves many tracks."""
        slots, time = np.array([len(track.power) for track in tracks]), np.arange(frames)
        schedule = Schedule(time, np.ones((frames, self._setup.beams), bool), time, 0 * time, np.ones(frames))
        starts, kinds = _starts(slots, frames, rng), defaultdict(list)
        for row, track in enumerate(tracks):
            kinds[min(slots[row] - starts[row], frames), _kind(track)].append(row)
        examples = stack(
            self.sequences([tracks[row] for row in rows], self._within(schedule, room), starts[rows])
            for (room, _), rows in kinds.items()
        )
        if self._pilots:
            order = np.concatenate(list(kinds.values()))
            examples.frames["signal"] = self._pilots.windows(
                [tracks[row] for row in order], starts[order, None] + time
            )
        return examples

    def _irregular(self, track: Trace, frames: int, rng: np.random.Generator) -> Examples:
        # Seen in a mirror, a track is as likely as before. Measured beams may not be so even.
        even = not self._windowed and track.measured is not None
        if even and self._mirror is not None and rng.random() < 0.5:
            track = _mirrored(track, self._mirror)
        slots = len(track.power)
        gaps = schedules.irregular_gaps(slots, frames, rng)
        sounded = _starts(slots, gaps.sum(), rng) + gaps.cumsum() - gaps
        inside = np.minimum(sounded, slots - 1)
        power = track.power[inside] if track.measured is None else track.measured[inside].mean(axis=1)
        schedule = Schedule(
            sounded,
            schedules.irregular_masks(power, gaps, self._grid.steps, rng),
            *schedules.spread_decisions(gaps, rng),
            lead=schedules.irregular_lead(rng),
            power_only=not self._windowed and rng.random() < 0.2,
            listening=rng.random() < (0.9 if track.whole_slots else 0.3),
            given=rng.random() < (0.12 if track.whole_slots else 0.4),
        )
        return self.sequences([track], self._within(schedule, slots))

    def _within(self, schedule: Schedule, slots: int) -> Schedule:
        """With the decisions that fall within so many slots; with raw pilots, those after the last frame."""
        frame, age = schedule.frame, schedule.age
        kept = frame == frame[-1] if self._windowed else schedule.sounded[frame] + age < slots
        return schedule._replace(frame=frame[kept], age=age[kept], weight=schedule.weight[kept])


def stack(groups: Iterable[Examples]) -> Examples:
    """One batch. Groups with fewer decisions are padded with zeros."""

    def padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
        batch = np.zeros((sum(map(len, arrays)), *max(each.shape[1:] for each in arrays)), np.float32)
        row = 0
        for each in arrays:
            batch[row:][tuple(map(slice, each.shape))] = each
            row += len(each)
        return batch

    return joined(list(groups), padded)


def _starts(slots: np.ndarray | int, span: int, rng: np.random.Generator) -> np.ndarray:
    """Where sequences begin. Even those that outrun a long track do not all begin with it."""
    return rng.integers(np.maximum(slots - span, np.where(slots < 64, 1, slots // 8)))


def _kind(track: Trace) -> object:
    """Equal for tracks that can be observed together."""
    given = tuple(each is None for each in (track.measured, track.response, track.mean_power))
    return (track.slot_s, track.whole_slots, given) if _is_labelled(track) else object()


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *values.shape[2:])


def _is_labelled(track: Trace) -> bool:
    return track.los is not None and track.speed_mps is not None


def _is_slow(track: Trace) -> bool:
    return track.speed_mps is not None and track.speed_mps[len(track.speed_mps) // 2] < _SLOW_MPS


def _mirrored(track: Trace, order: np.ndarray) -> Trace:
    by_beam = {name: getattr(track, name) for name in ("power", "measured", "mean_power")}
    return replace(track, **{name: each[..., order] for name, each in by_beam.items() if each is not None})
