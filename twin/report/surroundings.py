"""What the report keeps of a ray-traced place: its buildings, and the coverage along its streets."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

if TYPE_CHECKING:
    from twin.channel.traced.overview import Overview

MAX_CORNERS = 60_000


def surroundings_arrays(overview: "Overview") -> dict[str, np.ndarray]:
    """The fields of `Surroundings`. Of too many buildings, those nearest to the streets are kept."""
    rings = list(overview.outlines)
    if sum(map(len, rings)) > MAX_CORNERS:
        tree = KDTree(overview.xy_m)
        rings.sort(key=lambda ring: np.min(tree.query(ring)[0]))
        rings = rings[: np.searchsorted(np.cumsum([len(ring) for ring in rings]), MAX_CORNERS, "right")]
    return {
        "corner_xy_m": np.concatenate([np.empty((0, 2)), *rings]).round(1),
        "corner_starts": np.concatenate([np.empty(0, bool), *(np.arange(len(ring)) == 0 for ring in rings)]),
        "street_xy_m": overview.xy_m.round(1),
        "street_rsrp_dbm": overview.rsrp_dbm.astype(np.float32),
        "street_cell": overview.cell.astype(np.int16),
        "credit": np.array(overview.credit),
    }


@dataclass(frozen=True)
class Surroundings:
    corner_xy_m: np.ndarray
    """[corner, 2] of closed rings, to be filled even-odd."""
    corner_starts: np.ndarray
    """[corner] whether it is the first of its ring."""
    street_xy_m: np.ndarray
    """[point, 2]"""
    street_rsrp_dbm: np.ndarray
    """[point] of the best cell's best beam, without fading or blockers; -inf where no path arrives."""
    street_cell: np.ndarray
    """[point]"""
    credit: np.ndarray

    @cached_property
    def spacing_m(self) -> float:
        """How far apart the points mostly are."""
        if len(self.street_xy_m) < 3:
            return 1.0
        return float(np.median(KDTree(self.street_xy_m).query(self.street_xy_m, [3])[0]))

    @property
    def range_dbm(self) -> tuple[int, int]:
        """Round ends for a colour scale of at most 60 dB."""
        heard = self.street_rsrp_dbm[np.isfinite(self.street_rsrp_dbm)]
        low, high = np.percentile(heard, [2, 98]) if len(heard) else (-120, -60)
        top = 10 * int(np.ceil(high / 10))
        return int(np.clip(10 * np.floor(low / 10), top - 60, top - 10)), top
