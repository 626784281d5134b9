"""`twin dataset`: simulate a plan's drops and store them."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from twin.channel.recorded.dataset import MANIFEST, last_best_beam, part_name, trace_file
from twin.channel.recorded.manifest import Plan, Source, scenario_plan
from twin.errors import InputError, StudyError
from twin.files.atomic import write_whole
from twin.mobility.traffic import check_traffic
from twin.runner.shipping import Shipment, content_hash
from twin.runner.workers import Failure, check_workers, map_tasks
from twin.scenario.files import named_paths
from twin.scenario.load import load_scenario
from twin.training.mixture import mixture_plan

MIXTURE = "training"
"""In place of a scenario: the worlds that the shipped weights saw."""


def load_plan(source: str | Path, overrides: Mapping[str, object]) -> Plan:
    if str(source) != MIXTURE:
        scenario = load_scenario(source, overrides)
        check_traffic(scenario)
        return scenario_plan(scenario)
    plan = mixture_plan()
    if "seed" in overrides:
        raise InputError(f"seed: the worlds of `{MIXTURE}` have fixed seeds; leave it out")
    if not overrides:
        return plan
    return Plan(
        sources=tuple(
            Source(scenario=load_scenario(each.scenario, overrides), split=each.split)
            for each in plan.sources
        )
    )


def write_dataset(
    plan: Plan,
    out: Path,
    fewest_tracks: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Each drop is saved at once, and a repeated call goes on from there. The manifest comes last.

    `fewest_tracks` is the paper's rare-beam filter, section II-C.
    """
    check_workers(workers, scheduler)
    receipts = _claim(out, plan)
    places = list(plan.drops())
    tasks = [(plan.sources[i], i, drop) for i, drop in places if not (receipts / f"{i}-{drop}.json").exists()]
    record = partial(
        _record, Shipment((each.scenario for each in plan.sources), remote=scheduler is not None)
    )
    with closing(map_tasks(record, tasks, workers, scheduler)) as results:
        for done, ((_, source, drop), result) in enumerate(results, len(places) - len(tasks) + 1):
            if isinstance(result, Failure):
                raise (InputError if result.bad_input else StudyError)(f"drop {drop}: {result.message}")
            files, last_beams = result
            for name, content in files.items():
                write_whole(out / name, content)
            write_whole(receipts / f"{source}-{drop}.json", json.dumps([list(files), last_beams]))
            if progress:
                progress(done, len(places))

    names, endings = zip(*(json.loads(path.read_bytes()) for path in receipts.glob("*.json")), strict=True)
    labels = Counter(chain(*endings))
    if not labels:
        shutil.rmtree(receipts.parent)
        raise InputError("the scenario has no UEs, so there are no tracks to store; raise traffic.ues")
    classes = (
        tuple(sorted(beam for beam in labels if labels[beam] >= fewest_tracks)) if fewest_tracks else None
    )
    if classes is not None and len(classes) < 2:
        raise InputError(f"--fewest-tracks: under two beams end {fewest_tracks} tracks; lower it")
    manifest = plan.model_copy(update={"files": tuple(sorted(chain(*names))), "classes": classes})
    write_whole(out / MANIFEST, manifest.model_dump_json(indent=1))
    shutil.rmtree(receipts.parent)


def _claim(out: Path, plan: Plan) -> Path:
    """The folder that notes the finished drops, named by the plan and the content of its traffic files."""
    files = {path for each in plan.sources for path in named_paths(each.scenario).values()}
    identity = hashlib.sha256("".join([plan.sha256, *map(content_hash, sorted(files))]).encode()).hexdigest()
    receipts = out / "unfinished" / identity
    if (out / MANIFEST).exists() or (
        out.exists() and not receipts.exists() and (out.is_file() or any(out.iterdir()))
    ):
        raise InputError(f"{out}: already exists, or was begun with other settings; choose another --out")
    receipts.mkdir(parents=True, exist_ok=True)
    return receipts


def _record(shipment: Shipment, task: tuple[Source, int, int]) -> tuple[dict[str, bytes], list[int]]:
    source, number, drop = task
    shipment.check_unchanged()
    splits = source.model_copy(update={"scenario": shipment.localise(source.scenario)}).record(drop)
    files = {part_name(split, number, drop): trace_file(traces) for split, traces in splits.items() if traces}
    return files, [last_best_beam(trace) for traces in splits.values() for trace in traces]
