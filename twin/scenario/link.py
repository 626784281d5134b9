"""Settings of sounding and the policies."""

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
    """Inference and signalling delay, on top of the one slot that a commit takes; rounded up to slots."""


class AdaptiveSettings(Settings):
    """Settings of `cat-moeformer-adaptive`."""

    sounding_price_db: float = Field(1.25, gt=0, le=1000)
    """The avoidable beam loss, summed over slots, that is worth a sounding. Higher means fewer soundings."""
    choose_beams: bool = True
    """Whether a sounding covers only the most promising quarter of the beams, not those of `sounding`."""


class ExhaustiveSettings(Settings):
    """Settings of `exhaustive`, which sweeps all beams whatever `sounding` says."""

    period_ms: float | None = Field(None, gt=0, le=10_000)
    """Time between a UE's sweeps, a whole number of slots; by default every slot."""
    delay_ms: float = Field(0.0, ge=0, le=1000)
    """Time until a sweep's best beam serves, rounded up to slots. Zero is the textbook ideal."""
    rf_chains: int | None = Field(None, ge=1, le=512)
    """Beams swept in one symbol; by default `radio.rf_chains`, as for the other policies."""


class SsbSettings(Settings):
    """Settings of `ssb`."""

    period_ms: float | None = Field(None, gt=0, le=10_000)
    """Time between bursts, a whole number of slots; by default 20 ms, rounded up to slots."""
