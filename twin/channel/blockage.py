"""Vehicles and people as knife-edge screens: TR 38.901 clause 7.6.4.2, model B."""

from collections.abc import Sequence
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
_CLEAR_M = 0.5
# Scattered rays are many, so they are computed on every fourth slot and interpolated.
_STRIDE = 4
_FAR_SOURCE_M = 1e6


class Blockers:
    """The screens of one block of slots."""

    def __init__(self, movers: Sequence[Track], slots: np.ndarray, wavelength_m: float) -> None:
        self._movers, self._slots, self._wavelength_m = movers, slots, wavelength_m
        # Knots lie on a grid that all blocks share, so the interpolation runs on across their edges.
        self._knots = np.arange(slots[0] // _STRIDE * _STRIDE, slots[-1] + _STRIDE, _STRIDE)
        self._interpolation = np.maximum(0, 1 - np.abs(slots[:, None] - self._knots) / _STRIDE).astype(
            np.float32
        )
        times = np.concatenate([slots, self._knots])
        self._screens = np.stack([_screen(mover, times) for mover in movers], axis=1)
        self._near: dict[Track, tuple[np.ndarray, np.ndarray]] = {}

    def direct(self, ue: Track, to_mast_m: np.ndarray) -> np.ndarray:
        """[slot] the amplitude that passes along the paths [slot, 3] from the UE to the mast."""
        screens, _ = self._around(ue)
        return passing(screens, to_mast_m[..., None].copy(), ue.height_m, self._wavelength_m)[:, 0]

    def scattered(self, ue: Track, origin_m: np.ndarray, segment: Segment) -> np.ndarray | None:
        """[slot, ray] the amplitude that passes, or None if nothing is near."""
        _, screens = self._around(ue)
        if not screens.size:
            return None
        moved_m = ue.position(self._knots) - origin_m - segment.anchor_m[:2]
        toward = segment.source_m - np.pad(moved_m, ((0, 0), (0, 1)))[..., None]
        toward *= _FAR_SOURCE_M / np.linalg.norm(toward, axis=1, keepdims=True)
        return self._interpolation @ passing(screens, toward, ue.height_m, self._wavelength_m)

    def _around(self, ue: Track) -> tuple[np.ndarray, np.ndarray]:
        """The other movers within reach, placed from the UE: at each slot, and at each knot."""
        if ue not in self._near:
            screens = self._screens.copy()
            screens[..., :2] -= ue.position(np.concatenate([self._slots, self._knots]))[:, None]
            near = (np.hypot(screens[..., 0], screens[..., 1]) < _REACH_M).any(axis=0)
            screens = np.ascontiguousarray(screens[:, near & [mover is not ue for mover in self._movers]])
            self._near[ue] = screens[: len(self._slots)], screens[len(self._slots) :]
        return self._near[ue]


def _screen(mover: Track, slots: np.ndarray) -> np.ndarray:
    """[slot, 7] x, y, the heading's cosine and sine, length, width and height, which is zero while absent."""
    distance_m = mover.distance(slots)
    east, north = (mover.position_after(distance_m + 1) - mover.position_after(distance_m - 1)).T
    heading = np.arctan2(north, east)
    present = (slots >= mover.first_slot) & (slots <= mover.last_slot)
    size_m = np.outer(present, SIZE_M[mover.kind])
    return np.column_stack([mover.position(slots), np.cos(heading), np.sin(heading), size_m])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def passing(screens: np.ndarray, source_m: np.ndarray, height_m: float, wavelength_m: float) -> np.ndarray:
    """[time, ray] eq. (7.6-29) as an amplitude, for screens [time, screen, 7] and sources [time, 3, ray].

    Both are placed from the UE. A screen stands upright, faces the ray, and is as wide as its mover looks
    from there.
    """
    times, _, rays = source_m.shape
    through = np.ones((times, rays), np.float32)
    for time in range(times):
        for ray in range(rays):
            east, north, up = source_m[time, 0, ray], source_m[time, 1, ray], source_m[time, 2, ray]
            ground_m = sqrt(east * east + north * north) + 1e-9
            range_m = sqrt(ground_m * ground_m + up * up)
            east, north, cos_up, sin_up = east / ground_m, north / ground_m, ground_m / range_m, up / range_m
            for screen in range(screens.shape[1]):
                x, y, top_m = screens[time, screen, 0], screens[time, screen, 1], screens[time, screen, 6]
                ahead_m, aside_m = x * east + y * north, y * east - x * north
                if top_m == 0 or ahead_m <= 0 or ahead_m >= ground_m:
                    continue
                cos_turn, sin_turn = screens[time, screen, 2], screens[time, screen, 3]
                half_width_m = 0.5 * (
                    screens[time, screen, 4] * abs(cos_turn * north - sin_turn * east)
                    + screens[time, screen, 5] * abs(cos_turn * east + sin_turn * north)
                )
                top_along_m = ahead_m * cos_up + (top_m - height_m) * sin_up
                top_across_m = (top_m - height_m) * cos_up - ahead_m * sin_up
                if _clears(ahead_m, abs(aside_m) - half_width_m) or _clears(top_along_m, -top_across_m):
                    continue
                across = _edge(ahead_m, aside_m + half_width_m, ground_m, wavelength_m) - _edge(
                    ahead_m, aside_m - half_width_m, ground_m, wavelength_m
                )
                upright = _edge(top_along_m, top_across_m, range_m, wavelength_m) - _edge(
                    top_along_m - top_m * sin_up, top_across_m - top_m * cos_up, range_m, wavelength_m
                )
                presence = min(1.0, ahead_m / _NEAR_FADE_M, (_REACH_M - sqrt(x * x + y * y)) / _FAR_FADE_M)
                through[time, ray] *= 1 - max(0.0, presence) * max(0.0, across * upright)
    return through


@numba.njit(cache=True)
def _clears(along_m: float, gap_m: float) -> bool:
    return gap_m > 0 and gap_m * gap_m > _CLEAR_M * (2 * along_m + _CLEAR_M)


@numba.njit(cache=True)
def _edge(along_m: float, across_m: float, range_m: float, wavelength_m: float) -> float:
    """Eq. (7.6-30) for an edge at this place beside the ray, signed by the side that it is on."""
    detour_m = sqrt(along_m**2 + across_m**2) + sqrt((range_m - along_m) ** 2 + across_m**2) - range_m
    return copysign(atan(pi / 2 * sqrt(pi / wavelength_m * abs(detour_m))) / pi, across_m)
