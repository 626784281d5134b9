"""One UE and one site over a block of slots, from traced rays to beam powers and frequency responses.

The rays are few, but each has its own delay and directions, and these change from slot to slot.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from twin.channel.paths import SPEED_OF_LIGHT_MPS
from twin.radio.codebook import Codebook
from twin.radio.panel import Panels
from twin.radio.sounding import SUBBANDS, Sounding, sound, subband_power
from twin.scenario.physics import RadioSettings


class Rays(NamedTuple):
    """[place, ray, ...] They keep no order from place to place. Those past a place's last have no gain."""

    length_m: np.ndarray
    departure: np.ndarray
    arrival: np.ndarray
    """From the UE to where the ray comes from."""
    gain: np.ndarray
    """[place, ray, 2, 2]"""
    route_m: np.ndarray
    """[place, ray, corner, 3] the UE, each bounce and the mast, then NaN; counted from the UE's feet,
    and in height from the slope that it stands on."""
    direct_share: np.ndarray
    """[place] 1 in line of sight."""
    distance_m: np.ndarray
    """[place] straight to the mast."""


class _AtMast(NamedTuple):
    """[slot, ray, sector] each ray's direction cosines on the panel, and the element's gain along it."""

    u: np.ndarray
    v: np.ndarray
    element: np.ndarray
    coupling: np.ndarray
    """[port, slot, ray, sector]"""


@dataclass(frozen=True)
class TracedLink:
    """A port is one polarisation at each end, and a beam pair's power is the sum over its ports."""

    radio: RadioSettings
    codebook: Codebook
    panels: Panels
    rays: Rays
    """By slot. Their gains hold the link budget, and only the UE's polarisations."""
    ue_m: np.ndarray
    """[slot, 3]"""
    ue_gains: np.ndarray
    """[slot, ue beam, ray]"""
    passing: np.ndarray
    """[slot, ray] the share of the power that gets past the blockers."""

    def unblocked(self) -> Self:
        return replace(self, passing=np.ones_like(self.passing))

    def strongest_route(self, sector: int) -> np.ndarray:
        """[slot, corner, 3] of `Rays.route_m`, for the strongest ray in any beam, without blockers."""
        beam_gains = np.abs(self._gains(sector)).max(axis=2) * np.abs(self.ue_gains).max(axis=1)
        amplitude = beam_gains * np.linalg.norm(self._at_mast.coupling[..., sector], axis=0)
        return self.rays.route_m[np.arange(len(amplitude)), amplitude.argmax(axis=1)]

    def mean_power(self) -> np.ndarray:
        """[slot, ue beam, sector, beam], less the axis of a lone UE beam: the mean over the rays' phases."""
        u, v, element, coupling = self._at_mast
        squares = self.codebook.parts(u, element * np.linalg.norm(coupling, axis=0), v)
        squares *= squares
        total = (self.ue_gains**2 * self.passing[:, None]) @ squares.reshape(*u.shape[:2], -1)
        power = self.codebook.joined_power(total.reshape(*total.shape[:2], *squares.shape[2:]))
        return power[:, 0] if power.shape[1] == 1 else power

    def response(self, sector: int, slots: int) -> np.ndarray:
        """[slot, subcarrier, beam] of a radio with one port and one UE beam."""
        return (self._waves @ (self._weights(sector)[:, 0, 0, :, None] * self._gains(sector)))[:slots]

    def subband_power(self, sector: int, slots: int) -> np.ndarray:
        """[slot, ue beam, subband, beam] at the start of the first slots."""
        weights, gains, power = self._weights(sector), self._gains(sector), []
        for slot in range(slots):
            response = (self._waves[slot] * weights[slot].reshape(-1, 1, weights.shape[-1])) @ gains[slot]
            power.append(subband_power(response).reshape(*weights.shape[1:3], SUBBANDS, -1).sum(axis=1))
        return np.stack(power)

    def slot_mean_power(self, sector: int, slots: np.ndarray) -> np.ndarray:
        """[slot, ue beam, beam] each half of a slot has the rays of its nearer end, Doppler and all.

        The mean of two rays' product over that time and over the subcarriers then has a closed form.
        """
        weights, gains, waves = self._weights(sector), self._gains(sector), self._waves
        both = np.concatenate([waves.real, waves.imag], axis=1)
        over_band = both.swapaxes(1, 2) @ both / np.float32(self.radio.subcarriers)
        half_m = (self.ue_m[slots + 1] - self.ue_m[slots]).astype(np.float32)[..., None] / 2
        power = np.zeros((len(slots), weights.shape[1], gains.shape[2]), np.float32)
        for ends, moved_m in (slots, half_m), (slots + 1, -half_m):
            cycles = (self.rays.arrival[ends] @ moved_m)[..., 0] * np.float32(self._cycles_per_m)
            correlation = over_band[ends] * np.sinc(cycles[:, :, None] - cycles[:, None])
            at_middle = weights[ends] * _phasor(cycles / 2)[:, None, None]
            for ue_beam, port in np.ndindex(weights.shape[1:3]):
                parts = (at_middle[:, ue_beam, port, :, None] * gains[ends]).view(np.float32)
                squares = np.einsum("srp,srp->sp", parts, correlation @ parts)
                power[:, ue_beam] += squares[:, ::2] + squares[:, 1::2]
        return np.maximum(power / 2, 0)

    @property
    def _cycles_per_m(self) -> float:
        return self.radio.carrier_hz / SPEED_OF_LIGHT_MPS

    @cached_property
    def _at_mast(self) -> _AtMast:
        departure = self.rays.departure
        gain = np.moveaxis(self.rays.gain, (2, 3), (1, 0))[:, :, None, ..., None]
        u, element, v = self.panels.view(departure)
        vertical, horizontal = self.panels.fields(departure)
        coupling = gain[0] * vertical + gain[1] * horizontal
        return _AtMast(u, v, element, coupling.reshape(-1, *u.shape))

    def _gains(self, sector: int) -> np.ndarray:
        """[slot, ray, beam]"""
        u, v, element = (values[..., sector] for values in self._at_mast[:3])
        return self.codebook.joined(self.codebook.parts(u, element, v))

    def _weights(self, sector: int) -> np.ndarray:
        """[slot, ue beam, port, ray] all of a ray's response on the carrier but the base station's beam."""
        ray = _phasor(-self.rays.length_m * self._cycles_per_m) * np.sqrt(self.passing)
        coupling = self._at_mast.coupling[..., sector].swapaxes(0, 1)
        return (self.ue_gains * ray[:, None])[:, :, None] * coupling[:, None]

    @cached_property
    def _waves(self) -> np.ndarray:
        """[slot, subcarrier, ray] each delay's phase. The UE's timing follows its distance from the mast."""
        count, spacing_hz = self.radio.subcarriers, self.radio.subcarrier_spacing_hz
        delay_s = (self.rays.length_m - self.rays.distance_m[:, None]) / SPEED_OF_LIGHT_MPS
        steps = np.arange(count, dtype=np.float32)[:, None] - (count - 1) / 2
        return _phasor(steps * (-spacing_hz * delay_s).astype(np.float32)[:, None])


class TracedBatch:
    """A `Batch`, whose links are taken one by one."""

    def __init__(self, links: Sequence[TracedLink], sector: int) -> None:
        self._links, self._sector = links, sector

    def sound(self, slots: int, noise_keys: np.ndarray, keeps_response: bool) -> Sounding:
        return sound(np.array([link.response(self._sector, slots) for link in self._links]), noise_keys)

    def subband_power(self, slots: int) -> np.ndarray:
        return np.array([link.subband_power(self._sector, slots) for link in self._links])

    def slot_mean_power(self, present: np.ndarray, best: np.ndarray) -> np.ndarray:
        first = self._links[0]
        power = np.zeros((*present.shape, first.ue_gains.shape[1], first.radio.beams), np.float32)
        for link, own, slots in zip(self._links, power, present, strict=True):
            own[slots] = link.slot_mean_power(self._sector, slots.nonzero()[0])
        return power


def _phasor(cycles: np.ndarray) -> np.ndarray:
    phase_rad = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32, copy=False)
    phasor = np.empty(cycles.shape, np.complex64)
    phasor.real, phasor.imag = np.cos(phase_rad), np.sin(phase_rad)
    return phasor
