"""The shipped model, sounding each UE only when and where that is likely to pay."""

from pathlib import Path

import numpy as np

from twin.policies.interface import Decision, Observation, Setup
from twin.policies.learned import LearnedPolicy
from twin.scenario.link import SSB_PERIOD_MS
from twin.ue_table import UeTable

_SHARE_OF_BEAMS = 0.25
_CHANCE_PER_DB = 0.02
"""Turns the price into the chance of being best, summed over SSB periods, that earns a beam its sounding."""


class AdaptivePolicy(LearnedPolicy):
    """In each slot the network says how much loss a fresh look could avoid.

    It judges by its confidence and the served beam's power. Once that loss adds up to the price, the UE is
    sounded on the beams that are likely to be best and have long gone unseen.
    """

    def __init__(self, setup: Setup, folder: Path) -> None:
        super().__init__(setup, folder)
        self._settings = setup.scenario.adaptive
        self._chosen = max(1, round(_SHARE_OF_BEAMS * setup.beams))
        # Only a sounding finds the UE's own beam, whose loss the network does not foresee.
        scenario = setup.scenario
        period_slots = scenario.slots_in(scenario.sounding.period_ms or SSB_PERIOD_MS)
        self._longest_gap_slots = period_slots if scenario.ue_beam_sweep > 1 else np.inf
        self._table = UeTable(debt_db=0.0, unseen_slots=np.zeros(setup.beams))
        follows = self._settings.choose_beams and scenario.ue_beam_sweep > 1 and not self.architecture.listens
        self._follower = _Follower(setup, period_slots) if follows else None

    def decide(self, observation: Observation) -> Decision:
        forecast, table = self.forecast(observation), self._table
        if self._follower is not None:
            sound = self._follower.request(observation, forecast["probabilities"])
            return self.decision(observation, forecast["scores"], sound)
        table.align(observation.ue, observation.new)
        table["debt_db"] = table["debt_db"] * ~observation.sounded + forecast["avoidable_loss_db"]
        table["unseen_slots"] = table["unseen_slots"] * ~observation.mask + 1

        # A change of LOS state brings other paths, which may be on any beam.
        changed = observation.los != self.ues["sounded_los"]
        sound = changed | (table["debt_db"] > self._settings.sounding_price_db)
        sound |= table["unseen_slots"].min(axis=1) >= self._longest_gap_slots
        if self._settings.choose_beams:
            promise = forecast["probabilities"] * table["unseen_slots"]
            chosen = np.argsort(np.argsort(-promise, axis=1), axis=1) < self._chosen
            sound = sound[:, None] & (chosen | changed[:, None])
        return self.decision(observation, forecast["scores"], sound)


class _Follower:
    """For handsets with beams, and a model that knows only reports and so notices nothing between them.

    Each SSB period the likeliest beam is sounded, on which the UE refines its own (NR's procedure P-3), and
    with it any beam whose chances have added up (P-2). The UE's first Set B comes again at the scenario's
    period, and finds new paths.
    """

    def __init__(self, setup: Setup, period_slots: int) -> None:
        scenario = setup.scenario
        self._period_slots, self._step_slots = period_slots, scenario.slots_in(SSB_PERIOD_MS)
        self._worth = _CHANCE_PER_DB * scenario.adaptive.sounding_price_db * self._step_slots
        self._table = UeTable(set_b=np.zeros(setup.beams, bool), chance=np.zeros(setup.beams), slots=0)

    def request(self, observation: Observation, probabilities: np.ndarray) -> np.ndarray:
        """[ue, beam] for the next slot."""
        table = self._table
        table.align(observation.ue, observation.new)
        table["set_b"] |= observation.mask & ~table["set_b"].any(axis=1, keepdims=True)
        table["chance"] = table["chance"] * ~observation.mask + probabilities
        table["slots"] += table["set_b"].any(axis=1)
        likely = (table["chance"] > self._worth) | (probabilities == probabilities.max(axis=1, keepdims=True))
        step, period = (
            table["slots"][:, None] % every == 0 for every in (self._step_slots, self._period_slots)
        )
        return (likely & step) | (table["set_b"] & period)
