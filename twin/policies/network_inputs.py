"""From observations to the inputs of a network, for serving and training alike."""

import numpy as np

from predictor.config import HEARD_DECAY, Architecture
from predictor.runtime import Arrays
from twin.policies.interface import Observation, Setup
from twin.radio.budget import rsrp_dbm
from twin.scenario.schema import Scenario


def frame_inputs(seen: Observation, gap_s: np.ndarray, architecture: Architecture) -> Arrays:
    """The fields of `Frames`, with the rows of the observation."""
    signal = seen.subband_power if architecture.subbands > 1 else seen.power[:, None]
    if architecture.input == "pilots":
        pilots = seen.pilots()
        signal = np.stack([pilots.real, pilots.imag], axis=1)
    return _floats(signal=signal, mask=seen.mask, gap_s=gap_s, los=seen.los, speed_mps=seen.speed_mps)


def moment_inputs(
    setup: Setup,
    *,
    age_s: np.ndarray,
    lead_s: float,
    los: np.ndarray,
    sounded_los: np.ndarray,
    slots: np.ndarray | int,
    hears: np.ndarray | bool,
    served_power: np.ndarray,
    heard_power: np.ndarray,
) -> Arrays:
    """The fields of `Moment`, but for the served beam. `slots` have passed since the decision before."""
    ones = np.ones(len(age_s))
    decay = ones * HEARD_DECAY**slots
    return _floats(
        age_s=age_s,
        lead_s=ones * (lead_s + setup.to_middle_s),
        los=los,
        los_changed=los != sounded_los,
        served_power=served_power,
        heard_power=heard_power,
        heard_weight=(1 - decay) / (1 - HEARD_DECAY) * hears,
        heard_decay=decay,
        noise_power=ones * setup.from_array,
    )


def cell_inputs(scenario: Scenario, report_dbm: np.ndarray, beam: np.ndarray, gap_s: np.ndarray) -> Arrays:
    """The fields of `CellReports`."""
    return _floats(report_db=np.nan_to_num(report_dbm - rsrp_dbm(scenario, 0)), report_beam=beam, gap_s=gap_s)


def _floats(**arrays: np.ndarray) -> Arrays:
    return {name: np.asarray(each, np.float32) for name, each in arrays.items()}
