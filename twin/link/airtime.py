"""Who is sounded when, on which beams, and what that costs the cell."""

import math
from dataclasses import dataclass

import numpy as np

from twin.link.cell_reports import SSB_SYMBOLS
from twin.link.clock import Clock, Phase, Process
from twin.link.links import NEVER, Links
from twin.radio.wide_beams import tiling
from twin.randomness import keys, uniform
from twin.scenario.link import SSB_PERIOD_MS
from twin.scenario.schema import Scenario
from twin.ue_table import UeTable


@dataclass(frozen=True)
class SoundingPlan:
    """How one policy measures."""

    period_slots: int
    symbols: int
    """Of one sounding, or of one burst."""
    masks: np.ndarray
    """[turn, beam] a UE's soundings go through these in turn."""
    lead_slots: int
    """From a decision to the slot that it serves."""
    broadcast: bool = False
    """One burst serves the whole cell."""
    power_only: bool = False
    shuffled: bool = False
    """Each sounding has the beams of its mask in random places."""
    beam_width: tuple[int, int] | None = None


def subset_masks(beams: int, sounded: int, rotating: bool, zeniths: int = 1) -> np.ndarray:
    """[turn, beam] evenly spaced beams (Set B). Each turn halves the gaps left so far: 0, 2, 1, 3.

    On a grid the rows are staggered, so that they see different azimuths.
    """
    stride = math.ceil(beams / sounded)
    offsets = sorted(range(stride if rotating else 1), key=lambda offset: f"{offset:b}"[::-1])
    first = np.isin(np.arange(beams), np.arange(sounded) * beams // sounded)
    rows = np.split(np.stack([np.roll(first, offset) for offset in offsets]), zeniths, axis=1)
    shift = min(stride, beams // zeniths) / zeniths
    return np.hstack([np.roll(row, int(number * shift), axis=1) for number, row in enumerate(rows)])


def _period_slots(scenario: Scenario, period_ms: float | None) -> int:
    return scenario.slots_in(period_ms) if period_ms else 1


def _lead_slots(scenario: Scenario) -> int:
    return 1 + scenario.slots_in(scenario.sounding.commit_delay_ms)


def pilot_plan(scenario: Scenario, beams: int) -> SoundingPlan:
    settings, grid = scenario.sounding, scenario.beam_shape(beams)
    sounded = settings.beam_count(grid)
    if isinstance(settings.beams, tuple):
        masks = np.isin([range(beams)], settings.beams)
    elif settings.beams is None:
        masks = tiling(grid, settings.beam_width or (1, 1))[None]
    else:
        masks = subset_masks(beams, sounded, settings.pattern == "rotating", grid[0])
    return SoundingPlan(
        _period_slots(scenario, settings.period_ms),
        scenario.sounding_symbols(sounded),
        masks,
        _lead_slots(scenario),
        power_only=settings.report == "power",
        shuffled=settings.pattern == "random" and isinstance(settings.beams, int),
        beam_width=settings.beam_width,
    )


def sweep_plan(scenario: Scenario, beams: int) -> SoundingPlan:
    settings = scenario.exhaustive
    return SoundingPlan(
        _period_slots(scenario, settings.period_ms),
        scenario.sweep_symbols(beams),
        np.ones((1, beams), bool),
        scenario.slots_in(settings.delay_ms),
    )


def burst_plan(scenario: Scenario, beams: int) -> SoundingPlan:
    return SoundingPlan(
        _period_slots(scenario, scenario.ssb.period_ms or SSB_PERIOD_MS),
        SSB_SYMBOLS * beams,
        np.ones((1, beams), bool),
        _lead_slots(scenario),
        broadcast=True,
    )


def _burst_slots(plan: SoundingPlan, scenario: Scenario) -> int:
    return math.ceil(plan.symbols / scenario.sounding_symbols_cap)


def slowest_start(scenario: Scenario, beams: int) -> int:
    """The most slots that the scenario's sweeping policies leave a newcomer on the beam of its access."""
    burst, waits = burst_plan(scenario, beams), [0]
    if "ssb" in scenario.policies:
        waits.append(max(burst.period_slots, _burst_slots(burst, scenario)) - 1 + burst.lead_slots)
    if "exhaustive" in scenario.policies:
        waits.append(sweep_plan(scenario, beams).lead_slots)
    return max(waits)


def burst_share(plan: SoundingPlan, scenario: Scenario) -> float:
    """The mean share of a cell's symbols that a broadcast plan takes."""
    return plan.symbols / scenario.symbols_per_slot / max(plan.period_slots, _burst_slots(plan, scenario))


class Sounder:
    """Grants one policy's soundings. Its attributes describe the current slot."""

    sounded: np.ndarray
    """[ue]"""
    deferred: np.ndarray | bool
    """[ue]"""
    overhead: np.ndarray | float
    """[cell] share of the symbols. Unless airtime is shared, that of one UE alone."""
    cell_overhead: np.ndarray | float
    """[cell] the same for all its UEs together."""

    def __init__(
        self, clock: Clock, links: Links, plan: SoundingPlan, scenario: Scenario, drop: int, shared: bool
    ) -> None:
        """Unless airtime is `shared`, each UE is treated as if it were alone in its cell."""
        self.plan = plan
        self._clock = clock
        self._links = links
        self._shared = shared
        self._cells = scenario.cells
        self._scenario, self._drop = scenario, drop
        self._table = UeTable(
            due_slot=0,
            turn=0,
            ticket=-1,
            asked=np.zeros(plan.masks.shape[1], bool),
            waiting=False,
            # When it was first sounded on the latest link that was sounded at all.
            heard_slot=-1,
        )
        self._tickets = 0
        self._on_request = self._by_beam = False
        if plan.broadcast:
            clock.env.process(self._bursts(_burst_slots(plan, scenario)))
            return
        if shared:
            scenario.check_room(plan.symbols, "a sounding")
        clock.env.process(self._sweeps())

    def admit(self) -> None:
        self._table.align(self._links.ue)

    def request(self, sound: np.ndarray | None) -> None:
        """Take a policy's wishes for the next slot, [ue] or [ue, beam]. Without any, the period applies."""
        self._on_request = sound is not None
        if sound is None:
            return
        if sound.ndim == 2:
            self._by_beam, beams, sound = True, sound, np.asarray(sound.any(axis=1))
            self._table["asked"][sound] = beams[sound]
            if self._shared:
                self._scenario.check_room(int(self._symbols().max()), "a sounding")
        self._table["waiting"] |= sound

    def heard_by(self, slot: int) -> np.ndarray:
        """[ue] whose present link had been sounded by then. Earlier decisions are blind, or stale."""
        heard_slot = self._table["heard_slot"]
        return (self._links.up_slot <= heard_slot) & (heard_slot <= slot)

    def mask(self) -> np.ndarray:
        """[ue, beam] sounded in this slot."""
        masks = self.plan.masks
        if len(masks) > 1:
            masks = masks[(self._table["turn"] - 1) % len(masks)]
        if self.plan.shuffled:
            key = keys(self._scenario.seed, self._drop, "set B", self._links.ue, self._clock.slot)
            masks = masks[0][uniform(key, masks.shape[1]).argsort(axis=1)]
        if self._by_beam:
            masks = np.where(self._granted.any(axis=1, keepdims=True), self._granted, masks)
        return masks & self.sounded[:, None]

    def _symbols(self) -> np.ndarray:
        """[ue] the length of each one's next sounding."""
        if not self._by_beam:
            return np.full(len(self._table.ue), self.plan.symbols)
        beams = self._table["asked"].sum(axis=1)
        return np.where(beams > 0, self._scenario.sounding_symbols(beams), self.plan.symbols)

    def _sweeps(self) -> Process:
        clock, links, table = self._clock, self._links, self._table
        cap = self._scenario.sounding_symbols_cap if self._shared else NEVER
        per_slot = self._scenario.symbols_per_slot
        for slot in range(NEVER):
            yield clock.at(slot, Phase.SOUND)
            waiting = table["waiting"]
            waiting |= links.up_slot == slot
            if not self._on_request:
                waiting |= table["due_slot"] <= slot
            if self._by_beam:
                # The first sounding on a new link is the scenario's, whatever was asked on the old one.
                table["asked"][~self.heard_by(slot)] = False
            sounded = waiting & links.up
            self.deferred = False
            symbols = self._symbols() * sounded
            spent = np.bincount(links.cell, symbols, self._cells)
            if spent.max() > cap:
                self.deferred = self._must_wait(symbols, spent, cap)
                sounded &= ~self.deferred
                spent = np.bincount(links.cell, symbols * sounded, self._cells)
            self.overhead = self.cell_overhead = spent / per_slot
            if not self._shared:
                present = np.bincount(links.cell, minlength=self._cells)
                self.overhead = np.minimum(self.overhead / np.maximum(present, 1), 1)
            waiting[sounded] = False
            table["due_slot"][sounded] = slot + self.plan.period_slots
            table["turn"] += sounded
            if self._by_beam:
                self._granted = table["asked"].copy()
                table["asked"][sounded] = False
            self._grant(sounded, slot)

    def _must_wait(self, symbols: np.ndarray, wanted: np.ndarray, cap: float) -> np.ndarray:
        """Round robin: whoever is granted in a full cell goes to the back of its queue."""
        rows = np.flatnonzero(symbols)
        cell, ticket = self._links.cell, self._table["ticket"]
        queue = rows[np.lexsort((ticket[rows], cell[rows]))]
        granted = queue[symbols[queue].cumsum() - (wanted.cumsum() - wanted)[cell[queue]] <= cap]
        ticket[granted] = self._tickets + np.arange(len(granted))
        self._tickets += len(granted)
        waits = symbols > 0
        waits[granted] = False
        return waits

    def _bursts(self, length: int) -> Process:
        """A burst that is too long for one slot's cap is spread over `length`, and reported in the last."""
        period, cost = (
            max(self.plan.period_slots, length),
            self.plan.symbols / self._scenario.symbols_per_slot,
        )
        self.deferred = False
        for slot in range(NEVER):
            yield self._clock.at(slot, Phase.SOUND)
            self.overhead = self.cell_overhead = cost / length if slot % period < length else 0.0
            self._grant(self._links.up & (slot % period == length - 1), slot)

    def _grant(self, sounded: np.ndarray, slot: int) -> None:
        self.sounded = sounded
        heard_slot = self._table["heard_slot"]
        heard_slot[sounded & (heard_slot < self._links.up_slot)] = slot
