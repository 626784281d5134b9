"""All scattered rays of a link in flat arrays, as the kernels read them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from twin.channel.scattering import Scattering
from twin.kernels import kernel
from twin.radio.codebook import Codebook


class TapRays(NamedTuple):
    """In the order of their taps. Tap 0 is the direct path, and has none."""

    first: np.ndarray
    """[tap + 1] each tap's first ray."""
    anchor_m: np.ndarray
    """[tap, 3]"""
    source_m: np.ndarray
    """[3, ray]"""
    phase_cycles: np.ndarray
    gains: np.ndarray
    """[ray, beam] real. A ray with complex gains stands twice, the second time a quarter of a cycle on."""
    envelope: np.ndarray
    """[ray] its row of `amplitude`. Without blockage, the rays of a segment rise and fall together."""
    amplitude: np.ndarray
    """[envelope, slot] at the start of each."""


# A link's sounding and its slot means follow one another, and read the same rays.
@lru_cache(maxsize=1)
def tap_rays(scattering: tuple[Scattering, ...], sector: int, codebook: Codebook) -> TapRays:
    if not scattering:
        return _no_rays(len(codebook.centres_u))
    spaces = [part.beams for part in scattering]
    paths, power = [space.paths for space in spaces], [part.ray_power() for part in scattering]
    first, anchor_m, envelope = _indices(
        np.concatenate([each.rays_by_tap for each in paths]),
        np.array([(len(each.delay_s), len(rows)) for each, rows in zip(paths, power, strict=True)]),
        np.array([each.anchor_m for each in paths]),
    )
    rays = TapRays(
        first,
        anchor_m,
        np.concatenate([each.source_m for each in paths], axis=1),
        np.concatenate([each.phase_cycles for each in paths]),
        codebook.parts(*np.concatenate([space.view[..., sector] for space in spaces], axis=1)),
        envelope,
        np.sqrt(np.concatenate(power)),
    )
    return rays if codebook.is_real else _with_real_gains(rays)


@kernel
def _indices(rays_by_tap: np.ndarray, sizes: np.ndarray, anchors_m: np.ndarray) -> tuple[np.ndarray, ...]:
    """`first`, `anchor_m` and `envelope`. `sizes` [segment, 2] counts each segment's taps and envelopes."""
    first, anchor_m = np.zeros(len(rays_by_tap) + 2, np.intp), np.zeros((len(rays_by_tap) + 1, 3))
    envelope, end, rows = np.empty(rays_by_tap.sum(), np.intp), 1, 0
    for segment in range(len(sizes)):
        start, end, envelopes = end, end + sizes[segment, 0], sizes[segment, 1]
        for tap in range(start, end):
            first[tap + 1] = first[tap] + rays_by_tap[tap - 1]
            for axis in range(3):
                anchor_m[tap, axis] = anchors_m[segment, axis]
        for ray in range(first[start], first[end]):
            envelope[ray] = rows + min(ray - first[start], envelopes - 1)
        rows += envelopes
    return first, anchor_m, envelope


def _no_rays(beams: int) -> TapRays:
    source_m, phase_cycles, gains, amplitude = (
        np.zeros(shape, np.float32) for shape in ((3, 0), 0, (0, beams), (0, 0))
    )
    return TapRays(
        np.zeros(2, int), np.zeros((1, 3)), source_m, phase_cycles, gains, np.zeros(0, int), amplitude
    )


def _with_real_gains(rays: TapRays) -> TapRays:
    count = len(rays.gains)
    return rays._replace(
        first=2 * rays.first,
        source_m=rays.source_m.repeat(2, axis=1),
        phase_cycles=np.add.outer(rays.phase_cycles, np.array([0, 0.25], np.float32)).ravel(),
        gains=rays.gains.reshape(count, -1, 2).swapaxes(1, 2).reshape(2 * count, -1),
        envelope=rays.envelope.repeat(2),
    )
