"""Where a file's positions lie: degrees or metres, and near a site or not."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from twin.errors import InputError
from twin.scenario.geography import LocalPlane
from twin.scenario.sites import Site

NEAR_M = 1000.0
"""A file with no UE this near to any site is taken to be in another frame of reference."""

Projection = Callable[[np.ndarray], np.ndarray]
"""Maps a file's [point, 2] coordinates to metres."""


def fits_degrees(corners: np.ndarray) -> bool:
    """Whether [point, 2] coordinates could be longitude and latitude."""
    return bool((np.abs(corners) <= [180, 90]).all())


def projection(
    path: Path, corners: np.ndarray, degrees: bool, origin_lon_lat: tuple[float, float] | None
) -> Projection:
    """Leaves metres alone, and turns WGS 84 degrees into metres east and north of the origin.

    `corners` is [2, 2]: the lowest coordinates of the file, then the highest.
    """
    if not degrees:
        if origin_lon_lat is not None:
            raise InputError(
                f"{path}: is read as metres, so traffic.origin_lon_lat has no meaning; "
                "remove it, or set traffic.coordinates: degrees"
            )
        return np.asarray
    if not fits_degrees(corners):
        raise InputError(
            f"{path}: {extent(corners, 'degrees')} is no longitude and latitude; "
            "check the order of the columns, or set traffic.coordinates: metres"
        )
    plane = LocalPlane(*(origin_lon_lat or corners.mean(axis=0)))
    return lambda lon_lat: np.column_stack(plane.metres(*lon_lat.T))


def site_distance_m(sites: Sequence[Site], xy_m: np.ndarray) -> np.ndarray:
    """[point] ground distance to the nearest site."""
    return np.asarray(KDTree([(site.x_m, site.y_m) for site in sites]).query(xy_m)[0])


def extent(corners: np.ndarray, unit: str) -> str:
    (west, south), (east, north) = corners
    if unit == "degrees":
        return f"longitude {west:.5f} to {east:.5f} and latitude {south:.5f} to {north:.5f}"
    return f"x {west:.0f} to {east:.0f} m and y {south:.0f} to {north:.0f} m"


def coverage(corners: np.ndarray, degrees: bool, sites: Sequence[Site]) -> str:
    """The end of a message about a file that lies away from every site."""
    first_site = f"the first site is at x {sites[0].x_m:.0f} m, y {sites[0].y_m:.0f} m"
    if degrees:
        return (
            f"{extent(corners, 'degrees')}, and {first_site}; set traffic.origin_lon_lat, or move the sites"
        )
    return f"{extent(corners, 'm')}, and {first_site}; move the sites there with x_m and y_m"
