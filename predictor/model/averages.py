"""Running averages of each beam's power, which remember for longer than attention spans."""

import torch
from torch import Tensor, nn

from predictor.model.frames import Tensors
from predictor.model.linear import NamedOutputs

POOLS = 4
"""Two average a beam's share of the power, and two its root, which a strong fade sways less."""
FEATURES = 2 * POOLS + 1
_LONGEST_MEMORY = 0.99


class PowerAverages(nn.Module):
    """total = keep x total + write x share, and the same for the weight. The backbone sets both gates."""

    def __init__(self, width: int, remembers: bool) -> None:
        super().__init__()
        self.most_kept = _LONGEST_MEMORY * remembers
        self.gates = NamedOutputs(width, keep=POOLS, write=POOLS)
        self.gates.start_near(keep=[2.0, 0.0, 2.5, 0.7])

    def forward(self, states: Tensor, details: Tensors, sums: Tensor) -> tuple[Tensor, Tensor]:
        """Features [ue, frame, feature, beam], and `sums` [ue, total or weight, pool, beam] at the end."""
        gates = self.gates.named(states)
        keep = self.most_kept * gates["keep"].sigmoid()[:, :, None, :, None]  # [ue, frame, 1, pool, 1]
        # ONNX Runtime's sigmoid rounds a nearly shut gate to zero, and a mean is a ratio of such weights.
        write = 1 / (1 + (-gates["write"]).clamp(max=60).exp())[:, :, None, :, None]

        spectrum = details["spectrum"]  # [ue, frame, beam]
        share = spectrum / spectrum.sum(dim=-1, keepdim=True).clamp_min(1e-6)
        values = torch.stack([share, share, share.sqrt(), share.sqrt()], dim=2)  # [ue, frame, pool, beam]
        entries = torch.stack([values, torch.ones_like(values)], dim=2)  # [ue, frame, 2, pool, beam]
        entries = entries * details["mask"][:, :, None, None] * write

        history = []
        for kept, entry in zip(keep.unbind(1), entries.unbind(1), strict=True):
            sums = torch.addcmul(entry, sums, kept)
            history.append(sums)
        total, weight = torch.stack(history, dim=1).unbind(2)  # [ue, frame, pool, beam]
        return _features(total / (weight + 1e-6), weight), sums


def _features(mean: Tensor, weight: Tensor) -> Tensor:
    weakest = mean.detach().amin(dim=-1, keepdim=True)
    # Scaled, since the ONNX exporter drops a term of 1e-9 from a sum.
    strongest = (1e9 * mean.detach().amax(dim=-1, keepdim=True) + 1) / 1e9
    level = log_level(mean / strongest)
    # Near the noise floor, only the contrast shows which beam is strongest.
    contrast = (mean - weakest) / (1.001 * strongest - weakest)
    uncertainty = 1 / (1 + weight[:, :, :1])
    return torch.cat([level, contrast, uncertainty], dim=2)


def log_level(ratio: Tensor) -> Tensor:
    """1 at a power ratio of 1, and 1 less for every 13 dB below, down to -30 dB."""
    return (ratio + 1e-3).log() / 3 + 1
