"""A drop of a scenario as traces."""

from collections import defaultdict
from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

import numpy as np

from twin.channel.attachment import Attachment
from twin.channel.recorded.trace import Trace
from twin.channel.world import World
from twin.scenario.schema import Scenario


class _Stay(NamedTuple):
    name: str
    cell: int
    pieces: dict[str, list[np.ndarray]]


def record_drop(
    scenario: Scenario, drop: int, responses: bool = False, only: Container[int] | None = None
) -> list[Trace]:
    """A track for each stay of a UE in the cell that would serve it, sounded in every slot.

    `responses` keeps the complex soundings too, at twenty times the size. `only` names UEs by id.
    """
    attachment, stays = Attachment(), list[_Stay]()
    current: dict[int, _Stay] = {}
    for block in World(scenario, drop).blocks(only):
        for column, (ue, cells) in enumerate(zip(block.ue.tolist(), attachment.cells(block).T, strict=True)):
            for cell, run in groupby(np.flatnonzero(block.present[:, column]), cells.__getitem__):
                if ue not in current or current[ue].cell != cell:
                    current[ue] = _Stay(block.names[column], cell, defaultdict(list))
                    stays.append(current[ue])
                slots, sounded = list(run), block.sound(column, cell, responses)
                piece = {
                    "power": sounded.power,
                    "measured": sounded.measured,
                    "mean_power": block.mean_power[:, column, cell],
                    "los": block.los[:, column, cell],
                    "speed_mps": block.speed_mps[:, column],
                }
                for field, values in piece.items():
                    current[ue].pieces[field].append(values[slots])
                if sounded.response is not None:
                    # So large that it is copied only to leave slots out.
                    whole = len(slots) == len(sounded.response)
                    current[ue].pieces["response"].append(
                        sounded.response if whole else sounded.response[slots]
                    )
    return [
        Trace(
            stay.name,
            slot_s=scenario.slot_s,
            whole_slots=scenario.link.truth == "slot",
            **{field: np.concatenate(each) if each[1:] else each[0] for field, each in stay.pieces.items()},
        )
        for stay in stays
    ]
