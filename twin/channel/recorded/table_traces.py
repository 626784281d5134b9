"""Traces in CSV and Parquet: a row for each slot, with `track`, `beam_0`, `beam_1` and so on."""

import re
from pathlib import Path

import numpy as np

from twin.channel.recorded import checks
from twin.channel.recorded.arrays import MAX_TRACE_BYTES
from twin.channel.recorded.trace import Trace
from twin.errors import InputError
from twin.files.rows import Rows
from twin.files.tables import TableFile

_BEAM = re.compile(r"beam_?(\d+)")
_CLOCKS = ("slot", "time_s", "time")
_LOS = {"1": 1, "1.0": 1, "true": 1, "los": 1, "0": 0, "0.0": 0, "false": 0, "nlos": 0}


def read_table_traces(path: Path) -> list[Trace]:
    needs = "track and linear powers beam_0, beam_1, ..."
    table = TableFile(
        path, MAX_TRACE_BYTES, lambda names: "track" in names and any(map(_BEAM.fullmatch, names)), needs
    )
    names, columns = _read_columns(table)
    power, los, speed_mps = columns["power"], columns.get("los"), columns.get("speed_mps")
    checks.check_linear(path, "a beam's power", power)
    checks.check_not_positive_db(path, "a beam's power", power)
    checks.check_labels(path, los, speed_mps)
    runs = _runs(table, columns)
    slot_s = _slot_s(path, columns, runs)

    traces, seen = [], [0] * len(names)
    for rows in sorted(runs, key=lambda rows: _natural(names[columns["track"][rows[0]]])):
        track = columns["track"][rows[0]]
        seen[track] += 1
        traces.append(
            Trace(
                name=names[track] if seen[track] == 1 else f"{names[track]}#{seen[track]}",
                power=power[rows],
                los=None if los is None else los[rows].astype(bool),
                speed_mps=None if speed_mps is None else speed_mps[rows],
                slot_s=slot_s,
            )
        )
    return traces


def _natural(name: str) -> list[object]:
    """Sorts pass2 before pass10."""
    return [*((len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", name))]


def _beam_columns(table: TableFile) -> list[str]:
    numbered = sorted((int(match[1]), match[0]) for match in map(_BEAM.fullmatch, table.columns) if match)
    for expected, (number, name) in enumerate(numbered):
        if number < expected:
            raise InputError(f"{table.path}: the column {name} appears twice; remove or rename one")
        if number > expected:
            raise InputError(
                f"{table.path}: has no column beam_{expected}; number the beams from 0, without gaps"
            )
    if len(numbered) < 2:
        raise InputError(f"{table.path}: has only one beam; give a column for each of at least two")
    return [name for _, name in numbered]


def _read_columns(table: TableFile) -> tuple[list[str], dict[str, np.ndarray]]:
    """The tracks' names, and whole columns: `line`, `track` as an index, `power`, and the optional ones."""
    beams = _beam_columns(table)
    optional = [name for name in (*_CLOCKS, "speed_mps", "slot_s") if name in table.columns]
    index: dict[str, int] = {}
    parts = []
    for rows in table.batches([*beams, *optional, "track", *({"los"} & set(table.columns))]):
        tracks = rows.texts("track")
        rows.refuse(~tracks.where(bool), "track", "fill it in or drop the row")
        parts.append(
            {
                "line": rows.line,
                "track": np.array([index.setdefault(name, len(index)) for name in tracks.values])[
                    tracks.index
                ],
                "power": np.column_stack([rows.finite(name) for name in beams]),
                **{name: rows.finite(name) for name in optional},
                **({"los": _los(rows)} if "los" in rows else {}),
            }
        )
    if not parts:
        raise InputError(f"{table.path}: has a header and no rows; export it again")
    return list(index), {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _los(rows: Rows) -> np.ndarray:
    words = rows.texts("los")
    los = np.array([_LOS.get(word.lower().replace(",", "."), -1) for word in words.values])[words.index]
    rows.refuse(los < 0, "los", "write 1 or 0")
    return los


def _runs(table: TableFile, columns: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The rows of each unbroken run of slots, in order of time."""
    track, line = columns["track"], columns["line"]
    clock = next((name for name in _CLOCKS if name in columns), None)
    order = np.lexsort([columns[clock] if clock else line, track])
    same_track = np.diff(track[order]) == 0
    if clock is None:
        runs = np.split(order, np.flatnonzero(~same_track) + 1)
        _check_order_is_time(table, runs, track, line)
        return runs
    step = np.diff(columns[clock][order])
    if (twice := np.flatnonzero(same_track & (step == 0))).size:
        second = line[order[twice[0] + 1]]
        raise table.error(second, f"repeats the track and {clock} of an earlier row; remove one of the two")
    usual = np.quantile(step[same_track], 0.5, method="lower") if same_track.any() else 1
    return np.split(order, np.flatnonzero(~same_track | (step > 1.5 * usual)) + 1)


def _check_order_is_time(
    table: TableFile, runs: list[np.ndarray], track: np.ndarray, line: np.ndarray
) -> None:
    """Without a clock, rows must come track by track or slot by slot. Anything else has been shuffled."""
    slot = np.empty(len(track), int)
    for rows in runs:
        slot[rows] = np.arange(len(rows))
    resumed = np.flatnonzero((np.diff(track) != 0) & (slot[1:] > 0))
    if resumed.size and (np.diff(slot) < 0).any():
        raise table.error(
            line[resumed[0] + 1],
            "returns to an earlier track, so the rows may be out of order; add a slot column, "
            "or keep each track's rows together and in order of time",
        )


def _slot_s(path: Path, columns: dict[str, np.ndarray], runs: list[np.ndarray]) -> float | None:
    if "slot_s" in columns:
        return checks.checked_slot_s(path, columns["slot_s"])
    steps = sum(len(rows) - 1 for rows in runs)
    if "time_s" not in columns or not steps:
        return None
    step_s = sum(np.ptp(columns["time_s"][rows]) for rows in runs) / steps
    # Three digits, because measured times jitter.
    return checks.checked_slot_s(path, np.array(float(f"{step_s:.3g}")))
