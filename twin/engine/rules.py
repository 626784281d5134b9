"""How a run differs from the closed loop on a simulated world."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    shared_airtime: bool = True
    """Whether the UEs of a cell compete for its symbols."""
    unscored_slots: int = 1
    """At the start of each track."""
    has_budget: bool = True
    """Whether powers are SNRs of the scenario's link budget."""
    labelled: bool = True
    """Whether every UE has a LOS state and a speed."""
