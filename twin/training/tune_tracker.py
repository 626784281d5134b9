"""Tune the tracker on the training seeds of the mixture, and write twin/policies/tracker/tuning.json.

The search starts from the shipped values.

python -m twin.training.tune_tracker [--data FOLDER] [--stages nlos los unknown]
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from twin.policies.tracker import SHIPPED, Tracker, Tuning, shipped_tuning
from twin.randomness import generator
from twin.training.replay import (
    Case,
    Pieces,
    add_data_option,
    draw_pieces,
    estimated,
    mixture,
    observe,
    other_array,
)

STAGES = ("nlos", "los", "unknown")
PARTS = ("average", "motion", "ray", "lobe")
CASES = [Case(1, slots=80, weight=2), Case(8), Case(16), Case(2, slots=80, beams=8, lead=3, weight=0.3)]


def as_dict(tuning: Tuning) -> dict[str, Any]:
    return {"format": tuning.format} | {part: getattr(tuning, part)._asdict() for part in PARTS}


def beam_loss_db(tuning: Tuning, pieces: Pieces, case: Case) -> float:
    """Mean loss of the tracker's own loop, from its third sounding on."""
    tracker = Tracker(case.setup(pieces), tuning)
    beam = np.zeros((case.slots + case.lead, pieces.size), np.intp)
    for slot in range(case.slots - case.lead):
        beam[slot + case.lead] = tracker.decide(observe(pieces, case, slot, beam[slot])).argmax(axis=1)
    scored = slice(2 * case.period + case.lead, case.slots)
    served = np.take_along_axis(pieces.power[scored], beam[scored, :, None], axis=2)[..., 0]
    return float(np.mean(10 * np.log10(pieces.best[scored] / served)))


def tune(tuning: Tuning, names: Sequence[str], runs: Sequence[tuple[Pieces, Case]], trials: int) -> Tuning:
    """Minimise the weighted mean of log(beam loss), so that each period counts by its relative gain.

    `names` are whole parts of the tuning, or single parameters.
    """
    free = [(part, key) for part in PARTS for key in getattr(tuning, part)._fields if {part, key} & {*names}]

    def scaled(log_factors: np.ndarray) -> Tuning:
        values = as_dict(tuning)
        for (part, key), factor in zip(free, np.exp(log_factors), strict=True):
            values[part][key] = float(f"{values[part][key] * factor:.3g}")
        return Tuning.model_validate(values)

    def losses_db(log_factors: np.ndarray) -> np.ndarray:
        return np.array([beam_loss_db(scaled(log_factors), *run) for run in runs])

    found = minimize(  # type: ignore[call-overload]
        lambda log_factors: np.average(np.log(losses_db(log_factors)), weights=[c.weight for _, c in runs]),
        np.zeros(len(free)),
        method="COBYQA",
        bounds=[(-3, 3)] * len(free),
        options={"maxfev": trials, "initial_tr_radius": 0.7, "final_tr_radius": 0.03},
    )
    print(names, losses_db(0 * found.x).round(3), "to", losses_db(found.x).round(3), "dB", flush=True)
    return scaled(found.x)


def unknown_arrays(pieces: Pieces) -> list[tuple[Pieces, Case]]:
    """Traces of the mixture's own array and of others, some with longer slots than the policy is told."""
    third = np.arange(pieces.size) % 3
    own, other, rng = pieces.pick(third == 0), pieces.pick(third == 1), generator(0, 0, "arrays")
    groups = np.array_split(other.power, 16, axis=1)
    own, other = (
        own.as_trace(own.power),
        other.as_trace(np.hstack([other_array(each, rng) for each in groups])),
    )
    case = Case(1, slots=80, from_array=False)
    slow, slow_case = Pieces(*(field[::8].copy() for field in other)), case._replace(slots=32)
    return [
        (own, case),
        (own, Case(8, slots=128, from_array=False)),
        (estimated(other, case), case),
        (estimated(slow, slow_case), slow_case),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    tuning, pieces = shipped_tuning(), draw_pieces(mixture(options.data), "train", drops=400, each=3)
    # Each part is tuned on the tracks where it decides.
    mostly_los = pieces.los.mean(axis=0) > 0.5
    los, nlos = pieces.pick(mostly_los), pieces.pick(~mostly_los)
    if "nlos" in options.stages:
        tuning = tune(tuning, ["average"], [(nlos, case) for case in CASES], trials=190)
    if "los" in options.stages:
        tuning = tune(tuning, ["motion", "ray", "los_haste"], [(los, case) for case in CASES], trials=200)
    if "unknown" in options.stages:
        tuning = tune(tuning, ["lobe"], unknown_arrays(pieces), trials=70)
    options.out.write_text(json.dumps(as_dict(tuning), indent=2) + "\n")


if __name__ == "__main__":
    main()
