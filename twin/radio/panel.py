"""How directions look from the sectors of a site."""

import math

import numpy as np

from twin.scenario.physics import RadioSettings
from twin.scenario.sites import Site

_DEG_PER_RAD, _NEPERS_PER_DB = 180 / math.pi, math.log(10) / 20


def element_gain_db(zenith_deg: np.ndarray, azimuth_deg: np.ndarray) -> np.ndarray:
    """TR 38.901 Table 7.3-1, in the panel's own coordinates."""
    return 8 - np.minimum(30, 12 * ((zenith_deg - 90) / 65) ** 2 + 12 * (azimuth_deg / 65) ** 2)


class Panels:
    """The arrays of one site. Each lies level, and is tilted about its own axis."""

    def __init__(self, site: Site, radio: RadioSettings) -> None:
        bearing, tilt = np.broadcast_arrays(np.radians(site.sectors_deg), np.radians(site.downtilt_deg))
        level = np.stack([np.cos(bearing), np.sin(bearing), 0 * bearing], axis=-1)
        along = np.stack([-np.sin(bearing), np.cos(bearing), 0 * bearing], axis=-1)
        ahead = level * np.cos(tilt)[:, None] - np.outer(np.sin(tilt), [0, 0, 1])
        self._axes = np.stack([ahead, along, np.cross(ahead, along)]).astype(np.float32)
        self._isotropic = radio.element == "isotropic"
        self._slants_rad = np.radians(np.array([0] if radio.polarisations == 1 else [-45, 45], np.float32))

    def view(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """u and the element's amplitude gain, each [..., sector], for unit vectors [..., 3] from the mast."""
        ahead, u, up = (direction.reshape(-1, 3) @ self._axes.swapaxes(1, 2)).reshape(
            3, *direction.shape[:-1], self._axes.shape[1]
        )
        if self._isotropic:
            return u, np.ones_like(u)
        zenith_rad, azimuth_rad = np.arccos(np.minimum(np.maximum(up, -1), 1)), np.arctan2(u, ahead)
        gain_db = element_gain_db(zenith_rad * _DEG_PER_RAD, azimuth_rad * _DEG_PER_RAD)
        return u, np.exp(gain_db * _NEPERS_PER_DB)

    def height(self, direction: np.ndarray) -> np.ndarray:
        """[..., sector] v, the cosine of the zenith angle in the panel's frame."""
        return direction @ self._axes[2].T

    def fields(self, direction: np.ndarray) -> np.ndarray:
        """[2, polarisation, ..., sector] the vertical and horizontal parts of each polarisation's field.

        This is model 2 of TR 38.901 clause 7.3.2, turned by the tilt as in eq. (7.1-11). The polarisations
        share the power.
        """
        (x, y, z), (up_x, up_y, up_z) = np.moveaxis(direction, -1, 0)[..., None], self._axes[2].T
        turn_rad = np.arctan2(up_x * y - up_y * x, up_z - z * self.height(direction))
        slant_rad = np.add.outer(self._slants_rad, turn_rad)
        return np.stack([np.cos(slant_rad), np.sin(slant_rad)]) * len(slant_rad) ** -0.5
