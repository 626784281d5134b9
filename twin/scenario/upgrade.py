"""Scenarios of an earlier format, as today's."""

import json
from pathlib import Path
from typing import Any

FORMAT = 2
KEPT_DEFAULTS = (
    "this scenario was saved by twin 0.1.0, and runs with that release's defaults, such as link.truth: "
    "instant; for today's, delete format, context, adaptive, exhaustive, procedures and radio.noise_dbm "
    "from its file"
)
_FEWEST_SAVED_KEYS = 60
"""twin 0.1.0 saved over 90. A copy from which some were deleted still counts as saved."""
_FORMER = {
    "link": {"truth": "instant", "burst_ms": 0},
    # A window is rounded up to a slot, whatever its length.
    "procedures": {
        "beam_failure": {"window_ms": 1},
        "handover": {"t304_ms": 0},
        "measurement": {"ideal": True},
    },
}
"""What twin 0.1.0 did, where it had no key to say so."""


def is_saved(data: dict[str, Any]) -> bool:
    """Whether twin wrote these settings, spelling out every key, and not a person."""
    return "format" in data and _key_count(data) >= _FEWEST_SAVED_KEYS


def is_of_first_release(saved: dict[str, Any]) -> bool:
    """Once upgraded, it shows in the former reading, and in lacking other keys of format 2."""
    return saved["format"] == 1 or (
        "sites_file" not in saved and _filled(saved, _FORMER) == saved and saved["link"]["burst_ms"] == 0
    )


def upgraded(given: object) -> object:
    """Every key of format 1 is one of format 2, and keeps its value, a former default too.

    A saved scenario says what was run, so the keys that came later must not take today's defaults in it.
    """
    if not isinstance(given, dict) or given.get("format") != 1:
        return given
    if is_saved(given):
        given, traffic = _filled(given, _FORMER), given.get("traffic")
        if isinstance(traffic, dict) and (traffic.get("file") or traffic.get("kind") == "streets"):
            given = _filled(given, {"traffic": {"radius_m": 1e6}})
    return given | {"format": FORMAT}


def _key_count(data: object) -> int:
    return sum(map(_key_count, data.values())) if isinstance(data, dict) else 1


def _filled(given: Any, former: Any) -> Any:
    if isinstance(given, dict) and isinstance(former, dict):
        return given | {key: _filled(given.get(key), value) for key, value in former.items()}
    return former if given is None else given


def with_its_trace(data: dict[str, Any], path: Path) -> dict[str, Any]:
    """In format 1, an evaluation's scenario does not name its trace. The summary beside it does."""
    if data.get("format") != 1 or path.name != "scenario.yaml":
        return data
    try:
        source = json.loads(path.with_name("summary.json").read_bytes())["provenance"]["source"]
        return {"recorded": {"source": source["path"], "split": source["split"]}} | data
    except (OSError, ValueError, LookupError, TypeError):  # Not in a result folder, or not that of a trace.
        return data
