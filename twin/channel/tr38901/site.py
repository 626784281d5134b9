"""The channel between one site and the UEs, block by block."""

from collections.abc import Mapping

import numpy as np

from twin.channel.blockage import Blockers
from twin.channel.paths import smooth_step
from twin.channel.scattering import BeamSpace, Scattering
from twin.channel.site_antennas import SiteAntennas
from twin.channel.synthesis import Link
from twin.channel.tr38901.large_scale import LargeScale
from twin.channel.tr38901.segments import SegmentId, Segments, segment_shares
from twin.mobility.track import Track
from twin.scenario.schema import Scenario


class SiteChannel:
    """The sectors of a site share its large-scale parameters, clusters and rays.

    One of these serves the site's outdoor UEs, and another those that are `indoor`.
    """

    def __init__(self, scenario: Scenario, drop: int, site: int, indoor: bool = False) -> None:
        self.number, self.indoor = site, indoor
        self.large_scale = LargeScale(scenario, drop, site, indoor)
        self._scenario = scenario
        self._antennas = SiteAntennas(scenario, drop, site, self.large_scale.mast_m)
        self.batch = self._antennas.batch
        self._segments = Segments(scenario, drop, site, self.large_scale)
        self._beam_spaces: dict[SegmentId, BeamSpace] = {}

    def links(
        self,
        ues: Mapping[int, Track],
        first_slot: int,
        origin_m: np.ndarray,
        xy_m: np.ndarray,
        distance_m: np.ndarray,
        scale: np.ndarray,
        blockers: Blockers | None,
    ) -> tuple[list[Link], np.ndarray]:
        """A link for each UE, and its LOS state [ue, slot].

        The UEs see the site at `origin_m` [ue, 2]. They are at `xy_m` [ue, slot, 2] after travelling
        `distance_m` [ue, slot]. `scale` [ue, slot] multiplies each link's power.
        """
        if not ues:
            self._beam_spaces = {}
            return [], np.zeros(distance_m.shape, bool)
        height_m = np.broadcast_to(np.array([[track.height_m] for track in ues.values()]), distance_m.shape)
        point_m = np.dstack([xy_m - origin_m[:, None], height_m])
        los_progress = self._los_progress(ues, point_m)
        los_share = smooth_step(los_progress)
        direct_power, los_power = self._powers(True, point_m, los_share * scale)
        _, nlos_power = self._powers(False, point_m, (1 - los_share) * scale)

        passing = np.ones_like(direct_power)
        for row, track in enumerate(ues.values()):
            if blockers is not None and direct_power[row].any():
                passing[row] = blockers.direct(track, origin_m[row], self.large_scale.mast_m)
        links = self._antennas.links(list(ues), first_slot, point_m, los_progress, direct_power, passing)
        powers = self._segment_powers(list(ues), origin_m, distance_m, {True: los_power, False: nlos_power})
        segments = self._segments.get(powers, ues)
        new = [each for each in segments if each not in self._beam_spaces]
        self._beam_spaces.update(
            zip(new, self._antennas.beam_spaces([segments[each] for each in new]), strict=True)
        )
        self._beam_spaces = {each: self._beam_spaces[each] for each in segments}
        for each, beams in self._beam_spaces.items():
            ue = each[0]
            shade = (
                blockers.scattered(ues[ue], np.array(each[3:]), beams.paths, powers[each] > 0)
                if blockers
                else None
            )
            links[ue].scattering.append(Scattering(beams, powers[each], shade))
        return list(links.values()), (los_share > 0.5) & (not self.indoor)

    def _los_progress(self, ues: Mapping[int, Track], point_m: np.ndarray) -> np.ndarray:
        mode = self._scenario.channel.los
        if mode == "auto":
            depth_m = np.array([[track.indoors.depth_m if track.indoors else 0] for track in ues.values()])
            return self.large_scale.los_progress(point_m, depth_m)
        los = np.array(list(ues))[:, None] % 2 == 0 if mode == "half" else mode == "los"
        return np.ones(point_m.shape[:2]) * los

    def _powers(self, los: bool, point_m: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """[2, ue, slot] of the direct path and the clusters, computed only where the state has weight."""
        powers, used = np.zeros((2, *weight.shape), np.float32), weight > 0
        if used.any():
            powers[:, used] = np.multiply(self.large_scale.gains(los, point_m[used]), weight[used])
        return powers

    def _segment_powers(
        self,
        ues: list[int],
        origin_m: np.ndarray,
        distance_m: np.ndarray,
        state_power: dict[bool, np.ndarray],
    ) -> dict[SegmentId, np.ndarray]:
        """[slot] for each segment that has any power in the block."""
        passed, next_share = segment_shares(distance_m, self._segments.length_m)
        powers = {}
        for ahead in range(int((passed[:, -1] - passed[:, 0]).max()) + 2):
            place = passed[:, :1] + ahead
            share = np.where(passed == place, 1 - next_share, 0) + np.where(
                passed + 1 == place, next_share, 0
            )
            for los, total in state_power.items():
                power = (total * share).astype(np.float32)
                for row in np.flatnonzero(power.any(axis=1)):
                    x_m, y_m = origin_m[row].tolist()
                    powers[ues[row], los, int(place[row, 0]), x_m, y_m] = power[row]
        return powers
