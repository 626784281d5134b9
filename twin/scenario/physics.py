"""Settings of the radio and the channel."""

import math
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from twin.scenario.base import Settings


class RadioSettings(Settings):
    """The array, the waveform and the uplink budget. The defaults are the paper's Table I."""

    carrier_hz: float = Field(28e9, ge=6e9, le=52e9)
    """Carrier frequency. Above 52 GHz oxygen absorbs, which is not modelled."""
    subcarriers: int = Field(60, ge=4, le=1024)
    """Active subcarriers of a UE."""
    subcarrier_spacing_hz: float = Field(120e3, ge=15e3, le=960e3)
    """Also sets the symbols in a slot: 1,120 in 10 ms at 120 kHz."""
    antennas: int = Field(64, ge=4, le=512)
    """Elements of the half-wavelength linear array."""
    m: int = Field(2, ge=1, le=16)
    """Narrow beams joined in each beam of the codebook."""
    codebook: Literal["centred", "literal"] = "centred"
    """Whether phases count from the array's centre or, as eq. (3) is printed, from its first element."""
    rf_chains: int = Field(8, ge=1, le=512)
    """Beams sounded in one symbol."""
    element: Literal["isotropic", "3gpp"] = "3gpp"
    """Element pattern: 0 dBi all round, or TR 38.901 Table 7.3-1."""
    ue_power_dbm: float = Field(23.0, ge=-60, le=60)
    """Uplink power over all subcarriers."""
    noise_dbm: float | None = Field(None, ge=-200, le=-50)
    """Thermal noise on each subcarrier; by default -123 at 120 kHz, and in proportion to the spacing."""
    noise_figure_db: float = Field(7.0, ge=0, le=80)
    """Noise figure of the base station."""

    @property
    def beams(self) -> int:
        return self.antennas // self.m

    @property
    def subcarrier_noise_dbm(self) -> float:
        usual_dbm = -123 + 10 * math.log10(self.subcarrier_spacing_hz / 120e3)
        return usual_dbm if self.noise_dbm is None else self.noise_dbm

    @model_validator(mode="after")
    def _sizes_divide(self) -> Self:
        if self.antennas % self.m or self.beams < 4:
            raise ValueError(f"m ({self.m}) must divide antennas ({self.antennas}) into at least 4 beams")
        if self.beams % self.rf_chains:
            raise ValueError(f"rf_chains ({self.rf_chains}) must divide the {self.beams} beams")
        return self


class ChannelSettings(Settings):
    """Which TR 38.901 channel."""

    model: Literal["uma", "umi"] = "uma"
    """Urban macro, or urban micro street canyon."""
    release: Literal["16.1", "19.2"] = "19.2"
    """The version of the tables."""
    los: Literal["auto", "los", "nlos", "half"] = "auto"
    """LOS state: from the model's field, forced, or LOS for even UE numbers and NLOS for odd."""
    segment_m: float | None = Field(None, ge=1, le=10_000)
    """Distance along a track between renewals of the clusters; by default 20 m in UMa and 10 m in UMi."""
    blockage: bool = False
    """Whether vehicles and pedestrians block rays (model B)."""
    in_car_loss: bool = False
    """Whether UEs in vehicles are behind the windows (7.4.3.2), not on the roof."""
    nearest_sites: int = Field(7, ge=1, le=128)
    """Sites that a UE has a channel to. The others neither serve it nor interfere with it."""

    @field_validator("release", mode="before")
    @classmethod
    def _release_as_text(cls, value: object) -> object:
        return str(value)
