"""The closed and the open loop.

The open loop observes some soundings, scores up to the next, and slides on; or, with horizons, it is cut
into trials. It is the same loop with the network taken away: no procedures, interference, airtime cap or
data to measure the served beam on.
"""

from dataclasses import dataclass, replace

import numpy as np

from twin.channel.source import ChannelSource
from twin.link.airtime import pilot_plan, slowest_start
from twin.policies.interface import Setup


@dataclass(frozen=True)
class Trials:
    """TR 38.843's protocol. A policy starts afresh, hears `soundings` reports, and predicts one later slot.

    A UE's trials follow one another. `age` counts the slots since it came to its cell.
    """

    soundings: int
    period_slots: int
    horizons_slots: tuple[int, ...]
    """Of the whole evaluation, rising."""
    horizon_slots: int
    """The one that is predicted under these rules."""

    @property
    def observed_slots(self) -> int:
        """From a trial's first sounding to its last."""
        return (self.soundings - 1) * self.period_slots

    def begin(self, age: np.ndarray) -> np.ndarray:
        return age % (self.soundings * self.period_slots) == 0

    def predicted(self, age: np.ndarray, slots_left: np.ndarray) -> np.ndarray:
        """Only if the track lasts until the longest horizon, so that all horizons score the same trials."""
        start = age - self.horizon_slots - self.observed_slots
        return (start >= 0) & self.begin(start) & (slots_left >= self.horizons_slots[-1] - self.horizon_slots)

    def sweeps(self, age: np.ndarray) -> np.ndarray:
        """The full sweeps that prediction saves: one at each sounding, and a share of the later instants."""
        later = sum(horizon > 0 for horizon in self.horizons_slots)
        return (age % self.period_slots == 0) * (1 + later / self.soundings)


@dataclass(frozen=True)
class Rules:
    """How a source's drops are run."""

    setup: Setup
    closed_loop: bool
    unscored_slots: int
    """A track needs more slots than this to be scored."""
    trials: Trials | None = None
    access_slots: int = 0
    """For so long, a policy that sweeps may still be on the beam of initial access."""

    def by_horizon(self) -> dict[str | None, "Rules"]:
        """A policy runs once for each, since it is told one lead. Without horizons the only key is None."""
        if self.trials is None:
            return {None: self}
        names = self.setup.scenario.evaluation.horizon_names
        return {
            name: replace(self, trials=replace(self.trials, horizon_slots=slots))
            for name, slots in zip(names, self.trials.horizons_slots, strict=True)
        }

    def scored(self, age: np.ndarray, slots_left: np.ndarray) -> np.ndarray:
        if self.trials is None:
            return age >= self.unscored_slots
        return self.trials.predicted(age, slots_left) & (age - self.trials.horizon_slots >= self.access_slots)


def run_key(policy: str, horizon: str | None) -> str:
    """The name of one policy's run at one horizon."""
    return policy if horizon is None else f"{policy} at {horizon} ms"


def rules_for(source: ChannelSource, closed_loop: bool) -> Rules:
    scenario, unscored_slots, trials, access_slots = source.scenario, 1, None, 0
    if not closed_loop:
        procedures = scenario.procedures.model_copy(update={"enabled": False})
        link = scenario.link.model_copy(update={"load": 0.0})
        scenario = scenario.model_copy(update={"procedures": procedures, "link": link})
        plan, evaluation = pilot_plan(scenario, source.beams), scenario.evaluation
        lead_slots = plan.lead_slots
        if horizons := tuple(scenario.slots_in(horizon_ms) for horizon_ms in evaluation.horizons_ms or ()):
            trials, lead_slots = Trials(evaluation.soundings, plan.period_slots, horizons, 0), horizons[-1]
        # Until the decision on the last sounding serves. The same for all policies, to keep them paired.
        unscored_slots = (evaluation.soundings - 1) * plan.period_slots + lead_slots
        access_slots = slowest_start(scenario, source.beams)
    setup = Setup(scenario, source.beams, scenario.slot_s, source.from_array, from_sites=source.from_sites)
    return Rules(setup, closed_loop, max(unscored_slots, access_slots), trials, access_slots)
