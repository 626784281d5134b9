"""Keeps the worlds that train apart from those that are scored. A world follows from its seed."""

import hashlib
import json

from twin.scenario.schema import Scenario

RESERVED_SEEDS = range(1_000_000, 3_000_000)
"""These train and tune; all others evaluate."""
_DERIVED_SEEDS = range(1_600_000, 2_000_000)
"""Clear of the shipped model's and the paper's."""


def tracks_sha256(scenario: Scenario) -> str:
    """Of all that decides which tracks a drop has, and so which of them are held out."""
    keys = {"seed", "duration_s", "slot_s", "traffic", "sites", "layout"}
    settings = scenario.model_dump(include=keys, exclude_defaults=True)
    text = json.dumps(settings, sort_keys=True, default=lambda path: path.name)
    return hashlib.sha256(text.encode()).hexdigest()


def on_training_seed(scenario: Scenario) -> Scenario:
    """Other tracks get another seed, so that one data set's test split is not in another's training split."""
    if scenario.seed in RESERVED_SEEDS:
        return scenario
    seed = _DERIVED_SEEDS[int(tracks_sha256(scenario), 16) % len(_DERIVED_SEEDS)]
    return scenario.model_copy(update={"seed": seed})
