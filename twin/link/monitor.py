"""Watches every UE's downlink at once, and wakes a UE's procedures only when something happens to it."""

import numpy as np

from twin.link.air import Air
from twin.link.clock import Clock
from twin.link.connection import Connection, LinkContext
from twin.link.events import LinkState, ProcedureEvent
from twin.link.handover_rules import RULES
from twin.link.interference import linear
from twin.link.journal import note_results
from twin.link.links import Links
from twin.link.periods import evaluation_periods
from twin.scenario.schema import Scenario
from twin.ue_table import UeTable

SYNC_PERIOD_MS = 10.0
"""The least time between sync indications (TS 38.133 8.1)."""


class Monitor:
    """The procedures of one policy."""

    def __init__(
        self,
        clock: Clock,
        links: Links,
        air: Air,
        scenario: Scenario,
        rule: str,
        events: list[ProcedureEvent],
    ) -> None:
        self._clock = clock
        self._links = links
        self._settings = scenario.procedures
        self._neighbours, self._rule = scenario.has_handovers, RULES[rule](clock, links, scenario)
        beam, sync = self._settings.beam_failure, self._settings.radio_link
        self._beam_period = scenario.slots_in(beam.period_ms)
        self._sync_period = scenario.slots_in(SYNC_PERIOD_MS)
        periods = evaluation_periods(scenario)
        self._beam_window = scenario.slots_in(periods.beam_failure_ms)
        self._out_window = scenario.slots_in(periods.out_of_sync_ms)
        self._in_window = scenario.slots_in(periods.in_sync_ms)
        longest = max(self._beam_window, self._out_window, self._in_window)
        self._harmless = linear(max(beam.threshold_db, sync.q_in_db))
        self._calm_after = longest + (sync.n311 + 1) * self._sync_period
        self._calm_from = 0
        self._watch = UeTable(
            history=np.zeros(longest),
            samples=0,
            out_of_sync=0,
            in_sync=0,
            t310=False,
            entering=np.zeros(scenario.cells, bool),
            beam=-1,
        )
        self._air = air
        self._context = LinkContext(scenario, clock, links, self._air, self._rule, self._watch, events)
        self._connections: dict[int, Connection] = {}

    def admit(self) -> None:
        self._watch.align(self._links.ue)
        self._rule.admit()

    def release(self, leaving: list[int]) -> None:
        for ue in leaving:
            if ue in self._connections:
                self._connections.pop(ue).close()

    def observe(self) -> None:
        """Take the slot that has just been served."""
        slot, watch = self._clock.slot, self._watch
        note_results(self._context.events, slot, self._links, self._air)
        sinr = self._air.downlink_sinr
        history = watch["history"]
        history[:, slot % history.shape[1]] = sinr
        watch["samples"] += 1
        # The old link is watched during beam recovery too.
        watched = self._links.state <= LinkState.CONNECTED.value
        watched |= self._links.state == LinkState.BEAM_RECOVERY.value
        if sinr.min(where=watched, initial=np.inf) <= self._harmless:
            self._calm_from = slot + self._calm_after
        if self._neighbours and self._rule.hear():
            self._watch_neighbours(self._rule.entering(), watched)
        if self._settings.beam_failure.reset_on_beam_switch:
            for row in np.flatnonzero(self._links.beam != watch["beam"]):
                self._connection(row).clear_instances()
            watch["beam"][:] = self._links.beam
        if slot < self._calm_from:
            if slot % self._sync_period == 0:
                self._watch_sync(watched)
            if slot % self._beam_period == 0:
                self._watch_beams(slot)

    def order(self, cell: np.ndarray, first_beam: np.ndarray | None, delay_slots: int) -> None:
        """After `observe`: switch the UEs that are served to these [ue] cells. At -1 they stay."""
        links = self._links
        for row in np.flatnonzero((cell >= 0) & (cell != links.cell) & links.up):
            beam = -1 if first_beam is None else int(first_beam[row])
            self._connection(row).hand_over(int(cell[row]), beam, delay_slots)

    def _mean_sinr(self, window: int, samples: np.ndarray) -> np.ndarray:
        """[ue] over the last slots. NaN, which passes no threshold, until the window has been filled."""
        history = self._watch["history"]
        age = (self._clock.slot - np.arange(history.shape[1])) % history.shape[1]
        return np.where(samples >= window, history @ (age < window) / window, np.nan)

    def _watch_beams(self, slot: int) -> None:
        """TS 38.133 8.5.2.2. What came before the last interruption was another beam's."""
        mean_sinr = self._mean_sinr(self._beam_window, slot + 1 - self._links.up_slot)
        for row in np.flatnonzero(mean_sinr < linear(self._settings.beam_failure.threshold_db)):
            self._connection(row).beam_failure_instance()

    def _watch_sync(self, watched: np.ndarray) -> None:
        """TS 38.331 5.3.10.1 and 5.3.10.2."""
        settings, watch = self._settings.radio_link, self._watch
        # Where the two windows disagree, the one for Qin has the fresher news.
        in_sync = self._mean_sinr(self._in_window, watch["samples"]) > linear(settings.q_in_db)
        out_of_sync = self._mean_sinr(self._out_window, watch["samples"]) < linear(settings.q_out_db)
        out_of_sync &= ~in_sync
        watch["out_of_sync"] = (watch["out_of_sync"] + out_of_sync) * ~in_sync
        watch["in_sync"] = (watch["in_sync"] + in_sync) * ~out_of_sync
        running = watch["t310"]
        turns = np.where(running, watch["in_sync"] >= settings.n311, watch["out_of_sync"] >= settings.n310)
        for row in np.flatnonzero(turns & watched):
            if running[row]:
                self._connection(row).stop_t310()
            else:
                self._connection(row).start_t310()

    def _watch_neighbours(self, holds: np.ndarray, watched: np.ndarray) -> None:
        """Start and stop each neighbour's time-to-trigger."""
        before = self._watch["entering"]
        self._watch["entering"] = holds
        for row, cell in zip(*(holds != before).nonzero(), strict=True):
            if watched[row] and holds[row, cell]:
                self._connection(row).enter_condition(int(cell))
            elif watched[row]:
                self._connection(row).leave_condition(int(cell))

    def _connection(self, row: int | np.integer) -> Connection:
        ue = int(self._links.ue[row])
        if ue not in self._connections:
            self._connections[ue] = Connection(self._context, ue)
        return self._connections[ue]
