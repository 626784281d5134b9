"""Score the tracker and the context estimator on the mixture's validation seeds, in the engine's open loop.

python -m benchmarks.score_tracker [--data FOLDER]
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from twin.channel.recorded.source import RecordedChannel
from twin.channel.recorded.trace import Trace
from twin.engine.drive import run_drop
from twin.policies.registry import resolve
from twin.scenario.schema import Scenario
from twin.training.replay import SCENARIO, Case, add_data_option, draw_pieces, estimated, mixture

SOUNDINGS: dict[str, dict[str, Any]] = {
    "10 ms": {"period_ms": 10},
    "80 ms": {"period_ms": 80},
    "160 ms": {"period_ms": 160},
    "20 ms, 8 beams, power only": {"period_ms": 20, "beams": 8, "pattern": "rotating", "report": "power"},
}


def beam_losses(traces: Sequence[Trace], policies: list[str], **settings: Any) -> dict[str, np.ndarray]:
    """Each policy's mean loss in dB, in LOS and in NLOS."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    source = RecordedChannel(Scenario.model_validate(settings), traces)
    for block in run_drop(source, 0, resolve(policies), closed_loop=False):
        for key, records in block.items():
            for row, los in enumerate((1, 0)):
                loss_db = records.loss_db[records.scored & (records.los == los)]
                sums[key][row] += loss_db.sum(), len(loss_db)
    return {key: total[:, 0] / total[:, 1] for key, total in sums.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    dataset = mixture(parser.parse_args().data)
    traces = dataset.traces("validation")
    print("Beam loss in dB, LOS / NLOS")
    for name, sounding in SOUNDINGS.items():
        losses = beam_losses(traces, ["persistence", "tracker", "genie"], sounding=sounding)
        losses["estimated"] = beam_losses(traces, ["tracker"], sounding=sounding, context="estimated")[
            "tracker"
        ]
        print(name, *(f"{key} {los:.2f} / {nlos:.2f}" for key, (los, nlos) in losses.items()), sep=" | ")

    pieces = draw_pieces(dataset, "validation", drops=len(traces), each=len(traces))
    speed_mps = pieces.speed_mps
    print(f"The median speed as a guess is off by {np.abs(speed_mps - np.median(speed_mps)).mean():.1f} m/s")
    for case in (Case(1), Case(8), Case(16), Case(2, beams=8)):
        guess = estimated(pieces, case)
        los, guess_mps = guess.los, guess.speed_mps
        right, error_mps = los == pieces.los, np.abs(guess_mps - speed_mps)
        print(
            f"{case.period * SCENARIO.slot_s * 1e3:.0f} ms, {case.beams or 'all'} beams",
            f"LOS state right {right.mean():.1%} ({right[0].mean():.1%} at first)",
            f"speed off by {error_mps[pieces.los].mean():.1f} / {error_mps[~pieces.los].mean():.1f} m/s",
            f"under 3 m/s found {(guess_mps < 3)[speed_mps < 3].mean():.0%}",
            sep=" | ",
        )


if __name__ == "__main__":
    main()
