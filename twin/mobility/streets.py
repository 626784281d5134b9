"""Trips along the shortest routes of a road graph. A mover that arrives is replaced by one that sets out."""

from collections.abc import Hashable, Iterator
from functools import partial
from itertools import pairwise

import networkx as nx
import numpy as np

from twin.mobility.fleet import Seat, by_arrival, cruising_mps, seats
from twin.mobility.knots import knot_slots, knots, lone_step_m
from twin.mobility.roads import road_graph
from twin.mobility.track import Track
from twin.mobility.trip import GAITS, Leg, Trip, way
from twin.randomness import generator
from twin.scenario.schema import Scenario
from twin.scenario.traffic import TrafficSettings

TRIP_M = 1000.0
"""Destinations are at most this far away, unless the first road is longer."""


def street_tracks(scenario: Scenario, drop: int) -> Iterator[Track]:
    traffic = scenario.traffic
    fleet = _fleet(traffic)
    graphs = {kind: road_graph(scenario, kind) for kind in dict.fromkeys(seat.kind for seat in fleet)}
    origins = {
        kind: [node for node in graph if any(edge["length_m"] > 0 for edge in graph[node].values())]
        for kind, graph in graphs.items()
    }
    return by_arrival(_trips(scenario, drop, seat, graphs[seat.kind], origins[seat.kind]) for seat in fleet)


def street_lanes(scenario: Scenario) -> Iterator[np.ndarray]:
    """[point, 2] lines that hold every way of a UE: along each road, and then round each corner."""
    kinds = dict.fromkeys(seat.kind for seat in _fleet(scenario.traffic) if seat.is_ue)
    for roads in (1, 2):
        for kind in kinds:
            graph = road_graph(scenario, kind)
            for start, end in graph.edges:
                onward = [()] if roads == 1 else [(after,) for after in graph[end] if after != start]
                for route in ((start, end, *after) for after in onward):
                    own = [graph.edges[edge]["road"] for edge in pairwise(route)]
                    if any(road.length_m for road in own):
                        yield way(
                            [Leg(road.shape, 0, 0, road.is_path, road.room_m) for road in own], GAITS[kind]
                        )[0]


def _fleet(traffic: TrafficSettings) -> list[Seat]:
    return seats(traffic, walking_ues=round(traffic.ues * traffic.streets.pedestrian_share))


def _trips(
    scenario: Scenario, drop: int, seat: Seat, graph: nx.DiGraph, origins: list[Hashable]
) -> Iterator[Track]:
    random = generator(scenario.seed, drop, f"streets {seat.name}")
    slot = turn = 0
    while slot < scenario.slots:
        route = _route(graph, origins[random.integers(len(origins))], random)
        trip = Trip(_legs(graph, route, seat, scenario.traffic, random), GAITS[seat.kind])
        # The first movers are under way already.
        elapsed_s = random.uniform(0, trip.duration_s) if turn == 0 else 0.0
        if cruising_mps(seat, scenario.traffic)[1] == 0:
            yield seat.straight(turn, 0, scenario.slots, trip.position(np.array(elapsed_s)), np.zeros(2))
            return
        last_slot = min(slot + int((trip.duration_s - elapsed_s) / scenario.slot_s), scenario.slots - 1)
        at = knot_slots(slot, last_slot, scenario.slot_s)
        position = partial(_position, trip, elapsed_s, slot, scenario.slot_s)
        yield seat.track(turn, *knots(at, position(at)), lone_step_m(at, position))
        slot = last_slot + 1
        turn += 1


def _position(trip: Trip, elapsed_s: float, first_slot: int, slot_s: float, slots: np.ndarray) -> np.ndarray:
    return trip.position(elapsed_s + (slots - first_slot) * slot_s)


def _route(graph: nx.DiGraph, origin: Hashable, random: np.random.Generator) -> list[Hashable]:
    """The shortest way to a random node of the farther half of those in reach."""
    reach_m = max(TRIP_M, *(edge["length_m"] for edge in graph[origin].values()))
    previous, distance_m = nx.dijkstra_predecessor_and_distance(graph, origin, reach_m, "length_m")
    reached = sorted((node for node in distance_m if distance_m[node] > 0), key=distance_m.__getitem__)
    route = [reached[random.integers(len(reached) // 2, len(reached))]]
    while route[-1] != origin:
        # Equally short ways abound in a grid; always taking the first would leave some streets empty.
        node = route[-1]
        nearer = [before for before in previous[node] if distance_m[before] < distance_m[node]]
        route.append(nearer[random.integers(len(nearer))] if nearer else previous[node][0])
    return route[::-1]


def _legs(
    graph: nx.DiGraph,
    route: list[Hashable],
    seat: Seat,
    traffic: TrafficSettings,
    random: np.random.Generator,
) -> list[Leg]:
    legs = []
    for start, end in pairwise(route):
        road = graph.edges[start, end]["road"]
        speed_mps = min(random.uniform(*cruising_mps(seat, traffic)), road.limit_mps)
        junction = len(set(nx.all_neighbors(graph, end))) > 2
        stops = junction and end != route[-1] and random.random() < traffic.streets.stop_share
        wait_s = random.uniform(*traffic.streets.stop_s) if stops else 0.0
        legs.append(Leg(road.shape, speed_mps, wait_s, road.is_path, road.room_m))
    return legs
