"""What `evaluate` scores: a scenario's drops, a trace file, or a data set."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from twin.errors import InputError
from twin.policies.registry import resolve
from twin.scenario.bundled import bundled_scenarios
from twin.scenario.load import load_scenario
from twin.scenario.schema import Scenario
from twin.study.plan import Setting
from twin.study.shipping import content_hash

if TYPE_CHECKING:
    from twin.traces.trace import Trace

SPLITS = ("all", "train", "validation", "test")
MAX_GROUPS = 20

_NOT_FOR_TRACES = ("drops", "duration_s", "traffic", "sites", "channel")


def is_scenario(source: str | Path | Scenario) -> bool:
    if isinstance(source, Scenario):
        return True
    path = Path(source).expanduser()
    if path.is_dir():
        return str(source) in bundled_scenarios() and not any(path.glob("manifest.*"))
    return path.suffix.lower() in ("", ".yaml", ".yml", ".json")


def plan_traces(
    path: Path, overrides: Mapping[str, object], split: str | None
) -> tuple[Setting, dict[str, str]]:
    """The one setting of an evaluation on recorded tracks, and a description of their source."""
    if split not in (None, *SPLITS):
        raise InputError(f"--split {split}: use one of {', '.join(SPLITS)}")
    if not path.exists():
        raise InputError(f"{path}: no such file; give a scenario, a trace file or a data set folder")
    for key in overrides:
        if key.partition(".")[0] in _NOT_FOR_TRACES:
            raise InputError(f"{path}: {key} cannot change a recorded channel; leave it out")
    split = split or ("test" if path.is_dir() else "all")
    scenario, traces = (_from_dataset if path.is_dir() else _from_file)(path, overrides, split)
    if not traces:
        raise InputError(f"{path}: no tracks in the split {split}; use another --split, or more tracks")

    from twin.engine import open_loop

    if "policies" not in overrides:
        scenario = scenario.model_copy(update={"policies": open_loop.default_policies(scenario, traces)})
    setup = open_loop.trace_setup(scenario, traces)
    groups = _grouped(traces, open_loop._unscored_slots(setup))
    setting = Setting(scenario, resolve(scenario.policies, scenario), setup.slot_s, trace_groups=groups)
    sha256 = _traces_hash(traces) if path.is_dir() else content_hash(path)
    return setting, {"path": str(path.resolve()), "sha256": sha256, "split": split}


def _from_file(path: Path, overrides: Mapping[str, object], split: str) -> tuple[Scenario, list["Trace"]]:
    scenario = load_scenario(Scenario(name=path.name), overrides)

    from twin.traces.read import read_traces

    traces = read_traces(path, scenario.radio, scenario.seed)
    if split == "all":
        return scenario, traces

    from twin.datasets.split import split_tracks

    return scenario, split_tracks(traces)[split]


def _from_dataset(path: Path, overrides: Mapping[str, object], split: str) -> tuple[Scenario, list["Trace"]]:
    from twin.datasets.store import is_dataset, open_dataset

    if not is_dataset(path):
        raise InputError(
            f"{path}: this folder is not a data set; give one that `twin dataset` wrote, or a file"
        )
    dataset = open_dataset(path)
    scenario = load_scenario(dataset.scenario, overrides)
    if scenario.radio != dataset.scenario.radio:
        raise InputError(f"{path}: the radio settings are part of the data set; make another to change them")
    splits = SPLITS[1:] if split == "all" else [split]
    return scenario, [trace for name in splits for trace in dataset.traces(split=name)]


def _grouped(traces: list["Trace"], unscored_slots: int) -> list[list["Trace"]]:
    """Runs of neighbouring tracks, which are the likeliest to share a world. Each has something to score."""
    scorable = [index for index, trace in enumerate(traces) if len(trace.power) > unscored_slots]
    count = min(MAX_GROUPS, len(scorable))
    starts = [0, *(scorable[group * len(scorable) // count] for group in range(1, count))]
    return [traces[start:stop] for start, stop in zip(starts, [*starts[1:], len(traces)], strict=True)]


def _traces_hash(traces: list["Trace"]) -> str:
    digest = hashlib.sha256()
    for trace in traces:
        digest.update(trace.power.tobytes())
    return digest.hexdigest()
