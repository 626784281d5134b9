"""Wall time and peak memory of the commands: start-up, the bundled scenarios, and ten times the work.

python -m benchmarks.commands [start-up] [scenarios] [scaling]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TWIN = str(Path(sys.executable).with_name("twin"))


def measure(*command: str, status: int = 0) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process. Each command starts in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, code, usage = os.wait4(process.pid, 0)
        elapsed_s = time.perf_counter() - start
    if os.waitstatus_to_exitcode(code) != status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return elapsed_s, usage.ru_maxrss / 1024


def start_up() -> None:
    def median_s(*command: str, status: int = 0) -> float:
        return float(np.median([measure(*command, status=status)[0] for _ in range(5)]))

    torch_s = median_s(sys.executable, "-c", "import torch")
    print(f"import torch: {torch_s:.2f} s")
    for arguments, status in ((["--help"], 0), (["run", "highway", "--set", "drops=many"], 2)):
        seconds = median_s(TWIN, *arguments, status=status)
        print(f"twin {' '.join(arguments)}: {seconds:.2f} s, {seconds / torch_s:.2f} of that")


def scenarios() -> None:
    for command in (
        *(f"run {name}" for name in ("highway", "corridor", "urban", "sumo", "city")),
        "evaluate paper",
    ):
        print("twin {}: {:.1f} s, {:.0f} MB".format(command, *measure(TWIN, *command.split())))


def scaling() -> None:
    run = [TWIN, "run", "highway", "--policy", "cat-moeformer", "--policy", "persistence", "--set", "drops=1"]
    with tempfile.TemporaryDirectory() as folder:

        def trace(slots: int) -> str:
            lobes = 1 / (1 + (np.arange(32) - 16 - 12 * np.sin(np.arange(slots)[:, None] / 50)) ** 2)
            np.savez(path := f"{folder}/{slots}.npz", beam_power=np.tile(lobes, (16, 1, 1)), los=np.ones(16))
            return path

        def sites(count: int) -> str:
            return "sites=" + json.dumps([{"x_m": 200 * site} for site in range(count)])

        cases = {
            "duration": lambda n: [*run, "--set", f"duration_s={8 * n}"],
            "UEs": lambda n: [*run, "--set", f"traffic.ues={50 * n}", "--set", "duration_s=2"],
            "sites": lambda n: [*run, "--set", sites(3 * n), "--set", "duration_s=3"],
            "data set": lambda n: [TWIN, "dataset", "highway", "--set", f"drops={6 * n}", "--out", "set"],
            "trace length": lambda n: [TWIN, "evaluate", trace(300 * n), "--policy", "cat-moeformer"],
        }
        for name, command in cases.items():
            (small_s, small_mb), (large_s, large_mb) = measure(*command(1)), measure(*command(10))
            print(
                f"10 x {name}: {small_s:.1f} to {large_s:.1f} s ({large_s / small_s:.1f}x), "
                f"{small_mb:.0f} to {large_mb:.0f} MB ({large_mb / small_mb - 1:+.0%})"
            )


if __name__ == "__main__":
    parts = {"start-up": start_up, "scenarios": scenarios, "scaling": scaling}
    for part in sys.argv[1:] or parts:
        parts[part]()
