"""The replay's vehicles and people: where they were, and which of them stood in a link's way."""

import numpy as np

from twin.channel.block import Block
from twin.channel.paths import SPEED_OF_LIGHT_MPS
from twin.channel.wrap_around import SiteImages
from twin.mobility.track import Track
from twin.scenario.schema import Scenario

POSE_SLOTS = 8
MAX_MOVERS_AT_ONCE = 160
MAX_MOVERS = 4000
LEAST_LOSS_DB = 1.0
"""A mover that takes less from a path is not named."""


class Movers:
    """Follows those nearest to the replay's UEs. A pose is one mover in one slot."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._images = scenario, SiteImages(scenario)
        self._sites = [number for number, site in enumerate(scenario.sites) for _ in site.sectors_deg]
        self._numbers: dict[Track, int] = {}
        self._poses: list[np.ndarray] = []

    def add(
        self, block: Block, step: np.ndarray, column: np.ndarray, cell: np.ndarray, los: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Takes the block's samples, with their `cell` and `los` [sample, policy], and gives more of them:

        `blocker` [sample, policy] is the mover that takes most from the direct path, or -1. `folded_by_m`
        [sample, 2] is how far a wrapped layout has moved the UE on the map.
        """
        # This loads compiled code, which a process that only builds reports can do without.
        from twin.channel.blockage import Blockers

        scenario, slots = self._scenario, block.first_slot + np.arange(len(block.present))
        blocker, xy_m = np.full(cell.shape, -1, np.int16), block.xy_m[step, column]
        if not len(step):
            return {"blocker": blocker, "folded_by_m": xy_m}
        ues = [track for track in block.movers if track.is_ue]
        true_m = np.stack([ue.position(slots) for ue in ues], axis=1)
        blockers = Blockers(block.movers, slots, SPEED_OF_LIGHT_MPS / scenario.radio.carrier_hz)
        number = self._follow(block, blockers.screens, true_m[0, np.unique(column)])
        site = np.take(self._sites, cell)
        for own in np.unique(column):
            mine = (column == own)[:, None] & (los == 1)
            for seen in np.unique(site[mine]):
                origin_m = self._images.seen_by([ues[own]], slots)[0][0, seen]
                mast_m = scenario.mast_m(seen)
                passing = blockers.direct_past_each(ues[own], origin_m, mast_m)
                blocked = passing.min(axis=1) < 10 ** (-LEAST_LOSS_DB / 10)
                sample, policy = np.nonzero(mine & (site == seen))
                blocker[sample, policy] = np.where(blocked, number[passing.argmin(axis=1)], -1)[step[sample]]
        return {"blocker": blocker, "folded_by_m": (xy_m - true_m[step, column]).round(2)}

    def _follow(self, block: Block, screens: np.ndarray, ues_m: np.ndarray) -> np.ndarray:
        """[mover] the number of each in the replay, or -1."""
        gaps_m = np.linalg.norm(screens[0, :, None, :2] - ues_m, axis=-1).min(axis=1)
        number, last = np.full(len(gaps_m), -1), len(screens) - 1
        for index in np.argsort(gaps_m, kind="stable")[:MAX_MOVERS_AT_ONCE]:
            track = block.movers[index]
            if track not in self._numbers and len(self._numbers) >= MAX_MOVERS:
                continue
            number[index] = self._numbers.setdefault(track, len(self._numbers))
            life = np.array([track.first_slot, track.last_slot]) - block.first_slot
            steps = np.unique(np.append(np.arange(0, last, POSE_SLOTS), last).clip(*life))
            own = np.full(len(steps), number[index]), block.first_slot + steps
            self._poses.append(np.column_stack([*own, screens[steps, index, :6]]))
        return number

    def arrays(self) -> dict[str, np.ndarray]:
        """Poses by mover, then slot. Sizes are length and width."""
        poses = np.concatenate(self._poses)
        poses = poses[np.argsort(poses[:, 0], kind="stable")]
        return {
            "mover_names": np.array([track.name[:200] for track in self._numbers], str),
            "mover_size_m": poses[np.unique(poses[:, 0], return_index=True)[1], 6:].astype(np.float32),
            "pose_mover": poses[:, 0].astype(np.int16),
            "pose_slot": poses[:, 1].astype(np.int32),
            "pose_xy_m": poses[:, 2:4].round(2),
            "pose_heading_rad": np.arctan2(poses[:, 5], poses[:, 4]).round(2).astype(np.float32),
        }
