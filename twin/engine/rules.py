"""The closed and the open loop.

The open loop observes ten soundings, scores up to the next, and slides on. It is the same loop with the
network taken away: no procedures, interference, airtime cap or data to measure the served beam on.
"""

from dataclasses import dataclass

from twin.channel.source import ChannelSource
from twin.link.airtime import pilot_plan, slowest_start
from twin.policies.interface import Setup

OBSERVED_SOUNDINGS = 10


@dataclass(frozen=True)
class Rules:
    """How a source's drops are run."""

    setup: Setup
    closed_loop: bool
    unscored_slots: int
    """At the start of each track."""


def rules_for(source: ChannelSource, closed_loop: bool) -> Rules:
    scenario, unscored_slots = source.scenario, 1
    if not closed_loop:
        procedures = scenario.procedures.model_copy(update={"enabled": False})
        link = scenario.link.model_copy(update={"load": 0.0})
        scenario = scenario.model_copy(update={"procedures": procedures, "link": link})
        # Until the decision on the tenth sounding serves. The same for all policies, to keep them paired.
        plan = pilot_plan(scenario, source.beams)
        unscored_slots = (OBSERVED_SOUNDINGS - 1) * plan.period_slots + plan.lead_slots
        unscored_slots = max(unscored_slots, slowest_start(scenario, source.beams))
    return Rules(
        Setup(scenario, source.beams, scenario.slot_s, source.from_array), closed_loop, unscored_slots
    )
