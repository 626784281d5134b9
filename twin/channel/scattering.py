"""A set of scattered rays, as a site's beams see it and as it fades along a track."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.channel.blockage import Shade
from twin.channel.paths import Paths
from twin.kernels import kernel
from twin.radio.codebook import Codebook


class BeamSpace:
    """Paths as the sectors of their site see them."""

    def __init__(self, paths: Paths, view: np.ndarray, codebook: Codebook) -> None:
        """`view` [argument, ray, sector] is what `Codebook.parts` takes."""
        self.paths, self.view, self._codebook = paths, view, codebook

    def mean_power(self, ray_power: np.ndarray) -> np.ndarray:
        """[case, sector, beam] when each ray's power is scaled by `ray_power` [case, ray]."""
        squares = self._codebook.parts(*self.view)
        squares *= squares
        total = ray_power @ squares.reshape(len(squares), -1)
        return self._codebook.joined_power(total.reshape(-1, *squares.shape[1:]))

    @cached_property
    def unblocked_power(self) -> np.ndarray:
        return self.mean_power(np.ones((1, len(self.paths.amplitude)), np.float32))

    def strongest_source_m(self, sector: int) -> np.ndarray:
        """[3] of the ray that brings the most to the best beam."""
        power = self._codebook.joined_power(self.gains(sector) ** 2)
        return self.paths.source_m[:, power[:, power.sum(axis=0).argmax()].argmax()]

    def gains(self, sector: int) -> np.ndarray:
        """[ray, part] each ray's response, without its phase."""
        return self._codebook.parts(*self.view[..., sector])


@dataclass(frozen=True, eq=False)
class Scattering:
    """One set of paths' part in a link."""

    beams: BeamSpace
    power: np.ndarray
    """[slot] of all its rays, before blockage."""
    shade: Shade | None

    def add_mean_power(self, total: np.ndarray) -> None:
        """To `total` [slot, sector, beam]."""
        if self.shade is None:
            _add_scaled(total, self.power, self.beams.unblocked_power)
            return
        at_knots = self.beams.mean_power(self.shade.passing)
        weights = self.power[:, None] * self.shade.interpolation
        total += (weights @ at_knots.reshape(len(at_knots), -1)).reshape(total.shape)

    def ray_power(self) -> np.ndarray:
        """[ray, slot] the factor on each ray's power. Without a shade, one row stands for all."""
        if self.shade is None:
            return self.power[None]
        return self.power * (self.shade.passing.T @ self.shade.interpolation.T)


@kernel
def _add_scaled(total: np.ndarray, scales: np.ndarray, values: np.ndarray) -> None:
    """NumPy takes four times as long to broadcast so few."""
    for slot, scale in enumerate(scales):
        for sector in range(total.shape[1]):
            for beam in range(total.shape[2]):
                total[slot, sector, beam] += scale * values[0, sector, beam]
