"""Data sets on disk: `manifest.json`, and a trace file for each drop and split."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from twin.channel.recorded.manifest import Plan
from twin.channel.recorded.read import read_traces
from twin.channel.recorded.trace import Trace
from twin.errors import InputError
from twin.scenario.schema import Scenario

MANIFEST = "manifest.json"
_FIELDS = {"beam_power": "power"} | {name: name for name in ("measured", "mean_power", "los", "speed_mps")}


def part_name(split: str, source: int, drop: int) -> str:
    return f"{split}/{source:04d}-{drop:05d}.npz"


def last_best_beam(trace: Trace) -> int:
    """The paper's label of a track."""
    return int(trace.power[-1].argmax())


def trace_file(traces: list[Trace]) -> bytes:
    """Tracks as an .npz trace, padded to the longest."""
    slots = np.array([len(trace.power) for trace in traces])
    inside = np.arange(slots.max()) < slots[:, None]
    arrays = {"slots": slots, "slot_s": np.array(traces[0].slot_s)}
    for name, field in _FIELDS.items():
        values = np.concatenate([getattr(trace, field) for trace in traces])
        arrays[name] = np.zeros((*inside.shape, *values.shape[1:]), values.dtype)
        arrays[name][inside] = values
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


@dataclass(frozen=True)
class Dataset:
    """A plan, and the folder that holds its tracks. Without a folder they are simulated on demand."""

    plan: Plan
    folder: Path | None = None

    @property
    def scenario(self) -> Scenario:
        return self.plan.sources[0].scenario

    def part(self, split: str, source: int, drop: int, responses: bool = False) -> list[Trace]:
        """One drop's tracks of a split. Complex responses are never stored: they are simulated again."""
        name, scenario, classes = (
            part_name(split, source, drop),
            self.plan.sources[source].scenario,
            self.plan.classes,
        )
        if self.folder is None or responses:
            traces = self.plan.sources[source].record(drop, responses).get(split, [])
        else:
            traces = (
                read_traces(self.folder / name, scenario.radio, scenario.seed) if name in self._files else []
            )
        return [trace for trace in traces if classes is None or last_best_beam(trace) in classes]

    def traces(self, split: str) -> list[Trace]:
        return [trace for place in self.plan.drops(split) for trace in self.part(split, *place)]

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(self.plan.files)


def is_dataset(path: Path) -> bool:
    return (Path(path) / MANIFEST).is_file()


def open_dataset(folder: Path) -> Dataset:
    try:
        return Dataset(Plan.model_validate_json((Path(folder) / MANIFEST).read_bytes()), Path(folder))
    except (OSError, ValidationError) as error:
        raise InputError(
            f"{folder}: {MANIFEST} is damaged, foreign or from a newer twin; "
            "upgrade twin, or write the data set again with `twin dataset`"
        ) from error
