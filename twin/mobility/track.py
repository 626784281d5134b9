"""One mover's path."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Kind = Literal["car", "truck", "pedestrian"]


@dataclass(frozen=True)
class Indoors:
    """The building that a UE stays in: TR 38.901 clause 7.4.3.1."""

    high_loss: bool
    depth_m: float
    """From the outer wall, towards any site."""


@dataclass(frozen=True, eq=False)
class Track:
    """A path that is straight between knots. The mover is present from the first knot to the last."""

    name: str
    slot: np.ndarray
    """[knot] whole slot numbers, strictly rising."""
    xy_m: np.ndarray
    """[knot, 2]"""
    kind: Kind = "car"
    is_ue: bool = True
    """False for a mover that only blocks."""
    height_m: float = 1.5
    """Of the antenna."""
    lone_step_m: float = 0.0
    """Metres a slot, for a track of one slot, whose single knot cannot show its speed."""
    indoors: Indoors | None = None

    @cached_property
    def first_slot(self) -> int:
        return int(self.slot[0])

    @cached_property
    def last_slot(self) -> int:
        return int(self.slot[-1])

    @cached_property
    def travelled_m(self) -> np.ndarray:
        """[knot] distance along the path."""
        return np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(self.xy_m, axis=0).T))])

    def position(self, slots: np.ndarray) -> np.ndarray:
        """[slot, 2], held at the ends."""
        return self._along(slots, self._knot_times)

    def position_after(self, distance_m: np.ndarray) -> np.ndarray:
        """[point, 2] at distances along the path, held at the ends."""
        return self._along(distance_m, self.travelled_m)

    def distance(self, slots: np.ndarray) -> np.ndarray:
        """[slot] metres travelled, held at the ends."""
        return np.interp(slots, self._knot_times, self.travelled_m)

    def step_m(self, slots: np.ndarray) -> np.ndarray:
        """[slot] metres moved since the slot before; in the first slot, until the next."""
        if len(self.slot) == 1:
            return np.full(np.shape(slots), self.lone_step_m)
        later = np.maximum(slots, self.first_slot + 1)
        return self.distance(later) - self.distance(later - 1)

    def _along(self, at: np.ndarray, knots: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(at, knots, self._complex_m))[..., None].view(float)

    @cached_property
    def _complex_m(self) -> np.ndarray:
        """[knot] x + jy, so that one interpolation serves both."""
        return np.ascontiguousarray(self.xy_m, float).view(complex)[:, 0]

    @cached_property
    def _knot_times(self) -> np.ndarray:
        """`slot` as floats, to which each interpolation would convert it anew."""
        return self.slot.astype(float)


def most_at_once(spans: np.ndarray) -> int:
    """Of movers with these [mover, 2] first and last slots."""
    first, last = np.sort(spans, axis=0).T
    return int((np.arange(1, len(first) + 1) - np.searchsorted(last, first)).max())
