"""One policy's slot clock: serve, sound, decide, commit."""

import numpy as np

from twin.engine.agent import Agent
from twin.engine.logbook import Logbook
from twin.engine.rules import Rules
from twin.link.airtime import Sounder, burst_plan, pilot_plan, sweep_plan
from twin.link.links import NEVER, Links
from twin.link.monitor import Monitor
from twin.link.stage import Phase, Process, Stage
from twin.policies.baselines import TruthPolicy
from twin.policies.interface import Decision, Setup
from twin.policies.registry import PolicyEntry
from twin.records import LinkState, ProcedureEvent, Records

_PLANS = {"pilots": pilot_plan, "sweep": sweep_plan, "burst": burst_plan}
_CONNECTED = LinkState.CONNECTED.value


class PolicyLoop:
    """A policy with its own serving cells, beams, airtime and procedures."""

    def __init__(self, stage: Stage, entry: PolicyEntry, setup: Setup, rules: Rules) -> None:
        scenario = setup.scenario
        self._stage = stage
        self._rules = rules
        self._load = scenario.link.load
        self._links = links = Links(stage, setup.beams)
        self._events: list[ProcedureEvent] = []
        self._monitor = Monitor(stage, links, scenario, self._events) if scenario.procedures.enabled else None
        self._sounder: Sounder | None = None
        policy = entry.build(setup)
        if isinstance(policy, TruthPolicy):
            stage.env.process(self._slots_knowing(policy))
        else:
            plan = _PLANS[entry.sounding](scenario, setup.beams)
            self._sounder = Sounder(stage, links, plan, scenario, rules.shared_airtime)
            agent = Agent(entry, policy, setup, stage, links, self._sounder, rules.labelled)
            stage.env.process(self._slots(agent, self._sounder))

    def open_block(self) -> None:
        self._log = Logbook(self._stage, self._rules, self._load)

    def close_block(self) -> Records:
        records = self._log.score(self._events)
        self._events.clear()
        return records

    def admit(self) -> None:
        """Follow a change in who is present."""
        for part in (self._links, self._sounder, self._monitor):
            if part is not None:
                part.admit()
        self._rows = np.arange(len(self._links.ue))

    def release(self, leaving: list[int]) -> None:
        if self._monitor is not None:
            self._monitor.release(leaving)

    def _slots(self, agent: Agent, sounder: Sounder) -> Process:
        stage, links, lead = self._stage, self._links, sounder.plan.lead_slots
        for slot in range(NEVER):
            yield stage.at(slot, Phase.SERVE)
            step = slot - stage.block.first_slot
            self._log.write_airtime(step, sounder)
            if not len(links.ue):
                continue
            power, up = stage.block.power(step, stage.column, links["cell"]), links.up
            served = power[self._rows, links["beam"]]
            decision = agent.decide(served, up)
            sounder.request(decision.sound)
            if lead:
                stage.env.process(self._commit_later(decision, links.ue, slot, lead))
            else:
                self._commit(decision, (links["heard_slot"] <= slot) & (links["state"] == _CONNECTED))
                served = power[self._rows, links["beam"]]
            self._serve(step, power, served, up)

    def _slots_knowing(self, policy: TruthPolicy) -> Process:
        stage, links = self._stage, self._links
        for slot in range(NEVER):
            yield stage.at(slot, Phase.SERVE)
            if len(links.ue):
                link = stage.step, stage.column, links["cell"]
                self._commit(Decision(policy.read(stage.block, *link)), links["state"] == _CONNECTED)
                power = stage.block.power(*link)
                self._serve(stage.step, power, power[self._rows, links["beam"]], links.up)

    def _commit_later(self, decision: Decision, ue: np.ndarray, slot: int, lead: int) -> Process:
        """A decision lapses if its UE had not been sounded yet, or has been interrupted since."""
        yield self._stage.at(slot + lead, Phase.COMMIT)
        links = self._links
        if ue is not links.ue:
            # A UE that came later takes any row here: it was first heard after this decision.
            rows = np.minimum(ue.searchsorted(links.ue), len(ue) - 1)
            expert = None if decision.expert is None else decision.expert[rows]
            decision = Decision(decision.scores[rows], expert=expert)
        self._commit(decision, links["heard_slot"] <= slot)

    def _commit(self, decision: Decision, valid: np.ndarray) -> None:
        links = self._links
        np.copyto(links["scores"], decision.scores, where=valid[:, None])
        np.copyto(links["expert"], -1 if decision.expert is None else decision.expert, "unsafe", valid)
        links["beam"] = links["scores"].argmax(axis=1)

    def _serve(self, step: int, power: np.ndarray, served: np.ndarray, up: np.ndarray) -> None:
        state = self._links["state"]
        self._log.write(step, self._links, power)
        np.maximum(state, _CONNECTED, out=state)  # Access lasts one slot.
        if self._monitor is not None:
            self._monitor.observe(served, up)
