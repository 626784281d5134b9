"""Vehicles and people as knife-edge screens: TR 38.901 clause 7.6.4.2, model B."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import atan, copysign, pi, sqrt

import numba
import numpy as np

from twin.channel.segments import Segment
from twin.mobility.track import Track

SIZE_M = {"pedestrian": (0.3, 0.3, 1.7), "car": (4.8, 1.8, 1.4), "truck": (12.0, 2.5, 4.0)}
"""Length, width and height. A person and a car seen from the side are the screens of Table 7.6.4.2-5."""

# A screen fades in over a few steps at the edge of its reach, and as it comes in front of the UE.
_REACH_M, _FAR_FADE_M, _NEAR_FADE_M = 60.0, 10.0, 0.25
# A ray that clears a screen by this much extra path loses under 0.15 dB to it, and is not computed.
_CLEAR_M = np.float32(0.5)
# Scattered rays are many, so they are computed on every fourth slot and interpolated.
_STRIDE = 4
_FAR_SOURCE_M = 1e6


@dataclass(frozen=True)
class Shade:
    """What the screens do to a segment's rays: `interpolation @ passing` is [slot, ray]."""

    interpolation: np.ndarray
    """[slot, knot]"""
    passing: np.ndarray
    """[knot, ray] the share of the power that gets through."""


class Blockers:
    """The screens of one block of slots."""

    def __init__(self, movers: Sequence[Track], slots: np.ndarray, wavelength_m: float) -> None:
        self._movers, self._slots, self._wavelength_m = movers, len(slots), wavelength_m
        # Knots lie on a grid that all blocks share, so the interpolation runs on across their edges.
        knots = np.arange(slots[0] // _STRIDE * _STRIDE, slots[-1] + _STRIDE, _STRIDE)
        self._interpolation = np.maximum(0, 1 - np.abs(slots[:, None] - knots) / _STRIDE).astype(np.float32)
        self._times = np.concatenate([slots, knots])
        self._screens = _screens(movers, self._times)
        self._low_m, self._high_m = self._screens[..., :2].min(axis=0), self._screens[..., :2].max(axis=0)
        self._near: dict[Track, tuple[np.ndarray, np.ndarray]] = {}

    def direct(self, ue: Track, origin_m: np.ndarray, mast_m: float) -> np.ndarray:
        """[slot] the share of the direct path's power that gets through."""
        xy_m, screens = (values[: self._slots] for values in self._around(ue))
        top_m = np.array([[0], [0], [mast_m - ue.height_m]], np.float32)
        return passing(screens, top_m, xy_m - origin_m, False, ue.height_m, self._wavelength_m)[:, 0]

    def scattered(self, ue: Track, origin_m: np.ndarray, segment: Segment, live: np.ndarray) -> Shade | None:
        """The shade in the slots that are `live`, or None if nothing is near."""
        xy_m, screens = self._around(ue)
        if not screens.size:
            return None
        knots = (live @ self._interpolation).nonzero()[0]
        screens, moved_m = (
            screens[self._slots + knots],
            xy_m[self._slots + knots] - origin_m - segment.anchor_m[:2],
        )
        through = passing(screens, segment.source_m, moved_m, True, ue.height_m, self._wavelength_m)
        return Shade(self._interpolation[:, knots], through)

    def _around(self, ue: Track) -> tuple[np.ndarray, np.ndarray]:
        """The UE [time, 2], and the other movers within its reach, placed from it: slots, then knots."""
        if ue not in self._near:
            xy_m = ue.position(self._times)
            gap_m = np.maximum(0, np.maximum(self._low_m - xy_m.max(axis=0), xy_m.min(axis=0) - self._high_m))
            near = [i for i in np.flatnonzero(np.hypot(*gap_m.T) < _REACH_M) if self._movers[i] is not ue]
            screens = self._screens.take(np.array(near, np.intp), axis=1)
            screens[..., :2] -= xy_m[:, None]
            self._near[ue] = xy_m, screens.astype(np.float32)
        return self._near[ue]


def _screens(movers: Sequence[Track], slots: np.ndarray) -> np.ndarray:
    """[slot, mover, 7] x, y, the heading's cosine and sine, length, width and height, zero while absent."""
    around_m = np.array([[-1], [0], [1]])
    behind, xy_m, ahead = np.stack(
        [mover.position_after(mover.distance(slots) + around_m) for mover in movers], axis=2
    )
    heading = np.arctan2(ahead[..., 1] - behind[..., 1], ahead[..., 0] - behind[..., 0])
    first, last = np.transpose([(mover.first_slot, mover.last_slot) for mover in movers])
    present = (slots[:, None] >= first) & (slots[:, None] <= last)
    size_m = present[..., None] * np.array([SIZE_M[mover.kind] for mover in movers])
    return np.dstack([xy_m, np.cos(heading), np.sin(heading), size_m])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def passing(
    screens: np.ndarray,
    source_m: np.ndarray,
    moved_m: np.ndarray,
    scattered: bool,
    height_m: float,
    wavelength_m: float,
) -> np.ndarray:
    """[time, ray] eq. (7.6-29) as a share of the power, for screens [time, screen, 7] placed from the UE.

    The rays come from `source_m` [3, ray], which the UE has moved from by `moved_m` [time, 2]. A screen
    stands upright, faces the ray, and is as wide as its mover looks from there.
    """
    rays = source_m.shape[1]
    through = np.empty((len(screens), rays), np.float32)
    geometry = np.empty((7, rays), np.float32)
    east, north, cos_up, sin_up = geometry[0], geometry[1], geometry[2], geometry[3]
    ground_m, half_width_m, margin = geometry[4], geometry[5], geometry[6]
    for time in range(len(screens)):
        for ray in range(rays):
            x, y = source_m[0, ray] - moved_m[time, 0], source_m[1, ray] - moved_m[time, 1]
            level_m = sqrt(x * x + y * y) + 1e-9
            per_range = 1 / sqrt(level_m * level_m + source_m[2, ray] ** 2)
            east[ray], north[ray] = x / level_m, y / level_m
            cos_up[ray], sin_up[ray] = level_m * per_range, source_m[2, ray] * per_range
            ground_m[ray] = _FAR_SOURCE_M if scattered else level_m
            through[time, ray] = 1
        for screen in screens[time]:
            x, y, cos_turn, sin_turn = screen[0], screen[1], screen[2], screen[3]
            half_long_m, half_wide_m, top_m = np.float32(screen[4] / 2), np.float32(screen[5] / 2), screen[6]
            rise_m, in_reach = np.float32(top_m - height_m), (_REACH_M - sqrt(x * x + y * y)) / _FAR_FADE_M
            if top_m == 0 or in_reach <= 0:
                continue
            # Most rays pass clear of a screen. This loop has no branches, so it sorts out eight at a time.
            for ray in range(rays):
                ahead_m, aside_m = x * east[ray] + y * north[ray], y * east[ray] - x * north[ray]
                half_m = half_long_m * abs(cos_turn * north[ray] - sin_turn * east[ray])
                half_m += half_wide_m * abs(cos_turn * east[ray] + sin_turn * north[ray])
                beside = _closeness(ahead_m, abs(aside_m) - half_m)
                above = _closeness(
                    ahead_m * cos_up[ray] + rise_m * sin_up[ray], ahead_m * sin_up[ray] - rise_m * cos_up[ray]
                )
                half_width_m[ray], margin[ray] = half_m, min(min(ahead_m, beside), above)
            for ray in range(rays):
                if margin[ray] <= 0:
                    continue
                ahead_m, aside_m = x * east[ray] + y * north[ray], y * east[ray] - x * north[ray]
                if ahead_m >= ground_m[ray]:
                    continue
                across = _edge(ahead_m, aside_m + half_width_m[ray], ground_m[ray], wavelength_m)
                across -= _edge(ahead_m, aside_m - half_width_m[ray], ground_m[ray], wavelength_m)
                cos, sin, range_m = cos_up[ray], sin_up[ray], ground_m[ray] / cos_up[ray]
                along_m, up_m = ahead_m * cos + rise_m * sin, rise_m * cos - ahead_m * sin
                upright = _edge(along_m, up_m, range_m, wavelength_m)
                upright -= _edge(along_m - top_m * sin, up_m - top_m * cos, range_m, wavelength_m)
                presence = min(1.0, ahead_m / _NEAR_FADE_M, in_reach)
                through[time, ray] *= (1 - presence * max(0.0, across * upright)) ** 2
    return through


@numba.njit(cache=True)
def _closeness(along_m: float, gap_m: float) -> float:
    """Negative if a ray passes an edge `along_m` away by so wide a gap that it is clear of it."""
    return max(-gap_m, _CLEAR_M * (along_m + along_m + _CLEAR_M) - gap_m * gap_m)


@numba.njit(cache=True, error_model="numpy")
def _edge(along_m: float, across_m: float, range_m: float, wavelength_m: float) -> float:
    """Eq. (7.6-30) for an edge at this place beside the ray, signed by the side that it is on."""
    near_m, far_m, squared = np.float64(along_m), np.float64(range_m) - along_m, np.float64(across_m) ** 2
    detour_m = sqrt(near_m * near_m + squared) + sqrt(far_m * far_m + squared) - range_m
    return copysign(atan(pi / 2 * sqrt(pi / wavelength_m * abs(detour_m))) / pi, across_m)
