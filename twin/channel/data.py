"""What a command's argument names: a scenario, a trace file or a data set. A scenario needs no NumPy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from twin.channel.source import ChannelData, ChannelSource, Part, SimulatedChannel
from twin.errors import InputError
from twin.scenario.bundled import bundled_scenarios
from twin.scenario.load import load_scenario
from twin.scenario.schema import Scenario
from twin.scenario.worlds import on_training_seed

_NOT_FOR_TRACES = ("drops", "duration_s", "traffic", "sites", "channel")


def open_data(argument: str | Path | Scenario, overrides: Mapping[str, object]) -> ChannelData:
    if isinstance(argument, Scenario) or _is_scenario(argument):
        return ScenarioData(load_scenario(argument, overrides))
    path = Path(argument).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file; give a scenario, a trace file or a data set folder")
    for key in overrides:
        if key.partition(".")[0] in _NOT_FOR_TRACES:
            raise InputError(f"{path}: {key} cannot change a recorded channel; leave it out")

    from twin.channel.recorded.dataset import open_dataset
    from twin.channel.recorded.trace_file import TraceFile

    return open_dataset(path, overrides) if path.is_dir() else TraceFile(path, overrides)


def _is_scenario(argument: str | Path) -> bool:
    path = Path(argument).expanduser()
    if path.is_dir():
        from twin.channel.recorded.dataset import is_dataset

        return str(argument) in bundled_scenarios() and not is_dataset(path)
    return path.suffix.lower() in ("", ".yaml", ".yml", ".json")


class ScenarioData(ChannelData):
    """Scored drop by drop. To train on, it is a data set that is never stored."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.channel = scenario, SimulatedChannel(scenario)

    def source(self, split: str | None, responses: bool = False) -> ChannelSource:
        if split is not None:
            raise InputError("--split: only a trace file or a data set has splits; leave it out")
        return self.channel

    def for_training(self) -> ChannelData:
        return ScenarioData(on_training_seed(self.scenario))

    def parts(self, split: str, responses: bool = False) -> list[Part]:
        return self._dataset().parts(split, responses)

    def describe(self) -> dict[str, Any]:
        return self._dataset().describe()

    def _dataset(self) -> ChannelData:
        from twin.channel.recorded.dataset import Dataset
        from twin.channel.recorded.manifest import scenario_plan
        from twin.mobility.traffic import check_traffic

        check_traffic(self.scenario)
        return Dataset(scenario_plan(self.scenario))
