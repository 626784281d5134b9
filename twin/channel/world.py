"""One drop's channel and noise, as blocks for the engine."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from twin.channel.block import BLOCK_SLOTS, Block
from twin.channel.blockage import Blockers
from twin.channel.paths import SPEED_OF_LIGHT_MPS
from twin.channel.slot_mean import slot_mean_power
from twin.channel.synthesis import Link
from twin.channel.tr38901.path_loss import building_loss_db
from twin.channel.tr38901.site import SiteChannel
from twin.channel.wrap_around import SiteImages
from twin.mobility.track import Track
from twin.mobility.traffic import movers
from twin.radio.budget import snr_per_gain
from twin.radio.codebook import Codebook
from twin.radio.sounding import SUBBANDS, add_noise, subband_power
from twin.randomness import hashed_arrays, keys, normal
from twin.scenario.schema import Scenario

TURNOVER = 4
"""A block may hold this many times the UEs that are allowed at a time, since each needs a column."""

_codebook = lru_cache(maxsize=4)(Codebook)


class World:
    """Everything here is a function of (seed, drop, UE, cell, slot), and of no policy."""

    def __init__(self, scenario: Scenario, drop: int, keeps_responses: bool = False) -> None:
        self.scenario, self.drop, self.keeps_responses = scenario, drop, keeps_responses
        codebook = _codebook(scenario.radio)
        self.images = SiteImages(scenario)
        self.sites = [
            SiteChannel(scenario, drop, site, codebook, indoor)
            for indoor in ((False, True) if scenario.traffic.uniform.indoor_share else (False,))
            for site in range(len(scenario.sites))
        ]
        self.cells = [
            (i, sector) for i, site in enumerate(scenario.sites) for sector in range(len(site.sectors_deg))
        ]
        """The site and the sector of each cell."""

    def blocks(self) -> Iterator["WorldBlock"]:
        """The whole drop. Only the movers of the current block are held."""
        scenario = self.scenario
        coming = movers(scenario, self.drop)
        waiting = next(coming, None)
        ids = count()
        ues: dict[int, Track] = {}
        blockers: list[Track] = []
        for first_slot in range(0, scenario.slots, BLOCK_SLOTS):
            slots = min(BLOCK_SLOTS, scenario.slots - first_slot)
            ues = {ue: track for ue, track in ues.items() if track.last_slot >= first_slot}
            blockers = [track for track in blockers if track.last_slot >= first_slot]
            while waiting is not None and waiting.first_slot < first_slot + slots:
                blockers.append(waiting)
                if waiting.is_ue:
                    ues[next(ids)] = waiting
                waiting = next(coming, None)
            # Only now is it known how many UEs a traffic file has, and how quickly they come and go.
            at_once = sum(track.first_slot <= first_slot for track in ues.values())
            scenario.check_size(max(at_once, len(ues) // TURNOVER))
            yield self.block(first_slot, slots, ues, blockers)

    def block(
        self, first_slot: int, slots: int, ues: Mapping[int, Track], blockers: Sequence[Track] = ()
    ) -> "WorldBlock":
        """The channel of `ues`, by id. `blockers` are all the movers of these slots, the UEs among them."""
        return WorldBlock(
            self, np.arange(first_slot, first_slot + slots), dict(sorted(ues.items())), blockers
        )

    def snr_scale(self, ues: Mapping[int, Track]) -> np.ndarray:
        """[ue] from channel gain to uplink SNR, with the penetration losses of TR 38.901 clause 7.4.3."""
        scenario = self.scenario
        inside = [scenario.channel.in_car_loss and track.kind != "pedestrian" for track in ues.values()]
        draw = normal(keys(scenario.seed, self.drop, "in-car", np.array(list(ues))), 1)[:, 0]
        loss_db = np.maximum(0, 9 + 5 * draw) * inside
        for row, track in enumerate(ues.values()):
            if track.indoors:
                release, carrier_hz = scenario.channel.release, scenario.radio.carrier_hz
                loss_db[row] = building_loss_db(track.indoors, release, carrier_hz, draw[row])
        return snr_per_gain(scenario.radio) * 10 ** (-loss_db / 10)


class WorldBlock(Block):
    """Fading-averaged powers are ready for the nearest sites. A link's fading is computed on first use."""

    def __init__(
        self, world: World, slots: np.ndarray, ues: dict[int, Track], movers: Sequence[Track]
    ) -> None:
        scenario, tracks, shape = world.scenario, ues.values(), (len(ues), len(slots))
        self._world, self._slots = world, slots
        self.first_slot, self.ue = int(slots[0]), np.array(list(ues), np.int64)
        self.names = [track.name for track in tracks]
        spans = np.array([(track.first_slot, track.last_slot) for track in tracks]).reshape(-1, 2)
        self.last_slot = spans[:, 1]
        self.present = (slots[:, None] >= spans[:, 0]) & (slots[:, None] <= spans[:, 1])
        self._whole_slots = scenario.link.truth == "slot"
        # A mean over the last slot needs the start of the next.
        times = np.append(slots, slots[-1] + 1) if self._whole_slots else slots
        motion = np.reshape([_motion(track, times) for track in tracks], (len(ues), len(times), 3))
        self._origin_m, self._weight = world.images.seen_by(tracks, times)
        self.xy_m = world.images.folded_m(motion[:, : len(slots), :2].swapaxes(0, 1), self._origin_m)
        self.speed_mps = np.reshape([track.step_m(slots) for track in tracks], shape).T / scenario.slot_s

        beams = scenario.radio.beams
        self.los = np.zeros((len(slots), len(ues), scenario.cells), bool)
        self.mean_power = np.zeros((*self.los.shape, beams), np.float32)
        self._links: dict[tuple[int, int], Link] = {}
        self._connect(ues, times, motion[..., :2], motion[..., 2], movers)

        self._row = np.full((len(ues), scenario.cells), -1)
        self._power = np.empty((len(ues), len(slots), beams), np.float32)
        self._measured = np.empty((len(ues), len(slots), SUBBANDS, beams), np.float32)
        self._rows_used = 0
        self._sounded: list[np.ndarray] = []

    def power(self, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        rows = self._rows(column, cell)
        return self._power[rows, slot]

    def measured(self, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        rows = self._rows(column, cell)
        return self._measured[rows, slot]

    def response(self, slot: int, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        return np.stack([self._sounded[row][slot] for row in self._rows(column, cell)])

    def responses(self, column: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
        """[slot, subcarrier, beam] of one link: without noise, and as sounded."""
        world, scenario = self._world, self._world.scenario
        site, sector = world.cells[cell]
        if (column, site) in self._links:
            clean = self._links[column, site].response(sector)[: len(self._slots)]
        else:
            clean = np.zeros(
                (len(self._slots), scenario.radio.subcarriers, scenario.radio.beams), np.complex64
            )
        return clean, add_noise(
            clean, hashed_arrays(self._noise_keys[column, cell], self._slots.astype(np.uint64))
        )

    def true_power(self, column: int, cell: int, clean: np.ndarray) -> np.ndarray:
        """[slot, beam] of one link, as `link.truth` says, given its responses without noise."""
        site, sector = self._world.cells[cell]
        if not self._whole_slots or (column, site) not in self._links:
            return subband_power(clean).mean(axis=1)
        power, slots = (
            np.zeros_like(self.mean_power[:, column, cell]),
            np.flatnonzero(self.present[:, column]),
        )
        best = self.mean_power[slots, column, cell].max(axis=1)
        power[slots] = slot_mean_power(self._links[column, site], sector, slots, best)
        return power

    def _connect(
        self,
        ues: dict[int, Track],
        times: np.ndarray,
        xy_m: np.ndarray,
        distance_m: np.ndarray,
        movers: Sequence[Track],
    ) -> None:
        """Set up each UE's links to its nearest sites."""
        world, scenario = self._world, self._world.scenario
        wavelength_m = SPEED_OF_LIGHT_MPS / scenario.radio.carrier_hz
        blockers = Blockers(movers, times, wavelength_m) if scenario.channel.blockage and movers else None
        scale = world.snr_scale(ues)[:, None, None] * self._weight
        self._noise_keys = keys(
            scenario.seed, world.drop, "noise", self.ue[:, None], np.arange(scenario.cells)
        )
        reach_m = np.linalg.norm(xy_m[:, :1] - self._origin_m, axis=-1)
        nearest = np.argsort(reach_m, axis=1, kind="stable")[:, : scenario.channel.nearest_sites]
        indoor = np.array([track.indoors is not None for track in ues.values()])
        for site in world.sites:
            number = site.number
            columns = np.flatnonzero((nearest == number).any(axis=1) & (indoor == site.indoor))
            near = {int(ue): ues[ue] for ue in self.ue[columns]}
            links, los = site.links(
                near,
                self._origin_m[columns, number],
                xy_m[columns],
                distance_m[columns],
                scale[columns, number],
                blockers,
            )
            first = world.cells.index((number, 0))
            cells = slice(first, first + len(scenario.sites[number].sectors_deg))
            self.los[:, columns, cells] = los.T[: len(self._slots), :, None]
            for column, link in zip(columns, links, strict=True):
                self._links[int(column), number] = link
                mean = link.mean_power()
                self.mean_power[:, column, cells] = (mean[:-1] + mean[1:]) / 2 if self._whole_slots else mean

    def _rows(self, column: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """Where the links' powers are stored, after computing those that are new."""
        rows = self._row[column, cell]
        if not rows.size or rows.min() >= 0:
            return rows
        for link in dict.fromkeys(zip(column[rows < 0], cell[rows < 0], strict=True)):
            if self._rows_used == len(self._power):
                self._power, self._measured = (np.concatenate([a, a]) for a in (self._power, self._measured))
            clean, sounded = self.responses(*link)
            self._power[self._rows_used] = self.true_power(*link, clean)
            self._measured[self._rows_used] = subband_power(sounded)
            if self._world.keeps_responses:
                self._sounded.append(sounded)
            self._row[link] = self._rows_used
            self._rows_used += 1
        return self._row[column, cell]


def _motion(track: Track, slots: np.ndarray) -> np.ndarray:
    """[slot, 3] x, y and the distance travelled. A UE keeps moving until its last slot is over."""
    motion = np.column_stack([track.position(slots), track.distance(slots)])
    if slots[-1] > track.last_slot:
        last = np.array([track.last_slot - 1, track.last_slot])
        step_m = track.step_m(last)[1]
        along_m = np.diff(track.position(last), axis=0)[0] if len(track.slot) > 1 else (step_m, 0)
        motion[slots > track.last_slot] += (*along_m, step_m)
    return motion
