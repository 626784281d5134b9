"""The states of a link, and the procedures that move it between them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


class LinkState(IntEnum):
    """Every UE-slot is in exactly one of these."""

    ABSENT = 0
    ACCESS = 1
    """A UE's first slot, served on the initial-access beam."""
    CONNECTED = 2
    HANDOVER = 3
    BEAM_RECOVERY = 4
    REESTABLISHING = 5


@dataclass(frozen=True)
class ProcedureEvent:
    """A procedure that has ended, or was still open when its UE left or the drop ended."""

    procedure: Literal["handover", "beam_failure", "radio_link_failure"]
    ue: int
    start_slot: int
    end_slot: int
    from_cell: int
    to_cell: int
    """-1 if there is none; `to_beam` likewise."""
    from_beam: int
    to_beam: int
    cause: str
    """What started it, such as `a3` or `t310`."""
    outcome: Literal["completed", "failed", "open"]
    failure: str
    """Why it failed; otherwise empty."""
    interrupted_slots: int
    xy_m: tuple[float, float]
    """Where it started; `los` likewise."""
    los: bool
    snr_before_db: float
    """Uplink SINR of the last slot served before it."""
    snr_after_db: float
    """Uplink SINR on the new beam when it ends; NaN unless completed."""
