"""Scenarios of an earlier format, as today's."""

import json
from pathlib import Path
from typing import Any

FORMAT = 2


def upgraded(given: object) -> object:
    """Every key of format 1 is one of format 2, and keeps its value: a stored scenario says what was run.

    That holds for defaults that have changed since, too. Each is still a valid setting.
    """
    return given | {"format": FORMAT} if isinstance(given, dict) and given.get("format") == 1 else given


def with_its_trace(data: dict[str, Any], path: Path) -> dict[str, Any]:
    """In format 1, an evaluation's scenario does not name its trace. The summary beside it does."""
    if data.get("format") != 1 or path.name != "scenario.yaml":
        return data
    try:
        source = json.loads(path.with_name("summary.json").read_bytes())["provenance"]["source"]
        return {"recorded": {"source": source["path"], "split": source["split"]}} | data
    except (OSError, ValueError, LookupError, TypeError):  # Not in a result folder, or not that of a trace.
        return data
