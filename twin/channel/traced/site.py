"""The traced channel between one site and the UEs, block by block."""

from collections.abc import Mapping

import numpy as np

from twin.channel.blockage import Blockers
from twin.channel.site_antennas import codebook_of
from twin.channel.traced.follow import REACH_M, follower
from twin.channel.traced.link import TracedBatch, TracedLink
from twin.errors import InputError
from twin.mobility.track import Track
from twin.radio.handset import Handset
from twin.radio.panel import Panels
from twin.scenario.schema import Scenario
from twin.scene.path_map import PathMap


class TracedSite:
    indoor = False
    batch = TracedBatch

    def __init__(self, scenario: Scenario, drop: int, site: int, path_map: PathMap) -> None:
        self.number, self._follower, self._handset = site, follower(path_map), Handset(scenario, drop)
        self._hardware = (
            scenario.radio,
            codebook_of(scenario.radio),
            Panels(scenario.sites[site], scenario.radio),
        )

    def links(
        self,
        ues: Mapping[int, Track],
        first_slot: int,
        origin_m: np.ndarray,
        xy_m: np.ndarray,
        distance_m: np.ndarray,
        scale: np.ndarray,
        blockers: Blockers | None,
    ) -> tuple[list[TracedLink], np.ndarray]:
        """As `SiteChannel.links`. The paths depend on the place alone."""
        handset, slots = self._handset, xy_m.shape[1]
        point, weight, gap_m = self._follower.neighbours(places_m := xy_m.reshape(-1, 2))
        ue_m, point, weight, gap_m = (
            values.reshape(len(ues), slots, *values.shape[1:])
            for values in (self._follower.antenna_m(places_m, point, weight), point, weight, gap_m)
        )
        bearing_deg = (
            handset.bearing_deg(np.array(list(ues)), first_slot)[:, None]
            + handset.turn_deg * np.arange(slots)
        ) % 360
        links, los = [], np.zeros(distance_m.shape, bool)
        for row, track in enumerate(ues.values()):
            if gap_m[row].max() > REACH_M:
                x_m, y_m = xy_m[row, gap_m[row].argmax()]
                raise InputError(
                    f"traffic: {track.name} at x {x_m:.0f} m, y {y_m:.0f} m is over {REACH_M:g} m from "
                    f"every point in the path map of sites.{self.number}; trace the places that it goes to"
                )
            rays = self._follower.rays(ue_m[row], point[row], weight[row])
            amplitude = np.sqrt(scale[row]).astype(np.float32)[:, None, None, None]
            rays = rays._replace(gain=rays.gain[:, :, : handset.polarisations] * amplitude)
            ue_gains = handset.gains(rays.arrival, bearing_deg[row, :, None]).swapaxes(1, 2)
            passing = (
                blockers.along(track, rays.route_m) if blockers else np.ones(rays.length_m.shape, np.float32)
            )
            links.append(TracedLink(*self._hardware, rays, ue_m[row], ue_gains, passing))
            los[row] = rays.direct_share > 0.5
        return links, los
