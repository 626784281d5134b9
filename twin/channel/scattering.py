"""A set of scattered rays, as a site's beams see it and as it fades along a track."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.channel.band import delay_waves
from twin.channel.blockage import Shade
from twin.channel.paths import Paths
from twin.channel.phasors import drift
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
        self._gains: dict[int, np.ndarray] = {}
        self._split_gains: dict[int, np.ndarray] = {}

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
        return delay_waves(self.paths.delay_s, self._radio.subcarriers, self._radio.subcarrier_spacing_hz)

    def strongest_source_m(self, sector: int) -> np.ndarray:
        """[3] of the ray that brings the most to the best beam."""
        power = self._codebook.joined_power(self.gains(sector) ** 2)
        return self.paths.source_m[:, power[:, power.sum(axis=0).argmax()].argmax()]

    def gains(self, sector: int) -> np.ndarray:
        """[ray, part] each ray's response, without its phase."""
        if sector not in self._gains:
            v = None if self._v is None else self._v[:, sector]
            self._gains[sector] = self._codebook.parts(self._u[:, sector], self._amplitude[:, sector], v)
        return self._gains[sector]

    def sum_rays(self, sector: int, weights: np.ndarray, taps: np.ndarray) -> None:
        """Fill `taps` [tap, row, part] with each tap's sum over its rays, under `weights` [row, ray]."""
        (clusters, taps_each, rays), gains = self.paths.subclusters.shape, self.gains(sector)
        gains, split_taps = gains.reshape(-1, rays, gains.shape[1]), clusters * taps_each
        if sector not in self._split_gains:
            self._split_gains[sector] = gains[:clusters, None] * self.paths.subclusters[..., None]
        by_cluster = weights.reshape(len(weights), -1, rays).swapaxes(0, 1)
        np.matmul(
            by_cluster[:clusters, None],
            self._split_gains[sector],
            out=taps[:split_taps].reshape(clusters, taps_each, *taps.shape[1:]),
        )
        np.matmul(by_cluster[clusters:], gains[clusters:], out=taps[split_taps:])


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
        paths = self.beams.paths
        first, phasors = drift(
            paths.source_m, paths.phase_cycles, paths.anchor_m, point_m, cycles_per_m, self.power
        )
        if self.shade is not None:
            phasors *= np.sqrt(self.shade.interpolation[first : first + len(phasors)] @ self.shade.passing)[
                :, None
            ]
        return first, phasors
