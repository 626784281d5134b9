"""Carries out a study: the tasks that are still missing, then the result folder."""

import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from twin.errors import InputError, StudyError
from twin.files.atomic import real_path, staged
from twin.files.ledger import is_as_written, list_files, read_ledger
from twin.files.output import Output, open_output
from twin.results import layout
from twin.results.read import Results, open_results
from twin.results.tables import write_table
from twin.results.workspace import RESULTS, new_folder, open_unnamed
from twin.runner.memory import default_workers
from twin.runner.plan import PlannedSetting, Study, is_small
from twin.runner.task import make_job, make_task, write_files
from twin.runner.workers import Failure, check_workers, map_tasks

Progress = Callable[[int, int], None]
"""Told how many tasks are finished, and of how many."""
TaskKey = tuple[int, int]
"""A setting, and a drop of it."""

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
        out = real_path(out)
        if study.kind == "sweep" and not overwrite and (results := _finished_before(study, out)):
            if study.reference in (None, results.reference):
                return results
            from twin.report.build import rebuild

            return rebuild(out, study.reference, study.report).results
    if workers is None and scheduler is None:
        workers = 1 if is_small(study) else default_workers(setting.scenario for setting in study.settings)

    with (
        open_output(out, RESULTS, study.identity, overwrite, hidden=study.kind != "sweep")
        if out
        else open_unnamed(study.name, study.identity, study.digest, overwrite)
    ) as output:
        _check_saved_tasks(study, output, workers, scheduler)
        if failures := _run_tasks(study, output, workers, scheduler, progress or (lambda done, total: None)):
            raise _unfinished(study, output, failures, keep)
        # Not at the top: workers are started sooner, and never need it.
        from twin.runner.assemble import assemble

        folder = output.stage()
        results = assemble(study, output, folder, time.perf_counter() - started, exports=keep)
        fault = _add_report(results, study.report) if keep else None
        output.out = out or new_folder(output.out.parent, study.name)
        output.publish()
    if fault:
        cause = f"{type(fault).__name__}: {fault}"
        raise StudyError(f"the results are in {output.out}, but their report failed ({cause})") from fault
    return open_results(output.out, scratch)


def _add_report(results: Results, page: bool) -> Exception | None:
    """Gives what went wrong: hours of simulation should not wait on a figure."""
    from twin.report.build import report_files
    from twin.report.contents import Contents

    try:
        files = report_files(Contents(results), page)
    except Exception as error:
        return error
    write_files(results.folder, files)
    return None


def _own_code(setting: PlannedSetting) -> list[str]:
    """The policies that are a user's code, which may read files that twin does not know of."""
    return [entry.key for entry in setting.policies if entry.source not in ("code", "shipped", "checkpoint")]


def _finished_before(study: Study, out: Path) -> Results | None:
    """A sweep's command may be repeated, since it may just have finished when it was stopped."""
    files = RESULTS.written(out)
    if not files or not (out / layout.SUMMARY).exists():
        return None
    results = open_results(out)
    if results.summary["provenance"].get("study") != study.digest:
        return None
    doubts = chain(
        (f"{key} may read files that have changed" for each in study.settings for key in _own_code(each)),
        (f"{name} is missing or changed" for name in files if not is_as_written(out / name, files[name])),
    )
    if doubt := next(doubts, None):
        raise InputError(
            f"{out}: holds earlier results of this sweep, but {doubt}; add --overwrite to run it again"
        )
    return results


def _check_saved_tasks(study: Study, output: Output, workers: int | None, scheduler: str | None) -> None:
    """Where a user's code ran, a saved task of each setting must come out the same again."""
    samples = [
        (index, drop)
        for index, setting in enumerate(study.settings)
        if _own_code(setting)
        for drop in islice((drop for drop in setting.tasks if output.task(index, drop).exists()), 1)
    ]
    again = output.stage()
    places = {key: again / output.task(*key).name for key in samples}
    with closing(_perform(study, places, workers, scheduler)) as outcomes:
        for key, failure in outcomes:
            if failure:
                raise StudyError(f"{failure.traceback}{study.describe(*key)} failed: {failure.message}")
            if list_files(places[key]) != read_ledger(output.task(*key)):
                if not output.overwrite:
                    raise RESULTS.other_work(output.work, f"{study.describe(*key)} now gives other results")
                break
        else:
            return
    output.discard_tasks()


def _run_tasks(
    study: Study, output: Output, workers: int | None, scheduler: str | None, progress: Progress
) -> dict[TaskKey, Failure]:
    keys = [(index, drop) for index, setting in enumerate(study.settings) for drop in setting.tasks]
    places = {key: place for key in keys if not (place := output.task(*key)).exists()}
    progress(len(keys) - len(places), len(keys))
    failures = {}
    with closing(_perform(study, places, workers, scheduler)) as outcomes:
        for done, (key, failure) in enumerate(outcomes, len(keys) - len(places) + 1):
            if failure is None:
                output.seal(*key)
            else:
                failures[key] = failure
                if failure.bad_input and study.kind != "sweep":
                    break
            progress(done, len(keys))
        else:
            return failures
    # The input has to change, after which none of these tasks could be used.
    output.discard_tasks()
    raise InputError(failures[key].message)


def _perform(
    study: Study, places: dict[TaskKey, Path], workers: int | None, scheduler: str | None
) -> Generator[tuple[TaskKey, Failure | None], None, None]:
    """Runs each task, and saves its files in its place."""
    if not places:
        return
    remote = scheduler is not None
    tasks = [make_task(study, *key, None if remote else place) for key, place in places.items()]
    with closing(map_tasks(make_job(study, remote), tasks, workers, scheduler)) as outcomes:
        for task, outcome in outcomes:
            key = task.setting, task.drop
            if remote and not isinstance(outcome, Failure):
                with staged(places[key]) as draft:
                    write_files(draft, outcome)
            # A worker may die just after saving its task.
            yield key, outcome if isinstance(outcome, Failure) and not places[key].exists() else None


def _unfinished(study: Study, output: Output, failures: dict[TaskKey, Failure], keep: bool) -> Exception:
    from twin.runner.assemble import finished_drops

    named = sorted(failures)[:_FAILURES_NAMED]
    lines = [f"{study.describe(*task)} failed: {failures[task].message}" for task in named]
    if not output.has_tasks() and all(failure.bad_input for failure in failures.values()):
        return InputError(lines[0])
    if len(failures) > len(named):
        lines.append(f"... and {len(failures) - len(named)} more")
    lines.append(f"{len(failures)} of {study.task_count} tasks failed.")
    if keep and output.has_tasks():
        write_table(finished_drops(study, output), output.work, "drops")
        lines[-1] += (
            f" The others are saved, with their figures in {output.work / 'drops.csv'}."
            " The same command tries the failed ones again."
        )
    return StudyError(failures[named[0]].traceback + "\n".join(lines))
