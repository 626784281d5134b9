"""The place that a cell head has learned, and how a scenario's cells lie in it."""

import math

from twin.errors import InputError
from twin.policies.checkpoints import Checkpoint, LearnedPlace, PlaceCell
from twin.scenario.schema import Scenario
from twin.scenario.sites import MAX_SECTORS

_SAME_M, _SAME_DEG, _SAME_AREA = 0.5, 0.5, 0.002


def cells_of(scenario: Scenario) -> tuple[PlaceCell, ...]:
    return tuple(
        PlaceCell(site.x_m, site.y_m, scenario.mast_m(number), sector_deg, tilt_deg)
        for number, site in enumerate(scenario.sites)
        for sector_deg, tilt_deg in zip(site.sectors_deg, _tilts(site.downtilt_deg), strict=False)
    )


def buildings_of(scenario: Scenario) -> tuple[float, float, float] | None:
    """Their area and its centre. Unlike a hash, these outlast the rounding of another machine."""
    from twin.mobility.traffic import origin_lon_lat
    from twin.scene.place import ground_plan

    plan = ground_plan(scenario, origin_lon_lat(scenario))
    if plan is None or plan.buildings.is_empty:
        return None
    return plan.buildings.area, plan.buildings.centroid.x, plan.buildings.centroid.y


def find_cells(checkpoint: Checkpoint, scenario: Scenario) -> list[int]:
    """The cell head's number for each of the scenario's cells. Some of a place's may be missing, none new."""
    place, name = checkpoint.config.place, checkpoint.name
    if place is None:
        return list(range(scenario.cells))
    if scenario.channel.model != "traced":
        raise _refusal(place, name, f"{scenario.name} is not ray-traced")
    sites = [number for number, site in enumerate(scenario.sites) for _ in site.sectors_deg]
    free, found = dict(enumerate(place.cells)), []
    for site, cell in zip(sites, cells_of(scenario), strict=True):
        there = [each for each, own in free.items() if math.dist(own[:3], cell[:3]) <= _SAME_M]
        if not there:
            mast = f"{cell.height_m:g} m high at x {cell.x_m:g} m, y {cell.y_m:g} m"
            raise _refusal(place, name, f"sites.{site}, {mast}, is moved or added")
        alike = [each for each in there if _turn_deg(free[each], cell) <= _SAME_DEG]
        if not alike:
            sector = f"{cell.sector_deg:g} degrees, tilted by {cell.downtilt_deg:g}"
            raise _refusal(place, name, f"the sector of sites.{site} at {sector}, is turned or added")
        found.append(alike[0])
        del free[alike[0]]
    return found


def check_place(checkpoint: Checkpoint, scenario: Scenario) -> None:
    """Weights that have learned a place serve no other. The masts come first: they need no scene."""
    if (place := checkpoint.config.place) is None:
        return
    find_cells(checkpoint, scenario)
    own, learned = buildings_of(scenario), place.buildings
    if own != learned and not (
        own
        and learned
        and math.isclose(own[0], learned[0], rel_tol=_SAME_AREA)
        and math.dist(own[1:], learned[1:]) <= _SAME_M
    ):
        raise _refusal(place, checkpoint.name, "this scene has other buildings")


def _tilts(given: float | tuple[float, ...]) -> tuple[float, ...]:
    return given if isinstance(given, tuple) else (given,) * MAX_SECTORS


def _turn_deg(one: PlaceCell, other: PlaceCell) -> float:
    return max(
        abs(math.remainder(one.sector_deg - other.sector_deg, 360)),
        abs(one.downtilt_deg - other.downtilt_deg),
    )


def _refusal(place: LearnedPlace, name: str, difference: str) -> InputError:
    return InputError(
        f"{name} has learned the place {place.name}, but {difference}; use cat-moeformer, "
        "or learn a traced place with `twin train --from cat-moeformer --data SCENARIO --out DIR`"
    )
