"""What goes into the network, and what it carries from one sounding to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
"""A UE's memory, [ue, ...] and all zeros at first; or its outlook after each frame, [ue, frame, ...]."""

TIME_UNIT_S = 0.1


class Frames(NamedTuple):
    signal: Tensor
    """[ue, frame, subband, beam] linear power in any unit, or [ue, frame, 2, subcarrier, beam] raw pilots."""
    mask: Tensor
    """[ue, frame, beam] 1 where sounded."""
    gap_s: Tensor
    """[ue, frame] since the frame before."""
    los: Tensor
    """[ue, frame] 1 or 0."""
    speed_mps: Tensor
    """[ue, frame]"""


class Moment(NamedTuple):
    """A decision, and what the link has told since the decision before. All are [row]."""

    age_s: Tensor
    """Since the sounding."""
    lead_s: Tensor
    """Until the middle of the time that the decision is scored on."""
    los: Tensor
    los_changed: Tensor
    """Since the sounding."""
    served_beam: Tensor
    served_power: Tensor
    """In this slot, in the unit of the soundings."""
    heard_power: Tensor
    """The served power summed over the slots since the decision before, each discounted by `HEARD_DECAY`.
    With a decision in every slot it is `served_power`."""
    heard_weight: Tensor
    """The sum of those discounts: with a decision in every slot 1, or 0 if nothing was heard."""
    heard_decay: Tensor
    """The discount on what was heard before: with a decision in every slot, `HEARD_DECAY`."""
    noise_power: Tensor
    """How much of the served power is noise; 0 if that is unknown."""


class Forecast(NamedTuple):
    logits: Tensor
    """[..., beam] ranks the beams."""
    sharpness: Tensor
    """The softmax of the logits times this gives calibrated probabilities."""
    avoidable_loss_db: Tensor
    """How much more the first beam is expected to lose than the genie's."""


def by_frame(rows: Tensor, frames: int) -> tuple[Tensor, ...]:
    """From [ue x frame, ...] to each frame's [ue, ...], for a recurrence."""
    return rows.unflatten(0, (-1, frames)).unbind(1)


def as_rows(frames: Sequence[Tensor]) -> Tensor:
    """The inverse of `by_frame`."""
    return torch.stack(list(frames), dim=1).flatten(0, 1)
