"""One UE and one site over a block of slots: from rays to beam powers and frequency responses."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from twin.channel.segments import Segment
from twin.channel.tables import SPEED_OF_LIGHT_MPS
from twin.radio.codebook import Codebook
from twin.radio.panel import Panels
from twin.scenario.physics import RadioSettings

# Rounding a phase to this many steps a turn errs by under a milliradian.
_TURN = 4096
_PHASORS = np.exp(-2j * np.pi * np.arange(_TURN) / _TURN).astype(np.complex64)


class BeamSpace:
    """A segment as the sectors of its site see it."""

    def __init__(self, segment: Segment, panels: Panels, codebook: Codebook, radio: RadioSettings) -> None:
        self.segment, self._codebook, self._radio = segment, codebook, radio
        u, element = panels.view(segment.departure)
        self._u, self._amplitude = u.T, element.T * segment.amplitude
        self._gains: dict[int, np.ndarray] = {}

    def gains(self, sector: int) -> np.ndarray:
        """[ray, beam] complex."""
        if sector not in self._gains:
            self._gains[sector] = self._codebook.response(self._u[sector]) * self._amplitude[sector, :, None]
        return self._gains[sector]

    def mean_power(self, ray_power: np.ndarray) -> np.ndarray:
        """[slot, sector, beam] when each ray's power is scaled by `ray_power` [slot, ray]."""
        squares = self._codebook.response(self._u).view(np.float32) ** 2
        parts = (ray_power * np.abs(self._amplitude[:, None]) ** 2) @ squares
        return (parts[..., ::2] + parts[..., 1::2]).swapaxes(0, 1)

    @cached_property
    def unblocked_power(self) -> np.ndarray:
        return self.mean_power(np.ones((1, len(self.segment.amplitude)), np.float32))

    @cached_property
    def delay_phasors(self) -> np.ndarray:
        """[subcarrier, tap]"""
        count, spacing_hz = self._radio.subcarriers, self._radio.subcarrier_spacing_hz
        offset_hz = (np.arange(count) - (count - 1) / 2) * spacing_hz
        return _phasors(np.outer(offset_hz, self.segment.delay_s))


@dataclass(frozen=True)
class Scattering:
    """A segment's part in a link."""

    beams: BeamSpace
    power: np.ndarray
    """[slot] of all its rays, before blockage."""
    passing: np.ndarray | None
    """[slot, ray] the amplitude that blockers let through."""


@dataclass(frozen=True)
class Link:
    radio: RadioSettings
    point_m: np.ndarray
    """[slot, 3] the UE, from the foot of the mast."""
    direct: np.ndarray
    """[slot, sector, beam] response to the direct path."""
    scattering: list[Scattering]

    def mean_power(self) -> np.ndarray:
        """[slot, sector, beam] the expectation over the rays' phases."""
        total = np.abs(self.direct) ** 2
        for part in self.scattering:
            shape = (
                part.beams.unblocked_power if part.passing is None else part.beams.mean_power(part.passing**2)
            )
            total += part.power[:, None, None] * shape
        return total

    def response(self, sector: int) -> np.ndarray:
        """[slot, subcarrier, beam] eq. (7.5-30), seen through the beams."""
        counts = [len(part.beams.segment.delay_s) for part in self.scattering]
        slots, _, beams = self.direct.shape
        taps = np.empty((1 + sum(counts), slots, beams), np.complex64)
        taps[0] = self.direct[:, sector]
        for part, count, end in zip(self.scattering, counts, 1 + np.cumsum(counts), strict=True):
            segment = part.beams.segment
            drifted = _drift(
                segment.source_m,
                (self.point_m - segment.anchor_m).astype(np.float32),
                np.float32(self.radio.carrier_hz / SPEED_OF_LIGHT_MPS),
                np.sqrt(part.power),
                _PHASORS,
            )
            if part.passing is not None:
                drifted *= part.passing
            by_tap = drifted.reshape(slots, count, -1).swapaxes(0, 1)
            np.matmul(by_tap, part.beams.gains(sector).reshape(count, -1, beams), out=taps[end - count : end])
        undelayed = np.ones((self.radio.subcarriers, 1), np.complex64)
        delays = np.hstack([undelayed, *(part.beams.delay_phasors for part in self.scattering)])
        return delays @ taps.swapaxes(0, 1)


def direct_path(
    path_m: np.ndarray, power: np.ndarray, panels: Panels, codebook: Codebook, carrier_hz: float
) -> np.ndarray:
    """[..., sector, beam] eq. (7.5-29), for paths [..., 3] from the mast to the UE."""
    length_m = np.maximum(np.linalg.norm(path_m, axis=-1), 1e-6)
    u, element = panels.view((path_m / length_m[..., None]).astype(np.float32))
    amplitude = np.sqrt(power, dtype=np.float32) * _phasors(length_m * carrier_hz / SPEED_OF_LIGHT_MPS)
    return codebook.response(u) * (amplitude[..., None] * element)[..., None]


def _phasors(cycles: np.ndarray) -> np.ndarray:
    """exp(-2 pi j cycles)"""
    return _PHASORS[np.rint(cycles * _TURN).astype(np.int64) & (_TURN - 1)]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _drift(
    source_m: np.ndarray, moved_m: np.ndarray, cycles_per_m: float, amplitude: np.ndarray, phasors: np.ndarray
) -> np.ndarray:
    """[slot, ray] the phase that each ray's change of length gives it. Its rate is the Doppler shift."""
    east, north, up = source_m[0], source_m[1], source_m[2]
    rays = len(east)
    squared = east * east + north * north + up * up
    length = np.sqrt(squared)
    steps = np.empty(rays, np.int32)
    drifted = np.zeros((len(moved_m), rays), np.complex64)
    for slot in range(len(moved_m)):
        if amplitude[slot] == 0:
            continue
        x, y = moved_m[slot, 0], moved_m[slot, 1]
        for ray in range(rays):
            # The difference of two square roots, in a form that keeps its digits.
            growth = x * (x - east[ray] - east[ray]) + y * (y - north[ray] - north[ray])
            longer_m = growth / (np.sqrt(abs(squared[ray] + growth)) + length[ray])
            steps[ray] = np.int32(np.rint(longer_m * cycles_per_m * np.float32(_TURN)))
        for ray in range(rays):
            phasor = phasors[np.uint32(steps[ray] & (_TURN - 1))]
            drifted[slot, ray] = complex(phasor.real * amplitude[slot], phasor.imag * amplitude[slot])
    return drifted
