"""Drives a simulation with policies."""

from collections.abc import Iterator, Sequence

from twin.channel.source import ChannelSource
from twin.engine.agent import Agent
from twin.engine.records import Records
from twin.engine.rules import Rules, rules_for, run_key
from twin.engine.simulation import Simulation
from twin.errors import InputError
from twin.policies.registry import PolicyEntry


def run_drop(
    source: ChannelSource, drop: int, entries: Sequence[PolicyEntry], closed_loop: bool = True
) -> Iterator[dict[str, Records]]:
    """The policies' records, by `run_key`, for one block after another."""
    rules = rules_for(source, closed_loop)
    if not source.has_mean_power and any(entry.name == "genie" for entry in entries):
        raise InputError("policy genie needs the fading-averaged power, which this trace lacks; leave it out")
    if not closed_loop and source.longest_track <= rules.unscored_slots:
        raise _nothing_to_score(rules, drop)
    agents = {
        run_key(entry.key, horizon): Agent(entry, rules.setup, source.ue_beams)
        for horizon in rules.by_horizon()
        for entry in entries
        if entry.sounding != "none"
    }
    finished: list[dict[str, Records]] = []
    simulation, scored = Simulation(source, drop, entries, rules, finished.append), closed_loop
    while not simulation.ended:
        simulation.step({key: agents[key].decide(seen) for key, seen in simulation.observe().items()})
        if finished:
            scored = scored or any(records.scored.any() for records in finished[0].values())
            yield finished.pop()
    for agent in agents.values():
        agent.finish()
    if not scored:
        raise _nothing_to_score(rules, drop)


def _nothing_to_score(rules: Rules, drop: int) -> InputError:
    scenario = rules.setup.scenario
    return InputError(
        f"drop {drop} of {scenario.name} has nothing to score: a track needs {rules.unscored_slots + 1} "
        f"slots, to be observed and then predicted; use longer tracks, "
        f"fewer evaluation.soundings or a shorter {'horizon' if rules.trials else 'sounding.period_ms'}"
    )
