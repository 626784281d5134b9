"""The guard around a policy: it builds what the policy may see, and checks what it answers."""

import pkgutil
from functools import partial

import numpy as np

from twin.errors import InputError
from twin.link.airtime import Sounder
from twin.link.links import Links, ranking_around
from twin.link.stage import Stage
from twin.policies.interface import Decision, Observation, Policy, Setup
from twin.policies.plugin import explain
from twin.policies.registry import PolicyEntry
from twin.radio.sounding import SUBBANDS

MAX_EXPERT = 127


class Agent:
    """Every array that crosses is a copy, so a policy can change nothing but its own decisions."""

    def __init__(
        self,
        entry: PolicyEntry,
        policy: Policy,
        setup: Setup,
        stage: Stage,
        links: Links,
        sounder: Sounder,
        labelled: bool,
    ) -> None:
        self._entry = entry
        self._policy = policy
        self._setup = setup
        self._stage = stage
        self._links = links
        self._sounder = sounder
        self._noise = float(setup.from_array)
        self._given = entry.reads_context and setup.scenario.context == "given"
        self._estimator = None
        if entry.reads_context and not (self._given and labelled):
            self._estimator = pkgutil.resolve_name("twin.policies.context:ContextEstimator")(setup)

    def decide(self, served_power: np.ndarray, up: np.ndarray) -> Decision:
        observation = self._observe(served_power, up)
        try:
            answer = self._policy.decide(observation)
            return _checked(answer, len(up), self._setup.beams)
        except (Exception, SystemExit) as error:
            if self._entry.source != "plugin" and not isinstance(error, InputError):
                raise
            problem = explain(error, self._entry.path)
            raise InputError(f"policy {self._entry.spec}, slot {observation.slot}: {problem}") from error

    def _observe(self, served_power: np.ndarray, up: np.ndarray) -> Observation:
        stage, links, sounder, setup = self._stage, self._links, self._sounder, self._setup
        slot, block, count = stage.slot, stage.block, len(up)
        step = slot - block.first_slot
        mask = sounder.mask()
        rows = sounder.sounded.nonzero()[0]
        subband_power = np.zeros((count, SUBBANDS, setup.beams), block.mean_power.dtype)
        if len(rows):
            subband_power[rows] = block.measured(step, stage.column[rows], links["cell"][rows])
            if not mask.all():
                subband_power *= mask[:, None]
        power = subband_power.sum(axis=1)
        power /= SUBBANDS
        if sounder.plan.power_only:
            subband_power[:] = power[:, None]
        observation = Observation(
            slot=slot,
            time_s=slot * setup.slot_s,
            lead_s=sounder.plan.lead_slots * setup.slot_s,
            ue=links.ue.copy(),
            new=links["new"],
            sounded=sounder.sounded.copy(),
            mask=mask,
            power=power,
            subband_power=subband_power,
            served_beam=links["beam"].copy(),
            # Measured over a whole slot of data, so its noise has all but settled on the mean.
            served_power=(served_power + self._noise) * up,
            los=np.zeros(count, bool),
            speed_mps=np.zeros(count),
            pilots=partial(self._pilots, slot),
        )
        links["new"] = np.zeros(count, bool)
        if self._estimator is not None:
            observation.los[:], observation.speed_mps[:] = self._estimator.estimate(observation)
        if self._given:
            los, speed_mps = block.los[step, stage.column, links["cell"]], block.speed_mps[step, stage.column]
            np.copyto(observation.los, los > 0, where=los >= 0)
            np.copyto(observation.speed_mps, speed_mps, where=speed_mps >= 0)
        return observation

    def _pilots(self, slot: int) -> np.ndarray:
        stage, sounder = self._stage, self._sounder
        if sounder.plan.power_only:
            raise InputError("it needs raw pilots, but sounding.report is power; set it to pilots")
        if slot != stage.slot:
            raise InputError(f"it asked for the pilots of slot {slot}; call pilots() in the slot itself")
        rows = sounder.sounded.nonzero()[0]
        if not len(rows):
            shape = len(sounder.sounded), self._setup.scenario.radio.subcarriers, self._setup.beams
            return np.zeros(shape, np.complex64)
        sent = stage.block.pilots(
            stage.step, stage.column[rows], self._links["cell"][rows], sounder.mask()[rows]
        )
        pilots = np.zeros((len(sounder.sounded), *sent.shape[1:]), sent.dtype)
        pilots[rows] = sent
        return pilots


def _checked(answer: object, ues: int, beams: int) -> Decision:
    decision = answer if isinstance(answer, Decision) else Decision(answer)  # type: ignore[arg-type]
    scores = np.asarray(decision.scores)
    if scores.shape == (ues,) and scores.dtype.kind in "iu":
        if scores.min() < 0 or scores.max() >= beams:
            unknown = scores[(scores < 0) | (scores >= beams)][0]
            raise InputError(f"it returned the unknown beam {unknown}; beams run from 0 to {beams - 1}")
        scores = ranking_around(scores, beams)
    elif scores.shape != (ues, beams) or scores.dtype.kind not in "fiub":
        found = "None" if decision.scores is None else f"{scores.dtype} of shape {scores.shape}"
        raise InputError(
            f"it returned {found}; return real scores of shape {(ues, beams)}, "
            f"or integer beams of shape {(ues,)}"
        )
    elif np.isnan(scores.min()):
        raise InputError("it returned NaN among its scores; return a number for every UE and beam")
    sound = _per_ue(decision.sound, "sound", "b", "booleans", (ues,), (ues, beams))
    expert = _per_ue(decision.expert, "expert", "iu", "integers", (ues,))
    if expert is not None and (expert.min() < -1 or expert.max() > MAX_EXPERT):
        raise InputError(f"it returned an unknown expert; use numbers from -1 to {MAX_EXPERT}")
    return Decision(scores.astype(float), sound, expert)


def _per_ue(
    values: np.ndarray | None, name: str, kinds: str, wanted: str, *shapes: tuple[int, ...]
) -> np.ndarray | None:
    if values is None:
        return None
    array = np.array(values)
    if array.shape not in shapes or array.dtype.kind not in kinds:
        raise InputError(
            f"its Decision.{name} is {array.dtype} of shape {array.shape}; "
            f"return {wanted} of shape {' or '.join(map(str, shapes))}"
        )
    return array
