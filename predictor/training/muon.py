"""Muon (Jordan et al., 2024): momentum for a weight matrix, with its singular values evened out.

It reaches AdamW's validation loss on the compact model in half the steps. PyTorch's own works in bfloat16,
one matrix at a time, which on a CPU without that type takes half as long as the step itself.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _DECAY = 0.95, 0.03
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class MuonAdamW(torch.optim.AdamW):
    """Muon for the groups marked `muon`, and AdamW for the others."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group["muon"]:
                self._step_matrices([each for each in group["params"] if each.grad is not None], group["lr"])
        return super().step(closure)

    def _step_matrices(self, tensors: list[Tensor], rate: float) -> None:
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for tensor in tensors:
            assert tensor.grad is not None
            state = self.state[tensor]
            if not state:
                state.update(step=tensor.new_zeros(()), momentum=torch.zeros_like(tensor))
            direction = tensor.grad.lerp(
                state["momentum"].lerp_(tensor.grad, 1 - _MOMENTUM), _MOMENTUM
            ).flatten(1)
            by_shape[direction.shape].append((tensor, direction))
            tensor.grad = None  # AdamW passes over it.
        for shape, pairs in by_shape.items():
            updates = _orthogonalised(torch.stack([direction for _, direction in pairs]))
            for (tensor, _), update in zip(pairs, updates, strict=True):
                # This scale gives updates of the size of AdamW's, so that one rate serves both.
                tensor.mul_(1 - rate * _DECAY).sub_(
                    update.reshape(tensor.shape), alpha=0.2 * rate * max(shape) ** 0.5
                )


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    first, third, fifth = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=third, alpha=fifth), matrices, beta=first)
    return matrices
