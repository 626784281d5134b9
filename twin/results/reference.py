"""The reference: the policy that paired differences are taken from."""

from collections.abc import Mapping, Sequence
from typing import Any

from twin.metrics.estimates import Estimates
from twin.metrics.figures import Sums
from twin.metrics.pool import PAIRED, REFERENCE, as_difference

Policies = Mapping[str, dict[str, Any]]
"""One setting's, as in `summary.json`."""


def default_reference(settings: Sequence[Policies]) -> str:
    """Persistence or, without it, the best realisable policy of the first setting that has one."""
    if any(REFERENCE in policies for policies in settings):
        return REFERENCE
    for policies in settings:
        ranks = {
            key: (-(own["continuity"] or 0), own["beam_loss_db"])
            for key, own in policies.items()
            if not own["idealised"] and own["beam_loss_db"] is not None
        }
        if ranks and len(policies) > 1:
            return min(ranks, key=ranks.__getitem__)
    return REFERENCE


def pair_scene(policies: Policies, scene: str, reference: str, sums: Sums | None, slot_s: float) -> None:
    """Gives a scene the differences from `reference`, beside those from persistence that it always has.

    Over all scenes, every pair is stored already. Without `sums`, only persistence's own has an interval.
    """
    keys, figures = list(policies), [policy["by_scene"][scene] for policy in policies.values()]
    for own in figures:
        own["versus"] = {other: paired for other, paired in own["versus"].items() if other == REFERENCE}
    if reference == REFERENCE or reference not in keys:
        return
    base = keys.index(reference)
    names = [name for name in PAIRED if name in figures[base]]
    pooled = None if sums is None else Estimates(sums, slot_s, closed_loop=True)
    estimates = {name: pooled.versus(name, base) for name in names} if pooled else {}
    for index, (key, own) in enumerate(zip(keys, figures, strict=True)):
        if index == base:
            continue
        paired: dict[str, Any] = own["versus"].setdefault(reference, {})
        for name in names:
            if own[name] is None or figures[base][name] is None:
                paired[name] = {"difference": None, "ci95": None}
            elif estimates:
                paired[name] = as_difference(name, estimates[name][index])
            else:
                back = key == REFERENCE and figures[base]["versus"][key].get(name, {}).get("ci95")
                interval = [-back[1], -back[0]] if back else None
                paired[name] = {"difference": own[name] - figures[base][name], "ci95": interval}
