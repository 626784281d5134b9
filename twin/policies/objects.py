"""Classes, instances and factories of the caller's program as policies."""

import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped, unused-ignore]

from twin.errors import InputError
from twin.policies.interface import Policy, Setup
from twin.policies.plugin.faults import building, explain, is_users_file
from twin.policies.registry import BUILT_IN
from twin.scenario.handover import split_rule


class PolicyObject:
    """Keeps a snapshot in memory, from which every drop gets its own copy, in whichever process it runs."""

    def __init__(self, spec: str, given: object) -> None:
        is_policy = issubclass(given, Policy) if isinstance(given, type) else isinstance(given, Policy)
        if not is_policy and (isinstance(given, type) or not callable(given)):
            raise InputError(
                f"policy {spec}: give a subclass of twin.Policy, an instance of one, "
                "or a function that takes the setup and returns one"
            )
        self._spec, self._snapshot, self._original = spec, b"", None
        self.obstacle = ""
        """Why it cannot be copied, and so must stay in this process."""
        for travel in (_users_modules_by_value, nullcontext):
            try:
                with travel():
                    self._snapshot = _snapshot(given)
                return
            except Exception as error:
                problem = explain(error)
        self._original, self.obstacle = given, f"policy {spec} cannot be copied ({problem})"
        if isinstance(given, Policy):
            raise InputError(
                f"{self.obstacle}, and each drop needs its own; "
                "give a function that takes the setup and returns a new one"
            )

    def __call__(self, setup: Setup) -> Policy:
        with building(self._spec):
            given: Any = cloudpickle.loads(self._snapshot) if self._snapshot else self._original
            policy = given if isinstance(given, Policy) else given(setup)
        if not isinstance(policy, Policy):
            raise InputError(f"policy {self._spec}: returned {type(policy).__name__}; return a twin.Policy")
        if self.obstacle and vars(policy).setdefault("_twin_drop", mark := object()) is not mark:
            raise InputError(
                f"{self.obstacle}, and returned one policy twice; return a new one for each drop"
            )
        if policy is given or getattr(policy, "setup", None) is None:
            vars(policy)["setup"] = setup
        return policy


def name_policies(policies: Sequence[object]) -> tuple[list[str], dict[str, PolicyObject]]:
    """A scenario's `policies`, and the objects that some of them stand for. A dict names its values."""
    pairs = [
        pair for item in policies for pair in (item.items() if isinstance(item, Mapping) else [(None, item)])
    ]
    taken = {*BUILT_IN, *(name for name, _ in pairs)}
    specs, objects = [], {}
    for name, policy in pairs:
        if isinstance(policy, str | Path):
            if name not in (None, policy):
                raise InputError(f"policy {policy}: only an object can be renamed; list it outside the dict")
            specs.append(str(policy))
        elif name is None and (file := _own_file(policy)):
            specs.append(f"{file}:{_usual_name(policy)}")
        else:
            if name is None:
                usual = _usual_name(policy)
                name = next(
                    free for n in count(1) if (free := f"{usual}-{n}" if n > 1 else usual) not in taken
                )
                taken.add(name)
            spec = f"<{name}>"
            if not isinstance(name, str) or not name.strip() or not name.isprintable():
                raise InputError(f"policy {name!r}: a name must be a line of text")
            if split_rule(name)[0] in BUILT_IN or spec in objects:
                raise InputError(f"policy {name}: the name is taken; choose another")
            specs.append(spec)
            objects[spec] = PolicyObject(spec, policy)
    return specs, objects


def _usual_name(policy: object) -> str:
    if isinstance(policy, partial):
        return _usual_name(policy.func)
    return str(getattr(policy, "__name__", type(policy).__name__)).strip("<>")


def _own_file(policy: object) -> str | None:
    """A class that its file defines unaided is a plug-in, whose hash ties the results to the code."""
    if not isinstance(policy, type) or policy.__module__ == "__main__":
        return None
    module = sys.modules.get(policy.__module__)
    file = getattr(module, "__file__", None) or ""
    if getattr(module, policy.__name__, None) is not policy or not file.endswith(".py"):
        return None
    return None if re.search(rb"from +\.\.", Path(file).read_bytes()) else file


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """cloudpickle would find a notebook's class again by an id, and load into the user's original."""
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            make, (*arguments, _, extra), *state = reduced
            return make, (*arguments, None, extra), *state
        return reduced


def _snapshot(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    """Their code and globals travel as they are now: a worker may lack the files, or read newer ones."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if is_users_file(getattr(module, "__dict__", {}).get("__file__") or "")
        and module.__name__ == name
        and name not in registered
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
