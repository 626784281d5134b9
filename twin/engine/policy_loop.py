"""One policy's side of a slot: sound, observe, commit, serve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twin.channel.block import Block
from twin.channel.source import ChannelSource
from twin.engine.foresight import Foresight
from twin.engine.logbook import Logbook
from twin.engine.observer import Observer
from twin.engine.outcome import Outcome
from twin.engine.records import Records
from twin.engine.rules import Rules
from twin.link.air import Air
from twin.link.airtime import Sounder, burst_plan, burst_share, pilot_plan, sweep_plan
from twin.link.cell_reports import is_sent, measurement_shares
from twin.link.clock import Clock, Phase, Process
from twin.link.events import LinkState, ProcedureEvent
from twin.link.links import Links
from twin.link.monitor import Monitor
from twin.link.ue_beams import UeBeams
from twin.policies.interface import Decision, Observation
from twin.policies.registry import PolicyEntry
from twin.radio.grid import BeamGrid

_PLANS = {"pilots": pilot_plan, "sweep": sweep_plan, "burst": burst_plan}
_CONNECTED = LinkState.CONNECTED.value


class PolicyLoop:
    """A policy's own serving cells, beams, airtime and procedures. In each slot: `observe`, then `serve`."""

    def __init__(
        self, clock: Clock, entry: PolicyEntry, source: ChannelSource, drop: int, rules: Rules
    ) -> None:
        setup, scenario = rules.setup, rules.setup.scenario
        self._clock, self._rules, self._key, self._has_budget = clock, rules, entry.name, source.has_budget
        grid = BeamGrid(*setup.beam_shape)
        self.ssb_beams = scenario.set_b_bursts if entry.sounding == "pilots" else None
        self._links = links = Links(clock, grid, self.ssb_beams)
        sent = is_sent(self.ssb_beams, setup.beams)
        self._air = Air(clock, links, scenario, drop)
        self._events: list[ProcedureEvent] = []
        self._monitor = (
            Monitor(clock, links, self._air, scenario, entry.rule, self._events)
            if scenario.procedures.enabled
            else None
        )
        self._own_cells = entry.rule == "own" and scenario.has_handovers
        self._foresight = (
            Foresight(clock, links, scenario)
            if entry.rule == "foresight" and scenario.has_handovers
            else None
        )
        self._delay_slots = scenario.slots_in(scenario.sounding.commit_delay_ms)
        self._ssb_share, self._report_share = (
            measurement_shares(scenario, int(sent.sum())) if scenario.has_handovers else (0.0, 0.0)
        )
        self._sounder: Sounder | None = None
        self._ue_beams: UeBeams | None = None
        self._burst_slots = 0
        if entry.sounding != "none":
            plan = _PLANS[entry.sounding](scenario, setup.beams)
            if rules.trials is not None:
                plan = replace(plan, lead_slots=rules.trials.horizon_slots)
            if plan.broadcast:
                # The policy's own bursts serve for the cell reports too.
                self._ssb_share = max(self._ssb_share - burst_share(plan, scenario), 0.0)
            self._sounder = Sounder(clock, links, plan, scenario, drop, shared=rules.closed_loop)
            if source.ue_beams > 1:
                self._ue_beams = UeBeams(clock, links, grid, source.ue_beams, plan.broadcast, sent)
                if self._ssb_share and not plan.broadcast:
                    # It pays for the bursts that cells are measured on, so its UEs track their beams on them.
                    self._burst_slots = max(1, round(scenario.cell_report_slots / source.ue_beams))
            self._observer = Observer(
                clock, links, self._sounder, self._ue_beams, entry, rules, drop, source.labelled
            )

    def open_block(self, blocks: Sequence[Block]) -> None:
        """The clock's block, and those after it that `foresight` knows."""
        if self._foresight is not None:
            self._foresight.plan(blocks)
        self._log = Logbook(self._clock, self._rules, self._has_budget)

    def close_block(self) -> Records:
        records = self._log.score(self._events, self._links.messages)
        self._links.messages.clear()
        self._events.clear()
        return records

    def admit(self) -> None:
        """Follow a change in who is present."""
        for part in (self._links, self._sounder, self._ue_beams, self._monitor):
            if part is not None:
                part.admit()
        self._rows = np.arange(len(self._links.ue))
        self._ue_beam = np.zeros_like(self._rows)

    def attach(self, cell: np.ndarray) -> None:
        """The open loop: UEs whose [ue] cell has changed start afresh in it."""
        rows = np.flatnonzero(cell != self._links.cell)
        self._links.access(rows, cell[rows])

    def release(self, leaving: list[int]) -> None:
        if self._monitor is not None:
            self._monitor.release(leaving)

    def observe(self) -> Observation | None:
        """None if there is nothing to decide: no UE is present, or the policy is a bound."""
        clock, links, step = self._clock, self._links, self._clock.step
        self._power = clock.block.power(step, clock.column, links.cell)
        if self._ue_beams is not None:
            self._ue_beams.follow_links()
        if self._sounder is None:
            truth = (
                clock.block.mean_power[step, clock.column, links.cell]
                if self._key == "genie"
                else self._power
            )
            links.commit(truth, None, links.state == _CONNECTED)
        self._transmit()
        if self._ue_beams is not None and self._burst_slots and clock.slot % self._burst_slots == 0:
            self._ue_beams.hear_burst(np.flatnonzero(links.up))
        if self._report_share:
            ues = np.bincount(links.cell, minlength=self._log.overhead.shape[1])
            self._log.charge(step, self._ssb_share + self._report_share * ues)
        if self._sounder is None:
            return None
        mask = self._sounder.mask()
        self._log.write_airtime(step, self._sounder, mask)
        return self._observer.observe(mask, self._served) if len(links.ue) else None

    def outcome(self) -> Outcome:
        """Of this slot. Only a decision without any delay can still change it."""
        links, overhead = self._links, self._log.overhead[self._clock.step]
        return Outcome(
            links.ue, links.up, self._power, self._served, self._air.uplink_sinr, overhead[links.cell]
        )

    def serve(self, decision: Decision | None) -> Outcome:
        clock, links, sounder = self._clock, self._links, self._sounder
        if decision is not None and sounder is not None:
            # In trials all policies get the same reports.
            sounder.request(None if self._rules.trials else decision.sound)
            if sounder.plan.lead_slots:
                clock.env.process(self._commit_later(decision, links.ue, clock.slot, sounder))
            else:
                valid = sounder.heard_by(clock.slot) & (links.state == _CONNECTED)
                links.commit(decision.scores, decision.expert, valid, decision.ue_beam)
                self._transmit()
        outcome = self.outcome()
        self._log.write(clock.step, links, self._ue_beam, outcome, self._air)
        links.end_access()
        if self._monitor is not None and len(links.ue):
            self._monitor.observe()
            if self._own_cells and decision is not None and decision.cell is not None:
                self._monitor.order(decision.cell, decision.first_beam, self._delay_slots)
            elif self._foresight is not None:
                self._monitor.order(*self._foresight.orders(), 0)
        return outcome

    def _transmit(self) -> None:
        clock, links = self._clock, self._links
        if clock.block.ue_beams == 1:
            self._served = self._power[self._rows, links.beam]
        else:
            pairs = clock.block.pair_power(clock.step, clock.column, links.cell)[self._rows, :, links.beam]
            committed = links.committed_ue_beam
            self._ue_beam = np.where(committed >= 0, committed, self._own_ue_beam(pairs))
            self._served = pairs[self._rows, self._ue_beam]
        self._air.serve(self._served, self._ue_beam)

    def _own_ue_beam(self, pairs: np.ndarray) -> np.ndarray:
        """[ue] given the served beam's true power [ue, ue beam], which only the oracle may serve by.

        The open loop serves nothing. It scores the base station's beam alone, as TR 38.843 does.
        """
        clock, links = self._clock, self._links
        if self._key == "genie" and self._rules.closed_loop:
            return clock.block.best_ue_beam(clock.step, clock.column, links.cell, links.beam)
        if self._ue_beams is not None and self._rules.closed_loop:
            return self._ue_beams.own()
        return pairs.argmax(axis=1)

    def _commit_later(self, decision: Decision, ue: np.ndarray, slot: int, sounder: Sounder) -> Process:
        """A decision lapses if its UE had not been sounded yet, or has been interrupted since."""
        yield self._clock.at(slot + sounder.plan.lead_slots, Phase.COMMIT)
        links, scores, expert, ue_beam = self._links, decision.scores, decision.expert, decision.ue_beam
        if ue is not links.ue:
            # A UE that came later takes any row here: it was first heard after this decision.
            rows = np.minimum(ue.searchsorted(links.ue), len(ue) - 1)
            scores, expert = scores[rows], None if expert is None else expert[rows]
            ue_beam = None if ue_beam is None else ue_beam[rows]
        links.commit(scores, expert, sounder.heard_by(slot), ue_beam)
