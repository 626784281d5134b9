"""The noise of a sounding, and the powers measured from it."""

import math
from functools import cache

import numpy as np
from scipy.special import gammaincinv, ndtri

from twin.kernels import cached, inlined, kernel
from twin.randomness import hashed

SUBBANDS = 4


def _fit_quantiles(degree: int = 5) -> tuple[tuple[np.float32, ...], ...]:
    """The two polynomials of `_gaussian`, highest power first. Their ratio is right to 2e-4 rms."""
    middle = 1 - np.geomspace(2**-16, 1, 200)
    deviation = np.sqrt(2 * np.mean(ndtri(0.5 + (np.arange(2**15) + 0.5) / 2**16) ** 2))
    quantile, tail = ndtri((1 + middle) / 2) / deviation, 1 - middle**2
    powers, divisor = np.vander(tail, degree + 1), np.ones_like(tail)
    terms = np.hstack([powers * middle[:, None], -powers[:, :-1] * quantile[:, None]])
    # Sanathanan and Koerner's iteration: linear least squares, weighted by the last denominator.
    for _ in range(8):
        weight = np.sqrt(tail) / divisor
        found = np.linalg.lstsq(terms * weight[:, None], quantile * weight)[0]
        numerator, denominator = np.split(np.append(found, 1), 2)
        divisor = powers @ denominator
    return tuple(numerator.astype(np.float32)), tuple(denominator.astype(np.float32))


_NUMERATOR, _DENOMINATOR = _fit_quantiles()
_GAMMA_QUANTILES = 2**12


def add_noise(response: np.ndarray, keys: np.ndarray) -> None:
    """Add complex noise of unit power to `response` [sounding, subcarrier, beam], by each sounding's key."""
    _add_noise(
        response.view(np.float32).reshape(len(response), 2 * math.prod(response.shape[1:]), copy=False), keys
    )


def noisy_power(power: np.ndarray, subcarriers: int, keys: np.ndarray, noise: float = 1.0) -> np.ndarray:
    """What `subband_power` gives after `add_noise`, from the clean [sounding, ..., subband, beam] alone.

    Over n subcarriers, one of the noise's 2n real parts lies along the signal. The rest is a gamma variable.
    `noise` is its power on each subcarrier.
    """
    flat = power.reshape(len(power), math.prod(power.shape[1:-2]), *power.shape[-2:])
    scale = np.float32(noise * SUBBANDS / subcarriers)
    return _noisy_power(flat, scale, keys, _noise_across(subcarriers)).reshape(power.shape)


@cache
def _noise_across(subcarriers: int) -> np.ndarray:
    """[subband, quantile]"""
    sizes = np.bincount(np.arange(subcarriers) * SUBBANDS // subcarriers)
    share = (np.arange(_GAMMA_QUANTILES) + 0.5) / _GAMMA_QUANTILES
    return gammaincinv(sizes[:, None] - 0.5, share).astype(np.float32)


def subband_power(response: np.ndarray) -> np.ndarray:
    """[sounding, subcarrier, beam] to [sounding, subband, beam], whose mean is the wideband power."""
    return _subband_power(np.ascontiguousarray(response, np.complex64).view(np.float32))


@inlined
def _gaussian(bits: np.uint16) -> np.float32:
    """Of variance one half. The bits pick one of 65,536 quantiles, so the tails end at 4.3 deviations.

    Unlike an exact sampler or a table, this vectorises.
    """
    middle = np.float32(bits) * np.float32(2**-15) - np.float32(1 - 2**-16)
    tail, numerator, denominator = np.float32(1) - middle * middle, _NUMERATOR[0], _DENOMINATOR[0]
    for power in range(1, len(_NUMERATOR)):
        numerator, denominator = (
            numerator * tail + _NUMERATOR[power],
            denominator * tail + _DENOMINATOR[power],
        )
    return numerator * middle / denominator


@kernel
def _add_noise(parts: np.ndarray, keys: np.ndarray) -> None:
    words = np.empty(parts.shape[1] // 4 + 1, np.uint64)
    picks = words.view(np.uint16)
    for row in range(len(parts)):
        key = keys[row]
        for word in range(len(words)):
            words[word] = hashed(key, np.uint64(word))
        for part in range(parts.shape[1]):
            parts[row, part] += _gaussian(picks[part])


@cached(nogil=True)
def _noisy_power(power: np.ndarray, scale: np.float32, keys: np.ndarray, across: np.ndarray) -> np.ndarray:
    noisy = np.empty_like(power)
    for row in range(len(power)):
        for count, (group, band, beam) in enumerate(np.ndindex(power.shape[1:])):
            bits = hashed(keys[row], np.uint64(count))
            signal = np.sqrt(power[row, group, band, beam] / scale) + _gaussian(np.uint16(bits))
            rest = across[band, (bits >> np.uint64(16)) % np.uint64(_GAMMA_QUANTILES)]
            noisy[row, group, band, beam] = (signal * signal + rest) * scale
    return noisy


@cached(nogil=True)
def _subband_power(parts: np.ndarray) -> np.ndarray:
    rows, subcarriers, width = parts.shape
    power = np.empty((rows, SUBBANDS, width // 2), np.float32)
    total = np.empty(width, np.float32)
    scale = np.float32(SUBBANDS / subcarriers)
    for row in range(rows):
        for band in range(SUBBANDS):
            total[:] = 0
            for subcarrier in range(
                -(-band * subcarriers // SUBBANDS), -(-(band + 1) * subcarriers // SUBBANDS)
            ):
                for part in range(width):
                    total[part] += parts[row, subcarrier, part] * parts[row, subcarrier, part]
            for beam in range(width // 2):
                power[row, band, beam] = (total[2 * beam] + total[2 * beam + 1]) * scale
    return power
