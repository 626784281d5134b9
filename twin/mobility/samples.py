"""The samples of a track file: who was where, and when."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twin.mobility.track import Kind

MAX_FILE_BYTES = 20_000_000_000
SAMPLE = np.dtype([("time_s", "f8"), ("xy", "f8", 2), ("speed_mps", "f4"), ("mover", "i4")])
"""`xy` is in the file's own unit, and `speed_mps` is NaN where the file gives none."""
_CHUNK = 1 << 18

_PEDESTRIAN = re.compile(r"(?<![a-z])ped|person|walk", re.IGNORECASE)
_TRUCK = re.compile(r"truck|lorry|trailer|hgv|bus|coach|tram", re.IGNORECASE)


def is_pedestrian(type_name: str) -> bool:
    return bool(_PEDESTRIAN.search(type_name))


@dataclass(frozen=True)
class Mover:
    name: str
    kind: Kind


class Samples:
    """Kept in a temporary file, so that a large trace is parsed once and never held in memory."""

    def __init__(self) -> None:
        self.movers: list[Mover] = []
        self.named_degrees = False
        """Whether the file itself calls its coordinates longitude and latitude."""
        self.corners = np.array([[np.inf] * 2, [-np.inf] * 2])
        self._numbers: dict[tuple[str, bool], int] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def mover(self, name: str, is_person: bool, type_name: str) -> int:
        """The number of a mover, new or known. In SUMO a person and a vehicle may share an id."""
        number = self._numbers.setdefault((name, is_person), len(self.movers))
        if number == len(self.movers):
            self.movers.append(
                Mover(name, "pedestrian" if is_person else "truck" if _TRUCK.search(type_name) else "car")
            )
        return number

    def add(
        self, time_s: np.ndarray, xy: np.ndarray, speed_mps: np.ndarray | float, mover: np.ndarray
    ) -> None:
        chunk = np.empty(len(time_s), SAMPLE)
        chunk["time_s"], chunk["xy"], chunk["speed_mps"], chunk["mover"] = time_s, xy, speed_mps, mover
        self._file.write(chunk.tobytes())
        points = np.concatenate([xy, self.corners[:1]]), np.concatenate([xy, self.corners[1:]])
        self.corners = np.array([points[0].min(axis=0), points[1].max(axis=0)])

    def chunks(self) -> Iterator[np.ndarray]:
        """All samples, in the order in which they were added."""
        self._file.seek(0)
        while data := self._file.read(_CHUNK * SAMPLE.itemsize):
            yield np.frombuffer(data, SAMPLE)


def by_mover(samples: np.ndarray) -> list[np.ndarray]:
    """Each mover's samples in order of time."""
    ordered = samples[np.lexsort([samples["time_s"], samples["mover"]])]
    return np.split(ordered, np.flatnonzero(np.diff(ordered["mover"])) + 1) if len(ordered) else []
