import subprocess
import sys
from types import SimpleNamespace

import twin
from twin.runner import memory

SCRIPT = """
import os, signal
from twin.runner.workers import map_tasks

print("started")

def work(task):
    if task == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return os.environ["OMP_NUM_THREADS"] + str(12 // task)

for task, outcome in sorted(map_tasks(work, range(5), workers=2)):
    print(task, getattr(outcome, "message", outcome)[:17])
"""


def test_a_script_without_a_main_guard_gets_every_value_and_every_failure(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert output.splitlines() == [
        "started",
        "0 ZeroDivisionError",
        "1 112",
        "2 its worker died 3",
        "3 14",
        "4 13",
    ]


def test_no_more_workers_start_than_the_memory_holds(monkeypatch, tmp_path):
    small = twin.load_scenario("highway")
    # This one was measured at 3.7 GB.
    large = twin.load_scenario("bm-case1", {"layout.sites": 19, "traffic.ues": 570, "ue.panels": 2})
    monkeypatch.setattr(memory.loky, "cpu_count", lambda: 16)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=12e9))
    monkeypatch.setattr(memory, "_CGROUP_LIMIT", limit := tmp_path / "memory.max")
    limit.write_text("max\n")
    assert (memory.default_workers([small]), memory.default_workers([small, large])) == (16, 3)
    limit.write_text("2000000000\n")
    assert (memory.default_workers([small]), memory.default_workers([large])) == (3, 1)
