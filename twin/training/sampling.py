"""From tracks to training examples: when a UE is sounded, on which beams, and what it must predict."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from predictor.config import HEARD_DECAY, Architecture, Recipe
from predictor.examples import Examples
from twin.channel.recorded.trace import Trace
from twin.link.airtime import subset_masks
from twin.radio.pilots import Pilots
from twin.radio.sounding import SUBBANDS

_PERIODS = np.array([1, 2, 4, 8, 16, 32, 50])
_PERIOD_SHARES = np.array([0.38, 0.04, 0.08, 0.24, 0.20, 0.045, 0.015])
_DECISIONS = 4
_LONGEST_LEAD = 32
_WORST_LOSS_DB = 30.0


class Sampler:
    def __init__(
        self, architecture: Architecture, recipe: Recipe, slot_s: float, pilots: Pilots | None
    ) -> None:
        """`pilots` is for a model that reads them raw."""
        self._architecture, self._recipe, self._slot_s, self._pilots = architecture, recipe, slot_s, pilots

    def draw(self, tracks: Sequence[Trace], rng: np.random.Generator, count: int) -> Examples:
        """Sequences from tracks of two slots or more, each slot about as likely as another."""
        slots = np.array([len(track.power) for track in tracks])
        frames = self._architecture.window if self._pilots else min(self._recipe.frames, int(slots.max()) - 1)
        chosen = rng.choice(len(tracks), count, p=slots / slots.sum())
        fields = list(zip(*(self._sequence(tracks[track], frames, rng) for track in chosen), strict=True))
        first_decision_field = Examples._fields.index("age_s")
        return Examples(
            *(
                np.stack(each, int(i >= first_decision_field), dtype=np.float32)
                for i, each in enumerate(fields)
            )
        )

    def _sequence(self, track: Trace, frames: int, rng: np.random.Generator) -> Examples:
        assert track.los is not None and track.speed_mps is not None
        (slots, beams), irregular = track.power.shape, self._recipe.irregular
        gaps = _irregular_gaps(slots, frames, rng) if irregular else np.ones(frames, int)
        start = rng.integers(max(slots - gaps.sum(), 1 if slots < 64 else slots // 8))
        wanted = start + np.cumsum(gaps) - gaps
        sounded = np.minimum(wanted, slots - 1)
        mask = np.ones((frames, beams))
        if irregular and gaps.max() > 1 and rng.random() < 0.27:
            mask = _focused(track, sounded, rng)
        elif irregular and rng.random() < 0.1:
            mask = _subset(beams, frames, rng)
        signal = self._signal(track, sounded, mask, power_only=irregular and rng.random() < 0.25)

        ones = np.ones((1, frames), int)
        age, lead, weight = _decisions(gaps, rng) if irregular else (0 * ones, ones, ones)
        now, los, speed_mps = np.minimum(wanted + age, slots - 1), track.los, track.speed_mps[sounded]
        los_now = los[now]
        los = los[sounded]
        if irregular and rng.random() < 0.2:
            los, speed_mps = _misjudged(los, speed_mps, rng)
            los_now = np.broadcast_to(los, now.shape)
        heard = _heard(track, now, age, listening=irregular and rng.random() < 0.9)
        target = wanted + age + lead
        loss_db, genie_loss_db, usable = self._losses(track, np.minimum(target, slots - 1))
        decisions = [age * self._slot_s, lead * self._slot_s, los_now, los_now != los, *heard]
        decisions += [loss_db, genie_loss_db, weight * usable * (target < slots)]
        if self._pilots:
            decisions = [each[:, -1:] for each in decisions]
        example = Examples(signal, mask, np.append(0, gaps[:-1]) * self._slot_s, los, speed_mps, *decisions)

        # Seen in a mirror, a track is as likely as before. Measured beams may not be so even.
        if irregular and not self._pilots and track.measured is not None and rng.random() < 0.5:
            by_beam = ("signal", "mask", "served_power", "heard_power", "loss_db")
            return example._replace(**{name: getattr(example, name)[..., ::-1] for name in by_beam})
        return example

    def _signal(self, track: Trace, sounded: np.ndarray, mask: np.ndarray, power_only: bool) -> np.ndarray:
        if self._pilots:
            assert track.response is not None
            pilots = self._pilots.spread(track.response[sounded] * mask[:, None])
            return np.stack([pilots.real, pilots.imag], axis=1)
        power = track.power[sounded, None] if track.measured is None else track.measured[sounded]
        if power_only or track.measured is None:
            power = power.mean(axis=1, keepdims=True).repeat(SUBBANDS, axis=1)
        return power * mask[:, None]

    def _losses(self, track: Trace, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every beam's loss, the genie's, and whether the slot has a best beam that the model may name."""
        power = track.power[target]
        peak = power.max(axis=-1, keepdims=True)
        relative = power / np.where(peak > 0, peak, 1)
        loss_db = -10 * np.log10(np.maximum(relative, 10 ** (-_WORST_LOSS_DB / 10)))
        genie = (power if track.mean_power is None else track.mean_power[target]).argmax(axis=-1)
        usable = peak[..., 0] > 0
        if self._architecture.classes is not None:
            usable &= np.isin(power.argmax(axis=-1), self._architecture.classes)
        return loss_db, np.take_along_axis(loss_db, genie[..., None], axis=-1)[..., 0], usable


def _irregular_gaps(slots: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """[frame] slots until the next sounding: a period that the track has room for, sometimes ragged."""
    shares = _PERIOD_SHARES * (max(1, slots // 10) >= _PERIODS)
    period = rng.choice(_PERIODS, p=shares / shares.sum())
    if rng.random() > (0.4 if period > 1 else 0.1):
        return np.full(frames, period)
    gaps = period * np.exp(0.6 * rng.standard_normal(frames))
    # A policy that chooses its own soundings takes them quickly at first.
    if rng.random() < 0.5:
        gaps *= np.minimum(1, 0.15 * 1.6 ** np.arange(frames))
    return np.clip(gaps.round().astype(int), 1, 64)


def _decisions(gaps: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[decision, frame] age and lead in slots, and weight: at the sounding, and spread until the next."""
    lots, later = rng.random((_DECISIONS, len(gaps))), _DECISIONS - 1
    step = np.arange(_DECISIONS)[:, None]
    age = np.where(step > 0, np.ceil((step - lots) / later * (gaps - 1)), 0).astype(int)
    lead = np.full(age.shape, 1 if rng.random() < 0.92 else int((_LONGEST_LEAD + 1) ** rng.random()))
    # With no slot between two soundings, the later decisions look further ahead.
    spare = (step > 0) & (gaps == 1)
    lead = np.where(spare, (_LONGEST_LEAD + 1) ** lots, lead).astype(int)
    distinct = np.diff(age, axis=0, prepend=-1) > 0
    share = np.where(step > 0, (1 - 1 / gaps) / np.maximum(1, distinct[1:].sum(axis=0)), 1 / gaps)
    # Long gaps lose many dB, and would drown the small gains that are left when every slot is sounded.
    return age, lead, np.where(spare, 0.05, share * distinct * np.where(gaps == 1, 1.6, 1))


def _heard(track: Trace, now: np.ndarray, age: np.ndarray, listening: bool) -> list[np.ndarray]:
    """The weight, decay, latest power and summed power of the slots between one decision and the next."""
    passed = np.diff(age, axis=0, prepend=0) * listening
    decay = HEARD_DECAY**passed
    if not passed.any():
        silence = np.zeros((*now.shape, track.power.shape[1]))
        return [0 * decay, decay, silence, silence]
    span = slice(now.min(), now.max() + 1)
    # As in the engine: a slot of data averages the noise down to its mean, which is the unit of power.
    power = track.power[span] + (track.measured is not None)
    sums = lfilter([1], [1, -HEARD_DECAY], power, axis=0)[now - span.start]
    news = np.maximum(0, sums - decay[..., None] * np.roll(sums, 1, axis=0)) * (passed > 0)[..., None]
    return [(1 - decay) / (1 - HEARD_DECAY), decay, power[now - span.start], news]


def _subset(beams: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    masks = subset_masks(beams, max(1, beams // rng.choice([2, 4, 4, 4, 8])), rotating=rng.random() < 0.65)
    return masks[np.arange(frames) % len(masks)]


def _focused(track: Trace, sounded: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A quarter of the beams, as an adaptive policy might pick them: mostly near those that were strong."""
    assert track.los is not None
    before = np.append(sounded[0], sounded[:-1])
    earlier = track.power[before] + track.power[np.append(sounded[0], before[:-1])]
    promise = gaussian_filter1d(earlier, 1.0, axis=1, mode="nearest") * rng.lognormal(0, 1, earlier.shape)
    rank = np.argsort(np.argsort(-promise, axis=1), axis=1)
    whole = (
        (before == sounded) | (track.los[before] != track.los[sounded]) | (rng.random(len(sounded)) < 0.04)
    )
    return (rank < max(1, earlier.shape[1] // 4)) | whole[:, None]


def _misjudged(
    los: np.ndarray, speed_mps: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Context as an estimator might give it: late, wrong for stretches, and vague about speed."""
    late = los[np.maximum(0, np.arange(len(los)) - rng.integers(4))]
    wrong = np.repeat(rng.random(len(los)) < rng.uniform(0, 0.25), rng.integers(1, 8))[: len(los)]
    guess_mps = speed_mps * np.exp(0.5 * rng.standard_normal()) if rng.random() < 0.4 else rng.uniform(5, 30)
    return late ^ wrong, np.broadcast_to(guess_mps, los.shape)
