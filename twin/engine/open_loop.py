"""The open loop: observe ten soundings, score up to the next, and slide on.

It is the same loop with the network taken away: no procedures, interference or airtime cap, and one cell.
"""

from collections.abc import Iterator, Sequence

from twin.engine.closed_loop import world_blocks
from twin.engine.rules import Rules
from twin.engine.simulation import simulate
from twin.engine.trace_blocks import trace_blocks
from twin.errors import InputError
from twin.link.airtime import pilot_plan
from twin.policies.interface import Setup
from twin.policies.registry import resolve
from twin.records import Records
from twin.scenario.schema import Scenario
from twin.traces.trace import Trace

OBSERVED_SOUNDINGS = 10


def evaluate_drop(scenario: Scenario, drop: int) -> Iterator[dict[str, Records]]:
    """The records of the scenario's policies on one of its drops."""
    setup = Setup(_without_network(scenario), scenario.radio.beams, scenario.slot_s)
    rules = Rules(shared_airtime=False, unscored_slots=observed_slots(setup))
    source = f"drop {drop} of {scenario.name}"
    if scenario.slots <= rules.unscored_slots:
        raise _nothing_to_score(source, rules)
    blocks = simulate(setup, resolve(scenario.policies), world_blocks(scenario, drop), rules)
    return _scoring_something(blocks, _nothing_to_score(source, rules))


def evaluate_traces(scenario: Scenario, traces: Sequence[Trace], drop: int) -> Iterator[dict[str, Records]]:
    """The records of the scenario's policies on recorded tracks, which are the same in every `drop`."""
    setup = trace_setup(scenario, traces)
    rules = Rules(
        shared_airtime=False,
        unscored_slots=observed_slots(setup),
        has_budget=False,
        labelled=all(trace.los is not None and trace.speed_mps is not None for trace in traces),
    )
    if max(len(trace.power) for trace in traces) <= rules.unscored_slots:
        raise _nothing_to_score("the trace", rules)
    if "genie" in scenario.policies and not _has_genie(traces):
        raise InputError("policy genie needs the fading-averaged power, which this trace lacks; leave it out")
    return simulate(
        setup, resolve(scenario.policies), trace_blocks(traces, setup.beams, scenario.radio), rules
    )


def default_policies(scenario: Scenario, traces: Sequence[Trace]) -> tuple[str, ...]:
    """The scenario's policies, less those that these traces cannot serve."""
    return tuple(spec for spec in scenario.policies if spec != "genie" or _has_genie(traces))


def trace_setup(scenario: Scenario, traces: Sequence[Trace]) -> Setup:
    """What policies are told about the traces. Their own slot length wins over the scenario's."""
    if not traces:
        raise InputError("the trace has no tracks; give it at least one")
    layouts = {(trace.power.shape[1], trace.slot_s or scenario.slot_s) for trace in traces}
    if len(layouts) > 1:
        raise InputError("the tracks differ in their number of beams or in slot_s; evaluate each kind apart")
    ((beams, slot_s),) = layouts
    if (scenario.sounding.beams or beams) > beams:
        raise InputError(f"sounding.beams: the trace has {beams} beams, so use at most that many")
    site = scenario.sites[0]
    sites = (site.model_copy(update={"sectors_deg": site.sectors_deg[:1]}),)
    scenario = _without_network(scenario).model_copy(update={"slot_s": slot_s, "sites": sites})
    scenario.check_periods()
    return Setup(scenario, beams, slot_s, from_array=all(trace.measured is not None for trace in traces))


def _has_genie(traces: Sequence[Trace]) -> bool:
    return all(trace.mean_power is not None for trace in traces)


def _without_network(scenario: Scenario) -> Scenario:
    procedures = scenario.procedures.model_copy(update={"enabled": False})
    link = scenario.link.model_copy(update={"load": 0.0})
    return scenario.model_copy(update={"procedures": procedures, "link": link})


def observed_slots(setup: Setup) -> int:
    """Until the decision on the tenth sounding serves. The same for all policies, to keep them paired."""
    plan = pilot_plan(setup.scenario, setup.beams)
    return (OBSERVED_SOUNDINGS - 1) * plan.period_slots + plan.lead_slots


def _nothing_to_score(source: str, rules: Rules) -> InputError:
    return InputError(
        f"{source} has nothing to score: a track needs {rules.unscored_slots + 1} slots, to be observed for "
        f"{OBSERVED_SOUNDINGS} soundings first; use longer tracks or a shorter sounding.period_ms"
    )


def _scoring_something(
    blocks: Iterator[dict[str, Records]], error: InputError
) -> Iterator[dict[str, Records]]:
    scored = False
    for block in blocks:
        scored = scored or any(records.scored.any() for records in block.values())
        yield block
    if not scored:
        raise error
