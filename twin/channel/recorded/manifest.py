"""Which drops make up a data set. A plan is enough to simulate it again, track for track."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, model_validator

from twin.channel.recorded.record import record_drop
from twin.channel.recorded.split import split_tracks
from twin.channel.recorded.trace import Trace
from twin.channel.source import Split
from twin.scenario.base import Settings
from twin.scenario.schema import Scenario


class Source(Settings):
    scenario: Scenario
    split: Split | None = None
    """The split of all its tracks; by default each drop is split by track."""

    def record(self, drop: int, responses: bool = False) -> dict[str, list[Trace]]:
        traces = record_drop(self.scenario, drop, responses)
        return {self.split: traces} if self.split else split_tracks(traces, drop)


class Plan(Settings):
    format: Literal[2] = 2
    sources: tuple[Source, ...] = Field(min_length=1)
    classes: tuple[int, ...] | None = None
    """After the paper's rare-beam filter: only tracks that end on one of these beams count."""
    files: tuple[str, ...] = ()
    """Those of a stored data set. A drop has none for a split that got no track."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        """Its powers are those of each slot's first instant."""
        if isinstance(given, dict) and given.get("format") == 1:
            with suppress(KeyError, TypeError, AttributeError):  # Validation then names what is wrong.
                for source in given["sources"]:
                    source["scenario"].setdefault("link", {}).setdefault("truth", "instant")
            return given | {"format": 2}
        return given

    @property
    def sha256(self) -> str:
        return hashlib.sha256(
            self.model_dump_json(exclude={"files"}, exclude_defaults=True).encode()
        ).hexdigest()

    def drops(self, split: str | None = None) -> Iterator[tuple[int, int]]:
        """The source and drop of each part that can hold tracks of this split."""
        for number, source in enumerate(self.sources):
            if split is None or source.split in (None, split):
                yield from ((number, drop) for drop in range(source.scenario.drops))


def scenario_plan(scenario: Scenario) -> Plan:
    scenario.recorded.check_unused()
    return Plan(sources=(Source(scenario=scenario),))
