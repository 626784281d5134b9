"""The files and folders that a scenario names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from twin.scenario.schema import Scenario
from twin.scenario.yaml_text import Key

POLICY_NAMES = {*Scenario().policies, "cat-moeformer-adaptive"}
"""These never mean a folder."""


def map_paths(scenario: Scenario, change: Callable[[Key, Path], Path]) -> Scenario:
    """A copy with `change` applied to every path, those of plug-ins and checkpoints too."""

    def visit(value: Any, key: Key) -> Any:
        if isinstance(value, Path):
            return change(key, value)
        if isinstance(value, tuple):
            return tuple(visit(item, (*key, index)) for index, item in enumerate(value))
        if isinstance(value, BaseModel):
            new = {name: visit(old, (*key, name)) for name, old in value}
            return value.model_copy(update={name: new[name] for name, old in value if new[name] != old})
        if key[0] == "policies" and value not in POLICY_NAMES:
            file, colon, name = value.rpartition(":")
            if file.lower().endswith(".py"):
                return f"{change(key, Path(file))}{colon}{name}"
            folder = change(key, Path(value))
            return value if folder == Path(value) else str(folder)
        return value

    return visit(scenario, ())


def named_paths(scenario: Scenario) -> dict[Key, Path]:
    paths: dict[Key, Path] = {}
    map_paths(scenario, paths.setdefault)
    return paths
