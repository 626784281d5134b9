"""What one site sees at each place: LOS state and large-scale parameters, TR 38.901 clause 7.5 steps 2-4."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from twin.channel.tr38901.fields import GaussianFields
from twin.channel.tr38901.path_loss import los_probability, path_loss_db
from twin.channel.tr38901.tables import LOS_STATE_CORRELATION_M, MAST_HEIGHT_M, PARAMETERS, state_table
from twin.randomness import keys
from twin.scenario.schema import Scenario

# Soft LOS, clause 7.6.3.3, goes from 7% to 93% over this range of its field at 28 GHz. Our ramp ends there,
# so that away from a change a link is purely LOS or NLOS.
_LOS_RAMP = 0.1


@dataclass(frozen=True)
class Spreads:
    """The large-scale parameters that shape the clusters, each [point]."""

    k_db: np.ndarray
    ds_s: np.ndarray
    asd_deg: np.ndarray
    asa_deg: np.ndarray
    zsd_deg: np.ndarray
    zsa_deg: np.ndarray
    cluster_zsd_deg: np.ndarray
    zod_offset_deg: np.ndarray


class LargeScale:
    """The fields of one site in one drop. Points are [..., 3]: east and north of the mast, and height."""

    def __init__(self, scenario: Scenario, drop: int, site: int) -> None:
        channel, seed = scenario.channel, scenario.seed
        self.mast_m = scenario.sites[site].height_m or MAST_HEIGHT_M[channel.model]
        self.tables = {los: state_table(channel, scenario.radio.carrier_hz, los) for los in (True, False)}
        self._model = channel.model
        self._state = GaussianFields(keys(seed, drop, "los", site), np.array([LOS_STATE_CORRELATION_M]))
        self._fields = {
            los: GaussianFields(
                keys(seed, drop, "lsp", site, los, np.arange(len(PARAMETERS))), table.correlation_m
            )
            for los, table in self.tables.items()
        }

    def los_progress(self, point_m: np.ndarray) -> np.ndarray:
        """Its `smooth_step` is the weight of the LOS channel's power. Above one half the place is LOS."""
        threshold = ndtri(los_probability(self._model, _ground_distance(point_m), point_m[..., 2]))
        return np.clip(0.5 + (self._state.at(point_m[..., :2])[..., 0] + threshold) / (2 * _LOS_RAMP), -9, 9)

    def parameters(self, los: bool, point_m: np.ndarray, count: int = len(PARAMETERS)) -> np.ndarray:
        """[..., parameter] the first `count` of `PARAMETERS`, without the mean of ZSD."""
        table = self.tables[los]
        correlated = self._fields[los].at(point_m[..., :2], count) @ table.mixing[:count, :count].T
        return table.mean[:count] + table.deviation[:count] * correlated

    def gains(self, los: bool, point_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Linear power gains of the direct path and of all the clusters. Positive shadowing adds power."""
        values = self.parameters(los, point_m, 2 if los else 1)
        loss_db = path_loss_db(
            self._model,
            los,
            self.tables[los].carrier_hz,
            _ground_distance(point_m),
            self.mast_m,
            point_m[..., 2],
        )
        total = 10 ** ((values[..., 0] - loss_db) / 10)
        k = 10 ** (values[..., 1] / 10) if los else 0.0
        return total * k / (k + 1), total / (k + 1)

    def spreads(self, los: bool, point_m: np.ndarray) -> Spreads:
        table, distance_m, height_m = self.tables[los], _ground_distance(point_m), point_m[..., 2]
        _, k_db, ds, asd, asa, zsd, zsa = np.moveaxis(self.parameters(los, point_m), -1, 0)
        zsd_mean = table.zsd_mean(distance_m, self.mast_m, height_m)
        return Spreads(
            k_db=k_db,
            ds_s=10**ds,
            asd_deg=np.minimum(10**asd, 104),
            asa_deg=np.minimum(10**asa, 104),
            zsd_deg=np.minimum(10 ** (zsd + zsd_mean), 52),
            zsa_deg=np.minimum(10**zsa, 52),
            cluster_zsd_deg=3 / 8 * 10**zsd_mean,
            zod_offset_deg=table.zod_offset_deg(distance_m, height_m),
        )


def _ground_distance(point_m: np.ndarray) -> np.ndarray:
    return np.hypot(point_m[..., 0], point_m[..., 1])
