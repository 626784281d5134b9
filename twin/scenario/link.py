"""Settings of sounding and the policies."""

import math
from typing import Annotated, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from twin.errors import InputError
from twin.scenario.base import Settings

SSB_PERIOD_MS = 20.0

MAX_HORIZONS = 16


class SoundingSettings(Settings):
    """How UEs are sounded for the policies that predict."""

    period_ms: float | None = Field(None, gt=0, le=10_000)
    """Time between a UE's soundings, a whole number of slots; by default every slot, or every second one for
    a learned policy under `own`."""
    beams: Annotated[int, Field(ge=1)] | tuple[int, ...] | None = None
    """Set B: how many beams each sounding covers, or a list of them, counted from 0; by default all."""
    pattern: Literal["rotating", "fixed", "random"] = "rotating"
    """How a number of beams is chosen: evenly spaced and moving on at each sounding, or fixed; or drawn."""
    beam_width: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] | None = None
    """The zeniths and azimuths of Set A that each beam of Set B spans. By default such beams tile Set A."""
    report: Literal["pilots", "power", "rsrp"] = "pilots"
    """Whether a sounding gives the pilots, one power for each beam, or NR's quantised L1-RSRP report."""
    reported_beams: int | None = Field(None, ge=1)
    """The strongest beams that an L1-RSRP report holds; by default all that were sounded."""
    error_db: float = Field(0.0, ge=0, le=20)
    """Standard deviation of a Gaussian error on each L1-RSRP, before it is quantised."""
    airtime_cap: float = Field(0.5, gt=0, le=1)
    """Largest share of a cell's symbols that a slot's soundings may take."""
    commit_delay_ms: float = Field(0.0, ge=0, le=310)
    """Inference and signalling delay, on top of the one slot that a commit takes; rounded up to slots."""

    @field_validator("beams", mode="wrap")
    @classmethod
    def _count_or_list(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError("write a whole number from 1, or a list of beams such as [0, 4, 8]") from None

    def beam_count(self, grid: tuple[int, int]) -> int:
        """The size of Set B, if Set A has so many zeniths and azimuths."""
        tiles = (math.ceil(size / span) for size, span in zip(grid, self.beam_width or (1, 1), strict=True))
        return len(self.beams) if isinstance(self.beams, tuple) else self.beams or math.prod(tiles)

    def check_beams(self, grid: tuple[int, int], owner: str) -> None:
        beams = math.prod(grid)
        if self.beam_width and (self.beam_width[0] > grid[0] or self.beam_width[1] > grid[1]):
            raise InputError(f"sounding.beam_width: the {owner} is {list(grid)} beams, so span at most that")
        if self.beam_width and self.report == "pilots":
            raise InputError(
                "sounding.beam_width: wide beams give no pilots; set sounding.report to rsrp or power"
            )
        if isinstance(self.beams, tuple):
            if not self.beams or len(set(self.beams)) < len(self.beams):
                raise InputError("sounding.beams: list one or more beams, and each only once")
            if min(self.beams) < 0 or max(self.beams) >= beams:
                raise InputError(
                    f"sounding.beams: the {owner} has beams 0 to {beams - 1}, so list only those"
                )
        elif self.beam_count(grid) > beams:
            raise InputError(f"sounding.beams: the {owner} has {beams} beams, so use at most that many")


class EvaluationSettings(Settings):
    """What `twin evaluate` observes and predicts."""

    soundings: int = Field(10, ge=1, le=1000)
    """Soundings that are observed before a prediction counts. With horizons, a policy knows no others."""
    horizons_ms: tuple[Annotated[float, Field(ge=0, le=10_000)], ...] | None = None
    """Times to predict, from the last sounding, in whole slots. By default each slot is predicted in turn."""
    truth: Literal["slot", "instant"] | None = None
    """Takes the place of `link.truth` in `twin evaluate`, data sets and training."""

    @property
    def horizon_names(self) -> list[str]:
        """As results name them."""
        return [f"{horizon_ms:.10g}" for horizon_ms in self.horizons_ms or ()]

    @field_validator("horizons_ms", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, int | float) else value

    @field_validator("horizons_ms")
    @classmethod
    def _rising(cls, horizons_ms: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if horizons_ms is not None and not 1 <= len(set(horizons_ms)) <= MAX_HORIZONS:
            raise ValueError(f"list from 1 to {MAX_HORIZONS} horizons, or leave the key out")
        return horizons_ms and tuple(sorted({abs(horizon_ms) for horizon_ms in horizons_ms}))


class AdaptiveSettings(Settings):
    """Settings of `cat-moeformer-adaptive`."""

    sounding_price_db: float = Field(2.5, gt=0, le=1000)
    """The avoidable beam loss, summed over slots, that is worth a sounding. Higher means fewer soundings."""
    choose_beams: bool = True
    """Whether a sounding covers only the most promising quarter of the beams, not those of `sounding`."""


class ExhaustiveSettings(Settings):
    """Settings of `exhaustive`, which sweeps all beams whatever `sounding.beams` says."""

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
