"""The linear layer of the GPT-2 blocks."""

import torch
from torch import Tensor, nn

_FEW_TOKENS, _MANY_WEIGHTS = 16, 2**18


class Linear(nn.Linear):
    """On [token, width]. A CPU multiplies a few tokens by a large matrix faster with the factors swapped."""

    def forward(self, input: Tensor) -> Tensor:
        large = self.weight.is_cpu and self.weight.numel() >= _MANY_WEIGHTS
        if large and not torch.compiler.is_exporting() and len(input) <= _FEW_TOKENS:
            return torch.addmm(self.bias[:, None], self.weight, input.T).T.contiguous()
        return super().forward(input)
