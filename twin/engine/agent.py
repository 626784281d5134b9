"""The guard around a policy: it checks what the policy answers, and names the policy in any error."""

import numpy as np

from twin.errors import InputError
from twin.link.links import ranking_around
from twin.policies.interface import Decision, Observation, Setup
from twin.policies.plugin.faults import explain
from twin.policies.registry import PolicyEntry
from twin.radio.grid import BeamGrid

MAX_EXPERT = 127


class Agent:
    def __init__(self, entry: PolicyEntry, setup: Setup, ue_beams: int) -> None:
        self._entry, self._ue_beams = entry, ue_beams
        self._grid = BeamGrid(*setup.beam_shape)
        self._policy = entry.build(setup)

    def decide(self, observation: Observation) -> Decision:
        ues = len(observation.ue)
        try:
            return checked(self._policy.decide(observation), ues, self._grid, self._ue_beams)
        except (Exception, SystemExit) as error:
            if self._entry.source != "plugin" and not isinstance(error, InputError):
                raise
            problem = explain(error)
            raise InputError(f"policy {self._entry.spec}, slot {observation.slot}: {problem}") from error


def checked(answer: object, ues: int, grid: BeamGrid, ue_beams: int) -> Decision:
    """A copy of any answer that a policy may give, with scores for all beams."""
    decision = answer if isinstance(answer, Decision) else Decision(answer)  # type: ignore[arg-type]
    scores, beams = np.asarray(decision.scores), grid.beams
    if scores.shape == (ues,) and scores.dtype.kind in "iu":
        if scores.min() < 0 or scores.max() >= beams:
            unknown = scores[(scores < 0) | (scores >= beams)][0]
            raise InputError(f"it returned the unknown beam {unknown}; beams run from 0 to {beams - 1}")
        scores = ranking_around(scores, grid)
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
    ue_beam = _per_ue(decision.ue_beam, "ue_beam", "iu", "integers", (ues,))
    if ue_beam is not None and (ue_beam.min() < -1 or ue_beam.max() >= ue_beams):
        raise InputError(
            f"it returned an unknown UE beam; use 0 to {ue_beams - 1}, or -1 for the UE's choice"
        )
    return Decision(scores.astype(float), sound, expert, ue_beam)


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
