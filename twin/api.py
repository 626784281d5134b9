"""Runs, evaluations and sweeps. The commands are these functions, and nothing more."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from twin.channel.data import open_data
from twin.errors import InputError
from twin.runner.plan import (
    Kind,
    PlannedSetting,
    Study,
    ignored_keys,
    plan_evaluation,
    plan_grid,
    plan_setting,
)
from twin.scenario.load import load_scenario
from twin.scenario.schema import Scenario

if TYPE_CHECKING:
    from twin.results.read import Results

Source = str | Path | Scenario


class Options(TypedDict, total=False):
    """The keyword arguments that `run`, `evaluate` and `sweep` share. All are optional."""

    policies: Sequence[str | Path | type] | None
    """Names, checkpoint folders, `file.py:Class` or imported classes, in place of the scenario's."""
    overrides: Mapping[str, object] | None
    """Values by dotted key, as with `--set`."""
    seed: int | None
    out: str | Path | Literal[True] | None
    """The folder to write; True for a new one under `results/`. Without it nothing is left on disk."""
    overwrite: bool
    """Replace earlier results, or other unfinished work, in `out`."""
    workers: int | None
    """Local processes; by default one for each core."""
    scheduler: str | None
    """The address of a Dask scheduler."""
    per_slot: bool
    """Keep the table `slots`."""
    report: bool
    """Whether a run or a sweep with `out` gets a report; by default it does."""
    progress: Callable[[int, int], None] | None
    """Told how many tasks are finished, and of how many."""


def run(scenario: Source, **options: Unpack[Options]) -> "Results":
    """The closed loop on a scenario: a path, a bundled name or a `Scenario`."""
    loaded = load_scenario(scenario, _overrides(options))
    return _execute("run", [plan_setting(loaded)], options)


def evaluate(source: Source, *, split: str | None = None, **options: Unpack[Options]) -> "Results":
    """The open loop on a scenario, a trace file (by default all of it) or a data set (its test split)."""
    overrides = _overrides(options)
    setting = plan_evaluation(open_data(source, overrides), split, "policies" in overrides)
    return _execute("evaluate", [setting], options)


def sweep(scenario: Source, vary: Mapping[str, Sequence[object]], **options: Unpack[Options]) -> "Results":
    """The closed loop on every combination of the values in `vary`, which are given by dotted key."""
    return _execute("sweep", plan_grid(scenario, _overrides(options), vary), options)


def _overrides(options: Options) -> dict[str, object]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown argument {min(unknown)}; use {', '.join(Options.__annotations__)}")
    given: dict[str, object] = {}
    if policies := options.get("policies"):
        listed = [policies] if isinstance(policies, str | Path | type) else policies
        given["policies"] = [_spec(policy) for policy in listed]
    if options.get("seed") is not None:
        given["seed"] = options["seed"]
    overrides = dict(options.get("overrides") or {})
    if twice := given.keys() & overrides.keys():
        raise InputError(f"--set {min(twice)}: it is also given by its own option; keep one of the two")
    return given | overrides


def _spec(policy: str | Path | type) -> str:
    if not isinstance(policy, type):
        return str(policy)
    # Workers load a class from its file, whose hash is what ties the results to the code.
    file = getattr(sys.modules.get(policy.__module__), "__file__", None)
    if file is None or policy.__module__ == "__main__" or policy.__qualname__ != policy.__name__:
        raise InputError(f"policy {policy.__name__}: put the class at the top level of a file, and import it")
    return f"{file}:{policy.__name__}"


def _execute(kind: Kind, settings: list[PlannedSetting], options: Options) -> "Results":
    # Everything before this point works without NumPy, so that a mistake is reported at once.
    from twin.mobility.traffic import check_traffic
    from twin.runner.execute import execute

    for setting in settings:
        check_traffic(setting.scenario)
    for key, reason in ignored_keys(options.get("overrides") or {}, settings):
        logging.getLogger(__name__).warning("%s has no effect, because %s", key, reason)
    out = options.get("out")
    report = out is not None and kind != "evaluate" and options.get("report", True)
    return execute(
        Study(kind, settings[0].scenario.name, settings, options.get("per_slot", False), report),
        None if out is None or out is True else Path(out),
        keep=out is not None,
        workers=options.get("workers"),
        scheduler=options.get("scheduler"),
        overwrite=options.get("overwrite", False),
        progress=options.get("progress"),
    )
