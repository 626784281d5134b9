"""Carries out a study: the tasks that are still missing, then the result folder."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from predictor.atomic import staged
from twin.errors import InputError
from twin.results import layout
from twin.results.read import Results, open_results
from twin.results.tables import write_table
from twin.results.workspace import Workspace, open_workspace
from twin.study.errors import StudyError
from twin.study.plan import Study, twin_version
from twin.study.shipping import Shipment
from twin.study.task import Job, Task, write_files
from twin.study.workers import Failure, check_workers, map_tasks

Progress = Callable[[int, int], None]
"""Told how many tasks are finished, and of how many."""

_SMALL_UE_SLOTS = 100_000
"""Summed over policies. Less work than this is done before a worker has started."""
_FAILURES_NAMED = 20


def execute(
    study: Study,
    out: Path | None,
    keep: bool,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Results:
    """With `keep` and no `out`, results get a new folder; without `keep`, a temporary one."""
    started = time.perf_counter()
    check_workers(workers, scheduler)
    scratch = None if keep else tempfile.TemporaryDirectory(prefix="twin-")
    if scratch:
        out = Path(scratch.name, "results")
    elif out is not None:
        out = out.expanduser().resolve()
        if study.kind == "sweep" and not overwrite and _is_complete(study, out):
            return open_results(out)
    if workers is None and scheduler is None and _is_small(study):
        workers = 1

    with open_workspace(out, study.name, study.identity, study.digest, overwrite) as workspace:
        failures = _run_tasks(study, workspace, workers, scheduler, progress or (lambda done, total: None))
        if failures:
            raise _unfinished(study, workspace, failures, keep)
        # Not at the top: workers are started sooner, and never need it.
        from twin.study.assemble import assemble

        folder = workspace.stage()
        assemble(study, workspace, folder, time.perf_counter() - started, exports=keep)
        if study.report:
            _add_report(folder, workspace)
        return open_results(workspace.publish(), scratch)


def _add_report(folder: Path, workspace: Workspace) -> None:
    from twin.report.build import build_report

    try:
        build_report(folder)
    except OSError:
        raise
    except Exception as error:
        # Hours of simulation should not wait on a figure.
        cause = f"{type(error).__name__}: {error}"
        raise StudyError(
            f"the results are in {workspace.publish()}, but their report failed ({cause})"
        ) from error


def _is_complete(study: Study, out: Path) -> bool:
    """Repeating a sweep's command is always safe, even if it had just finished when it was stopped."""
    return (out / layout.SUMMARY).exists() and open_results(out).summary["provenance"].get(
        "study"
    ) == study.digest


def _is_small(study: Study) -> bool:
    work = 0
    for setting in study.settings:
        scenario = setting.scenario
        if setting.trace_groups is None:
            # A slot costs about as much as 16 UEs in it, and a traffic file brings its own UEs.
            ue_slots = scenario.drops * scenario.slots * (scenario.traffic.ues * scenario.cells + 16)
        else:
            ue_slots = sum(len(trace.power) for group in setting.trace_groups for trace in group)
        work += ue_slots * (len(setting.policies) + 2)
    return work < _SMALL_UE_SLOTS


def _run_tasks(
    study: Study, workspace: Workspace, workers: int | None, scheduler: str | None, progress: Progress
) -> dict[tuple[int, int], Failure]:
    remote = scheduler is not None
    shipment = Shipment([setting.scenario for setting in study.settings], remote)
    entries = (entry for setting in study.settings for entry in setting.policies)
    shipped = next((entry.sha256 for entry in entries if entry.source == "shipped"), None)
    job = Job(study.kind != "evaluate", study.per_slot, study.report, shipment, twin_version(), shipped)
    tasks = [
        Task(
            index,
            drop,
            setting.scenario,
            setting.keys,
            setting.slot_s,
            setting.trace_groups[drop : drops.stop] if setting.trace_groups else None,
            None if remote else folder,
        )
        for index, setting in enumerate(study.settings)
        for drop, drops in setting.tasks.items()
        if not (folder := workspace.task_folder(index, drop)).exists()
    ]
    total = study.task_count
    progress(total - len(tasks), total)
    failures = {}
    with closing(map_tasks(job, tasks, workers, scheduler)) as outcomes:
        for done, (task, outcome) in enumerate(outcomes, total - len(tasks) + 1):
            folder = workspace.task_folder(task.setting, task.drop)
            if not isinstance(outcome, Failure):
                if remote:
                    with staged(folder) as draft:
                        write_files(draft, outcome)
            elif outcome.bad_input and study.kind != "sweep":
                # The input has to change, after which none of these tasks could be used.
                workspace.spent = True
                raise InputError(outcome.message)
            elif not folder.exists():  # A worker may die just after saving its task.
                failures[task.setting, task.drop] = outcome
            progress(done, total)
    return failures


def _unfinished(
    study: Study, workspace: Workspace, failures: dict[tuple[int, int], Failure], keep: bool
) -> Exception:
    from twin.study.assemble import finished_drops

    named = sorted(failures)[:_FAILURES_NAMED]
    lines = [f"{study.describe(*task)} failed: {failures[task].message}" for task in named]
    if not workspace.has_tasks() and all(failure.bad_input for failure in failures.values()):
        return InputError(lines[0])
    if len(failures) > len(named):
        lines.append(f"... and {len(failures) - len(named)} more")
    lines.append(f"{len(failures)} of {study.task_count} tasks failed.")
    if keep and workspace.has_tasks():
        write_table(finished_drops(study, workspace), workspace.folder, "drops")
        lines[-1] += (
            f" The others are saved, with their figures in {workspace.folder / 'drops.csv'}."
            " The same command tries the failed ones again."
        )
    return StudyError(failures[named[0]].traceback + "\n".join(lines))
