"""The paper's compressed pilots, eqs. (4) and (5), and their inverse."""

from itertools import count, islice
from math import gcd

import numpy as np

from twin.scenario.physics import RadioSettings


def zadoff_chu(length: int, root: int) -> np.ndarray:
    n = np.arange(length)
    return np.exp(-1j * np.pi * root * n * (n + length % 2) / length)


class Pilots:
    """Symbol l sounds the l-th group of `rf_chains` beams, mixed by each subcarrier's digital precoder.

    The beams are orthonormal and the mix is unitary, so white noise at the antennas is white both before and
    after it. Noise can therefore be added to the beam responses, and spread with them.
    """

    def __init__(self, radio: RadioSettings) -> None:
        chains, subcarriers = radio.rf_chains, radio.subcarriers
        roots = islice((root for root in count(1) if gcd(root, subcarriers) == 1), radio.beams // chains)
        sequences = np.stack([zadoff_chu(subcarriers, root) for root in roots], axis=1)
        self.symbols: np.ndarray = sequences.astype(np.complex64)
        """[subcarrier, symbol]"""
        dft = np.fft.fft(np.eye(chains), norm="ortho")
        self.precoders: np.ndarray = np.stack([np.roll(dft, k, axis=1) for k in range(subcarriers)]).astype(
            np.complex64
        )
        """[subcarrier, chain, stream] a DFT whose columns move on by one from subcarrier to subcarrier."""
        self._pilot_of_beam = np.repeat(self.symbols, chains, axis=1)

    def spread(self, response: np.ndarray) -> np.ndarray:
        """Beam responses to raw pilots, both [..., subcarrier, beam]."""
        return _mix(response * self._pilot_of_beam, self.precoders.conj())

    def despread(self, pilots: np.ndarray) -> np.ndarray:
        """Raw pilots to beam responses, both [..., subcarrier, beam]."""
        return _mix(pilots, self.precoders.transpose(0, 2, 1)) * self._pilot_of_beam.conj()


def _mix(values: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Multiply each symbol's row of `values` by its subcarrier's matrix, in one product a subcarrier."""
    subcarriers, chains, _ = matrices.shape
    by_subcarrier = np.moveaxis(values, -2, 0)
    mixed = by_subcarrier.reshape(subcarriers, -1, chains) @ matrices
    return np.moveaxis(mixed.reshape(by_subcarrier.shape), 0, -2)
