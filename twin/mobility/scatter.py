"""The paper's Table I drop: short straight tracks from random places in front of the first sector."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from twin.mobility.fleet import Seat, by_arrival, cruising_mps, seats
from twin.mobility.track import Track
from twin.randomness import generator
from twin.scenario.schema import Scenario


def scatter_tracks(scenario: Scenario, drop: int) -> Iterator[Track]:
    # Each kind of blocker has a random stream of its own, so that adding any leaves the others alone.
    groups = groupby(
        seats(scenario.traffic), lambda seat: "scatter" if seat.is_ue else f"scatter blocking-{seat.kind}"
    )
    return by_arrival(
        _rounds(scenario, list(fleet), generator(scenario.seed, drop, purpose)) for purpose, fleet in groups
    )


def _rounds(scenario: Scenario, fleet: list[Seat], random: np.random.Generator) -> Iterator[Track]:
    traffic, area, site = scenario.traffic, scenario.traffic.scatter, scenario.sites[0]
    slowest_mps, fastest_mps = np.transpose([cruising_mps(seat, traffic) for seat in fleet])
    for turn, first_slot in enumerate(range(0, scenario.slots, area.track_slots)):
        slots = min(area.track_slots, scenario.slots - first_slot)
        azimuth_deg = site.sectors_deg[0] + random.uniform(*area.azimuth_deg, len(fleet))
        start_m = np.array([site.x_m, site.y_m]) + _vectors(
            random.uniform(*area.distance_m, len(fleet)), azimuth_deg
        )
        speed_mps = random.uniform(slowest_mps, fastest_mps, len(fleet))
        step_m = _vectors(speed_mps * scenario.slot_s, random.uniform(0, 360, len(fleet)))
        for index, seat in enumerate(fleet):
            yield seat.straight(turn, first_slot, slots, start_m[index], step_m[index])


def _vectors(length: np.ndarray, azimuth_deg: np.ndarray) -> np.ndarray:
    azimuth_rad = np.radians(azimuth_deg)
    return length[:, None] * np.stack([np.cos(azimuth_rad), np.sin(azimuth_rad)], axis=-1)
