"""A recorded channel, and how to read it."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from twin.errors import InputError
from twin.scenario.base import Settings

Axis = Literal["track", "slot", "beam", "antenna", "subcarrier"]
PowerUnit = Literal["linear", "db", "loss_db"]


class RecordedSettings(Settings):
    """A trace file or a data set for `twin evaluate`, in place of the simulated channel."""

    source: Path | None = None
    """The file or folder. `twin evaluate FILE` sets it."""
    split: Literal["train", "validation", "test", "all"] | None = None
    """The tracks to score: by default all of a file, and the test split of a data set."""
    unit: PowerUnit | None = None
    """Of beam powers, where the file does not show it. `db` is also dBm; in `loss_db`, less is stronger."""
    array: str | None = None
    """The array to read, in a file with several of which none is `h` or `beam_power`."""
    axes: tuple[Axis, ...] | None = Field(None, min_length=2)
    """The order of that array's axes, such as `[beam, slot]`. Those of length one may be left out."""

    def check_unused(self) -> None:
        """For whatever simulates its own channel."""
        if self.source:
            raise InputError(
                f"recorded.source: the channel is recorded in {self.source}, and is not simulated; "
                "score it with `twin evaluate`"
            )
        for key in self.model_dump(exclude_defaults=True):
            raise InputError(f"recorded.{key}: it has no effect without a trace file; leave it out")

    @field_validator("axes")
    @classmethod
    def _distinct(cls, axes: tuple[Axis, ...] | None) -> tuple[Axis, ...] | None:
        if axes and len(set(axes)) < len(axes):
            raise InputError("an axis is named twice; name each once")
        return axes
