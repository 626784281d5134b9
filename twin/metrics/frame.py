"""All policies' records of a block side by side, and the memory that joins one block to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from twin.engine.records import Records
from twin.link.events import LinkState
from twin.metrics.scenes import group_of
from twin.ue_table import UeTable

Rows = dict[str, Any]
"""Columns of equal length, by name."""


class Frame:
    """Arrays are [slot, ue, policy], so that one pass of NumPy serves every policy."""

    def __init__(self, records: Sequence[Records], part_of_ue: np.ndarray | None, in_trials: bool) -> None:
        def stack(name: str) -> np.ndarray:
            return np.stack([getattr(one, name) for one in records], axis=-1)

        def spread(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, self.state.shape)

        block = records[0].block
        self.state = stack("state")
        self.scored = stack("scored")
        self.cell = stack("cell").astype(np.int64)
        self.beam = stack("beam").astype(np.int64)
        self.ue_beam = stack("ue_beam")
        self.best_beam = stack("best_beam")
        self.best_rank = stack("best_rank")
        self.served_rank = stack("served_rank")
        self.genie_beam = stack("genie_beam")
        self.los = stack("los")
        self.loss_db = stack("loss_db").astype(float)
        self.best_cell_loss_db = stack("best_cell_loss_db")
        self.sinr_db = stack("sinr_db").astype(float)
        self.mean_sinr_db = stack("mean_sinr_db").astype(float)
        self.rsrp_dbm = stack("rsrp_dbm")
        self.downlink_sinr_db = stack("downlink_sinr_db")
        self.blockage_db = stack("blockage_db")
        self.interference_db = stack("interference_db")
        self.cause = stack("cause")
        self.avoidable = stack("avoidable")
        self.messages = stack("messages")
        self.sounded = stack("sounded")
        self.sounded_share = stack("sounded_share")
        self.full_sweeps = stack("full_sweeps")
        self.deferred = stack("deferred")
        self.expert = stack("expert")
        self.overhead = stack("overhead")
        """[slot, cell, policy]"""
        self.cell_overhead = stack("cell_overhead")

        self.ids = block.ue
        """[ue]"""
        self.names = np.array(block.names, object)
        """[ue]"""
        self.first_slot = block.first_slot
        self.end_slot = block.first_slot + len(self.state)
        self.slot = spread(np.arange(self.first_slot, self.end_slot)[:, None, None])
        self.policy = spread(np.arange(len(records)))
        self.x_m, self.y_m = spread(block.xy_m[..., 0, None]), spread(block.xy_m[..., 1, None])
        self.speed_mps = spread(block.speed_mps[..., None])
        self.present = self.state != LinkState.ABSENT
        self.served = (self.state == LinkState.ACCESS) | (self.state == LinkState.CONNECTED)
        self.judged = self.scored if in_trials else self.present
        """Trials choose a beam only for the slots that they predict."""
        self.has_link = self.judged & ~(self.served & np.isnan(self.sinr_db))
        """False for a trace, which has no link budget."""
        _, cells, policies = self.overhead.shape
        self.cell_slot = (
            (self.slot - self.first_slot) * cells + self.cell.clip(min=0)
        ) * policies + self.policy
        """The place of its cell and slot in the flattened `overhead`."""
        owner = self.policy if part_of_ue is None else self.policy + len(records) * part_of_ue[self.ids, None]
        self.group = group_of(owner, np.where(self.present, self.los, -1), block.speed_mps[..., None])

    def rows(self, where: np.ndarray, *names: str, **values: np.ndarray) -> Rows:
        """A row for each marked entry: who, when and where, then the named arrays and `values`."""
        at = np.nonzero(where)
        own = {name: getattr(self, name) for name in ("slot", "x_m", "y_m", "los", "speed_mps", *names)}
        who = {"policy": at[2], "ue": self.ids[at[1]], "ue_name": self.names[at[1]]}
        return who | {name: array[at] for name, array in (own | values).items()}


class History:
    """Looks back along each UE's slots, across the edges of blocks."""

    def __init__(self, policies: int, **blank: float) -> None:
        self.table = UeTable(**{name: np.full(policies, value) for name, value in blank.items()})

    def before(self, where: np.ndarray | None = None, **values: np.ndarray) -> list[np.ndarray]:
        """Each array as it was in the latest earlier slot marked in `where`; by default the slot before.

        Call it once a block for each name.
        """
        if where is not None:
            index = np.arange((len(where) + 1) * where[0].size).reshape(len(where) + 1, *where.shape[1:])
            index[1:] *= where
            np.maximum.accumulate(index, axis=0, out=index)
        earlier = []
        for name, array in values.items():
            rows = np.concatenate([self.table[name][None], array])
            if where is not None:
                rows = rows.take(index)
            self.table[name] = rows[-1]
            earlier.append(rows[:-1])
        return earlier
