"""A hexagonal grid of three-sector sites, which repeats without end. Places are complex: east + j north."""

import cmath
import math
from typing import Any, Literal

from pydantic import Field

from twin.errors import InputError
from twin.scenario.base import Settings
from twin.scenario.sites import Site

SIXTH_TURN = cmath.rect(1, math.pi / 3)
SECTORS_DEG = (30.0, 150.0, 270.0)
"""Each faces a neighbouring site."""
_RINGS = {7: 1, 19: 2}


class LayoutSettings(Settings):
    """A hexagonal grid of three-sector sites with wrap-around, in place of `sites`."""

    sites: Literal[7, 19] | None = None
    """Sites of the grid: one ring around the origin, or two."""
    isd_m: float = Field(200.0, ge=50, le=2000)
    """Distance between neighbouring sites."""
    height_m: float | None = Field(None, ge=3, le=150)
    """Mast height; by default 25 m in UMa and 10 m in UMi."""
    downtilt_deg: float = Field(12.0, ge=-30, le=90)
    """Tilt of every sector's panel below the horizon."""

    @property
    def neighbour_m(self) -> complex:
        """From a site to the next. Sixths of a turn give the other five."""
        return cmath.rect(self.isd_m, math.radians(SECTORS_DEG[0]))

    @property
    def period_m(self) -> complex:
        """From a site to its next image. Sixths of a turn give the other five."""
        rings = _RINGS[self.sites or 7]
        return (rings + 1 + rings * SIXTH_TURN) * self.neighbour_m

    def grid(self) -> tuple[Site, ...]:
        """The middle site, then each ring anticlockwise."""
        places_m = [0j] + [
            (ring + step * SIXTH_TURN**2) * SIXTH_TURN**side * self.neighbour_m
            for ring in range(1, _RINGS[self.sites or 7] + 1)
            for side in range(6)
            for step in range(ring)
        ]
        return tuple(
            Site(
                x_m=round(place_m.real, 9) + 0.0,
                y_m=round(place_m.imag, 9) + 0.0,
                height_m=self.height_m,
                sectors_deg=SECTORS_DEG,
                downtilt_deg=self.downtilt_deg,
            )
            for place_m in places_m
        )


def with_uniform_traffic(given: Any) -> Any:
    """A scenario as given, with the kind of traffic that a layout has by default."""
    if not isinstance(given, dict):
        return given
    layout, traffic = given.get("layout"), given.get("traffic", {})
    sites = layout.get("sites") if isinstance(layout, dict) else getattr(layout, "sites", None)
    if sites and isinstance(traffic, dict) and not traffic.get("file"):
        return given | {"traffic": {"kind": "uniform", **traffic}}
    return given


def check_uniform_traffic(layout: LayoutSettings, min_distance_m: float, blockage: bool) -> None:
    if not layout.sites:
        raise InputError("traffic.kind: uniform drops UEs over a layout; set layout.sites to 7 or 19")
    if min_distance_m > layout.isd_m / 2:
        raise InputError(
            f"traffic.uniform.min_distance_m: {min_distance_m:g} m is more than half of layout.isd_m; "
            f"use at most {layout.isd_m / 2:g}"
        )
    if blockage:
        raise InputError(
            "channel.blockage: blockers do not wrap around, so uniform traffic would meet fewer at the "
            "layout's edge; set it to false, or use traffic.kind streets"
        )
