"""No checkpoint is scored on the worlds or tracks that trained it, unless the user asks."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from twin.channel.source import ChannelData
from twin.errors import InputError
from twin.policies.checkpoints import describe
from twin.runner.plan import PlannedSetting
from twin.scenario.schema import Scenario
from twin.scenario.worlds import RESERVED_SEEDS, tracks_sha256

Record = Mapping[str, Any]
"""Which worlds or tracks some data hold, as in the `data` of a checkpoint's config."""

_FIRST_SHIPPED_SHA256 = "43dee946c4276c9aef9717cddb439d44e37766dfc66f5f2f89f7130910a94c44"
"""The first release's checkpoints name their parent by its hash alone, and this is that release's model."""


def record_of(data: ChannelData) -> dict[str, Any]:
    record, scenario = data.describe(), data.channel.scenario
    # The splits of one scenario share its seed. Those of a mixture have seeds of their own.
    if record.get("seed_range", {}).get("test") == [scenario.seed] * 2:
        record |= {"traffic": _traffic(scenario), "tracks_sha256": tracks_sha256(scenario)}
    return record


def check_held_out(setting: PlannedSetting, data: ChannelData | None, allowed: bool) -> None:
    """`data` is where a recorded source came from."""
    if (split := setting.source.provenance.get("split")) != "train":  # That split is asked for by name.
        _check(setting, data, split, allowed)
        if data and data.part_of:
            _check(setting, *data.part_of, allowed)


def _check(setting: PlannedSetting, data: ChannelData | None, split: str | None, allowed: bool) -> None:
    scenario = setting.scenario
    if data and split:
        scored = record_of(data)
        mend = "use a file in its folder test" if split == "train" else "use --split test, or other data"
    else:
        scored = {"seed_range": {"test": [scenario.seed] * 2}, "traffic": _traffic(scenario)}
        mend = f"use another --seed, below {RESERVED_SEEDS.start:,}"
    for entry in setting.policies:
        if entry.source not in ("shipped", "checkpoint"):
            continue
        for trained in _lineage(describe(entry.weights(scenario)).config.data):
            if not _overlap(trained, scored) or (
                split in ("validation", "test") and _split_alike(trained, scored)
            ):
                continue
            what = (
                f"tracks in the split {split} of this data"
                if split
                else f"the worlds of seed {scenario.seed}"
            )
            problem = f"policy {entry.key} was trained on {what}"
            if not allowed:
                mend = "use other data" if split in ("validation", "test") else mend
                raise InputError(f"{problem}; {mend}, or add --on-training-data to score it there")
            logging.getLogger(__name__).warning("%s, so its figures may be too good", problem)
            break


def _lineage(record: Record) -> Iterator[Record]:
    """A fine-tuned checkpoint has seen all that its parents saw."""
    yield record
    if "cells" in record:
        yield from _lineage(record["cells"])
    if "started_from" in record:
        yield from _lineage(record["started_from"])
    elif record.get("started_from_sha256") == _FIRST_SHIPPED_SHA256:
        yield {"seed_range": {"train": [1_000_000, 1_000_799], "validation": [2_000_000, 2_000_047]}}


def _overlap(trained: Record, scored: Record) -> bool:
    """Scenarios with one seed and one kind of traffic draw the same numbers, whatever else differs."""
    if "seed_range" not in scored:
        return trained.get("sha256") == scored["sha256"]
    return _agree(trained, scored, "traffic") and any(
        first <= own_last and own_first <= last
        for first, last in trained.get("seed_range", {}).values()
        for own_first, own_last in scored["seed_range"].values()
    )


def _split_alike(trained: Record, scored: Record) -> bool:
    """Whether the tracks held out now are those held out then."""
    same_tracks = all(_agree(trained, scored, key) for key in ("tracks_sha256", "tracks"))
    return same_tracks and all(trained.get(key) == scored.get(key) for key in ("worlds", "split_by"))


def _agree(trained: Record, scored: Record, key: str) -> bool:
    """Or one does not say, as mixtures and older checkpoints do not."""
    return key not in trained or key not in scored or trained[key] == scored[key]


def _traffic(scenario: Scenario) -> str:
    return scenario.traffic.kind if scenario.traffic.file is None else "file"
