"""The antennas at both ends of a site's links. Any propagation model's paths become links here."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from twin.channel.link_batch import LinkBatch
from twin.channel.pairs.batch import PairBatch
from twin.channel.pairs.link import PairLink, PolarisedSpace, direct_coupling
from twin.channel.paths import SPEED_OF_LIGHT_MPS, Paths
from twin.channel.scattering import BeamSpace
from twin.channel.synthesis import Link, direct_gains, direct_phasor
from twin.radio.codebook import Codebook
from twin.radio.handset import Handset
from twin.radio.panel import Panels
from twin.scenario.schema import Scenario

codebook_of = lru_cache(maxsize=4)(Codebook)


class SiteAntennas:
    def __init__(self, scenario: Scenario, drop: int, site: int, mast_m: float) -> None:
        self._radio, self._mast_m = scenario.radio, mast_m
        self._codebook, self._panels = (
            codebook_of(scenario.radio),
            Panels(scenario.sites[site], scenario.radio),
        )
        self._handset = None if scenario.has_papers_antennas else Handset(scenario, drop)

    def beam_spaces(self, segments: list[Paths]) -> list[BeamSpace]:
        if not segments:
            return []
        view = self._panels.view(np.concatenate([paths.departure for paths in segments]))
        view[1] *= np.concatenate([paths.amplitude for paths in segments])[:, None]
        edges = pairwise(accumulate((len(paths.amplitude) for paths in segments), initial=0))
        # Copies, so that a segment that lasts does not keep the others' alive.
        views = (view[:, first:end].copy() for first, end in edges)
        if self._handset is None:
            return [
                BeamSpace(paths, view, self._codebook) for paths, view in zip(segments, views, strict=True)
            ]
        hardware = self._codebook, self._panels, self._handset
        return [PolarisedSpace(paths, view, *hardware) for paths, view in zip(segments, views, strict=True)]

    def batch(self, links: Sequence[Link], sector: int) -> LinkBatch:
        return (LinkBatch if self._handset is None else PairBatch)(links, sector)

    def links(
        self,
        ues: list[int],
        first_slot: int,
        point_m: np.ndarray,
        los_progress: np.ndarray,
        direct_power: np.ndarray,
        passing: np.ndarray,
    ) -> dict[int, Link]:
        """By UE, with no scattering yet. The arrays are `Link`'s fields, after an axis of UEs.

        The direct path keeps the share `passing` of its power.
        """
        direct_power = direct_power * passing
        panels, handset, path_m = self._panels, self._handset, point_m - (0, 0, self._mast_m)
        hardware = self._radio, self._codebook, panels, self._mast_m
        direct = direct_gains(path_m, panels, self._codebook)
        direct *= np.sqrt(direct_power)[..., None, None]
        phasor = direct_phasor(path_m, self._radio.carrier_hz / SPEED_OF_LIGHT_MPS)
        if handset is not None:
            bearing_deg = handset.bearing_deg(np.array(ues), first_slot)
            coupling = direct_coupling(path_m, panels, handset)
        links: dict[int, Link] = {}
        for row, ue in enumerate(ues):
            course = point_m[row], los_progress[row], direct_power[row], direct[row], phasor[row]
            if handset is None:
                links[ue] = Link(*hardware, *course, [], direct_passing=passing[row])
            else:
                links[ue] = PairLink(
                    *hardware,
                    *course,
                    [],
                    handset,
                    bearing_deg[row],
                    coupling[row],
                    direct_passing=passing[row],
                )
        return links
