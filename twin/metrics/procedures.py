"""Cell handovers and failures, by the definitions of TR 36.839 clauses 5.2.1 and 5.2.2."""

import numpy as np

from twin.link.events import ProcedureEvent
from twin.metrics.frame import Frame, Rows
from twin.metrics.scenes import group_of
from twin.metrics.tally import Tally

MINIMUM_STAY_S = 1.0

_COPIED = (
    *("ue", "end_slot", "from_cell", "to_cell", "from_beam", "to_beam", "cause", "outcome", "failure"),
    *("interrupted_slots", "snr_before_db", "snr_after_db"),
    *("downlink_sinr_before_db", "downlink_sinr_after_db", "rsrp_before_dbm", "rsrp_after_dbm"),
)


class ProcedureMeter:
    """An event belongs to the scene in which it started."""

    def __init__(self, tally: Tally, slot_s: float) -> None:
        self._tally = tally
        self._slot_s = slot_s
        self._frames: list[Frame] = []
        self._arrivals: dict[int, dict[int, ProcedureEvent]] = {}
        """By UE and policy, the handover that brought the UE to its cell."""

    def add(self, frame: Frame, events: list[list[ProcedureEvent]]) -> dict[str, Rows]:
        """Takes each policy's events, and gives the rows of `handovers` and `failures`."""
        # A UE that left with the last block can still have an event to close.
        self._frames = [frame, *self._frames[:1]]
        tables: dict[str, list[Rows]] = {}
        for policy, own in enumerate(events):
            for event in own:
                table = "handovers" if event.procedure == "handover" else "failures"
                tables.setdefault(table, []).append(self._count(policy, event))
        for ue in self._arrivals.keys() - set(frame.ids.tolist()):
            del self._arrivals[ue]
        return {
            table: {name: [row[name] for row in rows] for name in rows[0]} for table, rows in tables.items()
        }

    def _count(self, policy: int, event: ProcedureEvent) -> Rows:
        name, speed_mps = self._mover(event)
        group = int(group_of(policy, int(event.los), speed_mps))
        row = {field: getattr(event, field) for field in _COPIED}
        row |= {"policy": policy, "ue_name": name, "slot": event.start_slot, "los": int(event.los)}
        row |= {"x_m": event.xy_m[0], "y_m": event.xy_m[1], "speed_mps": speed_mps}
        if event.procedure == "handover":
            self._tally.sums[f"handovers_{event.outcome}"][group] += 1
            ping_pong = event.outcome == "completed" and self._arrive(policy, event, group)
            return row | {"kind": "cell", "ping_pong": ping_pong}
        self._tally.sums[f"{event.procedure}s"][group] += 1
        if event.procedure == "radio_link_failure":
            self._arrivals.get(event.ue, {}).pop(policy, None)
        return row | {"kind": event.procedure}

    def _arrive(self, policy: int, event: ProcedureEvent, group: int) -> bool:
        """End the stay that the UE's last handover began. True for a ping-pong."""
        arrivals = self._arrivals.setdefault(event.ue, {})
        last, arrivals[policy] = arrivals.get(policy), event
        if last is None or last.to_cell != event.from_cell:
            return False
        slots = event.end_slot - last.end_slot
        ping_pong = event.to_cell == last.from_cell and slots * self._slot_s < MINIMUM_STAY_S - 1e-9
        self._tally.sums["stays"][group] += 1
        self._tally.sums["stay_slots"][group] += slots
        self._tally.sums["cell_ping_pongs"][group] += ping_pong
        self._tally.histograms["stay"].add(np.array([group]), np.array([slots]))
        return ping_pong

    def _mover(self, event: ProcedureEvent) -> tuple[str, float]:
        """The UE's name, and its speed in the slot at hand that is nearest to the event's start."""
        for frame in self._frames:
            for column in np.flatnonzero(frame.ids == event.ue):
                slots = np.flatnonzero(frame.present[:, column, 0])
                nearest = np.clip(event.start_slot - frame.first_slot, slots[0], slots[-1])
                return frame.names[column], float(frame.speed_mps[nearest, column, 0])
        raise LookupError(f"UE {event.ue} has an event but no records")
