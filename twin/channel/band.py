"""From taps to subcarriers.

The subcarriers lie symmetrically about the carrier. With C and S the sums of the taps under the cosines and
the sines of their delays' phases, the response is C - jS above the carrier and C + jS as far below it.
"""

import numpy as np

from twin.channel.phasors import phasor
from twin.kernels import add_two_sums, aligned, clear, inlined, kernel

_WIDTH = 256
"""Of rows x 2 x parts at once, so that the taps stay in the cache."""


@kernel
def delay_waves(delay_s: np.ndarray, subcarriers: int, spacing_hz: float) -> np.ndarray:
    """[2 x subcarrier, tap] cosines, then sines, of the delays' phases on the upper half of the band."""
    half = (subcarriers + 1) // 2
    waves = np.empty((2 * half, len(delay_s)), np.float32)
    for step in range(half):
        offset_hz = (subcarriers // 2 + step - (subcarriers - 1) / 2) * spacing_hz
        for tap in range(len(delay_s)):
            waves[step, tap], waves[half + step, tap] = phasor(offset_hz * delay_s[tap])
    return waves


@kernel
def frequency_response(
    taps: np.ndarray, spans: np.ndarray, waves: np.ndarray, subcarriers: int
) -> np.ndarray:
    """[row, subcarrier, part x 2] from `taps` [tap, row, real or imaginary, part].

    `spans` [tap, 2] has each tap's first row and end. Outside them it counts as zero, and is not read.
    """
    (count, rows, _, parts), half = taps.shape, len(waves) // 2
    at_once = max(1, _WIDTH // (2 * parts))
    response = aligned(rows * subcarriers, 2 * parts).reshape(rows, subcarriers, 2 * parts)
    live, sums = aligned(count, at_once * 2 * parts), aligned(2, at_once * 2 * parts)
    by_row, sums_by_row = live.reshape(count, at_once, -1), sums.reshape(2, at_once, 2, parts)
    flat, places = taps.reshape(count, rows, -1), np.empty(count, np.intp)
    weights = np.empty((2, count), np.float32)
    for start in range(0, rows, at_once):
        used = _gather(by_row, places, flat, spans, start)
        for step in range(half):
            for place in range(used):
                weights[0, place], weights[1, place] = (
                    waves[step, places[place]],
                    waves[half + step, places[place]],
                )
            clear(sums)
            add_two_sums(sums, 0, 1, weights, live, 0, used)
            _unfold(response, start, subcarriers - half + step, sums_by_row, np.float32(1))
            _unfold(response, start, half - 1 - step, sums_by_row, np.float32(-1))
    return response


@inlined
def _gather(live: np.ndarray, places: np.ndarray, taps: np.ndarray, spans: np.ndarray, start: int) -> int:
    """Fill `live` with the rows from `start` of the taps that have any, and `places` with which these are."""
    used, at_once = 0, live.shape[1]
    for tap in range(len(taps)):
        if spans[tap, 0] < start + at_once and start < spans[tap, 1]:
            for row in range(at_once):
                if spans[tap, 0] <= start + row < spans[tap, 1]:
                    for place in range(live.shape[2]):
                        live[used, row, place] = taps[tap, start + row, place]
                else:
                    for place in range(live.shape[2]):
                        live[used, row, place] = 0
            places[used] = tap
            used += 1
    return used


@inlined
def _unfold(response: np.ndarray, start: int, subcarrier: int, sums: np.ndarray, side: np.float32) -> None:
    """From `sums` [C or S, row, real or imaginary, part]. `side` is 1 above the carrier and -1 below."""
    for row in range(min(sums.shape[1], len(response) - start)):
        for part in range(sums.shape[3]):
            response[start + row, subcarrier, 2 * part] = sums[0, row, 0, part] + side * sums[1, row, 1, part]
            response[start + row, subcarrier, 2 * part + 1] = (
                sums[0, row, 1, part] - side * sums[1, row, 0, part]
            )
