"""One UE and one site over a block of slots, through the antennas at both ends.

A port is one polarisation at each end, and a beam pair's power is the sum over its ports. The beams' gains
are real at both ends, so only the ports' coupling to a ray is complex.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from twin.channel.pairs.kernels import coupled_amplitude, drift, fold_power, ray_weights
from twin.channel.paths import Paths
from twin.channel.response import delay_waves
from twin.channel.scattering import BeamSpace, Scattering
from twin.channel.synthesis import Link, unit_vectors
from twin.radio.codebook import Codebook
from twin.radio.handset import Handset
from twin.radio.panel import Panels
from twin.radio.sounding import SUBBANDS

_KNOT_TURN_DEG = 3.0
"""Mean powers are interpolated over turns of up to this, for a UE with 8 beams."""
_SHADE_SLOTS = 4
_ROWS_AT_ONCE = 64
"""Of slots x UE beams x ports x 2, so that the taps stay in the cache."""
_LOST_SHARE = 1e-3
"""The most of a tap's power that a sub-band may lose to each mode that is left out."""


class PolarisedSpace(BeamSpace):
    """The rays' gains hold the power of all ports, and `coupling` shares it out."""

    def __init__(
        self, paths: Paths, view: np.ndarray, codebook: Codebook, panels: Panels, handset: Handset
    ) -> None:
        super().__init__(paths, view, codebook)
        assert paths.polarisation is not None
        self._panels, self._matrix = panels, paths.polarisation[: handset.polarisations]
        self._norm = coupled_amplitude(self._matrix, panels.fields(paths.departure))
        self.view[1] *= self._norm
        self._coupling: dict[int, np.ndarray] = {}
        self._gains: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def coupling(self, sector: int) -> np.ndarray:
        """[port, ray] complex, of unit power over the ports: the product of matrices in eq. (7.5-22)."""
        if sector not in self._coupling:
            vertical, horizontal = self._panels.fields(self.paths.departure)[..., sector]
            coupling = self._matrix[:, :1] * vertical + self._matrix[:, 1:] * horizontal
            self._coupling[sector] = coupling.reshape(-1, coupling.shape[-1]) / self._norm[:, sector]
        return self._coupling[sector]

    def sum_rays(self, sector: int, weights: np.ndarray, taps: np.ndarray) -> None:
        """Fill `taps` [tap, row, part] with each tap's sum over its rays, under `weights` [row, ray]."""
        clusters, taps_each, rays = self.paths.subclusters.shape
        split_taps = clusters * taps_each
        if sector not in self._gains:
            parts = self.gains(sector)
            parts = parts.reshape(-1, rays, parts.shape[1])
            self._gains[sector] = parts[:clusters, None] * self.paths.subclusters[..., None], parts[clusters:]
        split, whole = self._gains[sector]
        by_cluster = weights.reshape(len(weights), -1, rays).swapaxes(0, 1)
        taps[:split_taps] = (by_cluster[:clusters, None] @ split).reshape(split_taps, *taps.shape[1:])
        np.matmul(by_cluster[clusters:], whole, out=taps[split_taps:])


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
        return _polarised(part).coupling(sector)

    def ray_coupling(self, sector: int) -> np.ndarray:
        """[port, ray] of all scattered rays."""
        none = np.zeros((self.direct_coupling.shape[-1], 0), np.complex64)
        return np.hstack([none, *(self.coupling(part, sector) for part in self.scattering)])

    def mean_power(self) -> np.ndarray:
        """[slot, ue beam, sector, beam], less the axis of a lone UE beam: the mean over the rays' phases."""
        slots, sectors, beams = self.direct.shape
        total = np.zeros((slots, self.handset.beams, sectors, beams), np.float32)
        if self.has_direct:
            at_mast = self.direct**2 * np.sum(self.direct_coupling**2, axis=-1, keepdims=True)
            np.multiply(self._direct_ue_gains[..., None, None] ** 2, at_mast[:, None], out=total)
        for part in self.scattering:
            if self.handset.has_panels:
                total += self._scattered_power(part)
            else:
                part.add_mean_power(total[:, 0])
        return total if self.handset.beams > 1 else total[:, 0]

    def subband_power(self, sector: int, slots: int) -> np.ndarray:
        """[slot, ue beam, subband, beam] at the start of each of the first slots, without noise."""
        ports, (waves, modes) = self.direct_coupling.shape[-1], self._modes
        shape = 2, len(waves) // 2, -1, 2, self.radio.beams
        sums = ((waves @ taps.reshape(len(taps), -1)).reshape(shape) for taps in self._taps(sector, slots))
        power = np.concatenate([fold_power(each, ports, modes) for each in sums])
        return power.reshape(slots, self.handset.beams, SUBBANDS, -1)

    @cached_property
    def _modes(self) -> tuple[np.ndarray, int]:
        """[2 x subcarrier, tap] `delay_waves` of fewer subcarriers, and their number.

        The delays excite only a few modes of a sub-band, which hold its power. Equal sub-bands share them.
        """
        subcarriers = self.radio.subcarriers
        delay_s = np.concatenate([[0.0], *(part.beams.paths.delay_s for part in self.scattering)])
        waves = delay_waves(delay_s, subcarriers, self.radio.subcarrier_spacing_hz).T
        width, rest = divmod(subcarriers, SUBBANDS)
        if rest:
            return waves, subcarriers
        cosine, sine = waves.reshape(2, SUBBANDS // 2, width, -1)
        bands = cosine + 1j * sine
        strength, modes = np.linalg.eigh(bands[0] @ bands[0].conj().T)
        modes = modes[:, strength > _LOST_SHARE * width]
        bands = modes.conj().T @ bands * (modes.shape[1] / width) ** 0.5
        return np.stack([bands.real, bands.imag]).reshape(-1, waves.shape[1]), SUBBANDS * modes.shape[1]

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

    def _phasors(self, part: Scattering) -> tuple[int, np.ndarray]:
        """The first slot in which the paths have power, and [slot, 2, ray] from there to the last."""
        paths, shade = part.beams.paths, part.shade
        first, phasors = drift(
            paths.source_m, paths.phase_cycles, paths.anchor_m, self.point_m, self.cycles_per_m, part.power
        )
        if shade is not None:
            phasors *= np.sqrt(shade.interpolation[first : first + len(phasors)] @ shade.passing)[:, None]
        return first, phasors

    def _taps(self, sector: int, slots: int) -> Iterator[np.ndarray]:
        """[tap, slot x ue beam x port x 2, beam] real and imaginary in turn, for a few slots at a time."""
        edges = list(accumulate((len(part.beams.paths.delay_s) for part in self.scattering), initial=1))
        places = [slice(*ends) for ends in pairwise(edges)]
        direct = (
            self._direct_ue_gains[:, :, None, None]
            * self.direct_coupling[:, None, sector, :, None]
            * self.direct_phasor[:, None, None]
        ).reshape(len(self.direct), -1, 1)
        parts = []
        for part in self.scattering:
            first, phasors = self._phasors(part)
            ue_gains = self.ue_gains(part, first + np.arange(len(phasors)))
            coupling = self.coupling(part, sector)
            parts.append(
                (_polarised(part), first, phasors, ue_gains, np.stack([coupling.real, coupling.imag], 1))
            )
        rows, beams = direct.shape[1], self.direct.shape[-1]
        at_once = max(1, _ROWS_AT_ONCE // rows)
        for start in range(0, slots, at_once):
            stop = min(start + at_once, slots)
            taps = np.empty((edges[-1], (stop - start) * rows, beams), np.float32)
            taps[0] = (direct[start:stop] * self.direct[start:stop, sector, None]).reshape(-1, beams)
            for place, (space, first, phasors, ue_gains, coupling) in zip(places, parts, strict=True):
                weights = ray_weights(phasors, ue_gains, coupling, start - first, stop - first)
                space.sum_rays(sector, weights, taps[place])
            yield taps


def _polarised(part: Scattering) -> PolarisedSpace:
    assert isinstance(part.beams, PolarisedSpace)
    return part.beams
