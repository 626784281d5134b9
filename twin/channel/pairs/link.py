"""One UE and one site over a block of slots, through the antennas at both ends.

A port is one polarisation at each end, and a beam pair's power is the sum over its ports. The beams' gains
are real at both ends, so only the ports' coupling to a ray is complex.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from twin.channel.paths import SPEED_OF_LIGHT_MPS, Paths
from twin.channel.synthesis import BeamSpace, Link, Scattering, unfold, unit_vectors
from twin.radio.codebook import Codebook
from twin.radio.handset import Handset
from twin.radio.panel import Panels
from twin.radio.sounding import SUBBANDS
from twin.scenario.physics import RadioSettings

_KNOT_TURN_DEG = 3.0
"""Mean powers are interpolated over turns of up to this, for a UE with 8 beams."""
_SHADE_SLOTS = 4
_ROWS_AT_ONCE = 128
"""Of slots x UE beams x ports x 2, so that the taps stay in the cache."""


class PolarisedSpace(BeamSpace):
    """The rays' gains hold the power of all ports, and `coupling` shares it out."""

    def __init__(
        self, paths: Paths, panels: Panels, codebook: Codebook, radio: RadioSettings, handset: Handset
    ) -> None:
        super().__init__(paths, panels, codebook, radio)
        assert paths.polarisation is not None
        self._panels, self._matrix = panels, paths.polarisation[: handset.polarisations]
        self._v = panels.height(paths.departure)
        self._norm = _norm(self._matrix, panels.fields(paths.departure))
        self._amplitude *= self._norm
        self._coupling: dict[int, np.ndarray] = {}

    def coupling(self, sector: int) -> np.ndarray:
        """[port, ray] complex, of unit power over the ports: the product of matrices in eq. (7.5-22)."""
        if sector not in self._coupling:
            vertical, horizontal = self._panels.fields(self.paths.departure)[..., sector]
            coupling = self._matrix[:, :1] * vertical + self._matrix[:, 1:] * horizontal
            self._coupling[sector] = coupling.reshape(-1, coupling.shape[-1]) / self._norm[:, sector]
        return self._coupling[sector]


def direct_coupling(path_m: np.ndarray, panels: Panels, handset: Handset) -> np.ndarray:
    """[..., sector, port] for paths [..., 3] from the mast. Eq. (7.5-29) has the matrix diag(1, -1)."""
    fields = panels.fields(unit_vectors(path_m)[0])
    fields[1] *= -1
    return np.moveaxis(fields[: handset.polarisations].reshape(-1, *fields.shape[2:]), 0, -1)


@dataclass(frozen=True)
class PairLink(Link):
    """`direct` holds only the base station's gains. The scattering is of `PolarisedSpace`s."""

    handset: Handset
    bearing_deg: float
    """In the first slot."""
    direct_coupling: np.ndarray
    """[slot, sector, port]"""

    def ue_gains(self, part: Scattering, times: np.ndarray) -> np.ndarray:
        """[time, ue beam, ray] at times in slots. The rays arrive as they do at the paths' anchor."""
        times = times if self.handset.turn_deg else times[:1]
        gains = self.handset.gains(part.beams.paths.source_m.T, self._bearings_deg(times)[:, None])
        return np.ascontiguousarray(gains.swapaxes(1, 2))

    def direct_ue_gains(self, point_m: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[time, ue beam] with the UE at `point_m` [time, 3]."""
        arrival = ((0, 0, self.mast_m) - point_m).astype(np.float32)
        return self.handset.gains(arrival, self._bearings_deg(times))

    def coupling(self, part: Scattering, sector: int) -> np.ndarray:
        assert isinstance(part.beams, PolarisedSpace)
        return part.beams.coupling(sector)

    def mean_power(self) -> np.ndarray:
        """[slot, ue beam, sector, beam], less the axis of a lone UE beam: the mean over the rays' phases."""
        slots, sectors, beams = self.direct.shape
        total = np.zeros((slots, self.handset.beams, sectors, beams), np.float32)
        if self.direct_power.any():
            at_mast = self.direct**2 * np.sum(self.direct_coupling**2, axis=-1, keepdims=True)
            np.multiply(self._direct_ue_gains[..., None, None] ** 2, at_mast[:, None], out=total)
        for part in self.scattering:
            total += self._scattered_power(part) if self.handset.has_panels else part.mean_power()[:, None]
        return total if self.handset.beams > 1 else total[:, 0]

    def subband_power(self, sector: int, slots: int) -> np.ndarray:
        """[slot, ue beam, subband, beam] at the start of each of the first slots, without noise."""
        ports, subcarriers = self.direct_coupling.shape[-1], self.radio.subcarriers
        power = np.concatenate([_fold(sums, ports, subcarriers) for sums in self._sums(sector, slots)])
        return power.reshape(slots, self.handset.beams, SUBBANDS, -1)

    def response(self, sector: int) -> np.ndarray:
        """[slot x ue beam x port, subcarrier, beam] eq. (7.5-30), seen through the beams."""
        each = (unfold(sums, self.radio.subcarriers) for sums in self._sums(sector, len(self.direct)))
        return np.concatenate(list(each)).view(np.complex64)

    def _bearings_deg(self, times: np.ndarray) -> np.ndarray:
        return (self.bearing_deg + self.handset.turn_deg * times) % 360

    @cached_property
    def _direct_ue_gains(self) -> np.ndarray:
        return self.direct_ue_gains(self.point_m, np.arange(len(self.point_m)))

    def _scattered_power(self, part: Scattering) -> np.ndarray:
        """As `mean_power`, from knots between which the UE hardly turns and the shade hardly moves."""
        slots = np.arange(len(part.power))
        turn_deg = abs(self.handset.turn_deg) * self.handset.beams / 8
        longest = np.inf if part.shade is None else _SHADE_SLOTS
        stride = max(1, np.floor(min(longest, _KNOT_TURN_DEG / turn_deg if turn_deg else np.inf)))
        knots = np.arange(0, slots[-1] + stride, stride) if stride < np.inf else np.zeros(1)
        weights = part.power[:, None] * np.maximum(0, 1 - np.abs(slots[:, None] - knots) / stride)
        used = weights.any(axis=0)
        ray_power = self.ue_gains(part, knots[used]) ** 2
        if part.shade is not None:
            # The shade is known only where the paths have power.
            live = np.flatnonzero(part.power)
            nearest = live[np.abs(live[:, None] - knots[used]).argmin(axis=0)]
            ray_power = ray_power * (part.shade.interpolation[nearest] @ part.shade.passing)[:, None]
        at_knots = part.beams.mean_power(ray_power.reshape(-1, ray_power.shape[-1]))
        power = weights[:, used].astype(np.float32) @ at_knots.reshape(len(ray_power), -1)
        return power.reshape(len(slots), -1, *at_knots.shape[1:])

    def _sums(self, sector: int, slots: int) -> Iterator[np.ndarray]:
        """For a few slots at a time, what `unfold` takes, with a row for each slot, UE beam and port."""
        waves, places = self.tap_waves()
        direct = (
            self._direct_ue_gains[:, :, None, None]
            * self.direct_coupling[:, None, sector, :, None]
            * self.direct_phasor[:, None, None]
        ).reshape(len(self.direct), -1, 1)
        parts = []
        for part in self.scattering:
            first, phasors = part.phasors(self.point_m, self.radio.carrier_hz / SPEED_OF_LIGHT_MPS)
            ue_gains = self.ue_gains(part, first + np.arange(len(phasors)))
            coupling = self.coupling(part, sector)
            parts.append((part.beams, first, phasors, ue_gains, np.stack([coupling.real, coupling.imag], 1)))
        rows, beams = direct.shape[1], self.direct.shape[-1]
        at_once = max(1, _ROWS_AT_ONCE // rows)
        for start in range(0, slots, at_once):
            stop = min(start + at_once, slots)
            taps = np.empty((waves.shape[1], (stop - start) * rows, beams), np.float32)
            taps[0] = (direct[start:stop] * self.direct[start:stop, sector, None]).reshape(-1, beams)
            for place, (space, first, phasors, ue_gains, coupling) in zip(places, parts, strict=True):
                weights = _weights(phasors, ue_gains, coupling, start - first, stop - first)
                space.sum_rays(sector, weights, taps[place])
            yield (waves @ taps.reshape(len(taps), -1)).reshape(2, len(waves) // 2, -1, 2, beams)


@numba.njit(cache=True, nogil=True)
def _norm(matrix: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """[ray, sector] the root of the power that all ports take from a ray; never quite zero."""
    _, polarisations, rays, sectors = fields.shape
    power = np.full((rays, sectors), 1e-20, np.float32)
    for at_ue in range(len(matrix)):
        for at_mast in range(polarisations):
            for ray in range(rays):
                vertical, horizontal = matrix[at_ue, 0, ray], matrix[at_ue, 1, ray]
                for sector in range(sectors):
                    upright, level = fields[0, at_mast, ray, sector], fields[1, at_mast, ray, sector]
                    real = vertical.real * upright + horizontal.real * level
                    imaginary = vertical.imag * upright + horizontal.imag * level
                    power[ray, sector] += real * real + imaginary * imaginary
    return np.sqrt(power)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _weights(
    phasors: np.ndarray, ue_gains: np.ndarray, coupling: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """[slot x ue beam x port x 2, ray] zero in slots that `phasors` lacks. One gain may stand for all."""
    (_, ue_beams, rays), ports = ue_gains.shape, len(coupling)
    weights = np.empty((stop - start, ue_beams, ports, 2, rays), np.float32)
    real, imaginary = np.empty(rays, np.float32), np.empty(rays, np.float32)
    for slot in range(start, stop):
        if not 0 <= slot < len(phasors):
            weights[slot - start] = 0
            continue
        phasor, gains = phasors[slot], ue_gains[min(slot, len(ue_gains) - 1)]
        for port in range(ports):
            factor = coupling[port]
            for ray in range(rays):
                real[ray] = phasor[0, ray] * factor[0, ray] - phasor[1, ray] * factor[1, ray]
                imaginary[ray] = phasor[0, ray] * factor[1, ray] + phasor[1, ray] * factor[0, ray]
            for ue_beam in range(ue_beams):
                weight = weights[slot - start, ue_beam, port]
                for ray in range(rays):
                    weight[0, ray] = gains[ue_beam, ray] * real[ray]
                for ray in range(rays):
                    weight[1, ray] = gains[ue_beam, ray] * imaginary[ray]
    return weights.reshape(-1, rays)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _fold(sums: np.ndarray, ports: int, subcarriers: int) -> np.ndarray:
    """[row, subband, beam] the power of what `unfold` would give, summed over each row's ports."""
    _, half, rows, _, beams = sums.shape
    width = rows * 2 * beams
    flat = sums.reshape(2, half, width)
    # One long loop is quickest, though every other run of beams in it joins two rows and is not used.
    total = np.zeros((SUBBANDS, width - beams), np.float32)
    for step in range(half):
        above, below = subcarriers - half + step, half - 1 - step
        upper, lower = total[above * SUBBANDS // subcarriers], total[below * SUBBANDS // subcarriers]
        cosine, sine = flat[0, step], flat[1, step]
        cosine_imaginary, sine_imaginary = cosine[beams:], sine[beams:]
        for place in range(width - beams):
            real, imaginary = cosine[place] + sine_imaginary[place], cosine_imaginary[place] - sine[place]
            upper[place] += real * real + imaginary * imaginary
        for place in range(width - beams if below < above else 0):
            real, imaginary = cosine[place] - sine_imaginary[place], cosine_imaginary[place] + sine[place]
            lower[place] += real * real + imaginary * imaginary
    power = np.zeros((rows // ports, SUBBANDS, beams), np.float32)
    scale = np.float32(SUBBANDS / subcarriers)
    for row in range(rows):
        for band in range(SUBBANDS):
            for beam in range(beams):
                power[row // ports, band, beam] += scale * total[band, 2 * row * beams + beam]
    return power
