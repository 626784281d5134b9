"""Settings of sounding, the policies, the link and its procedures."""

from typing import Literal

from pydantic import Field

from twin.scenario.base import Settings


class SoundingSettings(Settings):
    """How UEs are sounded for the policies that predict."""

    period_ms: float | None = Field(None, gt=0, le=10_000)
    """Time between a UE's soundings, a whole number of slots; by default every slot."""
    beams: int | None = Field(None, ge=1)
    """Beams in each sounding, evenly spaced (Set B); by default all."""
    pattern: Literal["rotating", "fixed"] = "rotating"
    """Whether a subset of beams moves on at each sounding."""
    report: Literal["pilots", "power"] = "pilots"
    """Whether a sounding gives the pilots, or only one power for each beam."""
    airtime_cap: float = Field(0.5, gt=0, le=1)
    """Largest share of a cell's symbols that a slot's soundings may take."""
    commit_delay_ms: float = Field(0.0, ge=0, le=310)
    """Inference and signalling delay, on top of the one slot that every commit takes."""


class AdaptiveSettings(Settings):
    """Settings of `cat-moeformer-adaptive`."""

    sounding_price_db: float = Field(1.0, gt=0, le=1000)
    """The beam loss, summed over slots, that is worth one sounding. Higher means fewer soundings."""


class LinkSettings(Settings):
    """The data link."""

    required_snr_db: float = Field(10.0, ge=-50, le=80)
    """The uplink SINR at which a slot counts as served."""
