"""What the engine is told of links that are sounded, whatever their propagation model."""

from typing import NamedTuple, Protocol

import numpy as np

from twin.radio.budget import report_noise
from twin.radio.sounding import SUBBANDS, Sounding, noisy_power, sound
from twin.scenario.schema import Scenario


class Batch(Protocol):
    """Links to one cell over a block. All arrays begin with [link, slot]."""

    def sound(self, slots: int, noise_keys: np.ndarray, keeps_response: bool) -> Sounding:
        """At the start of the first slots, if the radio has pilots. The response is there only if kept."""

    def subband_power(self, slots: int) -> np.ndarray:
        """[link, slot, ue beam, subband, beam] at the start of the first slots, without noise."""

    def slot_mean_power(self, present: np.ndarray, best: np.ndarray) -> np.ndarray:
        """[link, slot, ue beam, beam] over the slots in which a UE is `present`, and zero in the others.

        `best` is the best beam's power with fading averaged out. The links also hold the next slot's start.
        """


class Silence:
    """A `Batch` to a cell that its UEs do not hear."""

    def __init__(self, scenario: Scenario, links: int) -> None:
        self._radio, self._ue_beams, self._links = scenario.radio, scenario.ue.all_beams, links

    def sound(self, slots: int, noise_keys: np.ndarray, keeps_response: bool) -> Sounding:
        shape = self._links, slots, self._radio.subcarriers, self._radio.beams
        return sound(np.zeros(shape, np.complex64), noise_keys)

    def subband_power(self, slots: int) -> np.ndarray:
        return np.zeros((self._links, slots, self._ue_beams, SUBBANDS, self._radio.beams), np.float32)

    def slot_mean_power(self, present: np.ndarray, best: np.ndarray) -> np.ndarray:
        return np.zeros((*present.shape, self._ue_beams, self._radio.beams), np.float32)


class Sounded(NamedTuple):
    """Links that are sounded in every slot of a block."""

    pair_power: np.ndarray
    """[link, slot, ue beam, beam] as `link.truth` says."""
    clean: np.ndarray
    """[link, slot, ue beam, subband, beam] at the start of each slot."""
    pair_measured: np.ndarray
    """The same with the sounding's noise."""
    response: np.ndarray | None
    """[link, slot, subcarrier, beam] with its noise, if it was asked for and the radio has pilots."""


def sound_batch(
    scenario: Scenario,
    batch: Batch,
    noise_keys: np.ndarray,
    present: np.ndarray,
    best: np.ndarray,
    keeps_response: bool,
) -> Sounded:
    """The arrays are [link, slot], as `Batch` takes them."""
    slots, measured, response = present.shape[1], None, None
    if scenario.has_pilots:
        pilots = batch.sound(slots, noise_keys, keeps_response)
        clean, measured = pilots.clean[:, :, None], pilots.measured[:, :, None]
        response = pilots.response if keeps_response else None
    else:
        clean = batch.subband_power(slots)
    noise = report_noise(scenario)
    if measured is None or noise:
        measured = noisy_power(clean, scenario.radio.subcarriers, noise_keys, noise or 1)
    power = batch.slot_mean_power(present, best) if scenario.link.truth == "slot" else clean.mean(axis=3)
    return Sounded(power, clean, measured, response)
