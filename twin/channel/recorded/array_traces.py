"""Traces in .npz and .mat files: tracks stacked in arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twin.channel.recorded import checks
from twin.channel.recorded.arrays import read_arrays
from twin.channel.recorded.channel import shaped_channel, sounded
from twin.channel.recorded.trace import Trace
from twin.errors import InputError
from twin.radio.sounding import SUBBANDS
from twin.scenario.physics import RadioSettings

_NAMES = ("h", "beam_power", "measured", "mean_power", "los", "speed_mps", "slot_s", "slots")


def read_array_traces(path: Path, radio: RadioSettings, seed: int) -> list[Trace]:
    arrays, names = read_arrays(path, _NAMES)
    for name, values in arrays.items():
        checks.check_finite(path, name, values)
        if name != "h" and values.dtype.kind == "c":
            raise InputError(f"{path}: {name} is complex; save real numbers, and powers as abs(x) ** 2")

    measured: Sequence[np.ndarray] | np.ndarray | None
    response: Sequence[np.ndarray] | None = None
    if "h" in arrays:
        source = "h"
        powers, measured, response = zip(
            *sounded(path, shaped_channel(path, arrays["h"], radio), radio, seed), strict=True
        )
        power = np.stack(powers)
    elif "beam_power" in arrays:
        source = "beam_power"
        power = _beam_power(path, arrays[source])
        measured = _beside(path, arrays, "measured", (*power.shape[:2], SUBBANDS, power.shape[2]))
    else:
        raise InputError(
            f"{path}: holds {', '.join(names[:8]) or 'nothing'}, but neither "
            "h[track, slot, antenna, subcarrier] nor beam_power[track, slot, beam]; use one of these names"
        )
    if "measured" not in arrays:  # A file that has it was written by a program that knows the format.
        _check_meaning(path, source, power, arrays, radio.beams)
    mean_power = _beside(path, arrays, "mean_power", power.shape)
    los, speed_mps = (_per_slot(path, arrays, name, *power.shape[:2]) for name in ("los", "speed_mps"))
    checks.check_labels(path, los, speed_mps)
    slot_s = checks.checked_slot_s(path, arrays["slot_s"]) if "slot_s" in arrays else None
    fields = {
        "power": power,
        "measured": measured,
        "response": response,
        "mean_power": mean_power,
        "los": None if los is None else los.astype(bool),
        "speed_mps": None if speed_mps is None else speed_mps.astype(float),
    }
    return [
        Trace(
            str(track),
            slot_s=slot_s,
            **{name: each[track][:slots] for name, each in fields.items() if each is not None},
        )
        for track, slots in enumerate(_lengths(path, arrays, *power.shape[:2]))
    ]


def _lengths(path: Path, arrays: dict[str, np.ndarray], tracks: int, longest: int) -> list[int]:
    """`slots[track]` marks where the padding of a shorter track begins."""
    slots = arrays.get("slots", np.full(tracks, longest)).ravel()
    if len(slots) != tracks or not np.isin(slots, np.arange(1, longest + 1)).all():
        raise InputError(f"{path}: slots must give each of the {tracks} tracks a length from 1 to {longest}")
    return slots.astype(int).tolist()


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.result_type(values, np.float32).newbyteorder("="))


def _beam_power(path: Path, given: np.ndarray) -> np.ndarray:
    power = given[None] if given.ndim == 2 else given
    if power.ndim != 3 or not power.size or power.shape[2] < 2:
        raise InputError(
            f"{path}: beam_power has the shape {list(given.shape)}; make it [track, slot, beam], "
            "with at least two beams"
        )
    checks.check_linear(path, "beam_power", power)
    return _floats(power)


def _check_meaning(
    path: Path, source: str, power: np.ndarray, arrays: dict[str, np.ndarray], beams: int
) -> None:
    tracks, slots, _ = power.shape
    shape = f"{path}: {source} has the shape {list(arrays[source].shape)}"
    if source == "beam_power":
        checks.check_not_positive_db(path, source, power)
        if checks.swapped_with_beams(power, beams):
            raise InputError(
                f"{shape}, and its last axis does not behave like beams; "
                "make it [track, slot, beam], or use a table if it is so already"
            )
    labelled = any(arrays[name].size == tracks != slots for name in ("los", "speed_mps") if name in arrays)
    if not labelled and checks.tracks_swapped_with_slots(power):
        raise InputError(
            f"{shape}, and time seems to run along its first axis; put tracks first and slots second, "
            "or confirm the order by adding los[track] or speed_mps[track]"
        )


def _beside(
    path: Path, arrays: dict[str, np.ndarray], name: str, shape: tuple[int, ...]
) -> np.ndarray | None:
    """An optional array of powers."""
    if name not in arrays:
        return None
    if arrays[name].shape != shape:
        raise InputError(f"{path}: {name} has the shape {list(arrays[name].shape)}; make it {list(shape)}")
    checks.check_linear(path, name, arrays[name])
    return _floats(arrays[name])


def _per_slot(
    path: Path, arrays: dict[str, np.ndarray], name: str, tracks: int, slots: int
) -> np.ndarray | None:
    """[track, slot] from one value, a row or column with one for each track, or one for each slot too."""
    if name not in arrays:
        return None
    values = arrays[name]
    if values.squeeze().shape in ((), (tracks,)):
        return np.broadcast_to(values.reshape(-1, 1), (tracks, slots))
    if values.shape == (tracks, slots) or (tracks == 1 and values.squeeze().shape == (slots,)):
        return values.reshape(tracks, slots)
    raise InputError(
        f"{path}: {name} has the shape {list(values.shape)}, but there are {tracks} tracks of {slots} slots; "
        "give one value for each track, and put the track axis first in every array"
    )
