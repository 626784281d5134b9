"""Settings of the radio and the channel."""

import math
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from twin.scenario.base import Settings
from twin.scenario.tracing import PathFiles, SceneSource, TracingSettings

_SECTOR_DEG = (-60.0, 60.0)
_BELOW_HORIZON_DEG = (90.0, 120.0)
_MAX_BEAMS = 512
_MAX_ELEMENTS = 1024


class GridSettings(Settings):
    """Where the beams of `codebook: grid` are steered, in the panel's own frame, which its downtilt turns.

    Beam = zenith index x azimuths + azimuth index.
    """

    azimuth_deg: tuple[Annotated[float, Field(ge=-90, le=90)], ...] | None = Field(None, min_length=1)
    """Rising, anticlockwise from broadside; by default two for each element of a row, over 120 degrees."""
    zenith_deg: tuple[Annotated[float, Field(gt=0, lt=180)], ...] | None = Field(None, min_length=1)
    """Rising, with broadside at 90; by default one for two rows, from 90 to 120, or 90 for a single row."""

    @field_validator("azimuth_deg", "zenith_deg")
    @classmethod
    def _rise(cls, angles_deg: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if any(later <= earlier for earlier, later in pairwise(angles_deg or ())):
            raise ValueError("list each angle once, from the lowest to the highest")
        return angles_deg


def evenly_spread(low: float, high: float, count: int) -> tuple[float, ...]:
    """The middles of `count` equal parts."""
    return tuple(low + (high - low) * (part + 0.5) / count for part in range(count))


class RadioSettings(Settings):
    """The array, the waveform and the uplink budget. The defaults are the paper's Table I."""

    carrier_hz: float = Field(28e9, ge=6e9, le=52e9)
    """Carrier frequency. Above 52 GHz oxygen absorbs, which is not modelled."""
    subcarriers: int = Field(60, ge=4, le=1024)
    """Active subcarriers of a UE."""
    subcarrier_spacing_hz: float = Field(120e3, ge=15e3, le=960e3)
    """Also sets the symbols in a slot: 1,120 in 10 ms at 120 kHz."""
    antennas: int = Field(64, ge=1, le=512)
    """Elements in a row of the panel, half a wavelength apart."""
    rows: int = Field(1, ge=1, le=64)
    """Rows of the panel, half a wavelength apart. Only `codebook: grid` steers them."""
    polarisations: int = Field(1, ge=1, le=2)
    """1 is vertical. With 2, elements are pairs slanted by 45 degrees either way, which share the power."""
    m: int = Field(2, ge=1, le=16)
    """Narrow beams joined in each beam of the codebook."""
    codebook: Literal["centred", "literal", "grid"] = "centred"
    """The paper's beams, phased from the row's centre or, as eq. (3) is printed, its end; or a grid."""
    grid: GridSettings = GridSettings()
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
    def grid_azimuth_deg(self) -> tuple[float, ...]:
        return self.grid.azimuth_deg or evenly_spread(*_SECTOR_DEG, 2 * self.antennas)

    @property
    def grid_zenith_deg(self) -> tuple[float, ...]:
        usual_deg = evenly_spread(*_BELOW_HORIZON_DEG, self.rows // 2) or (90.0,)
        return self.grid.zenith_deg or usual_deg

    @property
    def beam_shape(self) -> tuple[int, int]:
        """Zeniths and azimuths. The paper's beams are one row."""
        if self.codebook == "grid":
            return len(self.grid_zenith_deg), len(self.grid_azimuth_deg)
        return 1, self.antennas // self.m

    @property
    def beams(self) -> int:
        return math.prod(self.beam_shape)

    @property
    def subcarrier_noise_dbm(self) -> float:
        usual_dbm = -123 + 10 * math.log10(self.subcarrier_spacing_hz / 120e3)
        return usual_dbm if self.noise_dbm is None else self.noise_dbm

    @model_validator(mode="after")
    def _sizes_divide(self) -> Self:
        if self.rows * self.antennas > _MAX_ELEMENTS:
            raise ValueError(
                f"{self.rows} x {self.antennas} antennas is past the limit of {_MAX_ELEMENTS:,} elements"
            )
        if self.codebook == "grid":
            if not 4 <= self.beams <= _MAX_BEAMS:
                raise ValueError(
                    f"the grid has {self.beams} beams; give grid.azimuth_deg and grid.zenith_deg for 4 to "
                    f"{_MAX_BEAMS}"
                )
        elif self.antennas % self.m or self.beams < 4:
            raise ValueError(f"m ({self.m}) must divide antennas ({self.antennas}) into at least 4 beams")
        if self.beams % self.rf_chains:
            raise ValueError(f"rf_chains ({self.rf_chains}) must divide the {self.beams} beams")
        return self


class UeSettings(Settings):
    """The UEs' antennas. By default each has one, which is isotropic."""

    panels: int = Field(0, ge=0, le=4)
    """Upright panels that face evenly round the UE, so that two are back to back."""
    antennas: int = Field(4, ge=1, le=16)
    """Elements in a panel's one row, half a wavelength apart."""
    beams: int = Field(4, ge=1, le=16)
    """Beams of each panel. UE beam = panel x beams + the beam's place on its panel."""
    polarisations: int | None = Field(None, ge=1, le=2)
    """1 is vertical, and 2 adds horizontal; by default as many as `radio.polarisations`."""
    bearing_deg: float | None = Field(None, ge=-360, le=360)
    """Where the first panel faces at time 0, clockwise from the y axis; by default at random for each UE."""
    rotation_rpm: float = Field(0.0, ge=-120, le=120)
    """Turns a minute about the upright axis, clockwise from above."""

    @property
    def all_beams(self) -> int:
        return max(1, self.panels * self.beams)


class ChannelSettings(Settings):
    """Which channel."""

    model: Literal["uma", "umi", "traced"] = "uma"
    """TR 38.901's urban macro or urban micro street canyon, or ray tracing."""
    scene: SceneSource | None = None
    """What is traced: one of Sionna RT's scenes, a Mitsuba XML file, or building footprints in GeoJSON."""
    paths: PathFiles = ()
    """Path maps that are traced already, in place of `scene`: a folder, or a file for each mast."""
    tracing: TracingSettings = TracingSettings()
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
