"""Tracks from a file. Every drop plays the same stretch of it, in a radio world of its own."""

import logging
import math
import multiprocessing
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.files.inputs import Stamp, stamp
from twin.mobility.account import account
from twin.mobility.coordinates import NEAR_M, coverage, site_distance_m
from twin.mobility.knots import KNOT_S, knot_slots, knots, lone_step_m
from twin.mobility.recording import Recording, read_recording
from twin.mobility.samples import MAX_FILE_BYTES
from twin.mobility.stretch import Stretch
from twin.mobility.track import Track
from twin.randomness import keys, uniform
from twin.scenario.schema import Scenario
from twin.scenario.sites import Site
from twin.scenario.traffic import MAX_UES, TrafficSettings

MAX_MOVERS = 10_000
"""Most movers present at a time, with a UE or without."""
LOS_REACH_M = 5000.0
"""Where the path loss of TR 38.901 ends. Unless LOS is forced, under 2% of links have it beyond `NEAR_M`."""


@dataclass(frozen=True)
class _Visit:
    """The slots in which a stretch is played."""

    name: str
    stretch: Stretch
    first_slot: int
    last_slot: int


def imported_tracks(path: Path, scenario: Scenario, drop: int) -> Iterator[Track]:
    traffic = scenario.traffic
    visits = _read(path, scenario)
    identities = np.array([zlib.crc32(visit.stretch.mover.name.encode()) for visit in visits])
    is_ue = uniform(keys(scenario.seed, drop, "carries a UE", identities), 1)[:, 0] < traffic.ue_share
    return (_track(visit, bool(carries), scenario) for visit, carries in zip(visits, is_ue, strict=True))


def _read(path: Path, scenario: Scenario) -> list[_Visit]:
    traffic = scenario.traffic
    radius_m = traffic.radius_m or (LOS_REACH_M if scenario.channel.los in ("los", "half") else NEAR_M)
    file = stamp(path, MAX_FILE_BYTES)
    visits, line = _visits(file, traffic, scenario.sites, scenario.slots, scenario.slot_s, radius_m)
    # Every drop, setting and worker comes here, and the command's own process does so first.
    if multiprocessing.parent_process() is None:
        _tell_once(file, line)
    return visits


@cache
def _tell_once(file: Stamp, line: str) -> None:
    logging.getLogger(__name__).warning("%s", line)


def _track(visit: _Visit, is_ue: bool, scenario: Scenario) -> Track:
    stretch = visit.stretch
    knot_s = min(KNOT_S, float(np.diff(stretch.time_s).min()))
    slot = knot_slots(visit.first_slot, visit.last_slot, scenario.slot_s, knot_s)
    slot, xy_m = knots(slot, stretch.position(slot * scenario.slot_s))
    step_m = lone_step_m(slot, lambda slots: stretch.position(slots * scenario.slot_s))
    return Track(visit.name, slot, xy_m, stretch.mover.kind, is_ue, scenario.traffic.ue_height_m, step_m)


@lru_cache(maxsize=4)
def _visits(
    file: Stamp, traffic: TrafficSettings, sites: tuple[Site, ...], slots: int, slot_s: float, radius_m: float
) -> tuple[list[_Visit], str]:
    """In order of first slot, then of name, so that the order of the file's rows does not matter."""
    recording = read_recording(file.path, traffic, sites, slots * slot_s, radius_m)
    spans, cut = [], set()
    for stretch in recording.stretches:
        first = max(math.ceil(stretch.time_s[0] / slot_s - 1e-3), 0)
        last = min(math.floor(stretch.time_s[-1] / slot_s + 1e-3), slots - 1)
        if first > last:
            continue
        slot = knot_slots(first, last, slot_s)
        inside = site_distance_m(sites, stretch.position(slot * slot_s)) <= radius_m
        edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
        spans += [(int(slot[enter]), int(slot[leave - 1]), stretch) for enter, leave in edges]
        if not inside.all():
            cut.add(stretch.mover)
    if not spans:
        raise _nobody_near(file.path, recording, radius_m, sites, slots * slot_s)
    _check_crowd(file.path, np.array([span[:2] for span in spans]), traffic.ue_share)
    played = [(first * slot_s, last * slot_s, stretch) for first, last, stretch in spans]
    line = account(file.path, recording, played, slots * slot_s, radius_m, cut)

    visits, seen = [], Counter[str]()
    for first, last, stretch in sorted(
        spans, key=lambda span: (span[0], span[2].mover.name, span[2].mover.kind)
    ):
        name = stretch.mover.name
        seen[name] += 1
        visits.append(_Visit(name if seen[name] == 1 else f"{name}#{seen[name]}", stretch, first, last))
    return visits, line


def _nobody_near(
    path: Path, recording: Recording, radius_m: float, sites: tuple[Site, ...], duration_s: float
) -> InputError:
    nobody = f"{path}: no UE comes within {radius_m:g} m of a site"
    if math.isinf(recording.first_near_s):
        return InputError(
            f"{nobody}: the tracks cover {coverage(recording.samples.corners, recording.degrees, sites)}"
        )
    return InputError(
        f"{nobody} from {recording.start_s:.12g} to {recording.start_s + duration_s:.12g} s; "
        f"the file runs from {recording.span_s[0]:.12g} to {recording.span_s[1]:.12g} s, "
        f"and the first is near at {recording.first_near_s:.12g} s; change traffic.start_s"
    )


def _check_crowd(path: Path, spans: np.ndarray, ue_share: float) -> None:
    first, last = np.sort(spans, axis=0).T
    most = int((np.arange(1, len(first) + 1) - np.searchsorted(last, first)).max())
    if most * ue_share > MAX_UES or most > MAX_MOVERS:
        raise InputError(
            f"{path}: {most:,} movers are present at once, and the limits are {MAX_UES:,} UEs and "
            f"{MAX_MOVERS:,} movers; set traffic.radius_m, or lower traffic.ue_share"
        )
