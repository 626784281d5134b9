"""The noise of a sounding, and the powers measured from it."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from twin.kernels import aligned, cached, kernel, polynomial, subroutine
from twin.randomness import hashed
from twin.vectors import LANES, load, store, zeros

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


class Sounding(NamedTuple):
    """Pilots on every subcarrier and beam."""

    clean: np.ndarray
    """[..., subband, beam] powers without the noise."""
    measured: np.ndarray
    """The same with it."""
    response: np.ndarray
    """[..., subcarrier, beam] with the noise."""


def sound(response: np.ndarray, keys: np.ndarray) -> Sounding:
    """Adds complex noise of unit power to `response` [..., subcarrier, beam], by each sounding's key [...].

    Without any keys there is no noise.
    """
    *soundings, subcarriers, beams = response.shape
    parts = response.view(np.float32).reshape(-1, subcarriers, 2 * beams, copy=False)
    clean, measured = _sound(parts, keys.ravel()).reshape(2, *soundings, SUBBANDS, beams)
    return Sounding(clean, measured, response)


def noisy_power(power: np.ndarray, subcarriers: int, keys: np.ndarray, noise: float = 1.0) -> np.ndarray:
    """What `sound` measures, from the clean [*axes of the keys, ..., subband, beam] alone.

    Over n subcarriers, one of the noise's 2n real parts lies along the signal. The rest is a gamma variable.
    `noise` is its power on each subcarrier.
    """
    flat = np.ascontiguousarray(power).reshape(
        keys.size, math.prod(power.shape[keys.ndim : -2]), *power.shape[-2:]
    )
    scale = np.float32(noise * SUBBANDS / subcarriers)
    return _noisy_power(flat, scale, keys.ravel(), _noise_across(subcarriers)).reshape(power.shape)


@cache
def _noise_across(subcarriers: int) -> np.ndarray:
    """[subband, quantile]"""
    sizes = np.bincount(np.arange(subcarriers) * SUBBANDS // subcarriers)
    share = (np.arange(_GAMMA_QUANTILES) + 0.5) / _GAMMA_QUANTILES
    return gammaincinv(sizes[:, None] - 0.5, share).astype(np.float32)


def subband_power(response: np.ndarray) -> np.ndarray:
    """[sounding, subcarrier, beam] to [sounding, subband, beam], whose mean is the wideband power."""
    return _subband_power(np.ascontiguousarray(response, np.complex64).view(np.float32))


@subroutine
def _middle(bits: np.uint16) -> np.float32:
    """Of one of 65,536 equal parts of the range from -1 to 1."""
    return np.float32(bits) * np.float32(2**-15) - np.float32(1 - 2**-16)


@subroutine
def _gaussian(middle: Any) -> Any:
    """That quantile, for a variance of one half. The tails end at 4.3 deviations.

    Unlike an exact sampler or a table, this vectorises.
    """
    tail = np.float32(1) - middle * middle
    return polynomial(_NUMERATOR, tail) * middle / polynomial(_DENOMINATOR, tail)


@kernel
def _sound(parts: np.ndarray, keys: np.ndarray) -> np.ndarray:
    power = np.empty((2, len(parts), SUBBANDS, parts.shape[2] // 2), np.float32)
    for row in range(len(parts)):
        sound_one(power, row, parts[row], keys)
    return power


@subroutine
def sound_one(power: np.ndarray, row: int, parts: np.ndarray, keys: np.ndarray) -> None:
    """Add noise to `parts` [subcarrier, beam x 2]. Fill `power` [before or after, `row`, subband, beam]."""
    _measure(power[0, row], parts)
    if len(keys):
        flat, key = parts.ravel(), keys[row]
        words = np.empty(len(flat) // 4 + 1, np.uint64)
        picks = words.view(np.uint16)
        for word in range(len(words)):
            words[word] = hashed(key, np.uint64(word))
        middles, whole = aligned((len(flat),)), len(flat) - len(flat) % LANES
        for part in range(len(flat)):
            middles[part] = _middle(picks[part])
        for start in range(0, whole, LANES):
            store(flat, start, load(flat, start) + _gaussian(load(middles, start)))
        for part in range(whole, len(flat)):
            flat[part] += _gaussian(middles[part])
    _measure(power[1, row], parts)


@cached(nogil=True)
def _noisy_power(power: np.ndarray, scale: np.float32, keys: np.ndarray, across: np.ndarray) -> np.ndarray:
    noisy = np.empty_like(power)
    for row in range(len(power)):
        for count, (group, band, beam) in enumerate(np.ndindex(power.shape[1:])):
            bits = hashed(keys[row], np.uint64(count))
            signal = np.sqrt(power[row, group, band, beam] / scale) + _gaussian(_middle(np.uint16(bits)))
            rest = across[band, (bits >> np.uint64(16)) % np.uint64(_GAMMA_QUANTILES)]
            noisy[row, group, band, beam] = (signal * signal + rest) * scale
    return noisy


@kernel
def _subband_power(parts: np.ndarray) -> np.ndarray:
    power = np.empty((len(parts), SUBBANDS, parts.shape[2] // 2), np.float32)
    for row in range(len(parts)):
        _measure(power[row], parts[row])
    return power


@subroutine
def _measure(power: np.ndarray, parts: np.ndarray) -> None:
    """Fill `power` [subband, beam] from one sounding's `parts` [subcarrier, beam x 2]."""
    subcarriers, width = parts.shape
    total, scale = np.empty(width, np.float32), np.float32(SUBBANDS / subcarriers)
    for band in range(SUBBANDS):
        first, end = -(-band * subcarriers // SUBBANDS), -(-(band + 1) * subcarriers // SUBBANDS)
        for start in range(0, width - width % LANES, LANES):
            squares = zeros()
            for subcarrier in range(first, end):
                values = load(parts, subcarrier * width + start)
                squares = squares + values * values
            store(total, start, squares)
        for part in range(width - width % LANES, width):
            total[part] = 0
            for subcarrier in range(first, end):
                total[part] += parts[subcarrier, part] * parts[subcarrier, part]
        for beam in range(width // 2):
            power[band, beam] = (total[np.uint64(2 * beam)] + total[np.uint64(2 * beam + 1)]) * scale
