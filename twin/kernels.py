"""What the compiled loops over rays, taps and noise have in common."""

import numba
import numpy as np

kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
inlined = numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})
"""For the parts of a kernel. They take whole arrays, as each view of one costs an atomic count."""

_LINE_BYTES = 64


@kernel
def aligned(rows: int, width: int) -> np.ndarray:
    """An empty array that starts on a cache line. Vectors that straddle two lines load half as fast."""
    spare = np.empty(rows * width + _LINE_BYTES // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % _LINE_BYTES // 4
    return spare[start : start + rows * width].reshape(rows, width)


@inlined
def clear(rows: np.ndarray) -> None:
    for row in range(len(rows)):
        for place in range(rows.shape[1]):
            rows[row, place] = 0


@inlined
def add_two_sums(
    totals: np.ndarray, one: int, other: int, weights: np.ndarray, rows: np.ndarray, first: int, count: int
) -> None:
    """`totals[[one, other]] += weights[:, :count] @ rows[first : first + count]`

    On so thin a product, BLAS spends most of its time packing the operands.
    """
    for done in range(0, count, 5):
        left = count - done
        ones, others = _five_weights(weights, 0, done, left), _five_weights(weights, 1, done, left)
        for place in range(totals.shape[1]):
            total, other_total = totals[one, place], totals[other, place]
            for term in range(5):
                value = rows[np.uint64(first + done + min(term, left - 1)), place]
                total += ones[term] * value
                other_total += others[term] * value
            totals[one, place], totals[other, place] = total, other_total


@inlined
def _five_weights(weights: np.ndarray, row: int, first: int, left: int) -> tuple:
    """A tuple stays in registers. Past the `left` that there are, it has zeros."""

    def weight(term: int) -> np.float32:
        return weights[row, first + term] if term < left else np.float32(0)

    return weight(0), weight(1), weight(2), weight(3), weight(4)
