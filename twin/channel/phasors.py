"""How a ray's phase turns as the UE moves."""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyfit

from twin.kernels import subroutine

# sin(pi x) / x and cos(pi x) as polynomials in x squared, right to 2e-6 up to x = 1/2.
# Unlike the library's functions, they vectorise.
_NODES = np.cos(np.pi * (np.arange(8) + 0.5) / 16) / 2
_SINE = tuple(polyfit(_NODES**2, np.sin(np.pi * _NODES) / _NODES, 3).astype(np.float32))
_COSINE = tuple(polyfit(_NODES**2, np.cos(np.pi * _NODES), 4).astype(np.float32))


@subroutine
def phasor(cycles: Any) -> tuple[float, float]:
    """Real and imaginary."""
    cycles = np.float32(cycles - np.rint(cycles))
    q = cycles * cycles
    sine = cycles * (_SINE[0] + q * (_SINE[1] + q * (_SINE[2] + q * _SINE[3])))
    cosine = _COSINE[0] + q * (_COSINE[1] + q * (_COSINE[2] + q * (_COSINE[3] + q * _COSINE[4])))
    return cosine * cosine - sine * sine, (cosine + cosine) * sine


@subroutine
def ray_cycles(
    source_m: tuple, phase_cycles: np.float32, x: np.float32, y: np.float32, cycles_per_m: np.float32
) -> np.float32:
    """A ray's phase, turned by its change of length once the UE has moved by (x, y): the Doppler shift.

    Hot loops take its `phasor` in a second loop. Together they are too long a chain to overlap with the next.
    """
    east, north, up = source_m
    squared = east * east + north * north + up * up
    # The difference of two square roots, in a form that keeps its digits.
    growth = x * (x - east - east) + y * (y - north - north)
    longer_m = growth / (np.sqrt(abs(squared + growth)) + np.sqrt(squared))
    return phase_cycles - longer_m * cycles_per_m
