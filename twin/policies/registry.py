"""The table of policies. Resolving a name is light: a policy's code is imported only when it is built."""

import hashlib
import pkgutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from twin.errors import InputError
from twin.policies import plugin
from twin.scenario.schema import Scenario

if TYPE_CHECKING:
    from twin.policies.interface import Policy, Setup

SoundingKind = Literal["none", "sweep", "burst", "pilots"]


@dataclass(frozen=True)
class PolicyEntry:
    """A policy that a run can build."""

    spec: str
    """As the user wrote it."""
    key: str
    """Its name in result files; unique in a run."""
    label: str
    description: str
    target: str
    """`module:Class`, or for a plug-in the class alone."""
    sounding: SoundingKind = "pilots"
    idealised: bool = False
    """No real base station could do this."""
    reads_context: bool = True
    reads_pilots: bool = False
    """Whether it may ask for raw pilots, which are dear to keep."""
    source: Literal["code", "shipped", "checkpoint", "plugin"] = "code"
    sha256: str | None = None
    """Of the weights, or of the plug-in's source."""
    path: Path | None = None
    """The user's file or folder, which a remote worker needs."""

    def build(self, setup: "Setup") -> "Policy":
        if self.source == "plugin":
            assert self.path is not None
            return plugin.build(self.spec, self.path, self.target, setup)
        policy = pkgutil.resolve_name(self.target)
        if self.source == "code":
            return policy(setup)
        from twin.policies.checkpoints import SHIPPED

        return policy(setup, self.path or SHIPPED)


def _baseline(
    key: str, label: str, description: str, sounding: SoundingKind, idealised: bool = False
) -> PolicyEntry:
    target = "twin.policies.baselines:Persistence"
    return PolicyEntry(key, key, label, description, target, sounding, idealised, reads_context=False)


def _bound(key: str, label: str, description: str) -> PolicyEntry:
    """Not a method: the engine serves it from the true channel, and it sounds nothing."""
    return PolicyEntry(key, key, label, description, "", "none", idealised=True, reads_context=False)


_LEARNED = "twin.policies.learned:LearnedPolicy"

BUILT_IN: dict[str, PolicyEntry] = {
    entry.key: entry
    for entry in (
        _bound("oracle", "Oracle", "The true best beam of the slot itself"),
        _bound("genie", "Genie", "The slot's best beam with fading averaged out"),
        _baseline("exhaustive", "Exhaustive sweep", "Every beam in turn, for each UE", "sweep", True),
        _baseline("ssb", "SSB sweep", "NR's cell-wide sweep, every 20 ms", "burst"),
        _baseline("persistence", "Persistence", "The strongest beam in the latest pilots", "pilots"),
        PolicyEntry(
            "tracker",
            "tracker",
            "Tracker",
            "Kalman tracking of the angle in LOS, power averaging in NLOS",
            "twin.policies.tracker:Tracker",
        ),
        PolicyEntry(
            "cat-moeformer", "cat-moeformer", "CAT-MoEformer", "The shipped model", _LEARNED, source="shipped"
        ),
        PolicyEntry(
            "cat-moeformer-adaptive",
            "cat-moeformer-adaptive",
            "CAT-MoEformer, adaptive",
            "The shipped model, deciding for each UE when and where to sound",
            "twin.policies.adaptive:AdaptivePolicy",
            source="shipped",
        ),
    )
}


def resolve(specs: Iterable[str], scenario: Scenario | None = None) -> list[PolicyEntry]:
    """Entries for names, checkpoint folders and `file.py:Class`, in order and without repeats.

    Given the scenario, `exhaustive` counts as idealised only if it has no delay.
    """
    unique: dict[tuple[str, str | None], PolicyEntry] = {}
    for entry in map(_resolve_one, specs):
        if entry.sounding == "sweep" and scenario is not None:
            entry = replace(entry, idealised=scenario.exhaustive.delay_ms == 0)
        unique.setdefault((entry.key, entry.sha256), entry)
    uses = Counter(key for key, _ in unique)
    return [
        _tagged(entry) if entry.path and (uses[entry.key] > 1 or entry.key in BUILT_IN) else entry
        for entry in unique.values()
    ]


def _tagged(entry: PolicyEntry) -> PolicyEntry:
    """Tell namesakes apart by content, which depends on neither their order nor the machine."""
    tag = str(entry.sha256)[:8]
    return replace(entry, key=f"{entry.key}-{tag}", label=f"{entry.label} {tag}")


def _resolve_one(spec: str) -> PolicyEntry:
    if spec in BUILT_IN:
        entry = BUILT_IN[spec]
        return _with_weights(entry) if entry.source == "shipped" else entry
    # The last colon, since a Windows path has one of its own.
    file, _, name = spec.rpartition(":")
    if file.lower().endswith(".py"):
        path = Path(file).expanduser()
        source = plugin.read(spec, path)
        description = plugin.describe(spec, source, name)
        sha256 = hashlib.sha256(source).hexdigest()
        return PolicyEntry(
            spec, name, name, description, name, reads_pilots=True, source="plugin", sha256=sha256, path=path
        )
    if spec.lower().endswith(".py"):
        raise InputError(f"policy {spec}: name the class too, as in {spec}:MyPolicy")
    folder = Path(spec).expanduser()
    if spec and folder.is_dir():
        name = folder.resolve().name
        return _with_weights(
            PolicyEntry(spec, name, name, "A checkpoint", _LEARNED, source="checkpoint", path=folder)
        )
    guess = "".join(f" (did you mean {near}?)" for near in get_close_matches(spec.lower(), BUILT_IN, n=1))
    raise InputError(
        f"policy {spec!r} is unknown{guess}; use one of {', '.join(BUILT_IN)}, "
        "a checkpoint folder, or file.py:Class"
    )


def _with_weights(entry: PolicyEntry) -> PolicyEntry:
    from twin.policies.checkpoints import SHIPPED, describe

    info = describe(entry.path or SHIPPED)
    label = f"{info.label} [{entry.key}]" if entry.path else entry.label.replace("CAT-MoEformer", info.label)
    return replace(
        entry, label=label, sha256=info.sha256, reads_pilots=info.config.architecture.input == "pilots"
    )
