"""What the power of the served beams tells. It is measured on the data, and costs no airtime.

Both memories hold, for each beam, a discounted total of its power and the sum of the discounts.
Tensors are [row, channel, beam], or [row, channel, 1] for all beams, as are the fields of `Moment` here.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from predictor.config import HEARD_DECAY
from predictor.model.averages import log_level
from predictor.model.frames import Moment
from predictor.model.grid import Grid

RECENT_ROWS, RECENT_FEATURES, RECENT_CUES = 2, 4, 5
_TINY = 1e-12
"""A floor, since the ONNX exporter drops so small a term of a sum."""


class Hearing(NamedTuple):
    sums: Tensor
    """[row, sum, beam] to keep for the next decision."""
    features: Tensor
    """[row, feature, beam]"""
    cues: list[Tensor]
    """Each [row, cue, 1]."""


def since_sounding(moment: Moment, sums: Tensor, served: Tensor, peak: Tensor, expected: Tensor) -> Hearing:
    """The served beams since the last sounding, against its `peak` and the `expected` levels.

    `served` marks the beam that has just been heard.
    """
    between = (moment.age_s > 0).to(peak.dtype)
    served = served * between
    news = torch.cat([moment.heard_power / peak, moment.heard_weight], dim=1)
    sums = sums * (moment.heard_decay * between) + news * served

    total, weight = sums.split(1, dim=1)
    level = log_level((total / (weight + 1e-6)).clamp_max(1e3))
    trust = weight / (weight + 1)
    features = torch.cat([served, trust, trust * level, trust * (level - expected.detach())], dim=1)

    at_served = (features * served).sum(dim=-1, keepdim=True)
    latest_level = (moment.served_power / peak + 1e-3).clamp_max(1e3).log() / 2
    return Hearing(sums, features, [at_served, latest_level * at_served[:, :1]])


class ServedHistory(nn.Module):
    """The served beams across soundings, less the noise.

    A whole slot of data averages out fading and noise, so these few beams are known far better than the rest.
    """

    ROWS, CUES, CHANNELS = 4, 8, 8
    _FEATURES, _REACH = 6, 2
    _SLOT_DECAYS = (0.7, 0.97)
    """Of the short and the long memory."""

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = grid
        self.mix = nn.Linear(grid.neighbourhood(self._REACH) * self._FEATURES, self.CHANNELS, bias=False)

    def listen(self, moment: Moment, sums: Tensor, served: Tensor, peak: Tensor) -> Hearing:
        """`sums` holds the totals of both memories, then their weights."""
        decays = sums.new_tensor(self._SLOT_DECAYS)[:, None]
        # Several slots may have passed since the decision before, each of which counts.
        kept = moment.heard_decay ** (decays.log() / math.log(HEARD_DECAY))  # [row, memory, 1]
        added = (1 - kept) / (1 - decays)
        heard = (moment.heard_power / moment.heard_weight.clamp_min(1e-6) - moment.noise_power).relu()
        before = (sums * served).sum(dim=-1, keepdim=True)
        sums = sums * torch.cat([kept, kept], dim=1) + torch.cat([added * heard, added], dim=1) * served

        short_total, long_total, short_weight, long_weight = sums.split(1, dim=1)
        # Once the short memory has faded, the long one stands in for it.
        recent = (
            (short_total + 1e-3 * long_total) / (short_weight + 1e-3 * long_weight).clamp_min(_TINY) / peak
        )
        mean = long_total / long_weight.clamp_min(_TINY) / peak
        trust, fresh = _trust(long_weight), _trust(short_weight)
        strongest = (recent * trust).amax(dim=-1, keepdim=True).clamp_min(_TINY)
        ratios = torch.cat([recent / strongest, mean / strongest, recent], dim=1).clamp_max(1e3)
        features = torch.cat([log_level(ratios) * trust, trust, fresh, served], dim=1)
        return Hearing(sums, features, self._cues(moment, before, served, peak, strongest))

    def _cues(
        self, moment: Moment, before: Tensor, served: Tensor, peak: Tensor, strongest: Tensor
    ) -> list[Tensor]:
        """The served beam's latest power against its sums `before` it, the peak and the strongest beam."""
        hears, noise = served.sum(dim=-1, keepdim=True), moment.noise_power
        totals, weights = before.split(2, dim=1)
        latest = ((moment.served_power - noise) / peak).clamp_min(_TINY)
        earlier = (totals / weights.clamp_min(_TINY) / peak).clamp_min(_TINY)  # [row, memory, 1]
        known = _trust(weights)
        surprise = (latest / earlier).log().tanh() * 2 * known
        levels = torch.cat([latest, latest / strongest], dim=1).clamp(1e-6, 1e3).log() / 4 * hears
        noise_level = log_level((noise / peak).clamp_max(1.0)) * (noise > 0)
        return [surprise, known, levels, noise_level, hears]

    def forward(self, features: Tensor, keys: Tensor) -> Tensor:
        """[row, channel, beam] from the history of a beam and its neighbours, and from its soundings."""
        return (self.grid.mix_neighbours(self.mix, features, self._REACH) + keys).relu()


def _trust(weight: Tensor) -> Tensor:
    return weight / (weight + 0.5)
