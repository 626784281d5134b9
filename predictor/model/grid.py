"""Where the beams lie. A row of beams is a grid of one zenith, and has only the azimuth axis."""

import numpy as np
import torch
from torch import Tensor, nn

from predictor.config import Architecture


class Grid:
    """Beam = zenith index x azimuths + azimuth index. Positions are in beams, azimuth first."""

    def __init__(self, architecture: Architecture, zenith_reach: int = 1) -> None:
        """A beam's neighbourhood takes in `zenith_reach` zeniths above and below, if the grid has them."""
        self.zeniths, self.azimuths = architecture.zeniths, architecture.beams // architecture.zeniths
        self.axes = 1 + (self.zeniths > 1)
        self._zenith_reach = min(zenith_reach, self.zeniths - 1)
        zenith, azimuth = np.divmod(np.arange(architecture.beams), self.azimuths)
        self._positions = np.array([azimuth, zenith][: self.axes], np.float32)
        self._sizes = self._positions.max(axis=1) + 1

    def positions(self, device: torch.device) -> Tensor:
        """[axis, beam]"""
        return torch.as_tensor(self._positions, device=device)

    def centred(self, position: Tensor) -> Tensor:
        """[..., axis] from -1 at one edge of the grid to 1 at the other."""
        return (2 * position + 1) / torch.as_tensor(self._sizes, device=position.device) - 1

    def neighbourhood(self, reach: int) -> int:
        """How many places lie within `reach` azimuths of a beam, its own included."""
        return (2 * reach + 1) * (2 * self._zenith_reach + 1)

    def neighbours(self, reach: int) -> np.ndarray:
        """[beam, place] the beam at each of those places, or -1 outside the grid."""
        beams = np.arange(self.zeniths * self.azimuths).reshape(self.zeniths, self.azimuths)
        padded = np.pad(beams, [[self._zenith_reach], [reach]], constant_values=-1)
        windows = np.lib.stride_tricks.sliding_window_view(padded, beams.shape)
        return windows.reshape(-1, beams.size).T.copy()

    def with_neighbours(self, features: Tensor, reach: int) -> Tensor:
        """From [..., feature, beam] to the features of those places, stacked. Outside they are zero."""
        if self.neighbourhood(reach) == 1:
            return features
        rows = features.unflatten(-1, (self.zeniths, self.azimuths))
        padded = nn.functional.pad(rows, (reach, reach, self._zenith_reach, self._zenith_reach))
        bands = [padded.narrow(-2, up, self.zeniths) for up in range(2 * self._zenith_reach + 1)]
        shifted = [band.narrow(-1, right, self.azimuths) for band in bands for right in range(2 * reach + 1)]
        return torch.cat(shifted, dim=-3).flatten(-2)
