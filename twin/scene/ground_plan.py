"""A scene from above: where the buildings stand."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

OPENSTREETMAP = "Buildings © OpenStreetMap contributors, ODbL"
PRECISION_M = 0.01


@dataclass(frozen=True, eq=False)
class GroundPlan:
    buildings: BaseGeometry
    """All that stands higher than a UE's antenna."""
    bounds_m: tuple[float, ...]
    """Of the scene: its least x and y, then its greatest."""
    credit: str = ""

    def __post_init__(self) -> None:
        shapely.prepare(self.buildings)

    @property
    def extent(self) -> str:
        west, south, east, north = self.bounds_m
        return f"x {west:.0f} to {east:.0f} m and y {south:.0f} to {north:.0f} m"

    def holds(self, xy_m: np.ndarray) -> np.ndarray:
        """[point] whether it is within the scene."""
        return np.asarray(((self.bounds_m[:2] <= xy_m) & (xy_m <= self.bounds_m[2:])).all(axis=1))

    def is_indoors(self, xy_m: np.ndarray) -> np.ndarray:
        """[point]"""
        return np.asarray(shapely.intersects_xy(self.buildings, *xy_m.T))

    def room_m(self, lines: list[np.ndarray]) -> np.ndarray:
        """[line] from each [point, 2] line to the nearest building."""
        room_m, shapes = np.full(len(lines), np.inf), np.array([shapely.LineString(line) for line in lines])
        tree = shapely.STRtree(shapely.get_parts(self.buildings))
        (line, _), distance_m = tree.query_nearest(shapes, return_distance=True, all_matches=False)
        room_m[line] = distance_m
        return room_m

    def nearest_outdoors(self, xy_m: np.ndarray, clear_m: float) -> np.ndarray:
        """[point, 2] the nearest places that are this far from every wall."""
        grown, walls = _grown(self, clear_m)
        moved_m, inside = xy_m.copy(), shapely.contains_xy(grown, *xy_m.T)
        if inside.any():
            places = shapely.points(xy_m[inside])
            ways = shapely.shortest_line(places, walls.geometries[walls.nearest(places)])
            moved_m[inside] = shapely.get_coordinates(ways)[1::2]
        return moved_m


@lru_cache(maxsize=2)
def _grown(plan: GroundPlan, by_m: float) -> tuple[BaseGeometry, shapely.STRtree]:
    """The buildings and their walls. Each track of a file asks for them."""
    grown = plan.buildings.buffer(by_m, join_style="mitre")
    shapely.prepare(grown)
    return grown, shapely.STRtree(shapely.get_rings(shapely.get_parts(grown)))


def covered_by(outlines: np.ndarray) -> BaseGeometry:
    """The union of an array of polygons."""
    parts = shapely.get_parts(shapely.union_all(outlines[shapely.area(outlines) > 0], grid_size=PRECISION_M))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon) and part.area])
