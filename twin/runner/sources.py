"""What `evaluate` scores: a scenario's drops, a trace file, or a data set."""

import hashlib
import math
from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from twin.errors import InputError
from twin.policies.registry import resolve
from twin.runner.plan import PlannedSetting
from twin.runner.shipping import content_hash
from twin.scenario.bundled import bundled_scenarios
from twin.scenario.load import load_scenario
from twin.scenario.schema import Scenario

if TYPE_CHECKING:
    from twin.channel.recorded.trace import Trace

Units = list[list["Trace"]]
"""Tracks that are not independent stay together: a unit is a data set's drop, or a file's track."""

SPLITS = ("train", "validation", "test")
MAX_GROUPS = 20

_NOT_FOR_TRACES = ("drops", "duration_s", "traffic", "sites", "channel")


def is_scenario(source: str | Path | Scenario) -> bool:
    if isinstance(source, Scenario):
        return True
    path = Path(source).expanduser()
    if path.is_dir():
        from twin.channel.recorded.dataset import is_dataset

        return str(source) in bundled_scenarios() and not is_dataset(path)
    return path.suffix.lower() in ("", ".yaml", ".yml", ".json")


def plan_traces(
    path: Path, overrides: Mapping[str, object], split: str | None
) -> tuple[PlannedSetting, dict[str, str]]:
    """The one setting of an evaluation on recorded tracks, and a description of their source."""
    if split not in (None, "all", *SPLITS):
        raise InputError(f"--split {split}: use {', '.join(SPLITS)} or all")
    if not path.exists():
        raise InputError(f"{path}: no such file; give a scenario, a trace file or a data set folder")
    for key in overrides:
        if key.partition(".")[0] in _NOT_FOR_TRACES:
            raise InputError(f"{path}: {key} cannot change a recorded channel; leave it out")
    split = split or ("test" if path.is_dir() else "all")
    scenario, units = (_from_dataset if path.is_dir() else _from_file)(path, overrides, split)
    traces = list(chain.from_iterable(units))
    if not traces:
        raise InputError(f"{path}: no tracks in the split {split}; use another --split, or more tracks")

    from twin.channel.recorded.source import RecordedChannel
    from twin.engine.rules import rules_for

    source = RecordedChannel(scenario, traces)
    if "policies" not in overrides and not source.has_mean_power:
        scenario = scenario.model_copy(
            update={"policies": tuple(p for p in scenario.policies if p != "genie")}
        )
    groups = _grouped(units, rules_for(source, closed_loop=False).unscored_slots)
    entries = resolve(scenario.policies, scenario)
    setting = PlannedSetting(scenario, entries, source.scenario.slot_s, trace_groups=groups)
    sha256 = _traces_hash(traces) if path.is_dir() else content_hash(path)
    return setting, {"path": str(path.resolve()), "sha256": sha256, "split": split}


def _from_file(path: Path, overrides: Mapping[str, object], split: str) -> tuple[Scenario, Units]:
    # Periods can be checked only once the file has told its slot length.
    needed = {key: value for key, value in overrides.items() if key.partition(".")[0] in ("radio", "seed")}
    reader = load_scenario(Scenario(name=path.name), needed)

    from twin.channel.recorded.read import read_traces
    from twin.channel.recorded.split import split_tracks

    traces = read_traces(path, reader.radio, reader.seed)
    own_s = traces[0].slot_s
    scenario = load_scenario(_with_slot(path.name, overrides.get("slot_s", own_s)), overrides)
    if own_s and "slot_s" in overrides and not math.isclose(scenario.slot_s, own_s):
        raise InputError(f"{path}: has slots of {own_s:g} s, which slot_s cannot change; leave it out")
    return scenario, [[trace] for trace in (traces if split == "all" else split_tracks(traces)[split])]


def _with_slot(name: str, slot_s: object) -> Scenario:
    """A trace has its own length, so the default duration need not be a whole number of its slots."""
    try:
        return Scenario.model_validate({"name": name, "slot_s": slot_s, "duration_s": slot_s})
    except ValidationError:  # None, a file's slot outside the simulator's range, or a bad override.
        return Scenario(name=name)


def _from_dataset(path: Path, overrides: Mapping[str, object], split: str) -> tuple[Scenario, Units]:
    from twin.channel.recorded.dataset import is_dataset, open_dataset

    if not is_dataset(path):
        raise InputError(f"{path}: not a data set; give a folder that `twin dataset` wrote, or a trace file")
    dataset = open_dataset(path)
    # The traffic is recorded, so its files need not exist any more.
    scenario = load_scenario(dataset.scenario.model_copy(update={"traffic": Scenario().traffic}), overrides)
    if (scenario.radio, scenario.slot_s) != (dataset.scenario.radio, dataset.scenario.slot_s):
        raise InputError(f"{path}: radio and slot_s are part of the data set; make another to change them")
    responses = any(
        entry.reads_pilots for entry in resolve(scenario.policies) if entry.source == "checkpoint"
    )
    drops: dict[tuple[int, int], list[Trace]] = {}
    for name in (name for name in SPLITS if split in (name, "all")):
        for place in dataset.plan.drops(name):
            drops.setdefault(place, []).extend(dataset.part(name, *place, responses))
    return scenario, [traces for _, traces in sorted(drops.items()) if traces]


def _grouped(units: Units, unscored_slots: int) -> Units:
    """Runs of neighbouring units, which are the likeliest to be alike. Each has something to score."""
    longest = [max(len(trace.power) for trace in unit) for unit in units]
    scorable = [index for index, slots in enumerate(longest) if slots > unscored_slots]
    count = min(MAX_GROUPS, len(scorable))
    edges = [0, *(scorable[group * len(scorable) // count] for group in range(1, count)), len(units)]
    return [list(chain.from_iterable(units[start:stop])) for start, stop in pairwise(edges)]


def _traces_hash(traces: list["Trace"]) -> str:
    digest = hashlib.sha256()
    for trace in traces:
        digest.update(trace.power.tobytes())
    return digest.hexdigest()
