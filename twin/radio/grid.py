"""How a codebook's beams lie beside each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class BeamGrid:
    """Beam = zenith index x azimuths + azimuth index. A row of beams is a grid with one zenith."""

    zeniths: int
    azimuths: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.zeniths, self.azimuths

    @property
    def beams(self) -> int:
        return self.zeniths * self.azimuths

    @cached_property
    def places(self) -> np.ndarray:
        """[beam, 2] zenith index and azimuth index."""
        return np.stack(np.divmod(np.arange(self.beams), self.azimuths), axis=1)

    @cached_property
    def steps(self) -> np.ndarray:
        """[beam, beam] moves from one to the other, a diagonal one counting as one."""
        return self.steps_from(np.arange(self.beams))

    def steps_from(self, beam: np.ndarray) -> np.ndarray:
        """Those rows of `steps`, without the others."""
        zenith, azimuth = self.places.T
        return np.maximum(np.abs(zenith[beam, None] - zenith), np.abs(azimuth[beam, None] - azimuth))

    @cached_property
    def neighbours(self) -> np.ndarray:
        """[beam, beam] whether the two touch, at a side or a corner."""
        return self.steps == 1
