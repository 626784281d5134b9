"""A straight road on which one vehicle enters as another leaves.

The vehicles of a lane share its speed and keep their gaps, so none drives through another, and the road is
in its steady state from the first slot.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from twin.mobility.fleet import KMH, Place, by_arrival, places
from twin.mobility.track import Track
from twin.randomness import generator
from twin.scenario.schema import Scenario

ROOM_M = {"car": 7.0, "truck": 18.0}
"""Road that a vehicle takes: its length and a gap."""


def highway_tracks(scenario: Scenario, drop: int) -> Iterator[Track]:
    traffic, road = scenario.traffic, scenario.traffic.highway
    random = generator(scenario.seed, drop, "highway")
    speed_mps = _lane_speeds_kmh(road.lanes, traffic.speed_kmh, random) * KMH
    successions = []
    for lane, vehicles in enumerate(_fill_lanes(places(traffic), road.lanes, random)):
        for place, along_m in zip(vehicles, _spread(vehicles, road.length_m, random), strict=True):
            successions.append(_passes(scenario, place, lane, along_m, speed_mps[lane] * scenario.slot_s))
    return by_arrival(successions)


def _eastbound(lanes: int) -> int:
    return (lanes + 1) // 2


def _lane_speeds_kmh(lanes: int, span_kmh: tuple[float, float], random: np.random.Generator) -> np.ndarray:
    """[lane] uniform draws, sorted so that each direction's outer lane is its slowest."""
    east, west = np.split(random.uniform(*span_kmh, lanes), [_eastbound(lanes)])
    return np.concatenate([np.sort(east), np.sort(west)[::-1]])


def _fill_lanes(vehicles: list[Place], lanes: int, random: np.random.Generator) -> list[list[Place]]:
    """Deals cars over all lanes and trucks over the outer ones, in a random order within each lane."""
    turns = {
        "car": itertools.cycle(random.permutation(lanes)),
        "truck": itertools.cycle(random.permutation([0, lanes - 1])),
    }
    filled: list[list[Place]] = [[] for _ in range(lanes)]
    for vehicle in vehicles:
        filled[next(turns[vehicle.kind])].append(vehicle)
    return [[lane[index] for index in random.permutation(len(lane))] for lane in filled]


def _spread(vehicles: list[Place], length_m: float, random: np.random.Generator) -> np.ndarray:
    """[vehicle] distances from the lane's entry, with random gaps. An overfull lane is squeezed evenly."""
    room_m = np.array([ROOM_M[vehicle.kind] for vehicle in vehicles])
    room_m *= length_m / max(room_m.sum(), length_m)
    free_m = np.sort(random.random(len(vehicles))) * (length_m - room_m.sum())
    return (free_m + np.cumsum(room_m) - room_m / 2 + random.uniform(0, length_m)) % length_m


def _passes(scenario: Scenario, place: Place, lane: int, along_m: float, step_m: float) -> Iterator[Track]:
    road = scenario.traffic.highway
    heading = 1 if lane < _eastbound(road.lanes) else -1
    y_m = road.offset_m + (lane + 0.5) * road.lane_width_m
    slot = turn = 0
    while slot < scenario.slots:
        slots = scenario.slots - slot
        if along_m + slots * step_m > road.length_m:
            slots = min(slots, math.ceil((road.length_m - along_m) / step_m))
        start_m = np.array([heading * (along_m - road.length_m / 2), y_m])
        yield place.straight(turn, slot, slots, start_m, np.array([heading * step_m, 0.0]))
        along_m = max(along_m + slots * step_m - road.length_m, 0.0)
        slot += slots
        turn += 1
