"""The linear array and its beams: eqs. (2) and (3) of the paper."""

from functools import cached_property

import numba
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
        self._is_real = radio.codebook == "centred"
        self.centres_u: np.ndarray = narrow_u.reshape(radio.beams, radio.m).mean(axis=1)

    def response(self, u: np.ndarray) -> np.ndarray:
        """[..., beam] complex response of each beam to rays of unit amplitude."""
        return self.joined(self.parts(u, np.ones(np.shape(u)))).astype(np.complex64)

    def parts(self, u: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
        """[..., part] the response to rays of a real `amplitude`, as real numbers.

        A centred beam's response is real, and is one part. A literal beam has two: real and imaginary.
        """
        flat = (np.array(values, np.float32, order="C").ravel() for values in (u, amplitude))
        return _interpolate(self._table, *flat).reshape(*np.shape(u), self._table.shape[1])

    def joined(self, parts: np.ndarray) -> np.ndarray:
        """[..., beam] responses from any weighted sum of `parts`."""
        return parts if self._is_real else parts[..., ::2] + 1j * parts[..., 1::2]

    def joined_power(self, squares: np.ndarray) -> np.ndarray:
        """[..., beam] powers from any weighted sum of the squares of `parts`."""
        return squares if self._is_real else squares[..., ::2] + squares[..., 1::2]

    @cached_property
    def _table(self) -> np.ndarray:
        """[row, part] for u from -1 to 1."""
        antennas = len(self.weights)
        u = np.linspace(-1, 1, _TABLE_ROWS_PER_ANTENNA * antennas + 1)
        value = (steering(antennas, u) @ self.weights.conj()).astype(np.complex64)
        return value.real.copy() if self._is_real else value.view(np.float32)


@numba.njit(cache=True, nogil=True)
def _interpolate(table: np.ndarray, u: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    rows, width = table.shape
    values = np.empty((len(u), width), np.float32)
    for ray in range(len(u)):
        place = (u[ray] + 1) * (rows - 1) / 2
        row = min(max(int(place), 0), rows - 2)
        above = np.float32(place - row) * amplitude[ray]
        below = amplitude[ray] - above
        for part in range(width):
            values[ray, part] = below * table[row, part] + above * table[row + 1, part]
    return values
