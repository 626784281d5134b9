"""What `channel.scene` names, in whichever form it comes."""

import hashlib
import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import shapely

from twin.errors import InputError
from twin.files.atomic import write_whole
from twin.files.content import files_hash
from twin.files.inputs import READ_ERRORS, check_size, stamp, unreadable
from twin.scenario.geography import LonLat
from twin.scenario.schema import Scenario
from twin.scenario.tracing import MappedScene, has_footprints, unplaced
from twin.scene.cache import cached, sole_writer
from twin.scene.footprints import MAX_FOOTPRINT_BYTES, MAX_SCENE_M, Footprints, read_footprints
from twin.scene.ground_plan import OPENSTREETMAP, GroundPlan, covered_by
from twin.scene.path_map import map_files, read_path_map
from twin.scene.tracer import Tracer, open_tracer

MAX_MESH_BYTES = 500_000_000
_MAX_XML_BYTES = 50_000_000


@dataclass(frozen=True)
class Place:
    name: str
    source: str | Path | Footprints
    content: str
    """Equal for equal scenes."""
    carrier_hz: float
    ue_height_m: float

    def tracer(self) -> AbstractContextManager[Tracer]:
        source = self.source.triangles_m() if isinstance(self.source, Footprints) else self.source
        return open_tracer(source, self.carrier_hz, self.name)


def place_of(scenario: Scenario, origin_lon_lat: LonLat | None) -> Place:
    """`origin_lon_lat` is that of the traffic."""
    scene, traffic, site = scenario.channel.scene, scenario.traffic, scenario.sites[0]
    assert scene is not None
    source: str | Path | Footprints = scene
    if isinstance(scene, Path) and has_footprints(scene):
        source = read_footprints(
            stamp(scene, MAX_FOOTPRINT_BYTES),
            origin_lon_lat,
            traffic.coordinates == "metres",
            (site.x_m, site.y_m),
            scenario.channel.tracing.building_height_m,
        )
        content = _solids_hash(source)
    elif origin_lon_lat and not traffic.origin_lon_lat:
        raise InputError(unplaced(scene, "the traffic is"))
    else:
        content = (
            " ".join(files_hash(file, []) for file in _files(scene)) if isinstance(scene, Path) else scene
        )
    return Place(str(scene), source, content, scenario.radio.carrier_hz, traffic.ue_height_m)


def ground_plan(scenario: Scenario, origin_lon_lat: LonLat | None) -> GroundPlan | None:
    """None unless the channel is traced, and its buildings are known."""
    if scenario.channel.model != "traced":
        return None
    if scenario.channel.paths:
        return read_path_map(map_files(scenario.channel.paths)[0]).plan
    return plan_of(place_of(scenario, origin_lon_lat))


@lru_cache(maxsize=2)
def plan_of(place: Place) -> GroundPlan:
    if isinstance(place.source, Footprints):
        return place.source.ground_plan(place.ue_height_m)
    file = cached(".json", place.content, place.ue_height_m)
    if not file.exists():
        with sole_writer(file):
            if not file.exists():
                write_whole(file, json.dumps(_survey(place)))
    buildings, bounds_m = json.loads(file.read_bytes())
    credit = OPENSTREETMAP * (place.source in get_args(MappedScene))
    return GroundPlan(shapely.from_wkb(buildings), tuple(bounds_m), credit)


def _survey(place: Place) -> tuple[str, list[float]]:
    with place.tracer() as tracer:
        triangles_m = tracer("triangles_m")
        corners_m, middle_m = triangles_m[..., :2].reshape(-1, 2), triangles_m.mean(axis=1)
        if np.abs(corners_m).max() > MAX_SCENE_M:
            raise InputError(
                f"{place.name}: reaches over {MAX_SCENE_M / 1e3:g} km from its origin; cut it down"
            )
        is_high = middle_m[:, 2] > tracer("ground_m", middle_m[:, :2]) + place.ue_height_m
    buildings = covered_by(shapely.polygons(triangles_m[is_high, :, :2]))
    return buildings.wkb_hex, [*corners_m.min(axis=0), *corners_m.max(axis=0)]


@lru_cache(maxsize=2)
def _solids_hash(footprints: Footprints) -> str:
    solids = [(height_m, area.wkb_hex) for height_m, area in footprints.by_height.items()]
    return hashlib.sha256(json.dumps([solids, footprints.bounds_m]).encode()).hexdigest()


def _files(scene: Path) -> list[Path]:
    """A Mitsuba file, and the meshes that it names."""
    stamp(scene, _MAX_XML_BYTES)
    try:
        root = ElementTree.parse(scene).getroot()
    except (*READ_ERRORS, ElementTree.ParseError) as error:
        raise unreadable(scene, "a Mitsuba scene", error) from error
    if root.find("shape") is None or root.find(".//include") is not None:
        raise InputError(
            f"{scene}: must list its shapes itself, with no <include>; export it as one Mitsuba file"
        )
    meshes = [
        scene.parent / each.get("value", "") for each in root.iterfind(".//shape/string[@name='filename']")
    ]
    check_size(scene, sum(stamp(mesh, MAX_MESH_BYTES).size for mesh in meshes), MAX_MESH_BYTES)
    return [scene, *meshes]
