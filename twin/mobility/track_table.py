"""Tracks in a table: SUMO's CSV and Parquet, or plain rows of time, id, x and y."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.files.rows import Rows, Texts
from twin.files.tables import TableFile
from twin.mobility.samples import MAX_FILE_BYTES, Samples, is_pedestrian

_NAMES = {
    "time": ("time_s", "time", "timestep_time", "t", "t_s", "timestamp", "time_sec", "time_seconds"),
    "id": ("id", "ue", "ue_id", "track", "track_id", "name", "vehicle"),
    "x": ("x_m", "x"),
    "y": ("y_m", "y"),
    "lon": ("lon", "longitude", "lng", "long", "lon_deg", "longitude_deg"),
    "lat": ("lat", "latitude", "lat_deg", "latitude_deg"),
    "speed": ("speed_mps", "speed_m_s", "speed"),
    "type": ("type", "kind"),
    "lane": ("lane",),
    "edge": ("edge",),
}
_PREFIXES = ("", "vehicle_", "person_")
"""SUMO puts the element's tag before each attribute, and xml2csv gives persons columns of their own."""


@dataclass(frozen=True)
class _Group:
    """The columns that describe one mover in a row."""

    column: dict[str, str]
    axes: tuple[str, str]
    persons: bool


def read_track_table(path: Path, samples: Samples, prefer_degrees: bool) -> None:
    needs = "time in seconds, id, and x and y in metres or lon and lat"
    table = TableFile(path, MAX_FILE_BYTES, lambda names: bool(_groups(names, prefer_degrees)), needs)
    groups = _groups(table.columns, prefer_degrees)
    for role in ("time", "x", "y", "lon", "lat"):
        if len(rivals := [name for name in _NAMES[role] if name in table.columns]) > 1:
            raise InputError(
                f"{path}: both {rivals[0]} and {rivals[1]} could be the {role}; remove or rename one"
            )
    samples.named_degrees = groups[0].axes[0] == "lon"
    numbers = {group.column.get(role) for group in groups for role in ("time", *group.axes, "speed")}
    texts = {group.column.get(role) for group in groups for role in ("id", "type", "lane", "edge")}
    for rows in table.batches(sorted(filter(None, numbers | texts))):
        for group in groups:
            _add(table, rows, group, samples)


def _groups(names: list[str], prefer_degrees: bool) -> list[_Group]:
    groups = []
    for prefix in _PREFIXES:
        column = {}
        for role, spellings in _NAMES.items():
            candidates = [prefix + name for name in spellings] if role != "time" else list(spellings)
            if not prefix and role in ("id", "type"):
                candidates += [f"{tag}{role}" for tag in _PREFIXES]
            if found := [name for name in candidates if name in names]:
                column[role] = found[0]
        pairs = [axes for axes in (("x", "y"), ("lon", "lat")) if {"time", "id", *axes} <= column.keys()]
        if pairs:
            groups.append(_Group(column, pairs[-1 if prefer_degrees else 0], column["id"] == "person_id"))
    return groups


def _add(table: TableFile, rows: Rows, group: _Group, samples: Samples) -> None:
    blank = Texts([""], np.zeros(len(rows.line), int))
    ids, types, lanes, edges = (
        rows.texts(group.column[role]) if role in group.column else blank
        for role in ("id", "type", "lane", "edge")
    )
    named = ids.where(bool)
    if (nameless := ~named & ~np.isnan(rows.numbers(group.column[group.axes[0]]))).any():
        raise table.error(
            rows.line[nameless][0], f"{group.column['id']} is empty; fill it in or drop the row"
        )
    time_s, x, y = (rows.only(named).finite(group.column[role]) for role in ("time", *group.axes))
    # SUMO's own CSV has persons in the vehicles' columns, on an edge where vehicles are on a lane.
    on_foot = edges.where(bool) & ~lanes.where(bool) & any(lanes.values)
    person = types.where(is_pedestrian) | on_foot | group.persons
    _, first, inverse = np.unique((2 * ids.index + person)[named], return_index=True, return_inverse=True)
    numbers = [
        samples.mover(ids.values[ids.index[row]], bool(person[row]), types.values[types.index[row]])
        for row in np.flatnonzero(named)[first]
    ]
    speed_mps = rows.numbers(group.column["speed"])[named] if "speed" in group.column else np.nan
    samples.add(time_s, np.column_stack([x, y]), speed_mps, np.array(numbers, int)[inverse])
