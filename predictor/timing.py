"""How long a model takes: one decision by the paper's method, and one step of training."""

import time
from collections.abc import Callable

import numpy as np
import torch

from predictor.config import Architecture
from predictor.devices import best_device, mixed_precision
from predictor.examples import Examples
from predictor.model.frames import Frames, Moment
from predictor.model.network import CatMoeformer
from predictor.steps import Observe
from predictor.training.objective import objective

_WINDOW, _WARM_UPS = 10, 20


def window_decision(model: CatMoeformer) -> Callable[[], object]:
    """Section IV-A3: one UE's ten frames from nothing, in eager PyTorch, at half precision on a GPU."""
    device = best_device()
    model = model.to(device).eval()
    example = Observe(model).example(_WINDOW)
    frames = Frames(*(torch.rand_like(example[name])[None] for name in Frames._fields))
    moment = Moment(*(frames.gap_s[:, 0] for _ in Moment._fields))
    memory, heard = model.blank_memory(1), model.blank_heard(1)
    precision = torch.autocast(device.type, torch.float16, enabled=device.type == "cuda")

    def decide() -> object:
        with torch.inference_mode(), precision:
            outlook, _ = model.observe(frames, memory)
            forecast, _ = model.predict({name: each[:, -1] for name, each in outlook.items()}, moment, heard)
            return forecast.logits.argmax().item()

    return decide


def latency_ms(decide: Callable[[], object], passes: int = 1000) -> tuple[float, float]:
    """The mean and the 99th percentile, after 20 passes to warm up."""
    times_ms = []
    for _ in range(_WARM_UPS + passes):
        start = time.perf_counter()
        decide()
        times_ms.append(1e3 * (time.perf_counter() - start))
    return float(np.mean(times_ms[_WARM_UPS:])), float(np.percentile(times_ms[_WARM_UPS:], 99))


def training_step_s(architecture: Architecture, examples: Examples) -> float:
    device = best_device()
    model = CatMoeformer(architecture).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    # The first step allocates, so the second is the one timed.
    for _ in range(2):
        start = time.perf_counter()
        with mixed_precision(device, architecture):
            loss, _ = objective(model, examples, "scene")
        loss.backward()
        optimiser.step()
        loss.item()
    return time.perf_counter() - start
