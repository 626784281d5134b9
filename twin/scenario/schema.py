"""The whole scenario."""

import math
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from twin.errors import InputError
from twin.scenario import checks
from twin.scenario.base import Settings
from twin.scenario.data_link import LinkSettings
from twin.scenario.layout import LayoutSettings, check_uniform_traffic, with_uniform_traffic
from twin.scenario.link import (
    SSB_PERIOD_MS,
    AdaptiveSettings,
    EvaluationSettings,
    ExhaustiveSettings,
    SoundingSettings,
    SsbSettings,
)
from twin.scenario.physics import ChannelSettings, RadioSettings, UeSettings
from twin.scenario.procedures import ProcedureSettings
from twin.scenario.recorded import RecordedSettings
from twin.scenario.sites import MAX_SITES, Site, default_origin, placed
from twin.scenario.traffic import TrafficSettings
from twin.scenario.upgrade import upgraded

MAX_SLOT_TURN_DEG = 30.0
"""Of a UE within a slot that is averaged over, divided by the antennas of its panel."""
MAX_POLICIES = 64
_ROUNDING_SLOTS = 1e-6


class Scenario(Settings):
    """Everything that decides a run's numbers."""

    format: Literal[2] = 2
    """Version of the file format. Files of format 1 are upgraded as they are read."""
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
    context: Literal["given", "estimated"] = "estimated"
    """Whether policies get LOS state and speed as estimates from their own soundings, or are told them."""
    policies: tuple[str, ...] = (
        "oracle",
        "genie",
        "exhaustive",
        "ssb",
        "persistence",
        "tracker",
        "cat-moeformer",
    )
    """Names, checkpoint folders or `file.py:Class`, perhaps with a handover rule, as in `tracker@ltm`."""
    radio: RadioSettings = RadioSettings()
    ue: UeSettings = UeSettings()
    sites: tuple[Site, ...] = Field((Site(),), min_length=1, max_length=MAX_SITES)
    sites_file: Path | None = None
    """A table with a row for each sector, in place of `sites`."""
    layout: LayoutSettings = LayoutSettings()
    channel: ChannelSettings = ChannelSettings()
    recorded: RecordedSettings = RecordedSettings()
    traffic: TrafficSettings = TrafficSettings()
    sounding: SoundingSettings = SoundingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    adaptive: AdaptiveSettings = AdaptiveSettings()
    exhaustive: ExhaustiveSettings = ExhaustiveSettings()
    ssb: SsbSettings = SsbSettings()
    link: LinkSettings = LinkSettings()
    procedures: ProcedureSettings = ProcedureSettings()

    @property
    def slots(self) -> int:
        return round(self.duration_s / self.slot_s)

    @property
    def cells(self) -> int:
        return sum(len(site.sectors_deg) for site in self.sites)

    @property
    def min_distance_m(self) -> float:
        """From a mast to where `uniform` traffic drops a UE: TR 38.901 Table 7.2-1."""
        given_m = self.traffic.uniform.min_distance_m
        return (35.0 if self.channel.model == "uma" else 10.0) if given_m is None else given_m

    def mast_m(self, site: int) -> float:
        return self.sites[site].height_m or (25.0 if self.channel.model == "uma" else 10.0)

    @property
    def heard_cells(self) -> int:
        """The most that a UE has a channel to."""
        return sum(sorted(len(site.sectors_deg) for site in self.sites)[-self.channel.nearest_sites :])

    @property
    def ue_beam_sweep(self) -> int:
        """N of TS 38.133: the beams that a UE measures in turn."""
        return self.ue.all_beams

    @property
    def has_handovers(self) -> bool:
        """In the closed loop. Only then do UEs report cells."""
        return self.procedures.enabled and self.cells > 1

    @property
    def set_b_bursts(self) -> tuple[int, ...] | None:
        """The beams of a cell's SSB bursts under a policy that is sounded on Set B; None for all."""
        settings, listed = self.procedures.measurement, self.sounding.beams
        keeps_to_it = settings.beams == "set_b" and not (settings.ideal or self.sounding.beam_width)
        return listed if keeps_to_it and isinstance(listed, tuple) else None

    @property
    def cell_report_slots(self) -> int:
        """UEs report cells in the slots whose number is a multiple of this."""
        settings = self.procedures.measurement
        return (
            1 if settings.ideal else self.slots_in(settings.period_ms or SSB_PERIOD_MS * self.ue_beam_sweep)
        )

    @property
    def ue_polarisations(self) -> int:
        return self.ue.polarisations or self.radio.polarisations

    @property
    def ue_turn_deg(self) -> float:
        """In one slot, clockwise."""
        return 360 * self.ue.rotation_rpm / 60 * self.slot_s if self.ue.panels else 0.0

    @property
    def has_pilots(self) -> bool:
        """Whether a beam receives one complex number: there is one polarisation, and no UE beam."""
        return self.radio.polarisations == self.ue_polarisations == 1 and not self.ue.panels

    @property
    def has_papers_antennas(self) -> bool:
        """One vertical row, and one vertical antenna. Polarisation then drops out of the channel."""
        return self.has_pilots and self.radio.rows == 1

    @property
    def symbols_per_slot(self) -> float:
        """NR sends 14 symbols a millisecond at 15 kHz, and more in step with the spacing."""
        return 14e3 * self.slot_s * self.radio.subcarrier_spacing_hz / 15e3

    @property
    def sounding_symbols_cap(self) -> float:
        """The most symbols that a cell may spend on sounding in one slot."""
        return round(self.sounding.airtime_cap * self.symbols_per_slot, 9)

    @property
    def has_own_sounding(self) -> bool:
        """Whether a model must learn from this very sounding, since `compact`'s many ways do not cover it."""
        own_set_b = isinstance(self.sounding.beams, tuple) or self.sounding.beam_width
        return bool(own_set_b or self.sounding.report == "rsrp" or self.evaluation.horizons_ms)

    def beam_shape(self, beams: int) -> tuple[int, int]:
        """The zeniths and azimuths of a source's beams. Those of another radio are taken as a row."""
        return self.radio.beam_shape if beams == self.radio.beams else (1, beams)

    def sounding_symbols(self, beams: Any) -> Any:
        """The length of a sounding, which is repeated for each UE beam. Takes a count or an array of them."""
        return -(-beams // self.radio.rf_chains) * self.ue_beam_sweep

    def sweep_symbols(self, beams: int) -> int:
        """The length of one sweep of `exhaustive`."""
        return math.ceil(beams / (self.exhaustive.rf_chains or self.radio.rf_chains)) * self.ue_beam_sweep

    def slots_in(self, time_ms: float) -> int:
        """A time in slots, rounded up."""
        return math.ceil(time_ms / 1e3 / self.slot_s * (1 - 1e-9))

    def check_periods(self) -> None:
        for key in ("sounding", "exhaustive", "ssb"):
            if (period_ms := getattr(self, key).period_ms) is not None:
                self._check_whole_slots(f"{key}.period_ms", period_ms, self.slot_s * 1e3)
        for horizon_ms in filter(None, self.evaluation.horizons_ms or ()):
            self._check_whole_slots("evaluation.horizons_ms", horizon_ms, self.slot_s * 1e3)

    def check_size(self, ues: int) -> None:
        """Refuse so many UEs at a time that a block of their channels would not fit in memory."""
        checks.check_size(ues, self.radio, self.ue, self.cells, self.heard_cells)

    def check_room(self, symbols: int, what: str) -> None:
        """Refuse a sounding that could never be granted."""
        if symbols > self.sounding_symbols_cap:
            raise InputError(
                f"sounding.airtime_cap: {what} takes {symbols} symbols, but the cap leaves "
                f"{self.sounding_symbols_cap:g} in a slot; raise the cap, slot_s or the RF chains"
            )

    def _check_whole_slots(self, key: str, time: float, slot: float) -> None:
        slots = time / slot
        if round(slots) < 1 or abs(slots - round(slots)) > _ROUNDING_SLOTS:
            below = max(math.floor(slots), 1)
            raise InputError(
                f"{key}: {time:.10g} is not a whole number of {self.slot_s * 1e3:g} ms slots; "
                f"use {below * slot:.10g} or {(below + 1) * slot:.10g}, or change slot_s"
            )

    def _check_antennas(self) -> None:
        if self.radio.codebook == "literal" and not self.has_papers_antennas:
            raise InputError(
                "radio.codebook: literal is for one row, one polarisation and UEs without panels; use centred"
            )
        most_deg = MAX_SLOT_TURN_DEG / self.ue.antennas
        if self.link.truth == "slot" and abs(self.ue_turn_deg) > most_deg:
            raise InputError(
                f"ue.rotation_rpm: a UE turns {abs(self.ue_turn_deg):g} degrees in a slot, and a slot's mean "
                f"holds up to {most_deg:.3g}; lower it or slot_s, or set link.truth to instant"
            )

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, given: object) -> object:
        return with_uniform_traffic(upgraded(given))

    @model_serializer(mode="wrap")
    def _without_grid_sites(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {key: value for key, value in dump(self).items() if key != "sites" or not self.layout.sites}

    @model_validator(mode="after")
    def _lay_out_grid(self) -> Self:
        checks.check_traced(self.channel, self.traffic, self.layout, self.sites)
        if self.layout.sites:
            if "sites" in self.model_fields_set and self.sites != self.layout.grid():
                raise InputError("layout.sites: the layout places the sites itself; give either it or sites")
            self.__dict__.update(sites=self.layout.grid())
        if self.traffic.kind == "uniform" and not self.traffic.file:
            check_uniform_traffic(self.layout, self.min_distance_m, self.channel.blockage)
        return self

    @model_validator(mode="after")
    def _place_sites(self) -> Self:
        origin = self.traffic.origin_lon_lat or default_origin(self.sites)
        traffic = self.traffic.model_copy(update={"origin_lon_lat": origin}) if origin else self.traffic
        # The model is frozen for everyone else.
        self.__dict__.update(sites=placed(self.sites, origin), traffic=traffic)
        return self

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not 1 <= len(self.policies) <= MAX_POLICIES:
            raise InputError(f"policies: name from 1 to {MAX_POLICIES} policies, not {len(self.policies)}")
        self._check_whole_slots("duration_s", self.duration_s, self.slot_s)
        self.check_periods()
        self._check_antennas()
        self.procedures.check_cells(self.cells)
        self.check_size(self.traffic.ues)
        beams = self.radio.beams
        self.sounding.check_beams(self.radio.beam_shape, "codebook")
        self.check_room(self.sounding_symbols(self.sounding.beam_count(self.radio.beam_shape)), "a sounding")
        if "exhaustive" in self.policies:
            self.check_room(self.sweep_symbols(beams), "a sweep of exhaustive")
        return self
