"""What the engine hands to statistics and reports."""

from dataclasses import dataclass

import numpy as np

from twin.channel.block import Block
from twin.link.events import ProcedureEvent


@dataclass(frozen=True)
class Records:
    """One policy over one block. Arrays are [slot, ue], in the block's columns, unless they say otherwise.

    A float that the source cannot give is NaN, and such an index is -1: a trace has no SINR, position or
    genie, and may have no LOS state or speed.
    """

    block: Block
    state: np.ndarray
    scored: np.ndarray
    """Counts in beam metrics: connected and, in the open loop, predicted after enough soundings."""
    cell: np.ndarray
    beam: np.ndarray
    """The served beam."""
    ue_beam: np.ndarray
    """The UE's own beam with it; -1 if it has no choice of beams."""
    best_beam: np.ndarray
    """Eq. (6) in the serving cell; -1 without any signal."""
    best_rank: np.ndarray
    """Place of the best beam in the policy's ranking, from 0; the number of beams without any signal."""
    served_rank: np.ndarray
    """How many beams are truly stronger than the served one."""
    genie_beam: np.ndarray
    los: np.ndarray
    """Towards the serving cell: 1, 0 or -1."""
    power: np.ndarray
    """[slot, ue, beam] noise-free power in the serving cell."""
    loss_db: np.ndarray
    """Best beam over served beam; NaN without any signal."""
    best_cell_loss_db: np.ndarray
    """`loss_db`, plus the best cell's lead over the serving cell with fading averaged out."""
    sinr_db: np.ndarray
    """Uplink SINR of the served beam."""
    mean_sinr_db: np.ndarray
    """The same with fading averaged out."""
    rsrp_dbm: np.ndarray
    """Of the served beam, as is the downlink SINR."""
    downlink_sinr_db: np.ndarray
    blockage_db: np.ndarray
    """What the movers in the way take from the serving cell's best beam, with fading averaged out."""
    interference_db: np.ndarray
    """The served beam's uplink SNR over its SINR."""
    cause: np.ndarray
    """A `Cause`: why it has no service."""
    avoidable: np.ndarray
    """It has no service, though the best beam of a cell that it hears would have met the threshold."""
    messages: np.ndarray
    """Of signalling."""
    sounded: np.ndarray
    sounded_share: np.ndarray
    """Of all beams."""
    full_sweeps: np.ndarray
    """What sounding all beams in place of predicting would take."""
    deferred: np.ndarray
    """Wanted a sounding, and had to wait for airtime."""
    expert: np.ndarray
    overhead: np.ndarray
    """[slot, cell] share of the cell's symbols spent on sounding; in the open loop, on one UE alone."""
    cell_overhead: np.ndarray
    """[slot, cell] the same for all its UEs together."""
    events: list[ProcedureEvent]
    """Those that ended in this block."""

    @property
    def beam_loss_db(self) -> np.ndarray:
        """`loss_db`, by the name that it has beside `blockage_db` and `interference_db`."""
        return self.loss_db
