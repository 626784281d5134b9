"""Where a model runs, and at what precision."""

import torch

from predictor.config import Architecture


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, architecture: Architecture) -> torch.autocast:
    """Bfloat16 where the hardware has it, float16 on older GPUs, and float32 otherwise.

    A narrow model stays in float32: it would gain little, and it tracks fractions of a beam.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast(
            "cuda", torch.bfloat16 if native else torch.float16, enabled=architecture.is_wide
        )
    features = torch.cpu.get_capabilities()
    native = any(features.get(name, False) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native and architecture.is_wide)
