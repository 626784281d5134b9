"""Links to one cell through the antennas at both ends."""

from collections.abc import Sequence

import numpy as np

from twin.channel.link_batch import LinkBatch
from twin.channel.pairs.link import PairLink
from twin.channel.pairs.slot_mean import slot_mean_pairs
from twin.channel.tap_rays import RayBatch, link_rays


class PairBatch(LinkBatch):
    _links: Sequence[PairLink]

    def subband_power(self, slots: int) -> np.ndarray:
        return np.array([link.subband_power(self._sector, slots) for link in self._links])

    def slot_mean_power(self, present: np.ndarray, best: np.ndarray) -> np.ndarray:
        first = self._links[0]
        power = np.zeros((*present.shape, first.handset.beams, first.radio.beams), np.float32)
        for row, link in enumerate(self._links):
            if link.scattering:
                rays = link_rays(self._rays, row)
                power[row, present[row]] = slot_mean_pairs(link, self._sector, rays, present[row], best[row])
        return power

    def _through_port(self, rays: RayBatch, direct: np.ndarray) -> tuple[RayBatch, np.ndarray]:
        """Only a radio with one port has a response. A ray's coupling is then a mere phase."""
        (coupling,) = np.hstack([link.ray_coupling(self._sector) for link in self._links])
        phase_cycles = rays.joined.phase_cycles + np.angle(coupling) / np.float32(2 * np.pi)
        of_direct = np.array([link.direct_coupling[: direct.shape[1], self._sector] for link in self._links])
        return RayBatch(rays.joined._replace(phase_cycles=phase_cycles), rays.starts), direct * of_direct
