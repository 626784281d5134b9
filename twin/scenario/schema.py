"""The whole scenario."""

from typing import Literal

from pydantic import Field

from twin.scenario.base import Settings
from twin.scenario.link import AdaptiveSettings, LinkSettings, SoundingSettings
from twin.scenario.physics import ChannelSettings, RadioSettings, Site
from twin.scenario.traffic import TrafficSettings


class Scenario(Settings):
    """Everything that decides a run's numbers."""

    format: Literal[1] = 1
    """Version of the file format."""
    name: str = "scenario"
    """Shown in tables and reports."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Seeds from 1,000,000 to 2,999,999 trained and tuned the shipped predictors."""
    drops: int = Field(8, ge=1, le=100_000)
    """Independent worlds. Intervals are taken over them."""
    duration_s: float = Field(5.0, gt=0, le=86_400)
    """Simulated time of each drop."""
    slot_s: float = Field(0.01, ge=0.001, le=0.1)
    """The time step."""
    context: Literal["given", "estimated"] = "given"
    """Whether policies are told LOS state and speed, or get estimates from their own soundings."""
    policies: tuple[str, ...] = (
        "oracle",
        "genie",
        "exhaustive",
        "ssb",
        "persistence",
        "tracker",
        "cat-moeformer",
    )
    """Names, checkpoint folders or `file.py:Class`."""
    radio: RadioSettings = RadioSettings()
    sites: tuple[Site, ...] = Field((Site(),), min_length=1, max_length=128)
    channel: ChannelSettings = ChannelSettings()
    traffic: TrafficSettings = TrafficSettings()
    sounding: SoundingSettings = SoundingSettings()
    adaptive: AdaptiveSettings = AdaptiveSettings()
    link: LinkSettings = LinkSettings()

    @property
    def slots(self) -> int:
        return round(self.duration_s / self.slot_s)

    @property
    def cells(self) -> int:
        return sum(len(site.sectors_deg) for site in self.sites)
