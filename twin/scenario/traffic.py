"""Settings of the traffic."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from twin.scenario.base import Settings
from twin.scenario.track_file import TrackColumns, TrackUnits

MAX_UES = 2000
"""Most UEs present at a time."""
_USUAL_SPEED_KMH = {"scatter": (0.0, 120.0), "streets": (30.0, 50.0), "uniform": (30.0, 30.0)}


def _span(low: float, high: float, kind: Any = float) -> list[Any]:
    """The checks of a setting that is `[lowest, highest]` or one number."""
    number = Annotated[kind, Field(ge=low, le=high)]

    def rising(value: tuple[float, float]) -> tuple[float, float]:
        if not low <= value[0] <= value[1] <= high:
            raise ValueError(f"give one number or [lowest, highest], from {low:g} to {high:g}")
        return value

    def pair(value: object) -> object:
        return value if isinstance(value, list | tuple) else (value, value)

    return [
        AfterValidator(rising),
        BeforeValidator(pair, json_schema_input_type=number | tuple[number, number]),
    ]


SpeedSpan = Annotated[tuple[float, float], *_span(0, 500)]
DistanceSpan = Annotated[tuple[float, float], *_span(0, 5000)]
AngleSpan = Annotated[tuple[float, float], *_span(-180, 180)]
WaitSpan = Annotated[tuple[float, float], *_span(0, 600)]
FloorSpan = Annotated[tuple[int, int], *_span(1, 8, int)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]


class BlockerSettings(Settings):
    """Generated movers that carry no UE. They matter only with `channel.blockage`."""

    cars: int = Field(0, ge=0, le=2000)
    """Cars without a UE, present at a time."""
    trucks: int = Field(0, ge=0, le=2000)
    """Trucks present at a time. On a highway they keep to the outer lanes."""
    pedestrians: int = Field(0, ge=0, le=2000)
    """Pedestrians without a UE, present at a time. Not on a highway."""


class HighwaySettings(Settings):
    """A straight road along the x axis, with right-hand traffic."""

    length_m: float = Field(175.0, ge=20, le=100_000)
    """Length of the road, centred on x = 0."""
    offset_m: float = Field(40.0, ge=-5000, le=5000)
    """The y of the road's southern edge."""
    lanes: int = Field(6, ge=1, le=16)
    """Lanes of both directions together. The southern half leads east."""
    lane_width_m: float = Field(3.5, ge=2, le=50)
    """Width of a lane."""


class ScatterSettings(Settings):
    """Short straight tracks around the first site: the paper's Table I."""

    distance_m: DistanceSpan = (30.0, 100.0)
    """Ground distance from the mast at the start of a track, drawn uniformly."""
    azimuth_deg: AngleSpan = (-60.0, 60.0)
    """Angle from the first sector's broadside at the start of a track, drawn uniformly."""
    track_slots: int = Field(11, ge=1, le=1_000_000)
    """Slots after which a UE leaves and another takes its place."""


class StreetSettings(Settings):
    """Trips through a road graph: a grid centred on the origin, or a GraphML file."""

    graph: Path | None = None
    """GraphML file whose nodes have `x` and `y`, or `lon` and `lat`. It takes the grid's place."""
    columns: int = Field(4, ge=2, le=100)
    """Streets of the grid that run north."""
    rows: int = Field(4, ge=2, le=100)
    """Streets of the grid that run east."""
    block_m: float = Field(80.0, ge=20, le=2000)
    """Distance between the grid's streets."""
    pedestrian_share: float = Field(0.0, ge=0, le=1)
    """Share of the UEs that walk."""
    stop_share: float = Field(0.3, ge=0, le=1)
    """Chance of stopping before a junction."""
    stop_s: WaitSpan = (2.0, 10.0)
    """Length of a stop, drawn uniformly."""


class UniformSettings(Settings):
    """UEs dropped evenly over the whole of a `layout`, as in TR 38.843."""

    trajectory: Literal["straight", "turns", "smooth_turns"] = "straight"
    """One line; legs of 5 s on average with turns of up to 45°; or those turns spread over their legs."""
    track_s: float = Field(600.0, gt=0, le=3600)
    """Time after which a UE leaves and another is dropped."""
    min_distance_m: float | None = Field(None, ge=0, le=1000)
    """No UE is dropped nearer to a mast; by default 35 m in UMa and 10 m in UMi."""
    indoor_share: float = Field(0.0, ge=0, le=1)
    """Chance that a UE is in a building, where it walks at 3 km/h."""
    high_loss_share: float = Field(0.5, ge=0, le=1)
    """Chance that a building has the high-loss walls of TR 38.901 Table 7.4.3-2."""
    floors: FloorSpan = (4, 8)
    """Floors of a building, drawn uniformly. The UE is on any of them."""


class TrafficSettings(Settings):
    """Who moves, and where."""

    kind: Literal["highway", "scatter", "streets", "uniform"] = "highway"
    """The generator of tracks; by default `uniform` with a `layout`. `file` takes its place when set."""
    ues: int = Field(16, ge=0, le=MAX_UES)
    """UEs that a generator keeps present. A file brings its own."""
    speed_kmh: SpeedSpan = (80.0, 120.0)
    """Cruising speed of generated vehicles: one number, or a range to draw from uniformly.
    By default 0 to 120 for `scatter`, 30 to 50 for `streets`, and 30 for `uniform`."""
    ue_height_m: float = Field(1.5, ge=1.5, le=22.5)
    """Height of the UEs' antennas, within the range that TR 38.901 covers."""
    blockers: BlockerSettings = BlockerSettings()
    highway: HighwaySettings = HighwaySettings()
    scatter: ScatterSettings = ScatterSettings()
    streets: StreetSettings = StreetSettings()
    uniform: UniformSettings = UniformSettings()
    file: Path | None = None
    """Recorded tracks: SUMO floating-car data, GPX, or a table of times and positions."""
    columns: TrackColumns = TrackColumns()
    units: TrackUnits = TrackUnits()
    start_s: float | None = Field(None, ge=-1e12, le=1e12)
    """The file's time at which each drop starts; by default its first, or later if no UE is near a site."""
    ue_share: float = Field(1.0, gt=0, le=1)
    """Share of the file's movers that carry a UE, drawn anew in each drop. The others only block."""
    radius_m: float | None = Field(None, gt=0, le=1e6)
    """Keep a file's movers, and streets, only this near to a site; by default 1 km, or 5 km with LOS
    forced."""
    max_gap_s: float | None = Field(None, gt=0, le=86_400)
    """A longer pause in a mover's samples splits its track; by default 2.5 usual steps, and at least
    1 s, or 10 s with longitude and latitude."""
    coordinates: Literal["auto", "metres", "degrees"] = "auto"
    """What x and y are in `file` or `streets.graph`. `auto` stops where the file leaves doubt."""
    origin_lon_lat: tuple[Longitude, Latitude] | None = None
    """The place on the globe where x = y = 0; by default the first site with `lon` and `lat`, or else the
    middle of a file in degrees."""

    @model_validator(mode="before")
    @classmethod
    def _speed_suits_kind(cls, given: object) -> object:
        if isinstance(given, dict) and (usual_kmh := _USUAL_SPEED_KMH.get(str(given.get("kind")))):
            return {"speed_kmh": usual_kmh, **given}
        return given
