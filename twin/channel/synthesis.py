"""One UE and one site over a block of slots: from rays to beam powers and frequency responses.

Beam gains are real and the subcarriers lie symmetrically about the carrier, so all matrix products are real.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from math import factorial
from typing import Self

import numba
import numpy as np

from twin.channel.blockage import Shade
from twin.channel.paths import SPEED_OF_LIGHT_MPS, Paths
from twin.radio.codebook import Codebook
from twin.radio.panel import Panels
from twin.scenario.physics import RadioSettings


class BeamSpace:
    """Paths as the sectors of their site see them."""

    def __init__(self, paths: Paths, panels: Panels, codebook: Codebook, radio: RadioSettings) -> None:
        self.paths, self._codebook, self._radio = paths, codebook, radio
        self._u, element = panels.view(paths.departure)
        self._amplitude = element * paths.amplitude[:, None]
        self._v: np.ndarray | None = None
        self._gains: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def mean_power(self, ray_power: np.ndarray) -> np.ndarray:
        """[case, sector, beam] when each ray's power is scaled by `ray_power` [case, ray]."""
        squares = self._codebook.parts(self._u, self._amplitude, self._v)
        squares *= squares
        total = ray_power @ squares.reshape(len(squares), -1)
        return self._codebook.joined_power(total.reshape(-1, *squares.shape[1:]))

    @cached_property
    def unblocked_power(self) -> np.ndarray:
        return self.mean_power(np.ones((1, len(self._u)), np.float32))

    @cached_property
    def delay_waves(self) -> np.ndarray:
        """[2 x subcarrier, tap] cosines, then sines, of the delays' phases on the upper half of the band."""
        count, spacing_hz = self._radio.subcarriers, self._radio.subcarrier_spacing_hz
        offset_hz = (np.arange(count // 2, count) - (count - 1) / 2) * spacing_hz
        cycles = np.outer(offset_hz, self.paths.delay_s)
        phase_rad = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
        return np.concatenate([np.cos(phase_rad), np.sin(phase_rad)])

    def strongest_source_m(self, sector: int) -> np.ndarray:
        """[3] of the ray that brings the most to the best beam."""
        power = self._codebook.joined_power(self.gains(sector) ** 2)
        return self.paths.source_m[:, power[:, power.sum(axis=0).argmax()].argmax()]

    def gains(self, sector: int) -> np.ndarray:
        """[ray, part] each ray's response, without its phase."""
        v = None if self._v is None else self._v[:, sector]
        return self._codebook.parts(self._u[:, sector], self._amplitude[:, sector], v)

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


@dataclass(frozen=True)
class Scattering:
    """One set of paths' part in a link."""

    beams: BeamSpace
    power: np.ndarray
    """[slot] of all its rays, before blockage."""
    shade: Shade | None

    def mean_power(self) -> np.ndarray:
        """[slot, sector, beam]"""
        if self.shade is None:
            return self.power[:, None, None] * self.beams.unblocked_power
        at_knots = self.beams.mean_power(self.shade.passing)
        weights = self.power[:, None] * self.shade.interpolation
        return (weights @ at_knots.reshape(len(at_knots), -1)).reshape(-1, *at_knots.shape[1:])

    def phasors(self, point_m: np.ndarray, cycles_per_m: float) -> tuple[int, np.ndarray]:
        """The first slot in which the paths have power, and [slot, 2, ray] from there to the last."""
        paths, live = self.beams.paths, self.power.nonzero()[0]
        first, end = live[0], live[-1] + 1
        phasors = _drift(
            paths.source_m,
            paths.phase_cycles,
            (point_m[first:end] - paths.anchor_m).astype(np.float32),
            np.float32(cycles_per_m),
            np.sqrt(self.power[first:end]),
        )
        if self.shade is not None:
            phasors *= np.sqrt(self.shade.interpolation[first:end] @ self.shade.passing)[:, None]
        return first, phasors

    def fill(self, taps: np.ndarray, sector: int, point_m: np.ndarray, cycles_per_m: float) -> None:
        """Write `taps` [tap, 2 x slot, part], real and imaginary in turn, where the paths have power."""
        first, phasors = self.phasors(point_m, cycles_per_m)
        rows = 2 * len(phasors)
        self.beams.sum_rays(sector, phasors.reshape(rows, -1), taps[:, 2 * first : 2 * first + rows])


@dataclass(frozen=True)
class Link:
    radio: RadioSettings
    codebook: Codebook
    panels: Panels
    mast_m: float
    point_m: np.ndarray
    """[slot, 3] the UE, from the foot of the mast."""
    los_progress: np.ndarray
    """[slot] the powers follow its `smooth_step` as the link goes from NLOS to LOS."""
    direct_power: np.ndarray
    """[slot]"""
    direct: np.ndarray
    """[slot, sector, part] response to the direct path, without its phase."""
    direct_phasor: np.ndarray
    """[slot, 2] real and imaginary."""
    scattering: list[Scattering]
    direct_passing: np.ndarray | None = field(default=None, kw_only=True)
    """[slot] the share of the direct path's power that the blockers have left in it."""

    def unblocked(self) -> Self:
        """The same link with no mover in the way."""
        gain = np.ones(1) if self.direct_passing is None else 1 / np.maximum(self.direct_passing, 1e-20)
        return replace(
            self,
            direct_power=self.direct_power * gain,
            direct=self.direct * np.sqrt(gain, dtype=np.float32)[:, None, None],
            scattering=[replace(part, shade=None) for part in self.scattering],
            direct_passing=None,
        )

    def strongest_route(self, sector: int) -> np.ndarray:
        """[slot, 2, 3] the ends of the direct path or, in NLOS, of the strongest ray, from the UE's feet."""
        to_source_m = (0, 0, self.mast_m) - self.point_m
        if self.scattering:
            sources_m = np.array([part.beams.strongest_source_m(sector) for part in self.scattering])
            strongest = np.argmax([part.power for part in self.scattering], axis=0)
            to_source_m = np.where(self.los_progress[:, None] > 0.5, to_source_m, sources_m[strongest])
        ue_m = self.point_m * (0, 0, 1)
        return np.stack([ue_m, ue_m + to_source_m], axis=1)

    def mean_power(self) -> np.ndarray:
        """[slot, sector, beam] the expectation over the rays' phases."""
        total = self.codebook.joined_power(self.direct**2)
        for part in self.scattering:
            total += part.mean_power()
        return total

    def response(self, sector: int) -> np.ndarray:
        """[slot, subcarrier, beam] eq. (7.5-30), seen through the beams."""
        slots, _, parts = self.direct.shape
        waves, places = self.tap_waves()
        taps = np.zeros((waves.shape[1], 2 * slots, parts), np.float32)
        taps[0] = (self.direct_phasor[..., None] * self.direct[:, sector, None]).reshape(-1, parts)
        for part, place in zip(self.scattering, places, strict=True):
            part.fill(taps[place], sector, self.point_m, self.radio.carrier_hz / SPEED_OF_LIGHT_MPS)
        sums = (waves @ taps.reshape(len(taps), -1)).reshape(2, -1, slots, 2, parts)
        return self.codebook.joined(unfold(sums, self.radio.subcarriers).view(np.complex64))

    def tap_waves(self) -> tuple[np.ndarray, list[slice]]:
        """`delay_waves` of the direct path and then of all scattering, and where each part's taps are."""
        undelayed = np.zeros((2, (self.radio.subcarriers + 1) // 2), np.float32)
        undelayed[0] = 1
        waves = [undelayed.reshape(-1, 1), *(part.beams.delay_waves for part in self.scattering)]
        edges = accumulate(each.shape[1] for each in waves)
        return np.concatenate(waves, axis=1), [slice(*ends) for ends in pairwise(edges)]


def direct_path(
    path_m: np.ndarray, power: np.ndarray, panels: Panels, codebook: Codebook, carrier_hz: float
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. (7.5-29) for paths [..., 3] from the mast to the UE, as `Link.direct` and `Link.direct_phasor`."""
    direction, length_m = unit_vectors(path_m)
    u, element = panels.view(direction)
    phasor = np.exp(-2j * np.pi * length_m * carrier_hz / SPEED_OF_LIGHT_MPS).astype(np.complex64)
    gain = codebook.parts(u, np.sqrt(power)[..., None] * element, panels.height(direction))
    return gain, phasor.view(np.float32)


def unit_vectors(path_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions [..., 3] and lengths [..., 1]."""
    length_m = np.maximum(np.linalg.norm(path_m, axis=-1, keepdims=True), 1e-6)
    return (path_m / length_m).astype(np.float32), length_m


# Taylor series of sin(pi x) and cos(pi x), right to 3e-5 up to x = 1/2. Unlike the library's, they vectorise.
_SINE = tuple(np.float32((-1) ** n * np.pi ** (2 * n + 1) / factorial(2 * n + 1)) for n in range(5))
_COSINE = tuple(np.float32((-1) ** n * np.pi ** (2 * n) / factorial(2 * n)) for n in range(5))


@numba.njit(inline="always")
def ray_phasor(
    source_m: tuple, phase_cycles: float, x: float, y: float, cycles_per_m: np.float32, scale: float
) -> tuple[float, float]:
    """A ray's phasor, turned by its change of length once the UE has moved by (x, y): the Doppler shift."""
    east, north, up = source_m
    squared = east * east + north * north + up * up
    # The difference of two square roots, in a form that keeps its digits.
    growth = x * (x - east - east) + y * (y - north - north)
    longer_m = growth / (np.sqrt(abs(squared + growth)) + np.sqrt(squared))
    cycles = phase_cycles - longer_m * cycles_per_m
    cycles -= np.rint(cycles)
    q = cycles * cycles
    sine = cycles * (_SINE[0] + q * (_SINE[1] + q * (_SINE[2] + q * (_SINE[3] + q * _SINE[4]))))
    cosine = _COSINE[0] + q * (_COSINE[1] + q * (_COSINE[2] + q * (_COSINE[3] + q * _COSINE[4])))
    return scale * (cosine * cosine - sine * sine), scale * (cosine + cosine) * sine


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _drift(
    source_m: np.ndarray,
    phase_cycles: np.ndarray,
    moved_m: np.ndarray,
    cycles_per_m: np.float32,
    amplitude: np.ndarray,
) -> np.ndarray:
    """[slot, 2, ray] real and imaginary."""
    phasors = np.empty((len(moved_m), 2, len(phase_cycles)), np.float32)
    for slot in range(len(moved_m)):
        x, y, scale = moved_m[slot, 0], moved_m[slot, 1], amplitude[slot]
        for ray in range(len(phase_cycles)):
            source = source_m[0, ray], source_m[1, ray], source_m[2, ray]
            phasors[slot, 0, ray], phasors[slot, 1, ray] = ray_phasor(
                source, phase_cycles[ray], x, y, cycles_per_m, scale
            )
    return phasors


@numba.njit(cache=True, nogil=True)
def unfold(sums: np.ndarray, subcarriers: int) -> np.ndarray:
    """From the cosine and sine sums [2, subcarrier, slot, 2, part] to [slot, subcarrier, part x 2].

    The response is C - jS above the carrier, and C + jS as far below it.
    """
    _, half, slots, _, parts = sums.shape
    response = np.empty((slots, subcarriers, 2 * parts), np.float32)
    for slot in range(slots):
        for step in range(half):
            cosine, sine = sums[0, step, slot], sums[1, step, slot]
            above, below = response[slot, subcarriers - half + step], response[slot, half - 1 - step]
            for part in range(parts):
                above[2 * part] = cosine[0, part] + sine[1, part]
                above[2 * part + 1] = cosine[1, part] - sine[0, part]
            for part in range(parts):
                below[2 * part] = cosine[0, part] - sine[1, part]
                below[2 * part + 1] = cosine[1, part] + sine[0, part]
    return response
