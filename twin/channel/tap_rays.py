"""All scattered rays of some links in flat arrays, as the kernels read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twin.channel.scattering import Scattering
from twin.kernels import kernel
from twin.radio.codebook import Codebook


class TapRays(NamedTuple):
    """One link's, in the order of their taps. Tap 0 is the direct path, and has none."""

    first: np.ndarray
    """[tap + 1] each tap's first ray."""
    delay_s: np.ndarray
    """[tap]"""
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


class RayBatch(NamedTuple):
    joined: TapRays
    """Each link's arrays after those of the link before. Its indices count from its own start."""
    starts: np.ndarray
    """[link + 1, 3] each link's first tap, ray and envelope."""


def ray_batch(links: Sequence[Sequence[Scattering]], sector: int, codebook: Codebook, slots: int) -> RayBatch:
    parts = [part for link in links for part in link]
    paths, power = [part.beams.paths for part in parts], [part.ray_power() for part in parts]
    starts, first, delay_s, anchor_m, envelope = _indices(
        np.array([len(link) for link in links]),
        np.array(
            [(len(each.delay_s), len(rows)) for each, rows in zip(paths, power, strict=True)], np.intp
        ).reshape(-1, 2),
        np.array([each.anchor_m for each in paths]).reshape(-1, 3),
        np.concatenate([np.zeros(0, np.intp), *(each.rays_by_tap for each in paths)]),
        np.concatenate([np.zeros(0), *(each.delay_s for each in paths)]),
    )
    view = [part.beams.view[..., sector] for part in parts] or [np.zeros((2, 0))]
    rays = TapRays(
        first,
        delay_s,
        anchor_m,
        np.concatenate([np.zeros((3, 0), np.float32), *(each.source_m for each in paths)], axis=1),
        np.concatenate([np.zeros(0, np.float32), *(each.phase_cycles for each in paths)]),
        codebook.parts(*np.concatenate(view, axis=1)),
        envelope,
        np.sqrt(np.concatenate([np.zeros((0, slots), np.float32), *power])),
    )
    return (
        RayBatch(rays, starts) if codebook.is_real else RayBatch(_with_real_gains(rays), starts * (1, 2, 1))
    )


@kernel
def link_rays(batch: RayBatch, link: int) -> TapRays:
    rays, start, end = batch.joined, batch.starts[link], batch.starts[link + 1]
    source_m = np.empty((3, end[1] - start[1]), np.float32)
    for axis in range(3):
        for ray in range(source_m.shape[1]):
            source_m[axis, ray] = rays.source_m[axis, np.uint64(start[1] + ray)]
    return TapRays(
        rays.first[start[0] + link : end[0] + link + 1],
        rays.delay_s[start[0] : end[0]],
        rays.anchor_m[start[0] : end[0]],
        source_m,
        rays.phase_cycles[start[1] : end[1]],
        rays.gains[start[1] : end[1]],
        rays.envelope[start[1] : end[1]],
        rays.amplitude[start[2] : end[2]],
    )


@kernel
def _indices(
    segments: np.ndarray,
    sizes: np.ndarray,
    anchors_m: np.ndarray,
    rays_by_tap: np.ndarray,
    delays_s: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """`starts`, `first`, `delay_s`, `anchor_m` and `envelope`, with a direct path's tap for each link.

    `segments` [link] counts each one's segments, and `sizes` [segment, 2] their taps and envelopes.
    """
    links, taps = len(segments), len(rays_by_tap) + len(segments)
    starts, first = np.zeros((links + 1, 3), np.intp), np.zeros(taps + links, np.intp)
    delay_s, anchor_m, envelope = np.zeros(taps), np.zeros((taps, 3)), np.empty(rays_by_tap.sum(), np.intp)
    segment = 0
    for link in range(links):
        tap, rays, envelopes = starts[link, 0] + 1, 0, 0
        for _ in range(segments[link]):
            before = rays
            for _ in range(sizes[segment, 0]):
                rays += rays_by_tap[tap - link - 1]
                first[tap + link + 1], delay_s[tap] = rays, delays_s[tap - link - 1]
                for axis in range(3):
                    anchor_m[tap, axis] = anchors_m[segment, axis]
                tap += 1
            for ray in range(before, rays):
                envelope[np.uint64(starts[link, 1] + ray)] = envelopes + min(
                    ray - before, sizes[segment, 1] - 1
                )
            envelopes, segment = envelopes + sizes[segment, 1], segment + 1
        starts[link + 1, 0] = tap
        starts[link + 1, 1], starts[link + 1, 2] = starts[link, 1] + rays, starts[link, 2] + envelopes
    return starts, first, delay_s, anchor_m, envelope


def _with_real_gains(rays: TapRays) -> TapRays:
    count, beams = len(rays.gains), rays.gains.shape[1] // 2
    return rays._replace(
        first=2 * rays.first,
        source_m=rays.source_m.repeat(2, axis=1),
        phase_cycles=np.add.outer(rays.phase_cycles, np.array([0, 0.25], np.float32)).ravel(),
        gains=rays.gains.reshape(count, beams, 2).swapaxes(1, 2).reshape(2 * count, beams),
        envelope=rays.envelope.repeat(2),
    )
