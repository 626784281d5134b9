"""The outages, cell handovers and failures of the replay's UEs, in words, from the event tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from twin.report.events import table_batches
from twin.results.read import Setting

_WORDS = {
    **{key: key.upper() for key in ("a3", "cho", "ltm")},
    "max_count": "too many failure instances",
    "own": "the policy's choice",
    "t310": "T310 ran out",
    "t310_running": "T310 was running",
    "t311": "T311 ran out",
    "target_below_qout": "target below Qout",
}
_LOSS_COLUMNS = {"beam_choice": "beam_loss_db", "blockage": "blockage_db", "interference": "interference_db"}


@dataclass(frozen=True)
class Event:
    kind: str
    """`outage`, `handover` or `failure`."""
    slot: int
    end: int
    """The first slot after it."""
    title: str
    detail: str
    cause: str = ""
    """Of an outage."""
    cells: tuple[int, ...] = ()
    """Those that the UE left and went to."""


def in_words(key: str) -> str:
    """A cause or a failure, as a table has it."""
    words = _WORDS.get(key, key.replace("_", " "))
    return words[:1].upper() + words[1:]


def ue_events(
    setting: Setting, ues: Sequence[int], policies: Sequence[str], last_slots: Sequence[int]
) -> list[list[list[Event]]]:
    """[ue][policy] those of drop 0 that began by each UE's last slot, in order of time."""
    slot_s, places = setting.scenario.slot_s, {ue: place for place, ue in enumerate(ues)}
    found: list[list[list[Event]]] = [[[] for _ in policies] for _ in ues]
    for table, describe in (("handovers", _handover), ("failures", _failure), ("outages", _outage)):
        for row in _rows(setting, table, ues, (max(last_slots) + 0.5) * slot_s):
            event, place = describe(row, slot_s), places[row["ue"]]
            if event.slot <= last_slots[place]:
                found[place][policies.index(row["policy"])].append(event)
    return [[sorted(events, key=lambda event: event.slot) for events in own] for own in found]


def _rows(setting: Setting, table: str, ues: Sequence[int], until_s: float) -> Iterator[dict[str, Any]]:
    wanted = (pc.field("drop") == 0) & pc.field("ue").isin(ues) & (pc.field("time_s") < until_s)
    if table == "handovers":
        wanted &= pc.field("kind") == "cell"
    for rows in takewhile(_has_first_drop, table_batches(setting, table)):
        yield from rows.filter(wanted).to_pylist()


def _has_first_drop(rows: pa.Table) -> bool:
    return rows["drop"][0].as_py() == 0


def _outage(row: dict[str, Any], slot_s: float) -> Event:
    slot, cause = round(row["time_s"] / slot_s), in_words(row["cause"])
    title = f"Outage of {'at least ' * row['open']}{_milliseconds(row['duration_s'])}"
    loss_db = row.get(_LOSS_COLUMNS.get(row["cause"], ""))
    detail = cause if loss_db is None else f"{cause}, {loss_db:.1f} dB"
    return Event("outage", slot, slot + round(row["duration_s"] / slot_s), title, detail, cause)


def _handover(row: dict[str, Any], slot_s: float) -> Event:
    title = f"Handover, cell {row['from_cell']} to {row['to_cell']}"
    return _procedure("handover", row, slot_s, title, ["ping-pong"] if row["ping_pong"] else [])


def _failure(row: dict[str, Any], slot_s: float) -> Event:
    remarks = [f"resumed in cell {row['to_cell']}"] * (row["to_cell"] not in (None, -1, row["from_cell"]))
    if kind := row.get("mobility_failure"):
        remarks.append(f"{kind.replace('_', '-')} handover")
    title = f"{in_words(row['kind'])} in cell {row['from_cell']}"
    return _procedure("failure", row, slot_s, title, remarks)


def _procedure(kind: str, row: dict[str, Any], slot_s: float, title: str, remarks: list[str]) -> Event:
    details = [in_words(row["cause"])]
    if row["outcome"] == "failed":
        details.append(f"failed: {_WORDS.get(row['failure'], row['failure'].replace('_', ' '))}")
    elif row["outcome"] == "open":
        details.append("unfinished")
    if row["interruption_s"]:
        details.append(f"{_milliseconds(row['interruption_s'])} interrupted")
    cells = tuple({cell: None for cell in (row["from_cell"], row["to_cell"]) if cell not in (None, -1)})
    slot, end = round(row["time_s"] / slot_s), round(row["end_s"] / slot_s) + 1
    return Event(kind, slot, end, title, ", ".join(details + remarks), cells=cells * (len(cells) > 1))


def _milliseconds(duration_s: float) -> str:
    return f"{1e3 * duration_s:,.6g} ms"
