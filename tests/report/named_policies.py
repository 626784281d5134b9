"""Plug-in policies for the report's tests."""

import numpy as np

from twin.policies.interface import Decision, Policy


class Routed(Policy):
    """Persistence, which credits expert 1 in LOS and expert 3 in NLOS."""

    def decide(self, observation):
        return Decision(observation.power, expert=np.where(observation.los, 1, 3))


class Stuck(Policy):
    """Always the outermost beam."""

    def decide(self, observation):
        return np.zeros_like(observation.power)
