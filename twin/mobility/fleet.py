"""What the generators share: a fixed number of seats, each filled by one mover after another."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from twin.mobility.track import Kind, Track
from twin.scenario.traffic import TrafficSettings

KMH = 1 / 3.6
"""One km/h in m/s."""
WALKING_MPS = (3 * KMH, 5 * KMH)


@dataclass(frozen=True)
class Seat:
    """Holds one of the movers that are present at any time."""

    kind: Kind
    is_ue: bool
    number: int
    """Counts the seats of one kind and role, so that adding others leaves its random stream alone."""
    height_m: float

    @property
    def name(self) -> str:
        return f"{self.kind}{self.number}" if self.is_ue else f"blocking-{self.kind}{self.number}"

    def track(self, turn: int, slot: np.ndarray, xy_m: np.ndarray, lone_step_m: float = 0.0) -> Track:
        """The track of the mover that is number `turn` to fill this seat."""
        return Track(f"{self.name}.{turn}", slot, xy_m, self.kind, self.is_ue, self.height_m, lone_step_m)

    def straight(
        self, turn: int, first_slot: int, slots: int, start_m: np.ndarray, step_m: np.ndarray
    ) -> Track:
        """A track that moves by the vector `step_m` in each slot."""
        elapsed = np.array([0, slots - 1] if slots > 1 else [0])
        xy_m = start_m + elapsed[:, None] * step_m
        return self.track(turn, first_slot + elapsed, xy_m, float(np.hypot(*step_m)))


def seats(traffic: TrafficSettings, walking_ues: int = 0) -> list[Seat]:
    """The UEs, then the movers that only block."""
    counts: list[tuple[Kind, bool, int]] = [
        ("car", True, traffic.ues - walking_ues),
        ("pedestrian", True, walking_ues),
        ("car", False, traffic.blockers.cars),
        ("truck", False, traffic.blockers.trucks),
        ("pedestrian", False, traffic.blockers.pedestrians),
    ]
    return [
        Seat(kind, is_ue, number, traffic.ue_height_m)
        for kind, is_ue, count in counts
        for number in range(count)
    ]


def cruising_mps(seat: Seat, traffic: TrafficSettings) -> tuple[float, float]:
    """The range that a mover's cruising speed is drawn from."""
    low_kmh, high_kmh = traffic.speed_kmh
    return WALKING_MPS if seat.kind == "pedestrian" else (low_kmh * KMH, high_kmh * KMH)


def by_arrival(successions: Iterable[Iterator[Track]]) -> Iterator[Track]:
    """Merges successions of tracks, holding only the next of each."""
    return heapq.merge(*successions, key=lambda track: track.first_slot)
