"""The simulator and its Python API. Names are imported on first use, so that `import twin` is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twin.api import evaluate, run, sweep
    from twin.errors import InputError
    from twin.policies.interface import Decision, Observation, Policy, Setup
    from twin.results.read import Results, open_results
    from twin.scenario.load import load_scenario
    from twin.scenario.schema import Scenario
    from twin.study.errors import StudyError

_HOMES = {
    **dict.fromkeys(("evaluate", "run", "sweep"), "api"),
    **dict.fromkeys(("Decision", "Observation", "Policy", "Setup"), "policies.interface"),
    **dict.fromkeys(("Results", "open_results"), "results.read"),
    **dict.fromkeys(("Scenario", "load_scenario"), "scenario.load"),
    "InputError": "errors",
    "StudyError": "study.errors",
}

__all__ = [
    "Decision",
    "InputError",
    "Observation",
    "Policy",
    "Results",
    "Scenario",
    "Setup",
    "StudyError",
    "evaluate",
    "load_scenario",
    "open_results",
    "run",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"twin.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'twin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
