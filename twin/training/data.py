"""What `--data` names, as parts that training can load one at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from twin.channel.recorded.dataset import Dataset, is_dataset, open_dataset
from twin.channel.recorded.read import read_traces
from twin.channel.recorded.source import RecordedChannel
from twin.channel.recorded.split import SPLITS, split_tracks
from twin.engine.rules import rules_for
from twin.errors import InputError
from twin.policies.context import label_traces
from twin.runner.shipping import content_hash
from twin.runner.sources import is_scenario
from twin.scenario.load import load_scenario
from twin.scenario.physics import RadioSettings
from twin.scenario.schema import Scenario
from twin.training.dataset import load_plan
from twin.training.stream import Part


@dataclass(frozen=True)
class TrainingData:
    parts: dict[str, list[Part]]
    """By split."""
    radio: RadioSettings | None
    """None for measured powers."""
    beams: int
    slot_s: float
    description: dict[str, Any]
    """For the checkpoint's config."""
    classes: tuple[int, ...] | None = None
    """The beams that a rare-beam filter has left."""


def open_data(source: str | Path, overrides: Mapping[str, object], responses: bool) -> TrainingData:
    """A data set, a trace file, or a scenario to simulate on the fly. Raw pilots need `responses`."""
    path = Path(source).expanduser()
    if is_dataset(path):
        if overrides:
            raise InputError(f"{path}: {next(iter(overrides))} cannot change a stored data set; leave it out")
        return _from_dataset(open_dataset(path), path.resolve().name, responses)
    if is_scenario(source):
        return _from_dataset(Dataset(load_plan(source, overrides)), path.name, responses)
    return _from_file(path, load_scenario(Scenario(), overrides), responses)


def _from_dataset(dataset: Dataset, name: str, responses: bool) -> TrainingData:
    plan, scenario = dataset.plan, dataset.scenario
    parts: dict[str, list[Part]] = {
        split: [partial(dataset.part, split, *place, responses) for place in plan.drops(split)]
        for split in SPLITS
    }
    seeds = {
        split: [min(found), max(found)]
        for split in SPLITS
        if (found := [source.scenario.seed for source in plan.sources if source.split in (None, split)])
    }
    description = {
        "source": name,
        "drops": len(list(plan.drops())),
        "seed_range": seeds,
        "sha256": plan.sha256,
    }
    return TrainingData(
        parts, scenario.radio, scenario.radio.beams, scenario.slot_s, description, plan.classes
    )


def _from_file(path: Path, scenario: Scenario, responses: bool) -> TrainingData:
    traces = read_traces(path, scenario.radio, scenario.seed)
    setup = rules_for(RecordedChannel(scenario, traces), closed_loop=False).setup
    if responses and traces[0].response is None:
        raise InputError(f"{path}: has powers only, and this model reads raw pilots; use --preset compact")
    parts: dict[str, list[Part]] = {
        split: [tracks.copy] for split, tracks in split_tracks(label_traces(traces, setup)).items()
    }
    description = {
        "source": path.name,
        "tracks": len(traces),
        "seed": scenario.seed,
        "sha256": content_hash(path),
    }
    return TrainingData(
        parts, scenario.radio if setup.from_array else None, setup.beams, setup.slot_s, description
    )
