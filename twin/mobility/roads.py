"""The road graph that each kind of mover may use: of a generated grid, or of a user's GraphML file.

An edge is one direction of a `road`, and is weighted by its `length_m`.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import networkx as nx
import numpy as np

from twin.errors import InputError
from twin.files.inputs import Stamp, stamp
from twin.mobility.coordinates import NEAR_M, coverage, site_distance_m
from twin.mobility.graphml import MAX_GRAPH_BYTES, read_roads
from twin.mobility.road import Road
from twin.mobility.track import Kind
from twin.mobility.trip import GAITS, lengths_m
from twin.scenario.schema import Scenario
from twin.scenario.sites import Site
from twin.scenario.traffic import StreetSettings, TrafficSettings

CUT_STEP_M = 1.0
"""A road is cut within this distance of where it leaves the sites' radius."""


def road_graph(scenario: Scenario, kind: Kind) -> nx.DiGraph:
    path = scenario.traffic.streets.graph
    return _graph(path and stamp(path, MAX_GRAPH_BYTES), scenario.traffic, scenario.sites, kind)


@lru_cache(maxsize=len(GAITS))
def _graph(file: Stamp | None, traffic: TrafficSettings, sites: tuple[Site, ...], kind: Kind) -> nx.DiGraph:
    if file is None:
        source, (roads, place) = "traffic.streets", _grid(traffic.streets, sites)
    else:
        source, (roads, place) = (
            str(file.path),
            read_roads(file, traffic.coordinates, traffic.origin_lon_lat, sites),
        )
    walks = kind == "pedestrian"
    roads = [road for road in roads if (road.takes_pedestrians if walks else road.takes_vehicles)]
    if not roads and walks:
        raise InputError(
            f"{source}: holds no road for pedestrians, only motorways or closed roads; "
            "set traffic.streets.pedestrian_share and traffic.blockers.pedestrians to 0"
        )
    if not roads:
        raise InputError(
            f"{source}: holds no road for cars, only footways, steps or closed roads; use OSMnx's "
            "network_type drive, or set traffic.streets.pedestrian_share: 1 and no blocking cars or trucks"
        )
    radius_m = traffic.radius_m or NEAR_M
    # Movers keep to the right of the centre line, and farthest at a corner.
    near = list(_within(roads, sites, radius_m - math.sqrt(2) * GAITS[kind].right_of_centre_m))
    if not any(road.length_m for road in near):
        raise InputError(
            f"{source}: no road for {kind}s comes within {radius_m:g} m of a site: the roads cover {place}"
            + ", or raise traffic.radius_m" * bool(traffic.radius_m)
        )
    graph: nx.DiGraph = nx.DiGraph()
    for road in [*near, *(road.reversed() for road in near if walks or not road.one_way)]:
        # Of parallel roads, the shortest.
        if road.length_m < graph.get_edge_data(road.start, road.end, {"length_m": math.inf})["length_m"]:
            graph.add_edge(road.start, road.end, road=road, length_m=road.length_m)
    return graph


def _grid(streets: StreetSettings, sites: tuple[Site, ...]) -> tuple[list[Road], str]:
    middle = (np.array([streets.columns, streets.rows]) - 1) / 2
    edges = nx.grid_2d_graph(streets.columns, streets.rows).to_directed().edges
    roads = [Road(start, end, (np.array([start, end]) - middle) * streets.block_m) for start, end in edges]
    return roads, coverage(np.array([-middle, middle]) * streets.block_m, False, sites)


def _within(roads: list[Road], sites: tuple[Site, ...], radius_m: float) -> Iterator[Road]:
    """The parts of the roads that are this near to a site."""
    starts_m = site_distance_m(sites, np.array([road.shape[0] for road in roads]))
    for road, start_m in zip(roads, starts_m, strict=True):
        if start_m + road.length_m <= radius_m:
            yield road
        elif start_m - road.length_m < radius_m:
            yield from _cut(road, sites, radius_m)


def _cut(road: Road, sites: tuple[Site, ...], radius_m: float) -> Iterator[Road]:
    bends_m = lengths_m(road.shape)
    at_m = np.union1d(bends_m, np.linspace(0, bends_m[-1], min(round(bends_m[-1] / CUT_STEP_M), 100_000)))
    points = np.column_stack([np.interp(at_m, bends_m, axis) for axis in road.shape.T])
    inside = site_distance_m(sites, points) <= radius_m
    for first, stop in np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2):
        last = stop - 1
        if first < last:
            between = road.shape[(at_m[first] < bends_m) & (bends_m < at_m[last])]
            yield replace(
                road,
                start=road.start if first == 0 else (road.start, road.end, *points[first]),
                end=road.end if stop == len(at_m) else (road.start, road.end, *points[last]),
                shape=np.vstack([points[first], between, points[last]]),
            )
