"""Serves a checkpoint's cell head: it hears each report of cells, and orders the switches that pay."""

import numpy as np

from twin.policies.cell_choice import Terms, choose, risks_of
from twin.policies.checkpoints import CELL_HORIZONS_S, Checkpoint, cell_memory_shapes, load_runtime
from twin.policies.interface import Observation, Setup
from twin.policies.network_inputs import cell_inputs
from twin.policies.place import find_cells
from twin.ue_table import UeTable

PATIENCE_S = 1.5
"""Service that is this far ahead counts 1/e: by then another switch may have come."""
MARGIN_S = 0.07
"""What a switch must save on top of its interruption. It and the next were tuned on training seeds."""
URGENCY = 0.07
_MOST_TARGETS = 8
_FORGOTTEN_REPORTS = 5
"""A UE that has missed so many has lost its link, and jams nobody."""


class CellForecaster:
    def __init__(self, setup: Setup, checkpoint: Checkpoint) -> None:
        scenario, place = setup.scenario, checkpoint.config.place
        self._scenario, self._runtime = scenario, load_runtime(checkpoint)
        self._number = np.array(find_cells(checkpoint, scenario))
        """[cell] in the network, which has all the cells of its place."""
        self._in_service = np.isin(np.arange(len(place.cells) if place else scenario.cells), self._number)
        self._period_s = scenario.cell_report_slots * scenario.slot_s

        ltm, edges_s = scenario.procedures.ltm, np.array(CELL_HORIZONS_S)
        delays_ms = scenario.sounding.commit_delay_ms, ltm.preparation_ms, ltm.interruption_ms
        self._switch_slots = 1 + sum(map(scenario.slots_in, delays_ms))
        span_s = -PATIENCE_S * np.diff(np.exp(-edges_s / PATIENCE_S))
        self._terms = Terms(span_s, float(scenario.link.load), ltm.interruption_ms / 1e3 + MARGIN_S, URGENCY)
        shapes = cell_memory_shapes(len(self._in_service), setup.beams)
        self._memory = {f"cell_memory_{name}": np.zeros(shape, np.float32) for name, shape in shapes.items()}
        self._ues = UeTable(**self._memory, reported_s=-np.inf, target=-1, joins_slot=0)

    def orders(self, seen: Observation) -> tuple[np.ndarray, np.ndarray]:
        """[ue] the cells to switch to and their first beams, or -1."""
        ues, target, first_beam = self._ues, np.full(len(seen.ue), -1), np.full(len(seen.ue), -1)
        ues.align(seen.ue, seen.arrived)
        reports = seen.cell_beam.max(axis=1) >= 0
        if not reports.any():
            return target, first_beam
        forecast = self._forecast(seen, reports)

        switching = seen.slot < ues["joins_slot"]
        serving = np.where(switching, ues["target"], seen.cell)[:, None]
        offered = (seen.cell_beam >= 0) & (np.arange(self._scenario.cells) != serving) & ~switching[:, None]
        others = np.argsort(np.where(offered, -seen.cell_rsrp_dbm, np.inf), axis=1)[:, :_MOST_TARGETS]
        options = np.hstack([serving, np.where(np.take_along_axis(offered, others, 1), others, -1)])

        rows = np.flatnonzero(seen.time_s - ues["reported_s"] < _FORGOTTEN_REPORTS * self._period_s)
        live = {name: np.ascontiguousarray(each[rows][:, :, self._number]) for name, each in forecast.items()}
        taken = choose(risks_of(live, options[rows], self._scenario.link.required_snr_db), self._terms)
        for row, option in zip(rows[taken > 0], taken[taken > 0], strict=True):
            target[row] = ues["target"][row] = options[row, option]
            first_beam[row] = forecast["beam_logits"][row, 0, self._number[target[row]]].argmax()
            ues["joins_slot"][row] = seen.slot + self._switch_slots
        return target, first_beam

    def _forecast(self, seen: Observation, reports: np.ndarray) -> dict[str, np.ndarray]:
        """The memory of a UE that has sent no report stays as it is."""
        ues, shape = self._ues, (len(seen.ue), len(self._in_service))
        report_dbm, beam = np.full(shape, np.nan), np.full(shape, -1)
        report_dbm[:, self._number], beam[:, self._number] = seen.cell_rsrp_dbm, seen.cell_beam
        gap_s = np.nan_to_num(seen.time_s - ues["reported_s"], posinf=self._period_s) * reports
        inputs = cell_inputs(self._scenario, report_dbm, beam, gap_s)
        inputs["in_service"] = np.broadcast_to(self._in_service, shape).astype(np.float32, order="C")
        forecast = self._runtime.cells(inputs | {name: ues[name] for name in self._memory})
        for name in self._memory:
            ues[name] = forecast.pop(f"next_{name}")
        ues["reported_s"][reports] = seen.time_s
        return forecast
