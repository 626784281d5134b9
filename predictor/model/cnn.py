"""The spatial encoder's convolutions and SE block: eqs. (14) to (19)."""

import torch
from torch import Tensor, nn

from predictor.config import Architecture


class AsymmetricCnn(nn.Sequential):
    """Along azimuth, along frequency, then along both. Maps are [image, channel, frequency, azimuth]."""

    def __init__(self, inputs: int, architecture: Architecture) -> None:
        first, second, third = architecture.channels
        raw = architecture.input == "pilots"
        # A few sub-bands are used up by the kernels, down to one row. Subcarriers are padded and kept.
        tall, both = (5, 3) if raw else (3, 2) if architecture.subbands > 1 else (1, 1)
        tall_padding, both_padding = (2, 1) if raw else (0, 0)
        super().__init__(
            nn.Conv2d(inputs, first, (1, 5), padding=(0, 2), bias=not raw),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, second, (tall, 1), padding=(tall_padding, 0), bias=not raw),
            nn.ReLU(inplace=True),
            nn.Conv2d(second, third, (both, 3), padding=(both_padding, 1), bias=not raw),
            nn.ReLU(inplace=True),
        )
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def forward(self, input: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():
            input = input.contiguous(memory_format=torch.channels_last)
        return super().forward(input)


class Excitation(nn.Module):
    """Eq. (18): a gain for each channel, from the channels' means."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels, self.bottleneck = architecture.channels[-1], None
        if architecture.squeeze:
            narrow = max(1, channels // architecture.squeeze)
            self.bottleneck = nn.Sequential(
                nn.Linear(channels, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, channels, bias=False)
            )

    def forward(self, means: Tensor) -> Tensor:
        return torch.ones_like(means) if self.bottleneck is None else self.bottleneck(means).sigmoid()
