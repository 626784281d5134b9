import subprocess
import sys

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
