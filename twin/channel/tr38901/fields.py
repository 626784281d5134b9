"""Gaussian fields over the ground, with the exponential autocorrelation of TR 38.901 clause 7.4.4."""

import numpy as np

from twin.randomness import uniform

_WAVES = 64

# An exactly exponential field is rough at every scale, so a threshold on it would be crossed more often the
# more finely a track samples it. Leaving out the shortest waves, 3% of the variance, makes it smooth.
_HIGHEST_WAVENUMBER = 30.0


class GaussianFields:
    """Independent unit fields, each a sum of plane waves, defined everywhere and stored nowhere."""

    def __init__(self, keys: np.ndarray, correlation_m: np.ndarray) -> None:
        rank, bearing, phase = uniform(keys, 3 * _WAVES).reshape(-1, 3, _WAVES).transpose(1, 0, 2)
        # The spectrum of exp(-r) holds the share 1 - 1/sqrt(1 + k^2) below wavenumber k.
        share = (np.arange(_WAVES) + rank) / _WAVES * (1 - 1 / np.hypot(1, _HIGHEST_WAVENUMBER))
        cycles_per_m = np.sqrt((1 - share) ** -2 - 1) / (2 * np.pi * correlation_m[:, None])
        bearing = 2 * np.pi * bearing
        self._waves = np.stack([cycles_per_m * np.cos(bearing), cycles_per_m * np.sin(bearing), phase])

    def at(self, xy_m: np.ndarray, count: int | None = None) -> np.ndarray:
        """[..., field] the first `count` fields at the points [..., 2]."""
        waves = self._waves[:, :count]
        cycles = xy_m.reshape(-1, 2) @ waves[:2].reshape(2, -1)
        cycles += waves[2].ravel()
        cycles -= np.rint(cycles)
        heights = np.cos(cycles.astype(np.float32) * np.float32(2 * np.pi))
        total = heights.reshape(*xy_m.shape[:-1], *waves.shape[1:]).sum(axis=-1)
        return total.astype(np.float64) * np.sqrt(2 / _WAVES)
