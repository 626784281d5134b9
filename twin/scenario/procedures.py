"""Settings of the procedures that interrupt a link."""

from typing import Self

from pydantic import Field, model_validator

from twin.scenario.base import Settings
from twin.scenario.handover import ChoSettings, HandoverSettings, LtmSettings, MeasurementSettings


class BeamFailureSettings(Settings):
    """Beam failure detection and recovery (TS 38.321 5.17)."""

    threshold_db: float = Field(-4.0, ge=-50, le=80)
    """Qout_LR: a mean downlink SINR below it is a failure instance."""
    period_ms: float = Field(20.0, ge=2, le=1000)
    """Period of the detection signal, and so the time between instances."""
    window_ms: float | None = Field(None, gt=0, le=5000)
    """Evaluation period of that mean; by default 5 periods for each beam that the UE sweeps, and at least
    50 ms."""
    max_count: int = Field(4, ge=1, le=1000)
    """Instances that make a beam failure (beamFailureInstanceMaxCount)."""
    timer_periods: int = Field(4, ge=1, le=1000)
    """Periods without an instance that clear the count (beamFailureDetectionTimer)."""
    reset_on_beam_switch: bool = False
    """Whether a switch of the served beam clears the count, as a reconfigured detection signal does."""
    candidate_db: float = Field(-2.0, ge=-50, le=80)
    """Qin_LR: the RSRP, over the UE's noise, that makes a beam a candidate for contention-free access."""
    recovery_timer_ms: float = Field(100.0, ge=0, le=10_000)
    """Attempts that start later are contention-based (beamFailureRecoveryTimer)."""
    attempt_ms: float = Field(40.0, gt=0, le=10_000)
    """Length of one contention-free attempt to find a new beam and gain access on it."""
    contention_ms: float = Field(20.0, ge=0, le=10_000)
    """How much longer a contention-based attempt takes."""
    max_attempts: int = Field(20, ge=1, le=200)
    """Unanswered preambles that make a radio link failure (preambleTransMax)."""


class RadioLinkSettings(Settings):
    """Radio link failure and re-establishment (TS 38.331 5.3.10 and 5.3.7)."""

    q_out_db: float = Field(-8.0, ge=-50, le=80)
    """A mean downlink SINR below it is out of sync. Random access needs as much."""
    q_in_db: float = Field(-6.0, ge=-50, le=80)
    """A mean downlink SINR above it is in sync. Cell selection needs as much RSRP over the noise."""
    out_window_ms: float | None = Field(None, gt=0, le=2000)
    """Window of the mean for `q_out_db`; by default 200 ms for each beam that the UE sweeps."""
    in_window_ms: float | None = Field(None, gt=0, le=2000)
    """Window of the mean for `q_in_db`; by default 100 ms for each beam that the UE sweeps."""
    n310: int = Field(1, ge=1, le=1000)
    """Out-of-sync indications in a row that start T310."""
    n311: int = Field(1, ge=1, le=1000)
    """In-sync indications in a row that stop it."""
    t310_ms: float = Field(1000.0, ge=0, le=60_000)
    """Its expiry is a radio link failure."""
    t311_ms: float = Field(3000.0, gt=0, le=60_000)
    """A re-establishment that has found no cell in this time counts as failed."""
    reestablishment_ms: float = Field(250.0, gt=0, le=10_000)
    """Time from finding a cell to being served by it, if the first access succeeds."""
    prepared_ms: float = Field(62.0, gt=0, le=10_000)
    """The same for a cell that conditional handover or LTM has prepared."""

    @model_validator(mode="after")
    def _in_above_out(self) -> Self:
        if self.q_in_db < self.q_out_db:
            raise ValueError(f"q_in_db ({self.q_in_db:g}) must be at least q_out_db ({self.q_out_db:g})")
        return self


class ProcedureSettings(Settings):
    """What interrupts a link. Times are rounded up to whole slots."""

    enabled: bool = True
    """Without procedures a UE keeps its first cell and is never interrupted."""
    beam_failure: BeamFailureSettings = BeamFailureSettings()
    radio_link: RadioLinkSettings = RadioLinkSettings()
    measurement: MeasurementSettings = MeasurementSettings()
    handover: HandoverSettings = HandoverSettings()
    cho: ChoSettings = ChoSettings()
    ltm: LtmSettings = LtmSettings()

    def check_cells(self, cells: int) -> None:
        for key in ("handover", "cho", "ltm"):
            getattr(self, key).check_pairs(f"procedures.{key}", cells)
