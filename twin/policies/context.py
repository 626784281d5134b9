"""LOS state and speed, inferred from a UE's own soundings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twin.policies.interface import Observation, Setup
from twin.traces.trace import Trace
from twin.ue_table import UeTable

_TYPICAL_MPS = 18.0


def _concentrated(power: np.ndarray) -> np.ndarray:
    return np.sort(power, axis=-1)[..., -2:].sum(axis=-1) > 0.75 * power.sum(axis=-1)


class ContextEstimator:
    def __init__(self, setup: Setup) -> None:
        self._table = UeTable(latest=np.zeros(setup.beams))

    def estimate(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        """[ue] LOS state and speed in m/s."""
        self._table.align(observation.ue, reset=observation.new)
        np.copyto(self._table["latest"], observation.power, where=observation.mask)
        return _concentrated(self._table["latest"]), np.full(len(observation.ue), _TYPICAL_MPS)


def label_traces(traces: Sequence[Trace], setup: Setup) -> list[Trace]:
    """The traces, with the LOS states and speeds that they lack."""
    return [
        replace(
            trace,
            los=_concentrated(trace.power) if trace.los is None else trace.los,
            speed_mps=np.full(len(trace.power), _TYPICAL_MPS) if trace.speed_mps is None else trace.speed_mps,
        )
        for trace in traces
    ]
