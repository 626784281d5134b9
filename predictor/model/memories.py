"""Two recurrent layers that remember for longer than attention spans. The backbone sets all their gates."""

import torch
from torch import Tensor, nn

from predictor.model.frames import Tensors


class ProfileMemory(nn.Module):
    """Running averages of each beam's share of the power, over spans that the backbone chooses."""

    POOLS = 4
    FEATURES = 2 * POOLS + 1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(width, 2 * self.POOLS)
        with torch.no_grad():
            self.gates.weight.mul_(0.1)
            self.gates.bias.copy_(torch.tensor([2.0, 0.0, 2.5, 0.7, 0, 0, 0, 0]))

    def forward(
        self, states: Tensor, details: Tensors, sums: Tensor, remember: bool
    ) -> tuple[Tensor, Tensor]:
        """Features [ue, frame, feature, beam], and the sums [ue, 2, pool, beam] after the last frame."""
        keep, write = self.gates(states).float().sigmoid()[:, :, None, :, None].split(self.POOLS, dim=3)
        spectrum, mask = details["spectrum"], details["mask"]
        share = spectrum / spectrum.sum(dim=-1, keepdim=True).clamp_min(1e-6)
        values = torch.stack([share, share, share.sqrt(), share.sqrt()], dim=2)
        entries = torch.stack([values, torch.ones_like(values)], dim=2) * mask[:, :, None, None] * write
        steps = []
        for kept, entry in zip((0.99 * remember * keep).unbind(1), entries.unbind(1), strict=True):
            sums = torch.addcmul(entry, sums, kept)
            steps.append(sums)
        total, weight = torch.stack(steps, dim=1).unbind(2)
        mean = total / (weight + 1e-6)
        low, high = mean.detach().amin(dim=-1, keepdim=True), mean.detach().amax(dim=-1, keepdim=True) + 1e-9
        # Near the noise floor, only the contrast shows which beam is strongest.
        level, contrast = (mean / high + 1e-3).log() / 3 + 1, (mean - low) / (1.001 * high - low)
        return torch.cat([level, contrast, 1 / (1 + weight[:, :, :1])], dim=2), sums


class MotionMemory(nn.Module):
    """A place along the beams and its rate, kept by a Kalman update.

    The backbone says where in the frame the path lies, how far to trust that, and how far to trust the past.
    """

    FIELDS = 5
    """Place, rate, and the three entries of their covariance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(width, 8)
        with torch.no_grad():
            self.gates.weight.mul_(0.1)
            self.gates.bias.copy_(torch.tensor([0, 0, -1.5, -2.0, -3.5, -3.0, -2.5, -0.5]))

    def forward(
        self, states: Tensor, details: Tensors, motion: Tensor, remember: bool
    ) -> tuple[Tensor, Tensor]:
        """The fields [ue, frame, field] after each frame, and after the last."""
        offset, push, levels = self.gates(states).float().split([1, 1, 6], dim=-1)
        noise, outlier, wander, jump, agility, prior = (2 * levels.clamp(-6.0, 4.0)).exp().split(1, dim=-1)
        gap, known = details["gap"], details["known"]
        # A first frame meets a place that is unknown, and a rate as uncertain as the backbone says.
        inputs = [details["anchor"] + offset, noise, outlier * known, wander + 1e5 * (1 - known), jump]
        inputs += [agility * gap + prior * (1 - known), 0.1 * push * gap, gap]
        place, rate, place_var, cross, rate_var = motion[:, None].split(1, dim=-1)
        steps = []
        for seen, seen_var, doubt, place_noise, leap, rate_noise, change, step in zip(
            *(each.split(1, dim=1) for each in inputs), strict=True
        ):
            if not remember:
                rate, cross, rate_var = 0 * rate, 0 * cross, 0 * rate_var
                place, place_var = seen, 0 * place_var
            rate = rate + change
            place = torch.addcmul(place, rate, step)
            miss = seen - place
            surprise = miss.detach().square()
            moved_cross = torch.addcmul(cross, rate_var, step)
            place_var = place_var + (cross + moved_cross) * step + torch.addcmul(place_noise, leap, surprise)
            seen_var = torch.addcmul(seen_var, doubt, surprise)
            total = place_var + seen_var
            place_gain, rate_gain = place_var / total, moved_cross / total
            place, rate = torch.addcmul(place, place_gain, miss), torch.addcmul(rate, rate_gain, miss)
            place_var, cross = place_gain * seen_var, rate_gain * seen_var
            rate_var = (rate_var - rate_gain * moved_cross + rate_noise).clamp(1e-6, 100.0)
            steps.append(torch.cat([place, rate, place_var, cross, rate_var], dim=-1))
        return torch.cat(steps, dim=1), steps[-1].squeeze(1)
