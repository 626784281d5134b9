"""The compiled loops of `twin.channel.pairs.link`."""

import numpy as np

from twin.channel.phasors import phasor, ray_cycles
from twin.kernels import cached, kernel
from twin.radio.sounding import SUBBANDS


@cached(nogil=True)
def coupled_amplitude(matrix: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """[ray, sector] the root of the power that all ports take from a ray; never quite zero."""
    _, polarisations, rays, sectors = fields.shape
    power = np.full((rays, sectors), 1e-20, np.float32)
    for at_ue in range(len(matrix)):
        for at_mast in range(polarisations):
            for ray in range(rays):
                vertical, horizontal = matrix[at_ue, 0, ray], matrix[at_ue, 1, ray]
                for sector in range(sectors):
                    upright, level = fields[0, at_mast, ray, sector], fields[1, at_mast, ray, sector]
                    real = vertical.real * upright + horizontal.real * level
                    imaginary = vertical.imag * upright + horizontal.imag * level
                    power[ray, sector] += real * real + imaginary * imaginary
    return np.sqrt(power)


@cached(nogil=True, fastmath={"contract"})
def ray_weights(
    phasors: np.ndarray, ue_gains: np.ndarray, coupling: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """[slot x ue beam x port x 2, ray] zero in slots that `phasors` lacks. One gain may stand for all."""
    (_, ue_beams, rays), ports = ue_gains.shape, len(coupling)
    weights = np.empty((stop - start, ue_beams, ports, 2, rays), np.float32)
    real, imaginary = np.empty(rays, np.float32), np.empty(rays, np.float32)
    for slot in range(start, stop):
        if not 0 <= slot < len(phasors):
            weights[slot - start] = 0
            continue
        now, gains = phasors[slot], ue_gains[min(slot, len(ue_gains) - 1)]
        for port in range(ports):
            factor = coupling[port]
            for ray in range(rays):
                real[ray] = now[0, ray] * factor[0, ray] - now[1, ray] * factor[1, ray]
                imaginary[ray] = now[0, ray] * factor[1, ray] + now[1, ray] * factor[0, ray]
            for ue_beam in range(ue_beams):
                weight = weights[slot - start, ue_beam, port]
                for ray in range(rays):
                    weight[0, ray] = gains[ue_beam, ray] * real[ray]
                for ray in range(rays):
                    weight[1, ray] = gains[ue_beam, ray] * imaginary[ray]
    return weights.reshape(-1, rays)


@cached(nogil=True, fastmath={"contract"})
def fold_power(sums: np.ndarray, ports: int, subcarriers: int) -> np.ndarray:
    """[row, subband, beam] the response's power, summed over each row's ports.

    `sums` [C or S, subcarrier, row x port, real or imaginary, beam] are those of `twin.channel.response`.
    """
    _, half, rows, _, beams = sums.shape
    width = rows * 2 * beams
    flat = sums.reshape(2, half, width)
    # One long loop is quickest, though every other run of beams in it joins two rows and is not used.
    total = np.zeros((SUBBANDS, width - beams), np.float32)
    for step in range(half):
        above, below = subcarriers - half + step, half - 1 - step
        upper, lower = total[above * SUBBANDS // subcarriers], total[below * SUBBANDS // subcarriers]
        cosine, sine = flat[0, step], flat[1, step]
        cosine_imaginary, sine_imaginary = cosine[beams:], sine[beams:]
        for place in range(width - beams):
            real, imaginary = cosine[place] + sine_imaginary[place], cosine_imaginary[place] - sine[place]
            upper[place] += real * real + imaginary * imaginary
        for place in range(width - beams if below < above else 0):
            real, imaginary = cosine[place] - sine_imaginary[place], cosine_imaginary[place] + sine[place]
            lower[place] += real * real + imaginary * imaginary
    power = np.zeros((rows // ports, SUBBANDS, beams), np.float32)
    scale = np.float32(SUBBANDS / subcarriers)
    for row in range(rows):
        for band in range(SUBBANDS):
            for beam in range(beams):
                power[row // ports, band, beam] += scale * total[band, 2 * row * beams + beam]
    return power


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
    live = np.flatnonzero(power)
    phasors = np.empty((live[-1] + 1 - live[0], 2, len(phase_cycles)), np.float32)
    for row, slot in enumerate(range(live[0], live[-1] + 1)):
        x, y = np.float32(point_m[slot, 0] - anchor_m[0]), np.float32(point_m[slot, 1] - anchor_m[1])
        amplitude = np.sqrt(power[slot])
        for ray in range(len(phase_cycles)):
            source = source_m[0, ray], source_m[1, ray], source_m[2, ray]
            phasors[row, 0, ray] = ray_cycles(source, phase_cycles[ray], x, y, np.float32(cycles_per_m))
        for ray in range(len(phase_cycles)):
            real, imaginary = phasor(phasors[row, 0, ray])
            phasors[row, 0, ray], phasors[row, 1, ray] = amplitude * real, amplitude * imaginary
    return live[0], phasors
