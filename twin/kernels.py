"""What the compiled loops have in common.

In hot loops, indices are cast to `np.uint64`. Numba then leaves out its test for negative ones, which would
keep the loop from being vectorised.

Code that may round freely is always inlined. Otherwise the process that compiles it would call its first
copy, later ones the caller's copy from the cache, and the two can differ in their last bits.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def _fingerprint() -> str:
    """Of the package's files that have compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = [source for source in sources if b"numba" in source or b"twin.kernels" in source]
    return f"{zlib.crc32(b''.join(compiled)):08x}"


_FINGERPRINT = _fingerprint()


def cached(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with a cache that any change to the compiled code leaves behind.

    Numba watches only a function's own file, and would go on running old code from the files that it calls.
    """

    def compile_lazily(function: Function) -> Function:
        function.__qualname__ += f"_{_FINGERPRINT}"  # Names the cache's files.
        return numba.njit(cache=True, forceinline="fastmath" in options, **options)(function)

    return compile_lazily


_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}

kernel = cached(nogil=True, **_ARITHMETIC)
subroutine: Callable[[Function], Function] = register_jitable(
    forceinline=True, no_cfunc_wrapper=True, **_ARITHMETIC
)
"""For kernels to call. In a hot loop it takes whole arrays, as each view of one costs an atomic count."""

_LINE_BYTES = 64


@subroutine
def polynomial(coefficients: tuple, x: Any) -> Any:
    """Highest power first, of a number or a vector."""
    total = coefficients[0] * x + coefficients[1]
    for power in range(2, len(coefficients)):
        total = total * x + coefficients[power]
    return total


@subroutine
def aligned(shape: tuple) -> np.ndarray:
    """An empty array that starts on a cache line. Vectors that straddle two lines load half as fast."""
    size = 1
    for length in shape:
        size *= length
    spare = np.empty(size + _LINE_BYTES // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % _LINE_BYTES // 4
    return spare[start : start + size].reshape(shape)


@subroutine
def aligned_zeros(shape: tuple) -> np.ndarray:
    values = aligned(shape)
    flat = values.ravel()
    for place in range(len(flat)):
        flat[place] = 0
    return values
