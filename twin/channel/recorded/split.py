"""Whole tracks for training, validation and testing, at 70:15:15."""

from collections.abc import Sequence

import numpy as np

from twin.channel.recorded.trace import Trace
from twin.channel.source import SPLITS
from twin.randomness import generator


def split_tracks(traces: Sequence[Trace], part: int = 0) -> dict[str, list[Trace]]:
    """The same split whenever a file is read, so that `train` and `evaluate` agree on the held-out tracks."""
    order = generator(0, part, "split").permutation(len(traces))
    held_out = max(1, round(0.15 * len(traces))) if len(traces) >= len(SPLITS) else 0
    test, validation, train = np.split(order, [held_out, 2 * held_out])
    return {
        name: [traces[track] for track in sorted(chosen)]
        for name, chosen in zip(SPLITS, (train, validation, test), strict=True)
    }
