"""What the compiled loops have in common.

In hot loops, indices are cast to `np.uint64`. Numba then leaves out its test for negative ones, which would
keep the loop from being vectorised.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np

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
        return numba.njit(cache=True, **options)(function)

    return compile_lazily


_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

kernel = cached(nogil=True, **_ARITHMETIC)
subroutine = numba.njit(**_ARITHMETIC, **_NO_WRAPPERS)
"""Only a kernel can call it, and so it compiles sooner."""
inlined = numba.njit(forceinline=True, **_ARITHMETIC, **_NO_WRAPPERS)
"""A subroutine within a hot loop. It takes whole arrays, as each view of one costs an atomic count."""

TERMS = 5
"""Rows that `add_two_sums` takes in one pass. `_terms` spells them out."""
_LINE_BYTES = 64


@subroutine
def aligned(size: int) -> np.ndarray:
    """An empty array that starts on a cache line. Vectors that straddle two lines load half as fast."""
    spare = np.empty(size + _LINE_BYTES // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % _LINE_BYTES // 4
    return spare[start : start + size]


@subroutine
def aligned_zeros(size: int) -> np.ndarray:
    values = aligned(size)
    clear(values)
    return values


@inlined
def clear(values: np.ndarray) -> None:
    for place in range(len(values)):
        values[place] = 0


@inlined
def add_two_sums(
    totals: np.ndarray,
    into: tuple[int, int],
    weights: np.ndarray,
    columns: tuple[int, int],
    rows: np.ndarray,
    first: int,
    count: int,
    width: int,
) -> None:
    """`totals[into] += weights[:count, columns].T @ rows[first : first + count]`

    BLAS would spend most of so thin a product on packing it. `totals` and `rows` are flattened from rows of
    a constant `width`, which unrolls the loop. The last pass is always whole: past `count`, the weights
    must be zero and the rows finite.
    """
    one, other = np.uint64(into[0] * width), np.uint64(into[1] * width)
    for done in range(0, count, TERMS):
        ones, others = _terms(weights, done, columns[0]), _terms(weights, done, columns[1])
        start = np.uint64((first + done) * width)
        for place in range(np.uint64(width)):
            total, other_total = totals[one + place], totals[other + place]
            for term in range(TERMS):
                value = rows[start + np.uint64(term * width) + place]
                total += ones[term] * value
                other_total += others[term] * value
            totals[one + place], totals[other + place] = total, other_total


@inlined
def _terms(weights: np.ndarray, first: int, column: int) -> tuple:
    """The weights of one pass, as a tuple, which stays in registers."""

    def weight(row: int) -> np.float32:
        return weights[np.uint64(row), np.uint64(column)]

    return weight(first), weight(first + 1), weight(first + 2), weight(first + 3), weight(first + 4)
