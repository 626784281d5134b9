"""Takes one policy's measurements from the channel."""

from dataclasses import replace

import numpy as np

from twin.engine.rules import Rules
from twin.link.airtime import Sounder
from twin.link.clock import Clock
from twin.link.links import Links
from twin.link.ue_beams import UeBeams
from twin.policies.context import ContextEstimator
from twin.policies.interface import Observation
from twin.policies.observation import Measurements, observe
from twin.policies.registry import PolicyEntry
from twin.radio.report import RsrpReport
from twin.randomness import keys, normal


class Observer:
    def __init__(
        self,
        clock: Clock,
        links: Links,
        sounder: Sounder,
        ue_beams: UeBeams | None,
        entry: PolicyEntry,
        rules: Rules,
        drop: int,
        labelled: bool,
    ) -> None:
        setup, self._closed_loop = rules.setup, rules.closed_loop
        self._clock, self._links, self._sounder, self._setup = clock, links, sounder, setup
        self._ue_beams, self._reports_cells = ue_beams, setup.scenario.has_handovers
        self._drop, self._rsrp = drop, RsrpReport.of(setup.scenario.sounding)
        self._reads_pilots = entry.reads_pilots and setup.scenario.sounding.report == "pilots"
        # A sweep replaces all that is known, and keeps its own times, so it has nothing to forget.
        self._trials = rules.trials if entry.sounding == "pilots" else None
        self._given = entry.reads_context and setup.scenario.context == "given"
        estimates = entry.reads_context and not (self._given and labelled)
        self._estimator = ContextEstimator(setup) if estimates else None

    def observe(self, mask: np.ndarray, served_power: np.ndarray) -> Observation:
        clock, links, plan = self._clock, self._links, self._sounder.plan
        block, slot, step = clock.block, clock.slot, clock.step
        rows = self._sounder.sounded.nonzero()[0]
        sounded = step, clock.column[rows], links.cell[rows]
        # In the open loop a policy knows only its soundings: not the beam of initial access, and no data.
        served_beam = links.beam if self._closed_loop else links.beam * links.decided
        new = links.entered_slot == slot
        if self._trials is not None:
            # Its own last choice would tell of the trial before.
            new, served_beam = self._trials.begin(slot - links.arrived_slot), 0 * served_beam
        if self._ue_beams is not None:
            sounding = self._ue_beams.measure(rows, mask[rows])
        else:
            sounding = block.pair_burst(*sounded)[:, 0] if plan.broadcast else block.measured(*sounded)
        measured = Measurements(
            mask,
            sounding,
            served_beam,
            served_power,
            self._closed_loop and links.up,
            block.response(*sounded) if self._reads_pilots and len(rows) else None,
            plan.power_only,
            self._rsrp,
            self._normal("report error", rows) if self._rsrp and self._rsrp.error_db else None,
            plan.beam_width,
            links.cell,
            links.arrived_slot == slot if self._closed_loop else None,
            self._cell_report() if self._reports_cells else None,
            self._normal("wide beam noise", rows) if plan.beam_width else None,
        )
        seen = observe(self._setup, slot, plan.lead_slots, links.ue, new, measured)
        if self._ue_beams is not None:
            seen = replace(seen, ue_beam=np.where(seen.power > 0, self._ue_beams.choice, -1))
        if self._estimator is not None:
            seen.los[:], seen.speed_mps[:] = self._estimator.estimate(seen)
        if self._given:
            los, speed_mps = block.los[step, clock.column, links.cell], block.speed_mps[step, clock.column]
            np.copyto(seen.los, los > 0, where=los >= 0)
            np.copyto(seen.speed_mps, speed_mps, where=speed_mps >= 0)
        return seen

    def _cell_report(self) -> tuple[np.ndarray, np.ndarray] | None:
        clock, reports = self._clock, self._clock.cell_reports[self._links.ssb_beams]
        place = clock.step, clock.column
        return (reports.rsrp_dbm[place], reports.beam[place]) if reports.due[clock.step] else None

    def _normal(self, purpose: str, rows: np.ndarray) -> np.ndarray:
        """[row, beam] the same for every policy that sounds these links in this slot."""
        link = self._links.ue[rows], self._links.cell[rows], self._clock.slot
        return normal(keys(self._setup.scenario.seed, self._drop, purpose, *link), self._setup.beams)
