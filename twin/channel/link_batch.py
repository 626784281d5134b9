"""Links to one cell, sounded together. What a link gives does not depend on the others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from twin.channel.response import sound_rays
from twin.channel.slot_mean import slot_mean_power
from twin.channel.synthesis import Link
from twin.channel.tap_rays import RayBatch, ray_batch
from twin.radio.sounding import Sounding


class LinkBatch:
    """A `Batch` of the paper's radio."""

    def __init__(self, links: Sequence[Link], sector: int) -> None:
        self._links, self._sector = links, sector

    def sound(self, slots: int, noise_keys: np.ndarray, keeps_response: bool) -> Sounding:
        """Eq. (7.5-30), seen through the beams."""
        links, first = self._links, self._links[0]
        gains = first.codebook.joined(np.array([link.direct[:slots, self._sector] for link in links]))
        phasor = np.array([link.direct_phasor[:slots] for link in links]).view(np.complex64)
        power, response = sound_rays(
            *self._through_port(self._rays, gains * phasor),
            np.array([link.point_m[:slots] for link in links]),
            first.cycles_per_m,
            first.radio.subcarriers,
            first.radio.subcarrier_spacing_hz,
            noise_keys,
            keeps_response,
        )
        return Sounding(power[:, 0], power[:, 1], response.view(np.complex64))

    def subband_power(self, slots: int) -> np.ndarray:
        return self.sound(slots, np.zeros((len(self._links), 0), np.uint64), False).clean[:, :, None]

    def slot_mean_power(self, present: np.ndarray, best: np.ndarray) -> np.ndarray:
        return slot_mean_power(self._links, self._sector, self._rays, present, best)[:, :, None]

    @cached_property
    def _rays(self) -> RayBatch:
        first = self._links[0]
        scattering = [link.scattering for link in self._links]
        return ray_batch(scattering, self._sector, first.codebook, len(first.point_m))

    def _through_port(self, rays: RayBatch, direct: np.ndarray) -> tuple[RayBatch, np.ndarray]:
        """Polarisation drops out of the paper's radio."""
        return rays, direct
