"""The head of the shipped model: a score for every beam, at any horizon."""

from functools import reduce

import torch
from torch import Tensor, nn

from predictor.config import Architecture
from predictor.model import averages
from predictor.model.frames import TIME_UNIT_S, Forecast, Moment, Tensors
from predictor.model.grid import Grid
from predictor.model.kalman import KalmanFilter, State
from predictor.model.linear import NamedOutputs
from predictor.model.served import RECENT_CUES, RECENT_FEATURES, RECENT_ROWS, ServedHistory, since_sounding

_HIDDEN, _KEYS, _TIME_CUES, _CUES_BY_AXIS = 64, 16, 5, 10
_TERMS = 2
"""Training makes one suit a beam on the tracked path, and the other a beam that scattering favours."""
_GAIN = 3
"""Lets the outputs, which start near zero, reach useful logits in few steps."""
_CORRECTION, _CORRECTION_TIME = 0.3, 0.3
"""The position moves by _CORRECTION x (shift x (_CORRECTION_TIME + horizon) + stretch x travel)."""
_LEAST_VARIANCE, _STEEPEST_FALL = 0.05, 6


class BeamScorer(nn.Module):
    """Each sounding updates the power averages and the Kalman filter. Each decision then scores the beams:

    term  = weights . features of the beam - fall x log(1 + beam_offset^2 / (width^2 x variance))
    logit = logaddexp(first term + prior, second term)

    A small network sets weights, fall, width and prior, from the backbone's state and the cues of the moment.
    The fraction is summed over the grid's axes. All beams share the weights, but with `identity` each also
    has a bias in its keys, and an output of that network added to its logit.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, self.beams, remembers = architecture.width, architecture.beams, architecture.backbone != "none"
        self.grid = grid = Grid(architecture)
        # Keys are the dearest part of a step, and have the other zeniths from the CNN's maps.
        self._rows = Grid(architecture, zenith_reach=0)
        self.longest_horizon_s, self.listens = architecture.longest_horizon_s, architecture.listens
        self.profile = averages.PowerAverages(width, remembers)
        self.motion = KalmanFilter(width, grid.axes, remembers)
        self.from_profile = nn.Linear(self._rows.neighbourhood(1) * averages.FEATURES, _KEYS)
        self.from_maps = nn.Linear(architecture.channels[-1], _KEYS, bias=False)
        self.from_state = NamedOutputs(width, key_bias=_KEYS, query=_HIDDEN)

        self.own_keys = nn.Parameter(torch.zeros(self.beams * _KEYS)) if architecture.identity else None

        keeps_history = self.listens and architecture.served_history and remembers
        self.history = ServedHistory(grid) if keeps_history else None
        self.heard_rows = RECENT_ROWS
        heard_features, heard_cues = (RECENT_FEATURES, RECENT_CUES) if self.listens else (0, 0)
        if self.history is not None:
            self.to_history = nn.Linear(_KEYS + averages.FEATURES, ServedHistory.CHANNELS)
            self.heard_rows += ServedHistory.ROWS
            heard_features += ServedHistory.CHANNELS
            heard_cues += ServedHistory.CUES

        self.from_cues = nn.Linear(_TIME_CUES + _CUES_BY_AXIS * grid.axes + heard_cues, _HIDDEN)
        self.hidden = nn.Sequential(nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN), nn.GELU())
        self.output = NamedOutputs(
            _HIDDEN,
            key_weights=_TERMS * (_KEYS + averages.FEATURES),
            heard_weights=_TERMS * heard_features,
            shift=grid.axes,
            stretch=grid.axes,
            log_width=_TERMS * grid.axes,
            fall=_TERMS,
            prior=1,
            log_sharpness=1,
            avoidable_loss=1,
            own_logits=self.beams * architecture.identity,
        )

    def blank(self) -> dict[str, tuple[int, ...]]:
        return {"profile": (2, averages.POOLS, self.beams), "motion": (len(State._fields) * self.grid.axes,)}

    def forward(self, states: Tensor, details: Tensors, memory: Tensors) -> tuple[Tensors, Tensors]:
        """The outlook after each frame, which is all that its decisions need, and the memory."""
        profile, sums = self.profile(states, details, memory["profile"])  # [ue, frame, feature, beam]
        motion, last_motion = self.motion(states, details, memory["motion"])  # [ue, frame, field]
        from_state = self.from_state.named(states)

        around = self._rows.with_neighbours(profile, 1).transpose(2, 3)
        keys = self.from_profile(around) + self.from_maps(details["maps"])  # [ue, frame, beam, key]
        if self.own_keys is not None:
            keys = keys + self.own_keys.view(self.beams, _KEYS)
        keys = (keys + from_state["key_bias"][:, :, None]).relu()
        keys = torch.cat([keys.float().transpose(2, 3), profile], dim=2)  # [ue, frame, key, beam]
        outlook = {
            "keys": keys,
            "usual": profile[:, :, 0],
            "query": from_state["query"],
            "path": torch.cat([motion, details["peak"]], dim=-1),
        }
        if self.history is not None:
            outlook["history_keys"] = self.to_history(keys.transpose(2, 3)).float().transpose(2, 3)
        return outlook, {"profile": sums, "motion": last_motion}

    def predict(self, outlook: Tensors, moment: Moment, heard: Tensor) -> tuple[Forecast, Tensor]:
        """Scores for each row, and `heard` [row, sum, beam] with this moment's news."""
        if not self.listens:
            moment = _at_sounding(moment)
        *fields, peak = outlook["path"].split(self.grid.axes, dim=-1)  # [row, axis], and [row, 1]
        state, positions = State(*fields), self.grid.positions(peak.device)
        age = moment.age_s.clamp(max=self.longest_horizon_s)[:, None] / TIME_UNIT_S
        horizon = (moment.age_s + moment.lead_s).clamp(max=self.longest_horizon_s)[:, None] / TIME_UNIT_S
        variance = state.variance_after(horizon).clamp(1e-5, 1e3)

        cues = _path_cues(state, variance, age, horizon, moment, self.grid)
        if self.listens:
            heard, heard_features, heard_cues = self._listen(outlook, moment, heard, peak.clamp_min(1e-30))
            cues.append(heard_cues)
        output = self.output.named(self.hidden(outlook["query"] + self.from_cues(torch.cat(cues, dim=-1))))

        travel = state.rate * horizon
        correction = output["shift"] * (_CORRECTION_TIME + horizon) + output["stretch"] * travel
        position = state.position + travel + _CORRECTION * correction
        beam_offset = positions - position[..., None]  # [row, axis, beam]
        narrowness = (-2 * output["log_width"].clamp(-3, 3)).exp().unflatten(1, (_TERMS, -1))
        precision = narrowness / (variance + _LEAST_VARIANCE)[:, None]  # [row, term, axis]
        by_axis = map(torch.mul, precision.split(1, dim=2), beam_offset.square().split(1, dim=1))
        distance = reduce(torch.add, by_axis).log1p()  # [row, term, beam]
        fall = _STEEPEST_FALL * (_GAIN * output["fall"][..., None]).sigmoid()

        evidence = output["key_weights"].unflatten(1, (_TERMS, -1)) @ outlook["keys"]  # [row, term, beam]
        if self.listens:
            evidence = evidence + output["heard_weights"].unflatten(1, (_TERMS, -1)) @ heard_features
        if self.own_keys is not None:
            evidence = evidence + output["own_logits"][:, None]
        on_path, scattered = (_GAIN * evidence - fall * distance).unbind(1)
        forecast = Forecast(
            # This is logaddexp, whose ONNX export overflows.
            logits=scattered + nn.functional.softplus(on_path + _GAIN * output["prior"] - scattered),
            sharpness=output["log_sharpness"][:, 0].clamp(-4, 4).exp(),
            avoidable_loss_db=nn.functional.softplus(_GAIN * output["avoidable_loss"][:, 0] - 1),
        )
        # The exported graph needs an output apart from its input.
        return forecast, heard if self.listens else 0 * heard

    def _listen(
        self, outlook: Tensors, moment: Moment, heard: Tensor, peak: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of a `Hearing`, of both memories together."""
        beam = torch.arange(self.beams, device=peak.device)
        served = ((beam == moment.served_beam[:, None]) & (moment.heard_weight[:, None] > 0)).to(peak.dtype)
        recent = since_sounding(moment, heard[:, :RECENT_ROWS], served, peak, outlook["usual"])
        if self.history is None:
            return recent
        older = self.history.listen(moment, heard[:, RECENT_ROWS:], served, peak)
        return (
            torch.cat([recent.sums, older.sums], dim=1),
            torch.cat(
                [recent.features, self.history(older.features, outlook["history_keys"]).float()], dim=1
            ),
            torch.cat([recent.cues, older.cues], dim=1),
        )


def _at_sounding(moment: Moment) -> Moment:
    """The same decision, made at the sounding itself and so without any later news."""
    zeros = 0 * moment.age_s
    return moment._replace(age_s=zeros, lead_s=moment.age_s + moment.lead_s, los=zeros, los_changed=zeros)


def _path_cues(
    state: State, variance: Tensor, age: Tensor, horizon: Tensor, moment: Moment, grid: Grid
) -> list[Tensor]:
    """Each [row, cue], and scaled to about the range from -1 to 1."""
    now, then = state.position_after(age), state.position_after(horizon)
    direction = grid.centred(then.detach()).clamp(-1, 1)
    travel = (state.rate * horizon / 3).tanh()
    served_offset = (grid.positions(now.device).T.index_select(0, moment.served_beam.long()) - now) * (
        age > 0
    )
    return [
        torch.cat([horizon + 0.02, variance.sqrt()], dim=-1).log() / 2,
        horizon / 2,
        age / 2,
        travel,
        direction,
        3 * direction * travel * travel,  # On a straight road, the rate falls away from broadside.
        # Where in a beam the path lies decides how strong it should be, and what an error will cost.
        (2 * torch.pi * torch.cat([state.position, now, then], dim=-1).detach()).cos(),
        torch.cat([2 * served_offset, 10 * state.rate], dim=-1).tanh(),
        (served_offset / 4).tanh().abs(),
        moment.los[:, None],
        moment.los_changed[:, None],
    ]
