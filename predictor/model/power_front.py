"""The compact spatial encoder, on despread powers. Powers count relative to the strongest beam's."""

import torch
from torch import Tensor, nn

from predictor.config import Architecture
from predictor.model.cnn import AsymmetricCnn, Excitation
from predictor.model.frames import TIME_UNIT_S, Frames, Tensors
from predictor.model.grid import Grid

_REACH = 3
"""Azimuths either side of the strongest that a frame's token sees one by one."""
_USUAL_SNR_DB, _SNR_UNIT_DB = 40, 12
_PLANES, _HISTORY, _SCALARS, _SCALARS_BY_AXIS = 4, 3, 6, 2


class PowerFront(nn.Module):
    """A beam that was not sounded keeps its last power, and grows in age."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, channels = architecture, architecture.channels[-1]
        self.grid = grid = Grid(architecture)
        self._window = grid.neighbours(_REACH)
        self.cnn = AsymmetricCnn(_PLANES * grid.neighbourhood(0), architecture)
        self.excitation = Excitation(architecture)
        near = grid.neighbourhood(_REACH) * (channels + 2 * _HISTORY)
        whole = architecture.identity * architecture.beams * (3 * _HISTORY + 2)
        inputs = {
            "beams": near
            + channels
            + _SCALARS
            + _SCALARS_BY_AXIS * grid.axes
            + whole
            + architecture.absolute_power,
            "flatten": channels * (architecture.beams // 2),
            "global": channels,
        }[architecture.pooling]
        self.project = nn.Linear(inputs, architecture.features)

    def blank(self) -> dict[str, tuple[int, ...]]:
        beams = self.architecture.beams
        return {"held": (self.architecture.subbands, beams), "freshness": (beams,), "recent": (beams,)}

    def forward(self, frames: Frames, memory: Tensors) -> tuple[Tensor, Tensors, Tensors]:
        """Features [ue, frame, feature], what the head needs by beam, and the memory."""
        gap = frames.gap_s.clamp(max=self.architecture.longest_horizon_s)[..., None] / TIME_UNIT_S
        held, freshness, history, kept = self._remember(frames, gap, memory)
        peak, strongest = history.max(dim=-1, keepdim=True)
        peak = peak.clamp_min(1e-30)

        relative = held / peak[:, :, :1]
        flags = [flag[:, :, None].expand_as(held) for flag in (frames.mask, freshness)]
        floor = history[:, :, :1].amin(dim=-1, keepdim=True) / peak[:, :, :1]
        contrast = ((relative - floor) / (1.001 - floor)).clamp(0.0, 16.0).sqrt()
        by_beam = self._convolved(torch.stack([_compressed(relative), contrast, *flags], dim=3))
        means = by_beam.mean(dim=2)
        gains = self.excitation(means)
        by_beam, means = by_beam * gains[:, :, None], means * gains
        if self.architecture.pooling != "beams":
            pairs = by_beam[:, :, : self.architecture.beams // 2 * 2].unflatten(2, (-1, 2)).amax(dim=3)
            pooled = pairs.mean(dim=2) if self.architecture.pooling == "global" else pairs.flatten(2)
            return self.project(pooled), {}, kept

        spectra, device = history / peak, peak.device
        beam, earlier_beam, _ = strongest.flatten(2).unbind(2)
        places = nn.functional.embedding(beam, torch.as_tensor(self._window, device=device))[..., None]
        inside, places = (places >= 0).to(by_beam.dtype), places.clamp_min(0)
        positions = self.grid.positions(device).T
        anchor, earlier_anchor = (nn.functional.embedding(each, positions) for each in (beam, earlier_beam))
        past = spectra.transpose(2, 3).gather(2, places.expand(-1, -1, -1, _HISTORY))
        near = [
            by_beam.gather(2, places.expand(-1, -1, -1, by_beam.shape[-1])),
            _compressed(past),
            past.sqrt(),
        ]

        known = (peak[:, :, 1] > 1e-30).to(gap.dtype)
        rise = (peak[:, :, :1].log() - peak[:, :, 1:].log())[..., 0] * known
        shift = (anchor - earlier_anchor) * known
        scalars = [(rise / 2).tanh() * 2, (shift / 3).tanh() * 2, known, (gap + 0.05).log() / 2, gap / 2]
        scalars += [
            self.grid.centred(anchor),
            spectra[:, :, 0].sum(dim=-1, keepdim=True).clamp_min(1).log(),
        ]
        parts = [(torch.cat(near, dim=-1) * inside).flatten(2), means, *scalars]
        if self.architecture.identity:
            # A report names its strongest beam, even among several in the same step.
            whole = torch.cat([_compressed(spectra), spectra.sqrt(), (spectra >= 1).to(gap.dtype)], dim=2)
            parts += [whole.flatten(2), frames.mask, freshness]
        if self.architecture.absolute_power:
            parts.append(((10 * peak[:, :, 0].log10() - _USUAL_SNR_DB) / _SNR_UNIT_DB).clamp(-3, 3))
        details = {
            "maps": by_beam,
            "spectrum": spectra[:, :, 0],
            "anchor": anchor,
            "gap": gap,
            "known": known,
            "mask": frames.mask,
            "peak": peak[:, :, 0],
        }
        return nn.functional.gelu(self.project(torch.cat(parts, dim=-1))), details, kept

    def _convolved(self, planes: Tensor) -> Tensor:
        """From [ue, frame, subband, plane, beam] to [ue, frame, beam, channel].

        Each zenith is an image, with those above and below it as further channels.
        """
        rows = self.grid.with_neighbours(planes, 0).unflatten(-1, (self.grid.zeniths, self.grid.azimuths))
        maps = self.cnn(rows.permute(0, 1, 4, 3, 2, 5).flatten(0, 2))
        return maps.permute(0, 2, 3, 1).reshape(*planes.shape[:2], planes.shape[-1], -1)

    def _remember(
        self, frames: Frames, gap: Tensor, memory: Tensors
    ) -> tuple[Tensor, Tensor, Tensor, Tensors]:
        """Held powers and their freshness at each frame, their history, and the memory after the last.

        The history is [ue, frame, 3, beam]: wideband power now, a frame ago, and over recent frames.
        """
        held, freshness, recent = memory["held"], memory["freshness"], memory["recent"]
        now, steps = held.mean(dim=1), []
        for signal, mask, fading in zip(
            frames.signal.unbind(1), frames.mask.unbind(1), torch.exp(-gap).unbind(1), strict=True
        ):
            if self.architecture.backbone == "none":
                # The CNN baseline sees each frame alone.
                held, freshness, recent, now = held * 0, freshness * 0, recent * 0, now * 0
            held = torch.where(mask[:, None] > 0, signal, held)
            freshness = torch.maximum(mask, freshness * fading)
            before, now = now, held.mean(dim=1)
            steps.append((held, freshness, torch.stack([now, before, recent], dim=1)))
            recent = 0.75 * recent + 0.25 * now
        all_held, all_freshness, history = (torch.stack(each, dim=1) for each in zip(*steps, strict=True))
        return all_held, all_freshness, history, {"held": held, "freshness": freshness, "recent": recent}


def _compressed(relative: Tensor) -> Tensor:
    """From -1 at 40 dB below the peak to 1 at the peak."""
    return (relative + 1e-4).log() / 4.6 + 1
