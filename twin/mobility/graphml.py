"""The roads of a GraphML file, in the scenario's metres."""

import ast
import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
from pyproj import CRS
from pyproj.exceptions import ProjError

from twin.errors import InputError
from twin.files.inputs import READ_ERRORS, Stamp, open_input, unreadable
from twin.mobility import road_tags
from twin.mobility.coordinates import NEAR_M, coverage, file_origin, site_distance_m
from twin.mobility.road import Road, RoadMap
from twin.scenario.sites import Site
from twin.scenario.traffic import TrafficSettings
from twin.scene.georeference import FileGrid, fits_degrees, projection

MAX_GRAPH_BYTES = 200_000_000
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class _Drawing:
    """A file's roads, in its own coordinates."""

    path: Path
    roads: list[Road]
    points: np.ndarray
    """[point, 2] the roads' shapes, one after another."""
    crs: str


@lru_cache(maxsize=1)
def read_roads(file: Stamp, traffic: TrafficSettings, sites: tuple[Site, ...]) -> RoadMap:
    drawing = _read(file)
    points, crs = drawing.points, _crs(drawing, traffic.coordinates)
    if crs is not None:
        grid = FileGrid(crs)
        points = grid.degrees(points)
        if not np.isfinite(points).all():
            raise InputError(f"{file.path}: its x and y lie outside its crs, {crs.name}; correct the crs")
        if crs.is_projected and not traffic.origin_lon_lat and _share_grid(drawing, sites):
            points_m = _on_own_grid(drawing, grid, sites)
            return RoadMap(_moved(drawing, points_m), coverage(_corners(points_m), False, sites))
    degrees = crs is not None or traffic.coordinates == "degrees"
    origin = file_origin(file.path, _corners(points), degrees, traffic)
    return RoadMap(
        _moved(drawing, projection(origin)(points)), coverage(_corners(points), degrees, sites), origin
    )


def _on_own_grid(drawing: _Drawing, grid: FileGrid, sites: tuple[Site, ...]) -> np.ndarray:
    """[point, 2] the file's own coordinates or, if these are no true metres, true metres around the site."""
    site = np.array([sites[0].x_m, sites[0].y_m])
    if grid.has_true_metres(site):
        return drawing.points
    if len(sites) > 1:
        raise InputError(
            f"{drawing.path}: a unit of its crs is {grid.unit_m(site)[0]:.2f} m here, so the sites cannot be "
            "given in it; give their lon and lat"
        )
    return site + grid.metres_from(site, drawing.points)


def _moved(drawing: _Drawing, points_m: np.ndarray) -> list[Road]:
    shapes_m = np.split(points_m, np.cumsum([len(road.shape) for road in drawing.roads])[:-1])
    return [replace(road, shape=shape) for road, shape in zip(drawing.roads, shapes_m, strict=True)]


def _corners(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _share_grid(drawing: _Drawing, sites: tuple[Site, ...]) -> bool:
    """Whether the sites are given in the file's own eastings and northings."""
    nearest = np.clip([(site.x_m, site.y_m) for site in sites], *_corners(drawing.points))
    return bool(site_distance_m(sites, nearest).min() <= 10 * NEAR_M)


def _crs(drawing: _Drawing, coordinates: str) -> CRS | None:
    """None if x and y are plain metres, or what `traffic.coordinates` says."""
    text, corners = drawing.crs, _corners(drawing.points)
    try:
        # Before its version 0.12, OSMnx wrote a Python dictionary.
        crs = CRS(ast.literal_eval(text) if text.startswith("{'") else text) if text else None
    except (ProjError, ValueError, SyntaxError):
        if coordinates == "auto":
            raise InputError(
                f"{drawing.path}: its crs, {text[:60]!r}, is unknown; write one such as EPSG:4326, "
                "or set traffic.coordinates to degrees or metres"
            ) from None
        return None
    if crs and (
        crs.is_projected or (crs.is_geographic and fits_degrees(corners) and coordinates != "metres")
    ):
        return crs
    if coordinates == "auto" and fits_degrees(corners) and np.ptp(corners, axis=0).max() < 5:
        raise InputError(
            f"{drawing.path}: the roads span under 5 units of x and y, which looks like longitude and "
            "latitude; set traffic.coordinates to degrees or metres"
        )
    return None


@lru_cache(maxsize=1)
def _read(file: Stamp) -> _Drawing:
    path = file.path
    try:
        with open_input(path, MAX_GRAPH_BYTES) as stream:
            source = nx.read_graphml(stream)
    except (*READ_ERRORS, ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise unreadable(path, "GraphML", error) from error
    axes = ("x", "y") if any("x" in node for node in source.nodes.values()) else ("lon", "lat")
    position = {name: _position(path, name, node, axes) for name, node in source.nodes.items()}
    roads = [
        _road(path, start, end, edge, position, source.is_directed())
        for start, end, edge in source.edges(data=True)
        if start != end
    ]
    if not any(np.ptp(road.shape, axis=0).any() for road in roads):
        raise InputError(f"{path}: holds no road; join two nodes at different places by an edge")
    crs = "EPSG:4326" if axes[0] == "lon" else str(source.graph.get("crs", "")).strip()
    return _Drawing(path, roads, np.concatenate([road.shape for road in roads]), crs)


def _position(path: Path, name: str, node: dict[str, Any], axes: tuple[str, str]) -> np.ndarray:
    try:
        return np.asarray_chkfinite([float(node[axis]) for axis in axes])
    except (KeyError, ValueError):
        raise InputError(
            f"{path}: node {name!r} has no position; give every node numbers x and y, or lon and lat"
        ) from None


def _road(
    path: Path, start: str, end: str, edge: dict[str, Any], position: dict[str, np.ndarray], directed: bool
) -> Road:
    one_way = directed or road_tags.is_one_way(edge)
    if one_way and not directed:
        # An undirected graph forgets which end is the source, so OSMnx notes it in the edge.
        if {str(edge.get("from")), str(edge.get("to"))} != {start, end}:
            raise InputError(
                f"{path}: edge {start}-{end} is one-way in an undirected graph; save the graph as directed"
            )
        start, end = str(edge["from"]), str(edge["to"])
    bends = np.array(_NUMBER.findall(str(edge.get("geometry", ""))), float)
    if bends.size and (bends.size % 2 or not re.match(r"\s*LINESTRING\s*\(", str(edge["geometry"]))):
        raise InputError(f"{path}: the geometry of edge {start}-{end} must be LINESTRING (x y, x y, ...)")
    bends = bends.reshape(-1, 2)
    if bends.size and math.dist(bends[0], position[start]) > math.dist(bends[-1], position[start]):
        bends = bends[::-1]
    return Road(
        start,
        end,
        np.vstack([position[start], bends[1:-1], position[end]]),
        one_way=one_way,
        limit_mps=road_tags.limit_mps(edge),
        takes_vehicles=road_tags.takes_vehicles(edge),
        takes_pedestrians=road_tags.takes_pedestrians(edge),
        is_path=road_tags.is_path(edge),
    )
