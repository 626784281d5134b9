"""A trace file, opened to be scored or trained on."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from twin.channel.recorded.read import read_traces
from twin.channel.recorded.source import RecordedChannel, split_source
from twin.channel.recorded.split import split_tracks
from twin.channel.source import ChannelData, ChannelSource, Part
from twin.errors import InputError
from twin.scenario.load import load_scenario
from twin.scenario.schema import Scenario


class TraceFile(ChannelData):
    def __init__(self, path: Path, overrides: Mapping[str, object]) -> None:
        # Periods can be checked only once the file has told its slot length.
        needed = {key: value for key, value in overrides.items() if key.split(".")[0] in ("radio", "seed")}
        reader = load_scenario(Scenario(name=path.name), needed)
        self._path, self._traces = path, read_traces(path, reader.radio, reader.seed)
        own_s = self._traces[0].slot_s
        self.scenario = load_scenario(_with_slot(path.name, overrides.get("slot_s", own_s)), overrides)
        if own_s and "slot_s" in overrides and not math.isclose(self.scenario.slot_s, own_s):
            raise InputError(f"{path}: has slots of {own_s:g} s, which slot_s cannot change; leave it out")
        self.channel = RecordedChannel(self.scenario, self._traces)
        with path.open("rb") as file:
            self._sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def source(self, split: str | None, responses: bool = False) -> ChannelSource:
        traces = self._traces if split in (None, "all") else split_tracks(self._traces)[split]
        return split_source(self.scenario, [[t] for t in traces], self._path, self._sha256, split or "all")

    def parts(self, split: str, responses: bool = False) -> list[Part]:
        if responses and self._traces[0].response is None:
            raise InputError(
                f"{self._path}: has powers only, and this model reads raw pilots; use --preset compact"
            )
        return [split_tracks(self._traces)[split].copy]

    def describe(self) -> dict[str, Any]:
        return {"tracks": len(self._traces), "seed": self.scenario.seed, "sha256": self._sha256}


def _with_slot(name: str, slot_s: object) -> Scenario:
    """A trace has its own length, so the default duration need not be a whole number of its slots."""
    try:
        return Scenario.model_validate({"name": name, "slot_s": slot_s, "duration_s": slot_s})
    except ValidationError:  # None, a file's slot outside the simulator's range, or a bad override.
        return Scenario(name=name)
