"""One UE and one site over a block of slots: its paths, and their mean powers in the beams."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from twin.channel.paths import SPEED_OF_LIGHT_MPS
from twin.channel.scattering import Scattering
from twin.radio.codebook import Codebook
from twin.radio.panel import Panels
from twin.scenario.physics import RadioSettings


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

    @property
    def cycles_per_m(self) -> float:
        return self.radio.carrier_hz / SPEED_OF_LIGHT_MPS

    @property
    def has_direct(self) -> bool:
        return bool(np.count_nonzero(self.direct_power))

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
            part.add_mean_power(total)
        return total


def direct_gains(path_m: np.ndarray, panels: Panels, codebook: Codebook) -> np.ndarray:
    """[..., sector, part] eq. (7.5-29) without its phase, for paths [..., 3] from the mast to the UE."""
    return codebook.parts(*panels.view(path_m))


def direct_phasor(path_m: np.ndarray, cycles_per_m: float) -> np.ndarray:
    """[..., 2] real and imaginary."""
    cycles = unit_vectors(path_m)[1] * cycles_per_m
    phase_rad = (2 * np.pi * (np.rint(cycles) - cycles)).astype(np.float32)
    return np.concatenate([np.cos(phase_rad), np.sin(phase_rad)], axis=-1)


def unit_vectors(path_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions [..., 3] and lengths [..., 1]."""
    length_m = np.maximum(np.sqrt(np.vecdot(path_m, path_m))[..., None], 1e-6)
    return (path_m / length_m).astype(np.float32), length_m
