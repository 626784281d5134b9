"""One drop's channel and noise, as blocks for the engine."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from twin.channel.block import BLOCK_SLOTS
from twin.channel.tr38901.path_loss import building_loss_db
from twin.channel.tr38901.site import SiteChannel
from twin.channel.world_block import WorldBlock
from twin.channel.wrap_around import SiteImages
from twin.mobility.track import Track
from twin.mobility.traffic import movers
from twin.radio.budget import snr_per_gain
from twin.randomness import keys, normal
from twin.scenario.schema import Scenario

TURNOVER = 4
"""A block may hold this many times the UEs that are allowed at a time, since each needs a column."""


class World:
    """Everything here is a function of (seed, drop, UE, cell, slot), and of no policy."""

    def __init__(self, scenario: Scenario, drop: int, keeps_responses: bool = False) -> None:
        self.scenario, self.drop, self.keeps_responses = scenario, drop, keeps_responses
        self.images = SiteImages(scenario)
        self.sites = [
            SiteChannel(scenario, drop, site, indoor)
            for indoor in ((False, True) if scenario.traffic.uniform.indoor_share else (False,))
            for site in range(len(scenario.sites))
        ]
        self.cells = [
            (i, sector) for i, site in enumerate(scenario.sites) for sector in range(len(site.sectors_deg))
        ]
        """The site and the sector of each cell."""

    def blocks(self) -> Iterator[WorldBlock]:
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
    ) -> WorldBlock:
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
