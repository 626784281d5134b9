"""How a ray's phase turns as the UE moves."""

from math import factorial
from typing import Any

import numba
import numpy as np

from twin.kernels import kernel

# Taylor series of sin(pi x) and cos(pi x), right to 3e-5 up to x = 1/2. Unlike the library's, they vectorise.
_SINE = tuple(np.float32((-1) ** n * np.pi ** (2 * n + 1) / factorial(2 * n + 1)) for n in range(5))
_COSINE = tuple(np.float32((-1) ** n * np.pi ** (2 * n) / factorial(2 * n)) for n in range(5))


@numba.njit(inline="always")
def phasor(cycles: Any) -> tuple[float, float]:
    """Real and imaginary."""
    cycles -= np.rint(cycles)
    q = cycles * cycles
    sine = cycles * (_SINE[0] + q * (_SINE[1] + q * (_SINE[2] + q * (_SINE[3] + q * _SINE[4]))))
    cosine = _COSINE[0] + q * (_COSINE[1] + q * (_COSINE[2] + q * (_COSINE[3] + q * _COSINE[4])))
    return cosine * cosine - sine * sine, (cosine + cosine) * sine


@numba.njit(inline="always")
def ray_phasor(
    source_m: tuple, phase_cycles: np.float32, x: np.float32, y: np.float32, cycles_per_m: np.float32
) -> tuple[float, float]:
    """A ray's phasor, turned by its change of length once the UE has moved by (x, y): the Doppler shift."""
    east, north, up = source_m
    squared = east * east + north * north + up * up
    # The difference of two square roots, in a form that keeps its digits.
    growth = x * (x - east - east) + y * (y - north - north)
    longer_m = growth / (np.sqrt(abs(squared + growth)) + np.sqrt(squared))
    return phasor(phase_cycles - longer_m * cycles_per_m)


@kernel
def drift(
    source_m: np.ndarray,
    phase_cycles: np.ndarray,
    anchor_m: np.ndarray,
    point_m: np.ndarray,
    cycles_per_m: float,
    power: np.ndarray,
) -> tuple[int, np.ndarray]:
    """The first slot that has `power`, and [slot, real or imaginary, ray] from there to the last."""
    live, wavenumber = np.flatnonzero(power), np.float32(cycles_per_m)
    phasors = np.empty((live[-1] + 1 - live[0], 2, len(phase_cycles)), np.float32)
    for row, slot in enumerate(range(live[0], live[-1] + 1)):
        x, y = np.float32(point_m[slot, 0] - anchor_m[0]), np.float32(point_m[slot, 1] - anchor_m[1])
        amplitude = np.sqrt(power[slot])
        for ray in range(len(phase_cycles)):
            source = source_m[0, ray], source_m[1, ray], source_m[2, ray]
            real, imaginary = ray_phasor(source, phase_cycles[ray], x, y, wavenumber)
            phasors[row, 0, ray], phasors[row, 1, ray] = amplitude * real, amplitude * imaginary
    return live[0], phasors
