"""How many local workers fit in the memory at hand."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import loky
import psutil

from twin.scenario.schema import Scenario

# Upper bounds of what was measured, from one site and 2,000 UEs to 57 cells with beam pairs.
_WORKER_BYTES, _LINK_BYTES, _BEAM_BYTES = 500e6, 300e3, 500
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_workers(scenarios: Iterable[Scenario]) -> int:
    """One for each core, or as many as fit. One that runs out all the same is tried again with fewer."""
    return max(1, min(loky.cpu_count(), int(_free_bytes() // max(map(_worker_bytes, scenarios)))))


def _worker_bytes(scenario: Scenario) -> float:
    links = min(len(scenario.sites), scenario.channel.nearest_sites)
    beams = scenario.radio.beams * (scenario.cells + scenario.heard_cells * scenario.ue.all_beams)
    return _WORKER_BYTES + scenario.traffic.ues * (links * _LINK_BYTES + beams * _BEAM_BYTES)


def _free_bytes() -> float:
    """A container may be allowed less than its machine has."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        free = min(free, int(_CGROUP_LIMIT.read_text()))
    return float(free)
