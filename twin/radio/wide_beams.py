"""Wide beams for Set B. One's gain pattern is the mean of those of the narrow beams that it spans."""

from functools import lru_cache

import numpy as np

Shape = tuple[int, int]
"""Zeniths and azimuths."""


@lru_cache(maxsize=4)
def widening(grid: Shape, width: Shape) -> np.ndarray:
    """[narrow beam, wide beam] weights. A wide beam has the number of the narrow one at its centre."""
    return np.kron(*map(_windows, grid, width)).astype(np.float32)


def lost_deviation(power: np.ndarray, noise: float, subcarriers: int, width: Shape) -> np.ndarray:
    """What a mean of narrow beams' measured powers lacks of the scatter of one measurement.

    A signal S in noise N, measured on n subcarriers, has the mean S + N and the variance (2S + N) N / n.
    """
    variance = np.maximum(2 * power - noise, 0) * noise / subcarriers
    return np.sqrt(variance * (1 - 1 / (width[0] * width[1])))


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
