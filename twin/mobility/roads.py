"""Road graphs: a generated grid, or a user's GraphML file.

An edge is one direction of a road. It has a `shape` of [point, 2] metres, a `length_m` and a `limit_mps`.
"""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

from twin.errors import InputError
from twin.files.inputs import READ_ERRORS, Stamp, open_input, stamp, unreadable
from twin.mobility.coordinates import NEAR_M, coverage, fits_degrees, projection, site_distance_m
from twin.mobility.fleet import KMH
from twin.scenario.sites import Site
from twin.scenario.traffic import StreetSettings, TrafficSettings

MAX_GRAPH_BYTES = 200_000_000
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?")

Road = tuple[Any, Any, np.ndarray, float]
"""Start node, end node, shape and speed limit."""


def road_graph(traffic: TrafficSettings, sites: tuple[Site, ...]) -> nx.DiGraph:
    if traffic.streets.graph is None:
        return _grid(traffic.streets)
    file = stamp(traffic.streets.graph, MAX_GRAPH_BYTES)
    return _from_graphml(file, traffic.coordinates, traffic.origin_lon_lat, sites)


@lru_cache(maxsize=1)
def _grid(streets: StreetSettings) -> nx.DiGraph:
    middle = (np.array([streets.columns, streets.rows]) - 1) / 2
    edges = nx.grid_2d_graph(streets.columns, streets.rows).to_directed().edges
    return _join([(*edge, (np.array(edge) - middle) * streets.block_m, math.inf) for edge in edges])


def _join(roads: list[Road]) -> nx.DiGraph:
    """Keeps the shortest of parallel roads."""
    graph: nx.DiGraph = nx.DiGraph()
    for start, end, shape, limit_mps in roads:
        length_m = float(np.hypot(*np.diff(shape, axis=0).T).sum())
        if length_m < graph.get_edge_data(start, end, {"length_m": math.inf})["length_m"]:
            graph.add_edge(start, end, shape=shape, length_m=length_m, limit_mps=limit_mps)
    return graph


@lru_cache(maxsize=1)
def _from_graphml(
    file: Stamp, coordinates: str, origin_lon_lat: tuple[float, float] | None, sites: tuple[Site, ...]
) -> nx.DiGraph:
    path = file.path
    try:
        with open_input(path, MAX_GRAPH_BYTES) as stream:
            source = nx.read_graphml(stream)
    except (*READ_ERRORS, ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise unreadable(path, "GraphML", error) from error
    axes = ("x", "y") if any("x" in node for node in source.nodes.values()) else ("lon", "lat")
    position = {name: _position(path, name, node, axes) for name, node in source.nodes.items()}
    roads = [
        road
        for start, end, edge in source.edges(data=True)
        if start != end
        for road in _roads(path, start, end, edge, position, source.is_directed())
    ]
    if not any(np.ptp(shape, axis=0).any() for _, _, shape, _ in roads):
        raise InputError(f"{path}: holds no road; join two nodes at different places by an edge")

    points = np.concatenate([shape for _, _, shape, _ in roads])
    corners = np.array([points.min(axis=0), points.max(axis=0)])
    if coordinates == "auto":
        degrees = axes[0] == "lon" or _in_degrees(path, str(source.graph.get("crs", "")), corners)
    else:
        degrees = coordinates == "degrees"
    points_m = projection(path, corners, degrees, origin_lon_lat)(points)
    shapes_m = np.split(points_m, np.cumsum([len(shape) for _, _, shape, _ in roads])[:-1])
    midpoints_m = np.array([shape.mean(axis=0) for shape in shapes_m])
    if site_distance_m(sites, np.concatenate([points_m, midpoints_m])).min() > NEAR_M:
        raise InputError(
            f"{path}: no road comes within {NEAR_M:.0f} m of a site: "
            f"the roads cover {coverage(corners, degrees, sites)}"
        )
    return _join([(road[0], road[1], shape, road[3]) for road, shape in zip(roads, shapes_m, strict=True)])


def _position(path: Path, name: str, node: dict[str, Any], axes: tuple[str, str]) -> np.ndarray:
    try:
        return np.asarray_chkfinite([float(node[axis]) for axis in axes])
    except (KeyError, ValueError):
        raise InputError(
            f"{path}: node {name!r} has no position; give every node numbers x and y, or lon and lat"
        ) from None


def _roads(
    path: Path, start: str, end: str, edge: dict[str, Any], position: dict[str, np.ndarray], directed: bool
) -> list[Road]:
    """The directions in which an edge may be driven."""
    one_way = directed or str(edge.get("oneway")).lower() in ("true", "yes", "1")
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
    shape = np.vstack([position[start], bends[1:-1], position[end]])
    limit_mps = _limit_mps(edge)
    return [(start, end, shape, limit_mps)] + ([] if one_way else [(end, start, shape[::-1], limit_mps)])


def _limit_mps(edge: dict[str, Any]) -> float:
    """From OpenStreetMap's `maxspeed`, which is in km/h unless it says mph, or OSMnx's `speed_kph`."""
    for text in (str(edge.get("maxspeed")), str(edge.get("speed_kph"))):
        if (number := _NUMBER.search(text)) and float(number[0]) > 0:
            return float(number[0]) * KMH * (1.609344 if "mph" in text else 1)
    return math.inf


def _in_degrees(path: Path, crs: str, corners: np.ndarray) -> bool:
    if not fits_degrees(corners):
        return False
    if re.search("4326|longlat|crs84", crs, re.IGNORECASE):
        return True
    if np.ptp(corners, axis=0).max() >= 5:
        return False
    raise InputError(
        f"{path}: the roads span under 5 units of x and y, which looks like longitude and latitude; "
        "set traffic.coordinates to degrees or metres"
    )
