"""Interference between cells, and the downlink's budget.

The load model: a cell that serves anyone is active for `link.load` of the time, and gives its UEs equal
turns. Interference is the mean over that schedule, on fading-averaged powers, in units of the noise.
"""

import numpy as np

FLOOR_DB = -100.0


def decibels(ratio: np.ndarray) -> np.ndarray:
    """Finite even without any signal."""
    return 10 * np.log10(np.maximum(ratio, 10 ** (FLOOR_DB / 10)))


def linear(db: float) -> float:
    return 10 ** (db / 10)


def uplink_interference(mean_power: np.ndarray, cell: np.ndarray, up: np.ndarray, load: float) -> np.ndarray:
    """[slot, cell, beam] what each beam receives from the UEs that other cells serve.

    `mean_power` is [slot, ue, cell, beam]; `cell` and `up` are [slot, ue].
    """
    home = cell[..., None] == np.arange(mean_power.shape[2])
    served = home & up[..., None]
    turn = (served * (load / np.maximum(served.sum(axis=1, keepdims=True), 1))).sum(axis=2, keepdims=True)
    return np.einsum("suc,sucb->scb", (turn * ~home).astype(mean_power.dtype), mean_power)


def beam_activity(cell: np.ndarray, beam: np.ndarray, shape: tuple[int, ...], load: float) -> np.ndarray:
    """[cell, beam] share of the time that each beam transmits, from the [link] served cells and beams."""
    cells, beams = shape
    turn = load / np.bincount(cell)[cell]
    return np.bincount(cell * beams + beam, turn, minlength=cells * beams).reshape(shape)


def received_by_cell(mean_power: np.ndarray, activity: np.ndarray) -> np.ndarray:
    """[ue, cell] mean power from each cell's active beams, from `mean_power` [ue, cell, beam]."""
    return np.einsum("ucb,cb->uc", mean_power, activity.astype(mean_power.dtype))
