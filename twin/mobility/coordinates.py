"""Where a file's positions lie: degrees or metres, and near a site or not."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from twin.errors import InputError
from twin.scenario.geography import LonLat
from twin.scenario.schema import Scenario
from twin.scenario.sites import Site
from twin.scenario.traffic import TrafficSettings
from twin.scene.georeference import fits_degrees

NEAR_M = 1000.0
"""Unless LOS is forced, under 2% of longer links have it."""
LOS_REACH_M = 5000.0
"""Where the path loss of TR 38.901 ends."""


def only_places(sites: tuple[Site, ...]) -> tuple[Site, ...]:
    """As the key of a cache, which then outlasts a sweep of heights, bearings and tilts."""
    return tuple(Site.model_construct(x_m=own.x_m, y_m=own.y_m, lon=own.lon, lat=own.lat) for own in sites)


def file_origin(path: Path, corners: np.ndarray, degrees: bool, traffic: TrafficSettings) -> LonLat | None:
    """The place that a file's degrees count from; None for metres, which are left as they are.

    `corners` is [2, 2]: the lowest coordinates of the file, then the highest.
    """
    if not degrees:
        if traffic.origin_lon_lat and traffic.coordinates != "metres":
            raise InputError(
                f"{path}: is in metres and does not say where on the globe; give it in longitude and "
                "latitude, or set traffic.coordinates: metres if its x and y count east and north from "
                f"traffic.origin_lon_lat, now {list(traffic.origin_lon_lat)}"
            )
        return None
    if not fits_degrees(corners):
        raise InputError(
            f"{path}: {extent(corners, 'degrees')} is no longitude and latitude; "
            "check the order of the columns, or set traffic.coordinates: metres"
        )
    lon, lat = traffic.origin_lon_lat or corners.mean(axis=0).tolist()
    return lon, lat


def reach_m(scenario: Scenario) -> float:
    """Movers farther than this from every site are left out."""
    return scenario.traffic.radius_m or (LOS_REACH_M if scenario.channel.los in ("los", "half") else NEAR_M)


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
    site = sites[0]
    if site.lon is not None:
        return (
            f"{extent(corners, 'degrees' if degrees else 'm')}, and the first site is at longitude "
            f"{site.lon:.5f}, latitude {site.lat:.5f} (x {site.x_m:.0f} m, y {site.y_m:.0f} m); "
            "check the sites' lon and lat"
        )
    first_site = f"the first site is at x {site.x_m:.0f} m, y {site.y_m:.0f} m"
    if degrees:
        return f"{extent(corners, 'degrees')}, and {first_site}; give the sites' lon and lat"
    return f"{extent(corners, 'm')}, and {first_site}; move the sites there with x_m and y_m"
