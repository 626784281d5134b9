"""Settings of the data link: what it receives, what it needs, and what interferes with it."""

from typing import Literal

from pydantic import Field

from twin.scenario.base import Settings


class LinkSettings(Settings):
    """The data link."""

    truth: Literal["slot", "instant"] = "slot"
    """What a beam receives: its mean power over the slot, or the slot's first sample as in the paper's
    eq. (6)."""
    required_snr_db: float = Field(10.0, ge=-50, le=80)
    """The uplink SINR at which a slot counts as served."""
    load: float = Field(0.5, ge=0, le=1)
    """Share of the time that a cell with UEs interferes with the others. Zero turns interference off."""
    burst_ms: float = Field(20.0, ge=0, le=60_000)
    """Mean time for which a cell serves one UE, or none. Zero gives the mean interference in every slot."""
    downlink_power_dbm: float = Field(40.0, ge=-60, le=80)
    """A cell's transmit power. The procedures watch the downlink."""
    downlink_bandwidth_hz: float = Field(80e6, ge=1e6, le=2e9)
    """The band that this power is spread over."""
    ue_noise_figure_db: float = Field(10.0, ge=0, le=80)
    """Noise figure of the UE."""
