"""From the backbone's states to scores for the beams."""

import torch
from torch import Tensor, nn

from predictor.config import LONGEST_HORIZON_S, Architecture
from predictor.model.frames import TIME_UNIT_S, Forecast, Moment, Tensors
from predictor.model.memories import MotionMemory, ProfileMemory


class Classifier(nn.Module):
    """Eq. (32). Its answer is the same at every horizon."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.beams, self.classes = architecture.beams, list(architecture.classes or range(architecture.beams))
        self.output = nn.Sequential(
            nn.Dropout(architecture.head_dropout), nn.Linear(architecture.width, len(self.classes))
        )

    def blank(self) -> dict[str, tuple[int, ...]]:
        return {}

    def forward(self, states: Tensor, details: Tensors, memory: Tensors) -> tuple[Tensors, Tensors]:
        logits = self.output(states).float()
        classes = torch.tensor(self.classes, device=states.device)
        return {
            "logits": logits.new_full((*logits.shape[:2], self.beams), -1e4).index_copy(2, classes, logits)
        }, {}

    def predict(self, outlook: Tensors, moment: Moment, heard: Tensor) -> tuple[Forecast, Tensor]:
        zeros = torch.zeros_like(moment.lead_s)
        return Forecast(outlook["logits"] + 0 * moment.lead_s[:, None], zeros + 1, zeros), heard * 0


class BeamScorer(nn.Module):
    """Scores every beam with the same weights, for any horizon, without passing the backbone again.

    A score blends two terms. Each weighs the beam's features, and its distance from the path's next place.
    Between soundings, the power heard on the served beams corrects both.
    """

    HIDDEN, KEYS, HEARD = 64, 16, 4

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, self.beams = architecture.width, architecture.beams
        self.remembers = architecture.backbone != "none"
        self.profile, self.motion = ProfileMemory(width), MotionMemory(width)
        self.from_profile = nn.Linear(3 * ProfileMemory.FEATURES, self.KEYS)
        self.from_maps = nn.Linear(architecture.channels[-1], self.KEYS, bias=False)
        self.from_state = nn.Linear(width, self.KEYS + self.HIDDEN)
        self.from_cues = nn.Linear(20, self.HIDDEN)
        self.hidden = nn.Sequential(nn.GELU(), nn.Linear(self.HIDDEN, self.HIDDEN), nn.GELU())
        self.outputs = [2 * (self.KEYS + ProfileMemory.FEATURES), 2 * self.HEARD, 1, 1, 2, 2, 1, 1, 1]
        self.output = nn.Linear(self.HIDDEN, sum(self.outputs))

    def blank(self) -> dict[str, tuple[int, ...]]:
        return {"profile": (2, ProfileMemory.POOLS, self.beams), "motion": (MotionMemory.FIELDS,)}

    def forward(self, states: Tensor, details: Tensors, memory: Tensors) -> tuple[Tensors, Tensors]:
        """The outlook after each frame, and the memory."""
        profile, sums = self.profile(states, details, memory["profile"], self.remembers)
        motion, last_motion = self.motion(states, details, memory["motion"], self.remembers)
        padded = nn.functional.pad(profile, (1, 1))
        neighbours = torch.cat([padded[..., :-2], profile, padded[..., 2:]], dim=2).transpose(2, 3)
        shift, query = self.from_state(states).split([self.KEYS, self.HIDDEN], dim=-1)
        keys = (self.from_profile(neighbours) + self.from_maps(details["maps"]) + shift[:, :, None]).relu()
        outlook = {
            "keys": torch.cat([keys.float().transpose(2, 3), profile], dim=2),
            "usual": profile[:, :, 0],
            "query": query.float(),
            "path": torch.cat([motion, details["peak"]], dim=-1),
        }
        return outlook, {"profile": sums, "motion": last_motion}

    def predict(self, outlook: Tensors, moment: Moment, heard: Tensor) -> tuple[Forecast, Tensor]:
        """Scores for each row, and what has been heard [row, 2, beam] since its sounding."""
        place, rate, place_var, cross, rate_var, peak = outlook["path"].split(1, dim=-1)
        age, ahead = (
            each.clamp(max=LONGEST_HORIZON_S)[:, None] / TIME_UNIT_S
            for each in (moment.age_s, moment.age_s + moment.lead_s)
        )
        index = torch.arange(outlook["keys"].shape[-1], device=place.device)
        peak = peak.clamp_min(1e-30)
        heard, heard_keys, heard_cues = _listen(moment, heard, peak, outlook["usual"], index)

        travel = rate * ahead
        variance = (place_var + ahead * (2 * cross + ahead * rate_var)).clamp(1e-5, 1e3)
        then, now = place + travel, place + rate * age
        u, bounded = ((2 * then.detach() + 1) / len(index) - 1).clamp(-1, 1), (travel / 3).tanh()
        # Where in a beam the path lies decides how strong it should be, and what an error will cost.
        in_beam = (2 * torch.pi * torch.cat([place, now, then], dim=-1).detach()).cos()
        astray = (moment.served_beam[:, None] - now) * (age > 0)
        cues = [torch.cat([ahead + 0.02, variance.sqrt()], dim=-1).log() / 2, ahead / 2, age / 2, bounded, u]
        cues += [3 * u * bounded * bounded, in_beam, torch.cat([astray * 2, rate * 10], dim=-1).tanh()]
        cues += [(astray / 4).tanh().abs(), moment.los[:, None], moment.los_changed[:, None], heard_cues]
        output = self.output(self.hidden(outlook["query"] + self.from_cues(torch.cat(cues, dim=-1)))).float()
        weights, heard_weights, nudge, stretch, widths, pull, prior, sharpness, loss = output.split(
            self.outputs, -1
        )

        weighed = (
            weights.unflatten(1, (2, -1)) @ outlook["keys"] + heard_weights.unflatten(1, (2, -1)) @ heard_keys
        )
        offset = index - (then + 0.3 * nudge * (0.3 + ahead) + 0.3 * stretch * travel)
        scales = (-2 * widths.clamp(-3, 3)).exp() / (variance + 0.05)
        falloff = torch.log1p(offset.square()[:, None] * scales[..., None])
        on_path, spread = (3 * weighed - falloff * (6 * (3 * pull[..., None]).sigmoid())).unbind(1)
        logits = torch.logaddexp(on_path + 3 * prior, spread)
        return Forecast(
            logits, sharpness[:, 0].clamp(-4, 4).exp(), nn.functional.softplus(3 * loss[:, 0] - 1)
        ), heard


def _listen(
    moment: Moment, heard: Tensor, peak: Tensor, usual: Tensor, index: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Add the served beam's power. Gives the sums, features [row, 4, beam], and cues [row, 5]."""
    served = (index == moment.served_beam[:, None]) * (moment.heard_weight[:, None] > 0).to(peak.dtype)
    news = torch.cat([moment.heard_power[:, None] / peak, moment.heard_weight[:, None]], dim=-1)
    heard = heard * moment.heard_decay[:, None, None] + news[..., None] * served[:, None]
    total, weight = heard.unbind(1)
    level = (total / (weight + 1e-6) + 1e-3).clamp_max(1e3).log() / 3 + 1
    trust = weight / (weight + 1)
    keys = torch.stack([served, trust, trust * level, trust * (level - usual.detach())], dim=1)
    at_served = (keys * served[:, None]).sum(dim=-1)
    latest = (moment.served_power[:, None] / peak + 1e-3).clamp_max(1e3).log() / 2
    return heard, keys, torch.cat([at_served, latest * at_served[:, :1]], dim=-1)
