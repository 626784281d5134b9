"""Roads, in the scenario's metres."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Road:
    start: Hashable
    end: Hashable
    shape: np.ndarray
    """[point, 2] the centre line."""
    one_way: bool = True
    """For vehicles."""
    limit_mps: float = math.inf
    takes_vehicles: bool = True
    takes_pedestrians: bool = True
    is_path: bool = False
    """Pedestrians walk on it, not beside it."""
    room_m: float = math.inf
    """From the centre line to the nearest building."""

    @cached_property
    def length_m(self) -> float:
        return float(np.hypot(*np.diff(self.shape, axis=0).T).sum())

    def reversed(self) -> "Road":
        return replace(self, start=self.end, end=self.start, shape=self.shape[::-1])


@dataclass(frozen=True)
class RoadMap:
    roads: list[Road]
    whereabouts: str
    """Where they lie, and the sites, as the end of a message."""
    origin_lon_lat: tuple[float, float] | None = None
    """Of a file in degrees or with a crs."""
