"""An override of a site wins over whatever said the same thing in another way."""

import math
from typing import Any

from pydantic import ValidationError

from twin.scenario.geography import LocalPlane
from twin.scenario.schema import Scenario
from twin.scenario.sites import RIVAL_KEYS
from twin.scenario.yaml_text import Key

MOVED_M = 10_000
"""A first site that is moved farther takes the origin along."""


def layout_of(data: dict[str, Any]) -> Scenario | None:
    """A scenario with only these sites and their origin; None if they are wrong, which is reported later."""
    traffic = data.get("traffic")
    origin = traffic.get("origin_lon_lat") if isinstance(traffic, dict) else None
    try:
        return Scenario.model_validate(
            {"sites": data.get("sites"), "traffic": {"ues": 0, "origin_lon_lat": origin}}
        )
    except ValidationError:
        return None


def without_rivals(data: dict[str, Any], before: Scenario | None, keys: list[Key]) -> dict[str, Any]:
    """Makes way for overrides of `keys`. A site that is given only `x_m` keeps the `y_m` that it had."""
    if before is None:
        return data
    sites = []
    for number, (given, site) in enumerate(zip(data["sites"], before.sites, strict=True)):
        names = {key[2] for key in keys if key[1] == number and len(key) > 2}
        for first, second in RIVAL_KEYS:
            if names & {*first, *second}:
                kept, dropped = (first, second) if names & set(first) else (second, first)
                given = {key: value for key, value in given.items() if key not in dropped}
                given |= {key: getattr(site, key) for key in kept}
        sites.append(given)
    return data | {"sites": sites}


def kept_origin(before: Scenario | None, after: Scenario) -> tuple[float, float] | None:
    """The origin from before the overrides, so that moving a site moves neither roads nor the channel."""
    old, new = before and before.traffic.origin_lon_lat, after.traffic.origin_lon_lat
    if old and old != new and (new is None or math.hypot(*LocalPlane(*old).metres(*new)) < MOVED_M):
        return old
    return None
