"""The processes that twin starts."""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module

import loky


def process_pool(
    workers: int, environment: Mapping[str, str] = {}, modules: Sequence[str] = ()
) -> loky.ProcessPoolExecutor:
    """Workers start sooner if they are told which `modules` their tasks import."""
    # loky would take a worker's first 300 MB of channels for a leak, and start it afresh.
    environment = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", **environment}
    return loky.ProcessPoolExecutor(
        workers, initializer=_start, initargs=(os.getpid(), modules), env=environment
    )


def _start(parent: int, modules: Sequence[str]) -> None:
    """Keeps the garbage collector off the many lasting objects of Numba and SciPy, at the exit too."""
    _follow(parent)
    gc.disable()
    # A task meets the same error again, and can report it.
    with suppress(Exception):
        for name in modules:
            import_module(name)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
