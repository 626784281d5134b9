"""Checks that a trace's numbers mean what their names say."""

from pathlib import Path

import numpy as np

from twin.errors import InputError

FASTEST_MPS = 150.0
_SAMPLE = 64
"""Tracks and slots that a test for swapped axes looks at."""


def check_finite(path: Path, name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        index = [int(i) for i in np.unravel_index(np.argmin(np.isfinite(values)), values.shape)]
        raise InputError(f"{path}: {name}{index} (from zero) is NaN or infinite; mend it or drop the track")


def check_linear(path: Path, name: str, power: np.ndarray) -> None:
    """Refuses [..., beam] powers that are in dB."""
    if power.min() < 0:
        raise InputError(
            f"{path}: {name} goes down to {power.min():.4g}, as powers in dB do; "
            "give linear powers, 10 ** (dB / 10)"
        )
    if not power.any():
        raise InputError(f"{path}: {name} is zero throughout; check the export")


def check_not_positive_db(path: Path, name: str, power: np.ndarray) -> None:
    """Values in the tens with no beam standing out are what an SNR or a path loss in dB looks like."""
    if power.max() > 250:
        return
    typical = np.median(power, axis=-1)
    if np.median(typical) > 3 and np.median(power.max(axis=-1) / np.maximum(typical, 1)) < 5:
        raise InputError(
            f"{path}: {name} lies from {power.min():.4g} to {power.max():.4g} with no clear peak, "
            "as powers in dB do; give 10 ** (dB / 10), or multiply by 1000 if they are linear"
        )


def check_labels(path: Path, los: np.ndarray | None, speed_mps: np.ndarray | None) -> None:
    if los is not None and not np.isin(los, (0, 1)).all():
        raise InputError(f"{path}: los must be 1 or 0 (true or false) throughout; mend it or leave it out")
    if speed_mps is not None and not ((speed_mps >= 0) & (speed_mps <= FASTEST_MPS)).all():
        raise InputError(f"{path}: speed_mps must lie from 0 to {FASTEST_MPS:g} m/s; mend it or leave it out")


def checked_slot_s(path: Path, values: np.ndarray) -> float:
    """The one slot length that `values` hold, without the error of single precision."""
    if not values.size or not 1e-5 <= values.flat[0] <= 1 or not np.allclose(values, values.flat[0]):
        raise InputError(
            f"{path}: the slot length, slot_s, must be one number from 0.00001 to 1; give seconds"
        )
    return float(f"{values.flat[0]:.6g}")


def swapped_with_beams(power: np.ndarray, beams: int) -> bool:
    """Whether another axis of [track, slot, beam] is as long as the codebook and behaves like its beams.

    Power changes most from track to track, less from beam to beam, and least from slot to slot.
    """
    tracks, slots, last = power.shape
    level = np.log(power[:_SAMPLE, :_SAMPLE].astype(float) + 1e-9 * float(power.max()))
    by_track, by_slot, by_beam = (
        np.abs(np.diff(level, axis=axis)).mean() if level.shape[axis] > 1 else np.nan for axis in range(3)
    )
    # A beam's lead lasts over many slots, while one slot is about as strong as the next.
    lasting_by_slot, lasting_by_beam = (level.mean(axis=other).var(axis=1).mean() for other in (2, 1))
    if slots == beams and by_slot > by_beam and lasting_by_slot > 2 * lasting_by_beam:
        return True
    if last == beams:
        return False
    return bool(
        beams in (tracks, slots) and 0 < by_track < (max(by_slot, by_beam) if tracks == beams else by_slot)
    )


def tracks_swapped_with_slots(power: np.ndarray) -> bool:
    """Whether the beam pattern of [track, slot, beam] lasts along the first axis and not along the second."""
    if min(power.shape[:2]) < 3:
        return False
    pattern = power[:_SAMPLE, :_SAMPLE] / float(power.max())
    pattern = pattern.astype(float) / np.maximum(
        np.linalg.norm(pattern.astype(float), axis=-1, keepdims=True), 1e-150
    )

    def change(along: np.ndarray, lag: int) -> float:
        return float(np.mean(1 - (along[lag:] * along[:-lag]).sum(axis=-1)))

    across = pattern.swapaxes(0, 1)
    first, second = change(pattern, 1), change(across, 1)
    unrelated = second > max(0.3, 0.7 * change(across, len(across) - 1))
    # Copies of one track are alike along the first axis too, but neither fade nor drift along it.
    evolves = first > 0.05 * second or 1e-9 < first < 0.5 * change(pattern, len(pattern) - 1)
    return unrelated and evolves and first < 0.65 * second
