"""A drop of a scenario as traces."""

from collections import defaultdict

import numpy as np

from twin.channel.recorded.trace import Trace
from twin.channel.world import World
from twin.radio.sounding import subband_power
from twin.scenario.schema import Scenario


def record_drop(scenario: Scenario, drop: int, responses: bool = False) -> list[Trace]:
    """Each UE's track in the cell that is best on its arrival, sounded in every slot.

    `responses` keeps the complex soundings too, at twenty times the size.
    """
    cells: dict[int, int] = {}
    names: dict[int, str] = {}
    pieces: dict[int, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for block in World(scenario, drop).blocks():
        for column, ue in enumerate(block.ue.tolist()):
            slots = block.present[:, column]
            mean_power = block.mean_power[slots, column]
            cell = cells.setdefault(ue, int(mean_power[0].max(axis=-1).argmax()))
            names[ue] = block.names[column]
            clean, sounded = block.responses(column, cell)
            piece = {
                "power": block.true_power(column, cell, clean)[slots],
                "measured": subband_power(sounded)[slots],
                "mean_power": mean_power[:, cell].copy(),
                "los": block.los[slots, column, cell],
                "speed_mps": block.speed_mps[slots, column],
            }
            for field, values in (piece | {"response": sounded[slots]} if responses else piece).items():
                pieces[ue][field].append(values)
    return [
        Trace(
            names[ue],
            slot_s=scenario.slot_s,
            whole_slots=scenario.link.truth == "slot",
            **{field: np.concatenate(each) for field, each in fields.items()},
        )
        for ue, fields in pieces.items()
    ]
