"""The closed loop within training: the model hears the beams that it has chosen itself."""

import numpy as np
import torch
from torch import Tensor

from predictor.examples import Examples
from predictor.model.frames import Moment, Tensors
from predictor.model.network import CatMoeformer

_BY_BEAM = ("served_power", "heard_power")


def decision_inputs(
    model: CatMoeformer, outlook: Tensors, examples: Examples, chosen: np.ndarray
) -> tuple[Tensors, Moment, Tensor]:
    """The arguments of `predict`, with a row for each of the `chosen` [ue, decision].

    What is heard depends on the weights only through the choice of beams. So the decisions are first made one
    after another without gradients, and can then all be learnt from at once.
    """
    device = outlook["expert"].device
    ues, frames = outlook["expert"].shape
    outlook = {name: each.flatten(0, 1) for name, each in outlook.items() if name != "expert"}
    row = torch.from_numpy(examples.frame.astype(np.int64) + frames * np.arange(ues)[:, None]).to(device)
    moments = {name: torch.from_numpy(each).to(device) for name, each in examples.moments.items()}
    with torch.inference_mode():
        served, heard = _roll_out(model, outlook, row, moments, examples)
    rows = torch.from_numpy(chosen).to(device)
    moment = _moment({name: each[rows] for name, each in moments.items()}, served[rows])
    return {name: each.index_select(0, row[rows]) for name, each in outlook.items()}, moment, heard[rows]


def _roll_out(
    model: CatMoeformer, outlook: Tensors, row: Tensor, moments: Tensors, examples: Examples
) -> tuple[Tensor, Tensor]:
    """The served beam [ue, decision], and `heard` [ue, decision, sum, beam] before each decision."""
    decisions, heard = row.shape[1], [model.blank_heard(len(row))]
    serving = torch.from_numpy(examples.serving).to(row) + 1
    beams = torch.from_numpy(examples.first_beam).to(row)[:, None].repeat(1, 1 + decisions)
    news = examples.moments["heard_weight"].any() or examples.moments["age_s"].any()
    if not (model.architecture.listens and news):
        return beams[:, 1:], heard[0][:, None].expand(-1, decisions, -1, -1)
    by_decision = zip(*(each.unbind(1) for each in moments.values()), strict=True)
    for decision, (rows, sources, values) in enumerate(zip(row.T, serving.T, by_decision, strict=True)):
        served = beams.gather(1, sources[:, None])[:, 0]
        forecast, after = model.predict(
            {name: each.index_select(0, rows) for name, each in outlook.items()},
            _moment(dict(zip(moments, values, strict=True)), served),
            heard[-1],
        )
        beams[:, 1 + decision] = forecast.logits.argmax(dim=-1)
        heard.append(after)
    return beams.gather(1, serving), torch.stack(heard[:-1], dim=1)


def _moment(moments: Tensors, served: Tensor) -> Moment:
    powers = {name: moments[name].gather(1, served[:, None])[:, 0] for name in _BY_BEAM}
    return Moment(**(moments | powers), served_beam=served.float())
