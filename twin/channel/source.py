"""Where a drop's channel comes from. Nothing here loads NumPy, so that a mistake is reported at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from twin.scenario.schema import Scenario

if TYPE_CHECKING:
    from twin.channel.block import Block


class ChannelSource(ABC):
    """Gives the blocks of each drop, and says what they hold."""

    scenario: Scenario
    """As policies are told it."""
    beams: int
    from_array = True
    """Whether the scenario's radio made the powers. Those of an unknown array have no known noise level."""
    has_budget = True
    """Whether powers are SNRs of the scenario's link budget."""
    labelled = True
    """Whether every UE has a LOS state and a speed."""
    has_mean_power = True
    """Whether the powers are also known with fading averaged out."""

    @property
    @abstractmethod
    def longest_track(self) -> int:
        """No track has more slots."""

    @abstractmethod
    def blocks(self, drop: int, responses: bool = False) -> Iterator["Block"]:
        """Consecutive blocks from slot 0. With `responses` they keep the complex soundings too."""


class SimulatedChannel(ChannelSource):
    """The scenario's own traffic and propagation."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.beams = scenario, scenario.radio.beams

    @property
    def longest_track(self) -> int:
        return self.scenario.slots

    def blocks(self, drop: int, responses: bool = False) -> Iterator["Block"]:
        from twin.channel.world import World

        return World(self.scenario, drop, responses).blocks()
