"""An unordered map over tasks: in this process, on local worker processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, Generic, TypeVar

import loky
from threadpoolctl import threadpool_limits

from twin.errors import InputError

Task = TypeVar("Task")
Value = TypeVar("Value")

MAX_WORKERS = 1024
ATTEMPTS = 3
"""A task that has lost this many local workers has failed."""
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_DASK_TASKS_AHEAD = 1024


@dataclass(frozen=True)
class Failure:
    """Why a task gave no value."""

    message: str
    """One line."""
    bad_input: bool = False
    traceback: str = ""


def map_tasks(
    function: Callable[[Task], Value],
    tasks: Iterable[Task],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[Task, Value | Failure], None, None]:
    """Yield each task with its value or its `Failure`, as they finish. Closing the generator stops the work.

    By default there is a worker for each core; one worker means this process. Each computes on one thread,
    so that sums round alike everywhere. For tasks that name files, see `twin.runner.shipping`.
    """
    check_workers(workers, scheduler)
    tasks = list(tasks)
    if scheduler is not None:
        return _on_dask(function, tasks, scheduler)
    workers = min(workers or loky.cpu_count(), len(tasks))
    return _on_processes(function, tasks, workers) if workers > 1 else _here(function, tasks)


def check_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("--workers and --scheduler: a cluster brings its own workers; give one of the two")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers: {workers} is out of range; use 1 to {MAX_WORKERS}")


def _attempt(function: Callable[[Task], Value], task: Task) -> Value | Failure:
    """Failures travel as text, since a user's exception may not survive the trip."""
    try:
        return function(task)
    except InputError as error:
        return Failure(str(error), bad_input=True)
    except OSError as error:
        return Failure(str(error))
    except (Exception, SystemExit) as error:
        return Failure(" ".join(f"{type(error).__name__}: {error}".split()), traceback=traceback.format_exc())


def _here(
    function: Callable[[Task], Value], tasks: list[Task]
) -> Generator[tuple[Task, Value | Failure], None, None]:
    with _one_thread_for_now():
        for task in tasks:
            yield task, _attempt(function, task)


@contextmanager
def _one_thread_for_now() -> Iterator[None]:
    """threadpoolctl reaches the libraries that are loaded, and the environment those that a task loads."""
    earlier = {name: os.environ[name] for name in _ONE_THREAD if name in os.environ}
    had_torch = "torch" in sys.modules
    os.environ.update(_ONE_THREAD)
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name in _ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(earlier)
        if "torch" in sys.modules and not had_torch and not earlier:
            # The caller may go on to train.
            sys.modules["torch"].set_num_threads(loky.cpu_count(only_physical_cores=True))


def _on_processes(
    function: Callable[[Task], Value], tasks: list[Task], workers: int
) -> Generator[tuple[Task, Value | Failure], None, None]:
    """Each worker has an executor of its own, so that its death costs one task and names it.

    Unlike the standard library's, loky's workers do not run the caller's script again.
    """
    running: dict[Future[Any], tuple[loky.ProcessPoolExecutor, Task, int]] = {}
    executors: list[loky.ProcessPoolExecutor] = []

    def start(task: Task, attempt: int = 1, executor: loky.ProcessPoolExecutor | None = None) -> None:
        if executor is None:
            executor = loky.ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            executors.append(executor)
        try:
            running[executor.submit(_attempt, function, task)] = executor, task, attempt
        except loky.BrokenProcessPool:
            start(task, attempt)

    waiting = iter(tasks)
    try:
        for task in islice(waiting, workers):
            start(task)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                executor, task, attempt = running.pop(future)
                died = isinstance(future.exception(), loky.BrokenProcessPool)
                if died and attempt < ATTEMPTS:
                    start(task, attempt + 1)
                    continue
                for following in islice(waiting, 1):
                    start(following, executor=None if died else executor)
                if died:
                    yield (
                        task,
                        Failure(f"its worker died {ATTEMPTS} times; it may be out of memory, or crash"),
                    )
                else:
                    yield task, future.result()
    finally:
        for executor in executors:
            executor.shutdown(kill_workers=bool(running))


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_dask(
    function: Callable[[Task], Value], tasks: list[Task], scheduler: str
) -> Generator[tuple[Task, Value | Failure], None, None]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler: Dask is not installed; install twin with its extra, twin[dask]"
        ) from None
    try:
        # A client that is given a malformed address takes long to close.
        distributed.comm.get_address_host(scheduler)
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {scheduler}: no Dask scheduler answers; start one, and give it as tcp://HOST:PORT"
        ) from error
    with client:
        # The function holds the study's files. As the result of a task it is sent once, and unlike scattered
        # data it outlives any worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(_Sealed(function).open, pure=False)
        waiting = iter(tasks)
        running: dict[object, Task] = {}
        finished = distributed.as_completed(loop=client.loop)

        def start(count: int) -> None:
            for task in islice(waiting, count):
                future = client.submit(_attempt_on_dask, shared, _Sealed(task), pure=False)
                running[future.key] = task
                finished.add(future)

        start(_DASK_TASKS_AHEAD)
        for future in finished:
            try:
                value = future.result()
            except Exception as error:
                value = Failure(" ".join(f"Dask gave up ({type(error).__name__}: {error})".split()))
            if client.status != "running":
                raise ConnectionError(f"lost the Dask scheduler at {scheduler}")
            task = running.pop(future.key)
            future.release()
            start(1)
            yield task, value


class _Sealed(Generic[Value]):
    """Hides a value from Dask, which would search its tuples and dataclasses for tasks."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def open(self) -> Value:
        return self._value


def _attempt_on_dask(function: Callable[[Task], Value], task: _Sealed[Task]) -> Value | Failure:
    _use_one_thread()
    return _attempt(function, task.open())


@cache
def _use_one_thread() -> None:
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)
