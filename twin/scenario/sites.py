"""The masts and their sectors."""

from pydantic import Field

from twin.scenario.base import Settings


class Site(Settings):
    """A mast. Cells are numbered from zero, through the sites and their sectors in order."""

    x_m: float = Field(0.0, ge=-1e8, le=1e8)
    """Position east."""
    y_m: float = Field(0.0, ge=-1e8, le=1e8)
    """Position north."""
    height_m: float | None = Field(None, ge=3, le=150)
    """Mast height; by default 25 m in UMa and 10 m in UMi."""
    sectors_deg: tuple[float, ...] = Field((90.0,), min_length=1, max_length=6)
    """Each sector's broadside, anticlockwise from the x axis."""
    downtilt_deg: float = Field(12.0, ge=-30, le=90)
    """Tilt of the element pattern below the horizon."""
