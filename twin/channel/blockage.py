"""Vehicles and people as knife-edge screens: TR 38.901 clause 7.6.4.2, model B."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.channel.knife_edge import REACH_M, passing, passing_along
from twin.channel.paths import Paths
from twin.mobility.track import Track

SIZE_M = {"pedestrian": (0.3, 0.3, 1.7), "car": (4.8, 1.8, 1.4), "truck": (12.0, 2.5, 4.0)}
"""Length, width and height. A person and a car seen from the side are the screens of Table 7.6.4.2-5."""

# Scattered rays are many, so they are computed on every fourth slot and interpolated.
_STRIDE = 4
# Each UE has its own view of the movers. All those views would take memory by the square of a crowd.
_UES_KEPT = 64


@dataclass(frozen=True)
class Shade:
    """What the screens do to the rays: `interpolation @ passing` is [slot, ray]."""

    interpolation: np.ndarray
    """[slot, knot]"""
    passing: np.ndarray
    """[knot, ray] the share of the power that gets through."""


class Blockers:
    """The screens of one block of slots."""

    def __init__(self, movers: Sequence[Track], slots: np.ndarray, wavelength_m: float) -> None:
        self._slots, self._wavelength_m = len(slots), wavelength_m
        self._number = {mover: number for number, mover in enumerate(movers)}
        # Knots lie on a grid that all blocks share, so the interpolation runs on across their edges.
        knots = np.arange(slots[0] // _STRIDE * _STRIDE, slots[-1] + _STRIDE, _STRIDE)
        self._interpolation = np.maximum(0, 1 - np.abs(slots[:, None] - knots) / _STRIDE).astype(np.float32)
        self._times = np.concatenate([slots, knots])
        self._screens = screens_of(movers, self._times)
        self._low_m, self._high_m = self._screens[..., :2].min(axis=0), self._screens[..., :2].max(axis=0)
        self._near: dict[Track, tuple[np.ndarray, np.ndarray]] = {}

    def direct(self, ue: Track, origin_m: np.ndarray, mast_m: float) -> np.ndarray:
        """[slot] the share of the direct path's power that gets through."""
        xy_m, screens = (values[: self._slots] for values in self._around(ue))
        top_m = np.array([[0], [0], [mast_m - ue.height_m]], np.float32)
        return self._passing(ue, screens, top_m, xy_m - origin_m, False)[:, 0]

    def scattered(self, ue: Track, origin_m: np.ndarray, paths: Paths, live: np.ndarray) -> Shade | None:
        """The shade in the slots that are `live`, or None if nothing is near."""
        xy_m, screens = self._around(ue)
        if not screens.size:
            return None
        knots = (live @ self._interpolation).nonzero()[0]
        times = self._slots + knots
        moved_m = xy_m[times] - origin_m - paths.anchor_m[:2]
        return Shade(
            self._interpolation[:, knots], self._passing(ue, screens[times], paths.source_m, moved_m, True)
        )

    def along(self, ue: Track, route_m: np.ndarray) -> np.ndarray:
        """[slot, ray] the share of the power that gets through on all legs of the traced `Rays.route_m`."""
        return passing_along(self._around(ue)[1][: self._slots], route_m, self._wavelength_m)

    def past_each(self, ue: Track, route_m: np.ndarray) -> np.ndarray:
        """[slot, mover] the share that each alone lets through, of one route [slot, corner, 3]."""
        screens = self._screens[: self._slots].copy()
        screens[..., :2] -= ue.position(self._times[: self._slots])[:, None]
        screens[:, self._number[ue]] = 0
        routes_m = route_m.astype(np.float32).repeat(len(self._number), axis=0)[:, None]
        alone = screens.reshape(-1, 1, 7).astype(np.float32)
        return passing_along(alone, routes_m, self._wavelength_m).reshape(screens.shape[:2])

    def _passing(
        self, ue: Track, screens: np.ndarray, source_m: np.ndarray, moved_m: np.ndarray, scattered: bool
    ) -> np.ndarray:
        moved_m = moved_m.astype(np.float32)
        return passing(screens, source_m, moved_m, scattered, float(ue.height_m), self._wavelength_m)

    def _around(self, ue: Track) -> tuple[np.ndarray, np.ndarray]:
        """The UE [time, 2], and the other movers within its reach, placed from it: slots, then knots."""
        if ue not in self._near:
            if len(self._near) == _UES_KEPT:
                self._near.clear()
            xy_m = ue.position(self._times)
            gap_m = np.maximum(0, np.maximum(self._low_m - xy_m.max(axis=0), xy_m.min(axis=0) - self._high_m))
            near = np.flatnonzero(np.hypot(*gap_m.T) < REACH_M)
            screens = self._screens.take(near[near != self._number.get(ue, -1)], axis=1)
            screens[..., :2] -= xy_m[:, None]
            self._near[ue] = xy_m, screens.astype(np.float32)
        return self._near[ue]


def screens_of(movers: Sequence[Track], slots: np.ndarray) -> np.ndarray:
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
