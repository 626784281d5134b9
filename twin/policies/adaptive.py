"""The shipped model, sounding each UE only when and where that is likely to pay."""

from pathlib import Path

import numpy as np

from twin.policies.interface import Decision, Observation, Setup
from twin.policies.learned import LearnedPolicy
from twin.scenario.link import SSB_PERIOD_MS
from twin.ue_table import UeTable

_SHARE_OF_BEAMS = 0.25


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

    def decide(self, observation: Observation) -> Decision:
        forecast, table = self.forecast(observation), self._table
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
