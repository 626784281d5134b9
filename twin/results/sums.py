"""Each drop's sums, kept so that any two policies or settings can be paired later."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from twin.metrics.figures import Sums

_FROM_COUNTS = {
    **{name: name for name in ("ue_slots", "scored_slots", "outages", "beam_switches", "ping_pongs")},
    **{name: name for name in ("cell_ping_pongs", "beam_failures", "radio_link_failures")},
    **{"link_slots": "ue_slots", "cell_slots": "ue_slots", "signal_slots": "scored_slots"},
    **{"handovers_completed": "cell_handovers", "handovers_failed": "cell_handover_failures"},
}
_FROM_MEANS = {
    **{"served_slots": ("continuity", "ue_slots"), "interrupted_slots": ("interrupted_share", "ue_slots")},
    **{"overhead": ("pilot_overhead", "ue_slots"), "rate_bps_hz": ("throughput_bps_hz", "ue_slots")},
    **{"loss_db": ("beam_loss_db", "scored_slots"), "top1": ("top1", "scored_slots")},
}


def write_sums(by_scene: Mapping[str, Sums], path: Path) -> None:
    """An array [name, drop, policy] for each scene."""
    names = sorted(by_scene["all"])
    arrays = {scene: np.array([sums[name] for name in names]) for scene, sums in by_scene.items()}
    np.savez_compressed(path, allow_pickle=False, names=np.array(names, str), **arrays)


def read_sums(path: Path, scene: str) -> dict[str, np.ndarray]:
    """As [drop, policy]. What never happened sums to zero."""
    with np.load(path, allow_pickle=False) as file:
        sums = file[scene]
        return defaultdict(lambda: np.zeros(sums.shape[1:]), zip(file["names"].tolist(), sums, strict=True))


def restored_sums(drops: pa.Table, policies: int) -> dict[str, np.ndarray]:
    """The main sums of results that kept none, from one setting's rows of `drops`.

    Cell-slots were not kept, so pilot overhead is weighted by UE-slots.
    """

    def column(name: str) -> np.ndarray:
        return np.nan_to_num(drops[name].to_numpy().astype(float)).reshape(policies, -1).T

    sums = {name: column(count) for name, count in _FROM_COUNTS.items()}
    return sums | {name: column(mean) * column(slots) for name, (mean, slots) in _FROM_MEANS.items()}
