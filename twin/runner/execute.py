"""Carries out a study: the tasks that are still missing, then the result folder."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from twin.errors import InputError, StudyError
from twin.files.atomic import staged
from twin.results import layout
from twin.results.read import Results, open_results
from twin.results.tables import write_table
from twin.results.workspace import Workspace, open_workspace
from twin.runner.plan import Study, is_small
from twin.runner.task import make_job, make_task, write_files
from twin.runner.workers import Failure, check_workers, map_tasks

Progress = Callable[[int, int], None]
"""Told how many tasks are finished, and of how many."""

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
    if workers is None and scheduler is None and is_small(study):
        workers = 1

    with open_workspace(out, study.name, study.identity, study.digest, overwrite) as workspace:
        failures = _run_tasks(study, workspace, workers, scheduler, progress or (lambda done, total: None))
        if failures:
            raise _unfinished(study, workspace, failures, keep)
        # Not at the top: workers are started sooner, and never need it.
        from twin.runner.assemble import assemble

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


def _run_tasks(
    study: Study, workspace: Workspace, workers: int | None, scheduler: str | None, progress: Progress
) -> dict[tuple[int, int], Failure]:
    remote = scheduler is not None
    job = make_job(study, remote)
    tasks = [
        make_task(study, index, drop, None if remote else folder)
        for index, setting in enumerate(study.settings)
        for drop in setting.tasks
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
    from twin.runner.assemble import finished_drops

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
