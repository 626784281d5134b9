"""Settings of the traffic."""

from typing import Literal

from pydantic import Field

from twin.scenario.base import Settings


class TrafficSettings(Settings):
    """Who moves, and where."""

    kind: Literal["highway", "scatter", "streets"] = "highway"
    """The generator of tracks. `file` takes its place when set."""
    ues: int = Field(16, ge=0, le=2000)
    """UEs present at a time."""
