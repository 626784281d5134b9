"""What every sampler needs of a track: how it is scored, and its mirror image."""

from dataclasses import replace

import numpy as np

from twin.channel.recorded.trace import Trace
from twin.policies.interface import Setup

_WORST_LOSS_DB = 30.0


def setup_of(track: Trace, setup: Setup) -> Setup:
    """The tracks of a mixture differ in their slots, and in what these are scored on."""
    link = setup.scenario.link.model_copy(update={"truth": "slot" if track.whole_slots else "instant"})
    scenario = setup.scenario.model_copy(update={"link": link})
    return replace(setup, scenario=scenario, slot_s=track.slot_s or setup.slot_s)


def beam_losses(
    power: np.ndarray, mean_power: np.ndarray, classes: tuple[int, ...] | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From [..., beam]: every beam's loss, the genie's, and whether there is a best beam among `classes`."""
    peak = power.max(axis=-1, keepdims=True)
    relative = power / np.where(peak > 0, peak, 1)
    loss_db = -10 * np.log10(np.maximum(relative, 10 ** (-_WORST_LOSS_DB / 10)))
    genie, usable = mean_power.argmax(axis=-1), peak[..., 0] > 0
    if classes is not None:
        usable &= np.isin(power.argmax(axis=-1), classes)
    return loss_db, np.take_along_axis(loss_db, genie[..., None], axis=-1)[..., 0], usable


def mirrored_beams(setup: Setup) -> np.ndarray | None:
    """[beam] the one at the opposite azimuth and the same zenith; None if some beam has none."""
    radio = setup.scenario.radio
    azimuth_deg = np.array(radio.grid_azimuth_deg)
    if radio.codebook == "grid" and not np.allclose(azimuth_deg, -azimuth_deg[::-1]):
        return None
    return np.arange(setup.beams).reshape(setup.beam_shape)[:, ::-1].ravel()
