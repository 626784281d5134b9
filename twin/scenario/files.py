"""The files and folders that a scenario names."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from twin.errors import InputError
from twin.scenario.handover import split_rule, with_rule
from twin.scenario.plugin_spec import is_located, is_object, map_strings, may_be_path, split_plugin
from twin.scenario.schema import Scenario
from twin.scenario.yaml_text import Key

POLICY_NAMES = {*Scenario().policies, "best-measured", "cat-moeformer-adaptive", "cat-moeformer-city"}
"""These never mean a folder."""

Change = Callable[[Key, Path], Path]
ChangeArgument = Callable[[Key, str, Path], Path | None]
"""Given a string among a plug-in's arguments, and the plug-in's file. None means that it is plain text."""


def map_paths(scenario: Scenario, locate: Change) -> Scenario:
    """A copy with every path located, those of checkpoints, plug-ins and their arguments too.

    An argument is a path if `locate` finds it, as it is, beside the plug-in or in the working directory.
    """

    def locate_argument(key: Key, text: str, plugin: Path) -> Path | None:
        for path in (Path(text), plugin.parent / text, Path.cwd() / text) if may_be_path(text) else ():
            with suppress(InputError, OSError):
                if is_located(str(found := locate(key, path))) and not _is_word(text, plugin):
                    return found
        return None

    return _mapped(scenario, locate, locate_argument)


def named_paths(scenario: Scenario) -> dict[Key, Path]:
    """Of a loaded scenario."""
    paths: dict[Key, Path] = {}
    _mapped(
        scenario,
        paths.setdefault,
        lambda key, text, _: paths.setdefault(key, Path(text)) if is_located(text) else None,
    )
    return paths


def move_paths(scenario: Scenario, places: Mapping[Path, Path]) -> Scenario:
    """A copy with each of its `named_paths` in a new place."""
    return _mapped(scenario, lambda _, path: places[path], lambda _, text, __: places.get(Path(text)))


def is_argument(key: Key) -> bool:
    """Whether one of the `named_paths` is among a plug-in's arguments."""
    return key[0] == "policies" and len(key) > 2


def _mapped(scenario: Scenario, change: Change, change_argument: ChangeArgument) -> Scenario:
    def visit(value: Any, key: Key) -> Any:
        if isinstance(value, Path):
            return change(key, value)
        if isinstance(value, tuple):
            return tuple(visit(item, (*key, index)) for index, item in enumerate(value))
        if isinstance(value, BaseModel):
            new = {name: visit(old, (*key, name)) for name, old in value}
            return value.model_copy(update={name: new[name] for name, old in value if new[name] != old})
        if key[0] == "policies" and not is_object(value):
            policy, rule = split_rule(value)
            return with_rule(visit_policy(policy, key), rule)
        return value

    def visit_policy(policy: str, key: Key) -> str:
        if policy in POLICY_NAMES:
            return policy
        if plugin := split_plugin(policy):
            return visit_plugin(change(key, Path(plugin[0])), plugin[1], key)
        folder = change(key, Path(policy))
        # The slash keeps the end of a folder's name from being read as a rule.
        return policy if folder == Path(policy) else f"{folder}{'/' * bool(split_rule(str(folder))[1])}"

    def visit_plugin(file: Path, call: str, key: Key) -> str:
        numbers = count()

        def visit_argument(text: str) -> str:
            path = change_argument((*key, next(numbers)), text, file)
            # A plug-in may append a name to "folder/".
            return text if path is None else f"{path}{'/' * text.endswith('/')}"

        return f"{file}:{map_strings(call, visit_argument)}"

    return visit(scenario, ())


def _is_word(text: str, plugin: Path) -> bool:
    """`mode="train"` stays as it is beside a folder of that name, if the plug-in's code knows the word."""
    plain = not any(mark in text for mark in "./\\")
    return plain and any(f"{quote}{text}{quote}".encode() in plugin.read_bytes() for quote in "'\"")
