"""A straight road on which one vehicle enters as another leaves.

The vehicles of a lane share its speed and keep their gaps, so none drives through another, and the road is
in its steady state from the first slot. Blockers take the gaps that the UEs leave, so they move no UE.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from twin.errors import InputError
from twin.mobility.coordinates import coverage, reach_m, site_distance_m
from twin.mobility.fleet import KMH, Seat, by_arrival, seats
from twin.mobility.track import Track
from twin.randomness import generator
from twin.scenario.schema import Scenario
from twin.scenario.traffic import HighwaySettings

ROOM_M = {"car": 7.0, "truck": 18.0}
"""Road that a vehicle takes: its length and a gap."""


Lane = list[tuple[Seat, float]]
"""Its vehicles, each with its distance from the lane's entry."""


def highway_tracks(scenario: Scenario, drop: int) -> Iterator[Track]:
    traffic, road = scenario.traffic, scenario.traffic.highway
    _check_road(scenario)
    random = generator(scenario.seed, drop, "highway")
    speed_mps = _lane_speeds_kmh(road.lanes, traffic.speed_kmh, random) * KMH
    fleet = seats(traffic)
    lanes: list[Lane] = [
        list(zip(cars, _spread(len(cars), road.length_m, random), strict=True))
        for cars in _deal([seat for seat in fleet if seat.is_ue], road.lanes, random)
    ]
    for kind, own_lanes in (("truck", [0, road.lanes - 1]), ("car", list(range(road.lanes)))):
        random = generator(scenario.seed, drop, f"highway blocking-{kind}")
        turns = itertools.cycle(random.permutation(own_lanes))
        for seat in fleet:
            if seat.kind == kind and not seat.is_ue:
                _merge(seat, lanes, [next(turns), *own_lanes, *range(road.lanes)], road.length_m, random)
    return by_arrival(
        _passes(scenario, seat, number, along_m, speed_mps[number] * scenario.slot_s)
        for number, lane in enumerate(lanes)
        for seat, along_m in lane
    )


def highway_lanes(scenario: Scenario) -> list[np.ndarray]:
    """[end, 2] of each lane's centre line."""
    road = scenario.traffic.highway
    return [
        np.column_stack([np.array([-0.5, 0.5]) * road.length_m, [_lane_y_m(road, lane)] * 2])
        for lane in range(road.lanes)
    ]


def _lane_y_m(road: HighwaySettings, lane: int) -> float:
    return road.offset_m + (lane + 0.5) * road.lane_width_m


def _check_road(scenario: Scenario) -> None:
    road = scenario.traffic.highway
    if scenario.traffic.blockers.pedestrians:
        raise InputError(
            "traffic.blockers.pedestrians: a highway has none; set it to 0, or use kind: streets"
        )
    north_m = road.offset_m + road.lanes * road.lane_width_m
    corners = np.array([(-road.length_m / 2, road.offset_m), (road.length_m / 2, north_m)])
    nearest_m = np.clip([(site.x_m, site.y_m) for site in scenario.sites], *corners)
    if site_distance_m(scenario.sites, nearest_m).min() > reach_m(scenario):
        raise InputError(
            f"traffic.highway: the road does not come within {reach_m(scenario):g} m of a site: "
            f"it covers {coverage(corners, False, scenario.sites)}"
        )


def _eastbound(lanes: int) -> int:
    return (lanes + 1) // 2


def _lane_speeds_kmh(lanes: int, span_kmh: tuple[float, float], random: np.random.Generator) -> np.ndarray:
    """[lane] uniform draws, sorted so that each direction's outer lane is its slowest."""
    east, west = np.split(random.uniform(*span_kmh, lanes), [_eastbound(lanes)])
    return np.concatenate([np.sort(east), np.sort(west)[::-1]])


def _deal(cars: list[Seat], lanes: int, random: np.random.Generator) -> list[list[Seat]]:
    """Deals cars over all lanes, in a random order within each lane."""
    turn = np.argsort(random.permutation(lanes))
    random.permutation(2)  # Unused, but each seed's published traffic depends on this draw.
    dealt = [cars[turn[lane] :: lanes] for lane in range(lanes)]
    return [[lane[index] for index in random.permutation(len(lane))] for lane in dealt]


def _spread(cars: int, length_m: float, random: np.random.Generator) -> np.ndarray:
    """[car] distances from the lane's entry, with random gaps. An overfull lane is squeezed evenly."""
    room_m = np.full(cars, ROOM_M["car"])
    room_m *= length_m / max(room_m.sum(), length_m)
    free_m = np.sort(random.random(cars)) * (length_m - room_m.sum())
    return (free_m + np.cumsum(room_m) - room_m / 2 + random.uniform(0, length_m)) % length_m


def _merge(
    seat: Seat, lanes: list[Lane], choices: list[int], length_m: float, random: np.random.Generator
) -> None:
    """Adds a vehicle anywhere that it fits in the first of the chosen lanes with room for it.

    On a full road it takes the middle of the widest gap.
    """
    room_m, share = ROOM_M[seat.kind], random.random()
    widest = []
    for number in dict.fromkeys(choices):
        lane = lanes[number]
        if not lane:
            lane.append((seat, share * length_m))
            return
        start_m, gap_m = _gaps_m(lane, length_m)
        play_m = np.maximum(gap_m - room_m, 0)
        if play_m.any():
            beyond_m = np.cumsum(play_m) - share * play_m.sum()
            gap = np.argmax(beyond_m > 0)
            lane.append((seat, (start_m[gap] + room_m / 2 + beyond_m[gap]) % length_m))
            return
        widest.append((gap_m.max(), number, (start_m + gap_m / 2)[gap_m.argmax()]))
    _, number, along_m = max(widest)
    lanes[number].append((seat, along_m % length_m))


def _gaps_m(lane: Lane, length_m: float) -> tuple[np.ndarray, np.ndarray]:
    """[gap] where each starts, and its length. The lane is a ring, since one enters as one leaves."""
    along_m, half_m = np.array(sorted((along_m, ROOM_M[seat.kind] / 2) for seat, along_m in lane)).T
    start_m = along_m + half_m
    return start_m, np.append((along_m - half_m)[1:], along_m[0] - half_m[0] + length_m) - start_m


def _passes(scenario: Scenario, seat: Seat, lane: int, along_m: float, step_m: float) -> Iterator[Track]:
    road = scenario.traffic.highway
    heading = 1 if lane < _eastbound(road.lanes) else -1
    y_m = _lane_y_m(road, lane)
    slot = turn = 0
    while slot < scenario.slots:
        slots = scenario.slots - slot
        if along_m + slots * step_m > road.length_m:
            slots = min(slots, math.ceil((road.length_m - along_m) / step_m))
        start_m = np.array([heading * (along_m - road.length_m / 2), y_m])
        yield seat.straight(turn, slot, slots, start_m, np.array([heading * step_m, 0.0]))
        along_m = max(along_m + slots * step_m - road.length_m, 0.0)
        slot += slots
        turn += 1
