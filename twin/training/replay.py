"""Pieces of the mixture's tracks side by side, replayed as observations. Fitting needs many quick passes."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from twin.channel.recorded.dataset import Dataset, open_dataset
from twin.link.airtime import subset_masks
from twin.policies import observation
from twin.policies.context import ContextEstimator
from twin.policies.interface import Observation, Setup
from twin.policies.observation import Measurements
from twin.randomness import generator
from twin.scenario.schema import Scenario
from twin.training.mixture import mixture_plan

SLOTS = 256
SCENARIO = Scenario()


class Case(NamedTuple):
    """A way of sounding. Times are in slots."""

    period: int
    slots: int = SLOTS
    beams: int | None = None
    rotating: bool = True
    lead: int = 1
    from_array: bool = True
    weight: float = 1.0

    def setup(self, pieces: "Pieces") -> Setup:
        return Setup(SCENARIO, pieces.power.shape[2], SCENARIO.slot_s, self.from_array)


class Pieces(NamedTuple):
    """All [slot, piece, ...]."""

    power: np.ndarray
    best: np.ndarray
    subband_power: np.ndarray
    measured: np.ndarray
    los: np.ndarray
    speed_mps: np.ndarray

    @property
    def size(self) -> int:
        return self.los.shape[1]

    def as_trace(self, power: np.ndarray) -> "Pieces":
        """As a file of these beam powers gives them: what is measured is the truth."""
        return self._replace(
            power=power, best=power.max(axis=2), measured=power, subband_power=power[:, :, None]
        )

    def pick(self, chosen: np.ndarray) -> "Pieces":
        return Pieces(*(np.ascontiguousarray(field[:, chosen]) for field in self))


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, help="the mixture as `twin dataset` wrote it; else it is simulated"
    )


def mixture(folder: Path | None) -> Dataset:
    return open_dataset(folder) if folder else Dataset(mixture_plan())


def draw_pieces(dataset: Dataset, split: str, drops: int, each: int) -> Pieces:
    """Up to `each` pieces from each of the first drops, no two from one track."""
    rng, cut = generator(0, 0, "pieces"), []
    for place in list(dataset.plan.drops(split))[:drops]:
        tracks = [track for track in dataset.part(split, *place) if len(track.power) >= SLOTS]
        for number in rng.permutation(len(tracks))[:each]:
            track = tracks[number]
            first = rng.integers(len(track.power) - SLOTS + 1)
            fields = track.power, track.measured, track.los, track.speed_mps
            cut.append([np.array(np.asarray(field)[first : first + SLOTS]) for field in fields])
    power, subband_power, los, speed_mps = (np.stack(field, axis=1) for field in zip(*cut, strict=True))
    best, measured = power.max(axis=2), subband_power.mean(axis=2)
    return Pieces(power, best, subband_power, measured, los > 0, speed_mps.astype(float))


def other_array(power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[slot, piece, beam] roughly as a small, oversampled, uncalibrated array over a noise floor sees it."""
    power = gaussian_filter1d(power.repeat(2, axis=-1), rng.uniform(0.7, 4), axis=-1)
    floor = power.max(axis=-1).mean(axis=0) * 10 ** rng.uniform(-3, 0, power.shape[1])
    gains = np.exp(rng.uniform(0, 0.15) * rng.standard_normal(power.shape[1:]))
    noise = np.exp(rng.uniform(0, 0.08) * rng.standard_normal(power.shape, np.float32))
    return ((power * gains + floor[:, None]) * noise).astype(np.float32)


def observe(pieces: Pieces, case: Case, slot: int, served_beam: np.ndarray) -> Observation:
    """What the engine would show a policy, with the context given."""
    ue, beams = np.arange(pieces.size), pieces.power.shape[2]
    turn, phase = divmod(slot, case.period)
    mask = np.full((len(ue), beams), phase == 0)
    if case.beams:
        masks = subset_masks(beams, case.beams, case.rotating)
        mask &= masks[turn % len(masks)]
    sounding = pieces.subband_power[slot, : 0 if phase else None]
    measured = Measurements(mask, sounding, served_beam, pieces.power[slot, ue, served_beam], listening=True)
    seen = observation.observe(case.setup(pieces), slot, case.lead, ue, np.full(len(ue), slot == 0), measured)
    seen.los[:], seen.speed_mps[:] = pieces.los[slot], pieces.speed_mps[slot]
    return seen


def estimated(pieces: Pieces, case: Case) -> Pieces:
    """With the estimator's context in place of the truth."""
    estimator, served = ContextEstimator(case.setup(pieces)), np.zeros(pieces.size, int)
    estimates = [estimator.estimate(observe(pieces, case, slot, served)) for slot in range(case.slots)]
    los, speed_mps = (np.stack(field) for field in zip(*estimates, strict=True))
    return pieces._replace(los=los, speed_mps=speed_mps)
