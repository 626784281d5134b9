"""Wide beams for Set B. One's gain pattern is the mean of those of the narrow beams that it spans."""

from functools import lru_cache

import numpy as np

Shape = tuple[int, int]
"""Zeniths and azimuths."""


@lru_cache(maxsize=4)
def widening(grid: Shape, width: Shape) -> np.ndarray:
    """[narrow beam, wide beam] weights. A wide beam has the number of the narrow one at its centre."""
    return np.kron(*map(_windows, grid, width)).astype(np.float32)


def tiling(grid: Shape, width: Shape) -> np.ndarray:
    """[beam] the centres of the fewest wide beams that span the grid."""
    zenith, azimuth = (
        np.minimum(np.arange(0, size, span), size - span) + (span - 1) // 2
        for size, span in zip(grid, width, strict=True)
    )
    return np.isin(np.arange(grid[0] * grid[1]), zenith[:, None] * grid[1] + azimuth)


def _windows(size: int, span: int) -> np.ndarray:
    """Along one axis. At its ends the window stays inside."""
    place = np.arange(size)
    past_start = place[:, None] - (place - (span - 1) // 2).clip(0, size - span)
    return ((past_start >= 0) & (past_start < span)) / span
