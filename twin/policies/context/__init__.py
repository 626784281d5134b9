"""LOS state and speed, inferred from a UE's own soundings by a small fitted network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from twin.channel.recorded.trace import Trace
from twin.policies.context.features import Features
from twin.policies.interface import Observation, Setup
from twin.policies.observation import Measurements, observe
from twin.radio.sounding import SUBBANDS
from twin.scenario.base import Settings
from twin.ue_table import UeTable

SHIPPED = Path(__file__).with_name("weights.json")
_LANES = 256


class Layer(Settings):
    weight: list[list[float]]
    """[input, output]"""
    bias: list[float]


class EstimatorWeights(Settings):
    """What `twin/training/fit_context.py` finds. It gives the log-odds of LOS and the root of the speed."""

    format: Literal[1] = 1
    layers: list[Layer]
    """With a ReLU between each two."""


@cache
def _shipped_layers() -> list[tuple[np.ndarray, np.ndarray]]:
    network = EstimatorWeights.model_validate_json(SHIPPED.read_bytes())
    return [(np.array(layer.weight), np.array(layer.bias)) for layer in network.layers]


class ContextEstimator:
    """An estimate holds until the UE's next sounding. Before the first it is NLOS and at rest."""

    def __init__(self, setup: Setup) -> None:
        self._features = Features(setup)
        self._layers = _shipped_layers()
        self._table = UeTable(outputs=np.zeros(2))

    def estimate(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        """[ue] LOS state, and speed in m/s. Call it once a slot."""
        self._table.align(observation.ue, reset=observation.new)
        values, outputs = self._features.update(observation), self._table["outputs"]
        if len(values):
            *hidden, (last_weight, last_bias) = self._layers
            for weight, bias in hidden:
                values = np.maximum(values @ weight + bias, 0)
            outputs[observation.sounded] = values @ last_weight + last_bias
        return outputs[:, 0] > 0, np.maximum(outputs[:, 1], 0) ** 2


def label_traces(traces: Sequence[Trace], setup: Setup) -> list[Trace]:
    """The traces, with the LOS states and speeds that they lack estimated from a sounding in every slot."""
    labelled = list(traces)
    lacking = [number for number, trace in enumerate(traces) if trace.los is None or trace.speed_mps is None]
    lacking.sort(key=lambda number: len(traces[number].power))
    for first in range(0, len(lacking), _LANES):
        batch = lacking[first : first + _LANES]
        estimates = _estimate_along([traces[number] for number in batch], setup)
        for number, (los, speed_mps) in zip(batch, estimates, strict=True):
            trace = traces[number]
            labelled[number] = replace(
                trace,
                los=los if trace.los is None else trace.los,
                speed_mps=speed_mps if trace.speed_mps is None else trace.speed_mps,
            )
    return labelled


def _estimate_along(traces: Sequence[Trace], setup: Setup) -> list[tuple[np.ndarray, np.ndarray]]:
    slots = np.array([len(trace.power) for trace in traces])
    ends, estimator = np.cumsum(slots), ContextEstimator(setup)
    los, speed_mps = np.empty(ends[-1], bool), np.empty(ends[-1])
    sources = [trace.power[:, None] if trace.measured is None else trace.measured for trace in traces]
    for slot in range(slots.max()):
        ue = np.flatnonzero(slots > slot)
        subband_power = np.empty((len(ue), SUBBANDS, setup.beams))
        for row, track in enumerate(ue.tolist()):
            subband_power[row] = sources[track][slot]
        places = ends[ue] - slots[ue] + slot
        unserved = np.zeros(len(ue), np.intp)
        measured = Measurements(
            np.ones((len(ue), setup.beams), bool), subband_power, unserved, unserved, False
        )
        seen = observe(setup, slot, 1, ue, unserved > 0, measured)
        los[places], speed_mps[places] = estimator.estimate(seen)
    return list(zip(np.split(los, ends[:-1]), np.split(speed_mps, ends[:-1]), strict=True))
