"""From a file's coordinates to the scenario's metres. Tracks, roads and footprints all go this way."""

from collections.abc import Callable

import numpy as np

from twin.scenario.geography import LocalPlane, LonLat

_TRUE_SCALE = 0.005
"""UTM and national grids are this near to true metres. Web Mercator is not, away from the equator."""

Projection = Callable[[np.ndarray], np.ndarray]
"""Maps [point, 2] coordinates to others."""


def fits_degrees(corners: np.ndarray) -> bool:
    """Whether [point, 2] coordinates could be longitude and latitude."""
    return bool((np.abs(corners) <= [180, 90]).all())


def projection(origin_lon_lat: LonLat | None) -> Projection:
    """From degrees to metres around the origin. Without one, the coordinates are metres already."""
    if origin_lon_lat is None:
        return np.asarray
    plane = LocalPlane(*origin_lon_lat)
    return lambda lon_lat: np.column_stack(plane.metres(*lon_lat.T))


class FileGrid:
    """The coordinate reference system that a file names."""

    def __init__(self, crs: object) -> None:
        from pyproj import Transformer

        self._transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)

    def degrees(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(self._transformer.transform(*points.T))

    def metres_from(self, origin: np.ndarray, points: np.ndarray) -> np.ndarray:
        """[point, 2] true metres east and north of another point of the grid."""
        return projection(self._transformer.transform(*origin))(self.degrees(points))

    def unit_m(self, at: np.ndarray) -> np.ndarray:
        """[2] the true length of a step along each axis."""
        return np.hypot(*self.metres_from(at, at + np.eye(2)).T)

    def has_true_metres(self, at: np.ndarray) -> bool:
        return np.allclose(self.unit_m(at), 1, atol=_TRUE_SCALE)
