"""Renewal of the clusters along a track.

Segment j is drawn at the place that the UE reaches after j segment lengths. It holds alone for a quarter of
a length either side, then cross-fades with its neighbour.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from twin.channel.paths import SPEED_OF_LIGHT_MPS, Paths, smooth_step
from twin.channel.tr38901.clusters import (
    IN_SUBCLUSTER,
    RAYS,
    SPLIT,
    draw_polarisation,
    draw_rays,
    tap_delays_s,
)
from twin.channel.tr38901.large_scale import LargeScale
from twin.mobility.track import Track
from twin.randomness import keys
from twin.scenario.schema import Scenario

SEGMENT_M = {"uma": 20.0, "umi": 10.0}
"""Shorter than the clusters' correlation distances in Table 7.6.3.1-2: 40 m in UMa and 12 m in UMi."""

_SUBCLUSTERS = np.array([IN_SUBCLUSTER] * SPLIT, np.float32)
_SPLIT_RAYS = np.count_nonzero(_SUBCLUSTERS, axis=2).ravel()
_EXTRA_TAPS = len(_SPLIT_RAYS) - SPLIT

SegmentId = tuple[int, bool, int, float, float]
"""UE, LOS state, place along the track, and the x and y of the site as the UE sees it."""


def segment_shares(distance_m: np.ndarray, length_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The segment last passed, and the share of the power that the next one has."""
    passed, progress = np.divmod(distance_m / length_m, 1)
    return passed.astype(int), smooth_step(2 * progress - 0.5)


class Segments:
    """The segments in use between one site and the UEs."""

    def __init__(self, scenario: Scenario, drop: int, site: int, large_scale: LargeScale) -> None:
        self.length_m = scenario.channel.segment_m or SEGMENT_M[scenario.channel.model]
        self._seed, self._drop, self._site, self._large_scale = scenario.seed, drop, site, large_scale
        self._polarised = not scenario.has_papers_antennas
        self._kept: dict[SegmentId, Paths] = {}

    def get(self, wanted: Iterable[SegmentId], ues: Mapping[int, Track]) -> dict[SegmentId, Paths]:
        """These segments, drawing the new ones together and forgetting all others."""
        wanted = list(wanted)
        for los in (True, False):
            if new := [each for each in wanted if each[1] == los and each not in self._kept]:
                self._kept.update(zip(new, self._draw(los, new, ues), strict=True))
        self._kept = {each: self._kept[each] for each in wanted}
        return self._kept

    def _draw(self, los: bool, new: list[SegmentId], ues: Mapping[int, Track]) -> list[Paths]:
        ue, _, place = np.transpose([each[:3] for each in new])
        xy_m = np.array([_ahead(ues[each], j * self.length_m) for each, j in zip(ue, place, strict=True)])
        anchor_m = np.column_stack([xy_m - [each[3:] for each in new], [ues[each].height_m for each in ue]])
        path_m = anchor_m - (0, 0, self._large_scale.mast_m)
        table = self._large_scale.tables[los]
        link_keys = keys(self._seed, self._drop, "rays", self._site, los, ue, place)
        rays = draw_rays(table, self._large_scale.spreads(los, anchor_m), path_m, link_keys)
        polarisation = draw_polarisation(table, link_keys) if self._polarised else None
        length_m = np.maximum(np.linalg.norm(path_m, axis=1), 1)[:, None] + SPEED_OF_LIGHT_MPS * rays.delay_s
        source_m = rays.arrival * length_m.astype(np.float32)[..., None, None]
        amplitude = np.sqrt(rays.power / RAYS).astype(np.float32)
        clusters = np.maximum(np.count_nonzero(amplitude, axis=1), SPLIT).tolist()
        delay_s, amplitude = tap_delays_s(table, rays.delay_s), amplitude.repeat(RAYS, axis=1)
        rays_by_tap = np.append(_SPLIT_RAYS, np.full(table.clusters - SPLIT, RAYS))
        phase_cycles, departure = (
            rays.phase_cycles.reshape(len(new), -1),
            rays.departure.reshape(len(new), -1, 3),
        )
        source_m = source_m.reshape(len(new), -1, 3).swapaxes(1, 2)
        # Copies, so that a segment that lasts does not keep those alive that were drawn with it.
        return [
            Paths(
                anchor_m[link],
                delay_s[link, : kept + _EXTRA_TAPS],
                rays_by_tap[: kept + _EXTRA_TAPS],
                _SUBCLUSTERS,
                amplitude[link, : kept * RAYS].copy(),
                phase_cycles[link, : kept * RAYS].copy(),
                departure[link, : kept * RAYS].copy(),
                source_m[link, :, : kept * RAYS].copy(),
                None if polarisation is None else polarisation[link, ..., : kept * RAYS].copy(),
            )
            for link, kept in enumerate(clusters)
        ]


def _ahead(track: Track, distance_m: float) -> np.ndarray:
    """A place on the track, which runs straight on past its end, so that cutting it short changes nothing."""
    end_m = track.travelled_m[-1]
    if distance_m <= end_m:
        return track.position_after(np.array(distance_m))
    before, end = track.position_after(np.array([end_m - 1, end_m]))
    return end + (end - before) * (distance_m - end_m)
