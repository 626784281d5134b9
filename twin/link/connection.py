"""One UE's procedures, as SimPy processes: beam recovery, re-establishment and handover."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import nan
from typing import Literal

import numpy as np
import simpy

from twin.link.air import Air
from twin.link.airtime import SSB_PERIOD_MS
from twin.link.clock import Clock, Phase, Process
from twin.link.events import LinkState, ProcedureEvent
from twin.link.interference import decibels, linear
from twin.link.links import Links
from twin.scenario.schema import Scenario
from twin.ue_table import UeTable

Procedure = Literal["handover", "beam_failure", "radio_link_failure"]
Outcome = Literal["completed", "failed", "open"]


@dataclass(frozen=True)
class LinkContext:
    """What the connections of one policy share."""

    scenario: Scenario
    clock: Clock
    links: Links
    air: Air
    watch: UeTable
    """The monitor's memory, in the rows of `links`."""
    events: list[ProcedureEvent]


class Connection:
    """Driven by the monitor's indications. A procedure leaves `_open` exactly once, as an event."""

    def __init__(self, context: LinkContext, ue: int) -> None:
        self._context = context
        self._clock = context.clock
        self._links = context.links
        self._settings = context.scenario.procedures
        self._slots = context.scenario.slots_in
        self._ue = ue
        self._processes: dict[Hashable, simpy.Process] = {}
        self._open: dict[Procedure, ProcedureEvent] = {}
        self._interrupted_from: dict[Procedure, int] = {}
        self._triggers: dict[int, int] = {}
        """For each neighbour that meets A3, the slot in which its time-to-trigger runs out."""
        self._instances = 0
        self._last_sinr_db = nan

    # Indications

    def beam_failure_instance(self) -> None:
        """TS 38.321 5.17: count it, and restart the detection timer."""
        self._instances += 1
        if self._instances < self._settings.beam_failure.max_count:
            self._start("detection", self._detection_timer())
        else:
            self.clear_instances()
            self._begin("beam_failure", "max_count", self._cell)
            self._interrupt("beam_failure", LinkState.BEAM_RECOVERY)
            self._start("recovery", self._recovery())

    def clear_instances(self) -> None:
        self._instances = 0
        self._stop("detection")

    def start_t310(self) -> None:
        self._context.watch["t310"][self._row] = True
        self._start("t310", self._t310())

    def stop_t310(self) -> None:
        self._context.watch["t310"][self._row] = False
        self._stop("t310")

    def enter_a3(self, cell: int) -> None:
        self._triggers[cell] = self._clock.slot + self._slots(self._settings.handover.time_to_trigger_ms)
        self._start(cell, self._time_to_trigger(self._triggers[cell]))

    def leave_a3(self, cell: int) -> None:
        del self._triggers[cell]
        self._stop(cell)

    def close(self) -> None:
        """The UE leaves, or the drop ends."""
        self._stop_all()
        for procedure in list(self._open):
            self._end(procedure, "open")

    # Processes

    def _detection_timer(self) -> Process:
        settings = self._settings.beam_failure
        yield self._expiry(settings.timer_periods * self._slots(settings.period_ms))
        self._instances = 0

    def _recovery(self) -> Process:
        settings = self._settings.beam_failure
        for _ in range(settings.max_attempts):
            yield self._resumption(settings.attempt_ms)
            beam, sinr = self._context.air.candidate(self._row, self._cell)
            if sinr >= linear(settings.candidate_db):
                # Recovery does not itself stop T310: in-sync indications have to.
                self._end("beam_failure", "completed", cell=self._cell, beam=beam)
                self._links.resume(np.array([self._row]), np.array([beam]))
                return
        self._end("beam_failure", "failed", "no_candidate")
        self._radio_link_failure("beam_recovery")

    def _t310(self) -> Process:
        yield self._expiry(self._slots(self._settings.radio_link.t310_ms))
        self._radio_link_failure("t310")

    def _time_to_trigger(self, slot: int) -> Process:
        yield self._clock.at(slot, Phase.EXPIRE)
        if "handover" not in self._open:
            target = self._best_of([cell for cell, due in self._triggers.items() if due <= slot])
            self._begin("handover", "a3", target)
            self._start("handover", self._handover(target))

    def _handover(self, target: int) -> Process:
        """States 2 and 3 of TR 36.839 5.2.1, from the measurement report on."""
        settings = self._settings.handover
        yield self._expiry(self._slots(settings.preparation_ms))
        while "beam_failure" in self._open:  # No command gets through without a beam.
            yield self._expiry(1)
        if settings.fails_during_t310 and self._context.watch["t310"][self._row]:
            self._end("handover", "failed", "t310_running")
            self._radio_link_failure("handover_failure")
            return
        self._stop_all()
        self._interrupt("handover", LinkState.HANDOVER)
        yield self._resumption(settings.interruption_ms)
        beam, sinr = self._context.air.candidate(self._row, target)
        if sinr < linear(self._settings.radio_link.q_out_db):
            self._end("handover", "failed", "target_below_qout")
            self._radio_link_failure("handover_failure")
        else:
            self._end("handover", "completed", cell=target, beam=beam)
            self._enter(target, beam)

    def _radio_link_failure(self, cause: str) -> None:
        if self._triggers and "handover" not in self._open and cause != "handover_failure":
            # TR 36.839 5.2.1: state 2 includes the time-to-trigger.
            self._begin("handover", "a3", self._best_of(list(self._triggers)))
        for procedure in list(self._open):
            self._end(procedure, "failed", "radio_link_failure")
        self._stop_all()
        self._begin("radio_link_failure", cause, -1)
        self._interrupt("radio_link_failure", LinkState.REESTABLISHING)
        self._start("reestablishment", self._reestablishment())

    def _reestablishment(self) -> Process:
        """TS 38.331 5.3.7. After T311 the UE is idle, and sets up a new connection in the same way."""
        settings = self._settings.radio_link
        t311_slot = self._clock.slots_served + self._slots(settings.t311_ms)
        found = self._suitable_cell()
        while True:
            if found is None and self._clock.slots_served >= t311_slot:
                event = self._open["radio_link_failure"]
                self._open["radio_link_failure"] = replace(event, outcome="failed", failure="t311")
            yield self._resumption(SSB_PERIOD_MS if found is None else settings.reestablishment_ms)
            chosen, found = found, self._suitable_cell()
            if chosen is not None and found is not None:
                self._end("radio_link_failure", "completed", cell=found[0], beam=found[1])
                self._enter(*found)
                return

    # Steps

    @property
    def _row(self) -> int:
        return self._links.row(self._ue)

    @property
    def _cell(self) -> int:
        return int(self._links.cell[self._row])

    def _expiry(self, slots: int) -> simpy.Event:
        return self._clock.at(self._clock.slot + slots, Phase.EXPIRE)

    def _resumption(self, interruption_ms: float) -> simpy.Event:
        return self._clock.at(self._clock.slots_served + self._slots(interruption_ms), Phase.RESUME)

    def _best_of(self, cells: list[int]) -> int:
        clock = self._clock
        return cells[int(clock.quality_db[clock.step, clock.column[self._row], cells].argmax())]

    def _suitable_cell(self) -> tuple[int, int] | None:
        clock, row = self._clock, self._row
        cell = int(clock.strongest[clock.step, clock.column[row]].argmax())
        beam, sinr = self._context.air.candidate(row, cell)
        return (cell, beam) if sinr >= linear(self._settings.radio_link.q_in_db) else None

    def _enter(self, cell: int, beam: int) -> None:
        """A new connection: the policy and the monitor both start afresh."""
        row, watch = self._row, self._context.watch
        self._links.enter(np.array([row]), cell, np.array([beam]))
        watch.align(watch.ue, reset=watch.ue == self._ue)

    def _start(self, name: Hashable, process: Process) -> None:
        self._stop(name)
        self._processes[name] = self._clock.env.process(_stoppable(process))

    def _stop(self, name: Hashable) -> None:
        process = self._processes.pop(name, None)
        if process is not None and process.is_alive:
            process.interrupt()

    def _stop_all(self) -> None:
        """Everything but the caller."""
        for name, process in list(self._processes.items()):
            if process is not self._clock.env.active_process:
                self._stop(name)
        self._triggers.clear()
        self._instances = 0

    # Events

    def _note_service(self) -> None:
        if self._links.up[self._row]:
            self._last_sinr_db = float(decibels(self._context.air.uplink_sinr[self._row]))

    def _begin(self, procedure: Procedure, cause: str, to_cell: int) -> None:
        clock, row, cell = self._clock, self._row, self._cell
        place = clock.step, clock.column[row]
        x_m, y_m = clock.block.xy_m[place].tolist()
        self._open[procedure] = ProcedureEvent(
            procedure=procedure,
            ue=self._ue,
            start_slot=clock.slot,
            end_slot=clock.slot,
            from_cell=cell,
            to_cell=to_cell,
            from_beam=-1,
            to_beam=-1,
            cause=cause,
            outcome="open",
            failure="",
            interrupted_slots=0,
            xy_m=(x_m, y_m),
            los=bool(clock.block.los[place][cell]),
            snr_before_db=nan,
            snr_after_db=nan,
        )

    def _interrupt(self, procedure: Procedure, state: LinkState) -> None:
        self._note_service()
        self._interrupted_from[procedure] = self._clock.slots_served
        self._links.interrupt(self._row, state)

    def _end(
        self,
        procedure: Procedure,
        outcome: Outcome,
        failure: str = "",
        cell: int | None = None,
        beam: int = -1,
    ) -> None:
        """The SINR afterwards is filled in when the block is scored."""
        self._note_service()
        event, served = self._open.pop(procedure), self._clock.slots_served
        if event.outcome == "failed":
            outcome, failure = event.outcome, event.failure
        self._context.events.append(
            replace(
                event,
                end_slot=self._clock.slot,
                to_cell=event.to_cell if cell is None else cell,
                from_beam=int(self._links.beam[self._row]),
                to_beam=beam,
                outcome=outcome,
                failure=failure,
                interrupted_slots=served - self._interrupted_from.pop(procedure, served),
                snr_before_db=self._last_sinr_db,
            )
        )


def _stoppable(process: Process) -> Process:
    with suppress(simpy.Interrupt):
        yield from process
