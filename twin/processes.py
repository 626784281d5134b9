"""The processes that twin starts."""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Mapping

import loky


def process_pool(workers: int, environment: Mapping[str, str] = {}) -> loky.ProcessPoolExecutor:
    # loky would take a worker's first 300 MB of channels for a leak, and start it afresh.
    environment = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", **environment}
    return loky.ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),), env=environment)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    # Collecting the objects of Numba and SciPy would keep the parent waiting for a third of a second.
    atexit.register(gc.freeze)
