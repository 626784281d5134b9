"""Checkpoints as the rest of twin sees them: a fault in one is an `InputError`. Importing this is light."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from predictor import checkpoint as stored
from predictor.checkpoint import SHIPPED, SHIPPED_3GPP, SHIPPED_NAMES, CheckpointInfo, RadioSetup
from predictor.errors import ModelError
from twin.errors import InputError
from twin.scenario.physics import RadioSettings

if TYPE_CHECKING:
    from predictor.runtime import Runtime

__all__ = [
    "SHIPPED",
    "SHIPPED_3GPP",
    "SHIPPED_NAMES",
    "Checkpoint",
    "RadioSetup",
    "as_input_errors",
    "describe",
    "load_runtime",
    "shipped_for",
]


def shipped_for(radio: RadioSettings) -> Path:
    """The weights that `cat-moeformer` means. Whether they fit in every respect, `check_radio` says."""
    return SHIPPED_3GPP if radio.codebook == "grid" else SHIPPED


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Goes around every call into `predictor` that reads what a user gave."""
    try:
        yield
    except ModelError as error:
        raise InputError(str(error)) from error


class Checkpoint(CheckpointInfo):
    def check_radio(self, radio: RadioSetup, zeniths: int) -> None:
        """Refuse to serve a set-up that differs from the trained one in anything that both state."""
        radio = radio | {"zeniths": zeniths}
        for key, trained in (self.config.radio | {"zeniths": self.config.architecture.zeniths}).items():
            if radio.get(key, trained) != trained:
                shipped = self.folder in SHIPPED_NAMES.values()
                name, start = ("the shipped model", "cat-moeformer") if shipped else (self.folder,) * 2
                raise InputError(
                    f"{name} was trained for {key} = {trained}, not {radio[key]}; choose another --policy, "
                    f"or fine-tune it with `twin train --from {start} --data SOURCE --out DIR`"
                )


@as_input_errors()
def describe(folder: Path) -> Checkpoint:
    return Checkpoint(folder, stored.describe(folder).config)


@as_input_errors()
def load_runtime(checkpoint: CheckpointInfo) -> "Runtime":
    from predictor import runtime

    return runtime.load_runtime(checkpoint)
