"""The book-keeping that turns one UE's procedures into events."""

from dataclasses import replace
from math import nan

from twin.link.air import Air, Reading
from twin.link.clock import Clock
from twin.link.events import LinkState, Outcome, Procedure, ProcedureEvent
from twin.link.links import Links


class Journal:
    """A procedure leaves `open` exactly once, as an event."""

    def __init__(self, clock: Clock, links: Links, air: Air, events: list[ProcedureEvent], ue: int) -> None:
        self._clock, self._links, self._air, self._events, self._ue = clock, links, air, events, ue
        self.open: dict[Procedure, ProcedureEvent] = {}
        self._interrupted_from: dict[Procedure, int] = {}
        self._last_served = Reading(nan, nan, nan)

    def begin(self, procedure: Procedure, cause: str, to_cell: int) -> None:
        clock, row = self._clock, self._links.row(self._ue)
        place, cell = (clock.step, clock.column[row]), int(self._links.cell[row])
        x_m, y_m = clock.block.xy_m[place].tolist()
        self.open[procedure] = ProcedureEvent(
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
        )

    def interrupt(self, procedure: Procedure, state: LinkState) -> None:
        """Take the link down, and charge the slots that follow to this procedure."""
        self._note_service()
        self._interrupted_from[procedure] = self._clock.slots_served
        self._links.interrupt(self._links.row(self._ue), state)

    def fail_but_go_on(self, procedure: Procedure, failure: str) -> None:
        self.open[procedure] = replace(self.open[procedure], outcome="failed", failure=failure)

    def end(
        self,
        procedure: Procedure,
        outcome: Outcome,
        failure: str = "",
        cell: int | None = None,
        beam: int = -1,
    ) -> None:
        """The signal afterwards is filled in once the slot has been served."""
        self._note_service()
        event, served = self.open.pop(procedure), self._clock.slots_served
        if event.outcome == "failed":
            outcome, failure = event.outcome, event.failure
        self._events.append(
            replace(
                event,
                end_slot=self._clock.slot,
                to_cell=event.to_cell if cell is None else cell,
                from_beam=int(self._links.beam[self._links.row(self._ue)]),
                to_beam=beam,
                outcome=outcome,
                failure=failure,
                interrupted_slots=served - self._interrupted_from.pop(procedure, served),
                snr_before_db=self._last_served.uplink_sinr_db,
                downlink_sinr_before_db=self._last_served.downlink_sinr_db,
                rsrp_before_dbm=self._last_served.rsrp_dbm,
            )
        )

    def _note_service(self) -> None:
        row = self._links.row(self._ue)
        if self._links.up[row]:
            self._last_served = self._air.reading(row)


def note_results(events: list[ProcedureEvent], slot: int, links: Links, air: Air) -> None:
    """Give the procedures that were completed in this slot the downlink that it was served with."""
    for index in reversed(range(len(events))):
        event = events[index]
        if event.end_slot < slot:
            return
        if event.outcome == "completed":
            after = air.reading(links.row(event.ue))
            events[index] = replace(
                event, downlink_sinr_after_db=after.downlink_sinr_db, rsrp_after_dbm=after.rsrp_dbm
            )
