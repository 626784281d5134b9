"""From measurements to what a policy sees. Serving, training and tuning all go through `observe`."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twin.errors import InputError
from twin.policies.interface import Observation, Setup
from twin.radio.pilots import Pilots
from twin.radio.sounding import SUBBANDS
from twin.scenario.physics import RadioSettings

_pilots = lru_cache(maxsize=4)(Pilots)


@dataclass(frozen=True)
class Measurements:
    """What the radio delivers in one slot, before any report is made of it."""

    mask: np.ndarray
    """[ue, beam] the beams that were sounded."""
    sounding: np.ndarray
    """[sounded ue, subband, beam] despread power of all beams, with noise. One sub-band stands for all."""
    served_beam: np.ndarray
    served_power: np.ndarray
    """[ue] without noise."""
    listening: np.ndarray | bool
    """[ue] whether data flowed, on which the served beam could be measured."""
    response: np.ndarray | None = None
    """[sounded ue, subcarrier, beam] the sounding as complex numbers."""
    power_only: bool = False


def observe(
    setup: Setup, slot: int, lead_slots: int, ue: np.ndarray, new: np.ndarray, measured: Measurements
) -> Observation:
    """All its arrays are its own. LOS state and speed are left blank, for an estimator or the labels."""
    mask, sounded = measured.mask.copy(), np.asarray(measured.mask.any(axis=1))
    subband_power = np.zeros((len(ue), SUBBANDS, setup.beams), measured.sounding.dtype)
    subband_power[sounded] = measured.sounding
    if not mask.all():
        subband_power *= mask[:, None]
    power = subband_power.sum(axis=1)
    power /= SUBBANDS
    if measured.power_only:
        subband_power[:] = power[:, None]
    response = measured.response
    return Observation(
        slot=slot,
        time_s=slot * setup.slot_s,
        lead_s=lead_slots * setup.slot_s,
        ue=ue.copy(),
        new=new.copy(),
        sounded=sounded,
        mask=mask,
        power=power,
        subband_power=subband_power,
        served_beam=measured.served_beam.copy(),
        served_power=heard_power(setup, measured.served_power, measured.listening),
        los=np.zeros(len(ue), bool),
        speed_mps=np.zeros(len(ue)),
        pilots=RawPilots(
            setup.scenario.radio,
            sounded.copy(),
            None if response is None or measured.power_only else response * mask[sounded, None],
            measured.power_only,
        ),
    )


def heard_power(setup: Setup, power: np.ndarray, listening: np.ndarray | bool) -> np.ndarray:
    """A served beam is measured over a whole slot of data, so its noise has all but settled on the mean."""
    return (power + float(setup.from_array)) * listening


@dataclass(frozen=True, eq=False)
class RawPilots:
    """Holds one slot's soundings and nothing else. Spreading them is put off until a policy asks."""

    radio: RadioSettings
    sounded: np.ndarray
    response: np.ndarray | None
    power_only: bool

    def __call__(self) -> np.ndarray:
        if self.power_only:
            raise InputError("it needs raw pilots, but sounding.report is power; set it to pilots")
        pilots = np.zeros((len(self.sounded), self.radio.subcarriers, self.radio.beams), np.complex64)
        if self.sounded.any():
            if self.response is None:
                raise InputError(
                    "it needs raw pilots, but the source has only powers; give it a complex channel"
                )
            pilots[self.sounded] = _pilots(self.radio).spread(self.response)
        return pilots
