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

_MODULES = ("errors", "study.errors", "scenario.load", "policies.interface", "api", "results.read")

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
    if name in __all__:
        for module in map(import_module, (f"twin.{module}" for module in _MODULES)):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'twin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
