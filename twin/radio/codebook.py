"""The linear array and its beams: eqs. (2) and (3) of the paper."""

from functools import cached_property

import numpy as np

from twin.scenario.physics import RadioSettings

# Interpolating a table this dense is within 0.1% of the peak response, at a fraction of the cost.
_TABLE_ROWS_PER_ANTENNA = 32


def steering(antennas: int, u: np.ndarray) -> np.ndarray:
    """[..., antenna] response to a ray with u = sin(zenith) sin(azimuth), phased from the array's centre."""
    return np.exp(1j * np.pi * u[..., None] * (np.arange(antennas) - (antennas - 1) / 2))


class Codebook:
    """Orthonormal beams, each the sum of `m` neighbouring DFT beams."""

    def __init__(self, radio: RadioSettings) -> None:
        narrow_u = -1 + (2 * np.arange(radio.antennas) + 1) / radio.antennas
        narrow = steering(radio.antennas, narrow_u)
        if radio.codebook == "literal":
            narrow = narrow / narrow[:, :1]
        wide = narrow.reshape(radio.beams, radio.m, radio.antennas).sum(axis=1)
        self.weights: np.ndarray = (wide / np.linalg.norm(wide, axis=1, keepdims=True)).T
        """[antenna, beam] a beam's response to the channel h is weights^H h."""
        self.centres_u: np.ndarray = narrow_u.reshape(radio.beams, radio.m).mean(axis=1)

    def response(self, u: np.ndarray) -> np.ndarray:
        """[..., beam] complex response of each beam to rays of unit amplitude."""
        value, slope = self._table
        place = (np.asarray(u) + 1) * (len(slope) / 2)
        row = np.clip(place.astype(np.intp), 0, len(slope) - 1)
        parts = slope.take(row, axis=0)
        parts *= (place - row).astype(np.float32)[..., None]
        parts += value.take(row, axis=0)
        return parts.view(np.complex64)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Real and imaginary parts side by side, and their step to the next row."""
        antennas = len(self.weights)
        u = np.linspace(-1, 1, _TABLE_ROWS_PER_ANTENNA * antennas + 1)
        value = (steering(antennas, u) @ self.weights.conj()).astype(np.complex64).view(np.float32)
        return value, np.diff(value, axis=0)
