"""The names in a result folder."""

from pathlib import Path

FORMAT = 1
SUMMARY = "summary.json"
SCENARIO = "scenario.yaml"
CURVES = "curves.json"
TRANSITIONS = "transitions.graphml"
REPLAY = "replay.zip"
UNFINISHED = "unfinished"

EVENT_TABLES = ("handovers", "failures", "outages")
STUDY_TABLES = ("summary", "scenes", "drops")

NAMES = (
    *(SUMMARY, SCENARIO, CURVES, TRANSITIONS, REPLAY, "settings", "slots.parquet", "report.html", "figures"),
    *(f"{table}.{suffix}" for table in (*EVENT_TABLES, *STUDY_TABLES) for suffix in ("csv", "parquet")),
)
"""Everything that twin may have put at the top of a result folder. The rest is the user's."""


def setting_folder(folder: Path, kind: str, index: int) -> Path:
    """Where one setting's files are. A run or an evaluation has only one setting."""
    return folder / "settings" / str(index) if kind == "sweep" else folder
