"""What a propagation model gives to synthesis and blockage: paths between a site and one UE."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable

SPEED_OF_LIGHT_MPS = 299_792_458.0


@dataclass(frozen=True, eq=False)
class Paths:
    """Rays as seen from one place. They come in clusters of equal size, and a cluster's rays share a tap."""

    anchor_m: np.ndarray
    """[3] where the UE is when the rays are exactly as given."""
    delay_s: np.ndarray
    """[tap] those of the split clusters, then one for each other cluster."""
    rays_by_tap: np.ndarray
    """[tap] how many rays each has. The rays are in the order of their taps."""
    subclusters: np.ndarray
    """[cluster, tap, ray] for the first few clusters, which are split: a mask of each tap's rays."""
    amplitude: np.ndarray
    """[ray]"""
    phase_cycles: np.ndarray
    """[ray] at the anchor."""
    departure: np.ndarray
    """[ray, 3] fixed, as the mast and the first scatterer are."""
    source_m: np.ndarray
    """[3, ray] from the anchor to where each ray seems to come from, a whole path length away."""
    polarisation: np.ndarray | None = None
    """[2, 2, ray] complex, on top of amplitude and phase: the matrix of TR 38.901 eq. (7.5-22).

    It takes the field that leaves the mast to the one at the UE. The paper's radio needs none.
    """


@register_jitable
def smooth_step(progress: Any) -> Any:
    """From 0 to 1 as `progress` goes from 0 to 1, with no corner at either end."""
    return np.sin(np.pi / 2 * np.minimum(np.maximum(progress, 0), 1)) ** 2
