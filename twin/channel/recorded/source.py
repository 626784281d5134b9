"""Recorded tracks as a channel source."""

from collections.abc import Iterator, Sequence

from twin.channel.block import Block
from twin.channel.recorded.blocks import trace_blocks
from twin.channel.recorded.trace import Trace
from twin.channel.source import ChannelSource
from twin.errors import InputError
from twin.scenario.schema import Scenario


class RecordedChannel(ChannelSource):
    """One cell, and the same tracks in every drop. Their own slot length wins over the scenario's."""

    has_budget = False

    def __init__(self, scenario: Scenario, traces: Sequence[Trace]) -> None:
        if not traces:
            raise InputError("the trace has no tracks; give it at least one")
        layouts = {(trace.power.shape[1], trace.slot_s or scenario.slot_s) for trace in traces}
        if len(layouts) > 1:
            raise InputError(
                "the tracks differ in their number of beams or in slot_s; evaluate each kind apart"
            )
        ((self.beams, slot_s),) = layouts
        if (scenario.sounding.beams or self.beams) > self.beams:
            raise InputError(f"sounding.beams: the trace has {self.beams} beams, so use at most that many")
        site = scenario.sites[0]
        sites = (site.model_copy(update={"sectors_deg": site.sectors_deg[:1]}),)
        self.scenario = scenario.model_copy(update={"slot_s": slot_s, "sites": sites})
        self.scenario.check_periods()
        self.traces = traces
        self.from_array = all(trace.measured is not None for trace in traces)
        self.labelled = all(trace.los is not None and trace.speed_mps is not None for trace in traces)
        self.has_mean_power = all(trace.mean_power is not None for trace in traces)

    @property
    def longest_track(self) -> int:
        return max(len(trace.power) for trace in self.traces)

    def blocks(self, drop: int, responses: bool = False) -> Iterator[Block]:
        return trace_blocks(self.traces, self.beams)
