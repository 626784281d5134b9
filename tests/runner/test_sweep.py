"""A sweep ends with the same tables however its tasks are shared out, and whatever is killed on the way."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import twin
from predictor.checkpoint import SHIPPED
from twin.files.ledger import LEDGER

PLUGIN = '''
import os, signal, time
from pathlib import Path

from twin import Policy


class Hold(Policy):
    """Persistence, which at 20 ms first does what a file of orders says."""

    def decide(self, observation):
        orders = Path({orders!r})
        if self.setup.scenario.sounding.period_ms == 20 and orders.exists():
            order = orders.read_text()
            if order == "raise":
                raise ValueError("told to")
            orders.rename(orders.with_name("obeyed"))
            if order == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(60)
        if observation.sounded.any():
            self.power = observation.power
        return self.power
'''
TRACKS = "time,id,x,y\n" + "".join(f"{t},car{n},{30 * t - 9 * n},45\n" for t in (0, 0.5, 1) for n in range(3))
VARY = {"sounding.period_ms": [10, 20]}
SETTINGS = {"drops": 3, "duration_s": 0.4, "traffic.file": "cars.csv"}
POLICIES = ["persistence", "hold.py:Hold"]


def prepare(folder):
    (folder / "hold.py").write_text(PLUGIN.format(orders=str(folder / "orders")))
    (folder / "cars.csv").write_text(TRACKS)


def sweep(overrides=SETTINGS, **options):
    options = {"workers": 1, "policies": POLICIES, "out": "out", "report": False, "per_slot": True} | options
    return twin.sweep("highway", VARY, overrides=overrides, **options)


def tables(results):
    files = {
        path.relative_to(results.folder): path.read_bytes()
        for path in results.folder.rglob("*")
        if path.is_file() and path.name not in ("summary.json", "scenario.yaml", LEDGER)
    }
    return files, results.summary["settings"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    prepare(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return sweep()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    prepare(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_table_has_a_row_for_each_setting_policy_and_drop_as_in_a_plain_run(expected):
    rows = expected.table("drops").to_pylist()
    assert [(row["sounding.period_ms"], row["policy"], row["drop"]) for row in rows] == [
        (period, policy, drop)
        for period in (10, 20)
        for policy in ("persistence", "Hold")
        for drop in range(3)
    ]
    plain = twin.run("highway", policies=POLICIES, overrides=SETTINGS | {"sounding.period_ms": 20})
    assert plain.summary["policies"] == expected.settings[1].policies != expected.settings[0].policies


def test_two_workers_of_which_one_is_killed(expected, tmp_path):
    (tmp_path / "orders").write_text("die")
    assert tables(sweep(workers=2)) == tables(expected)
    assert (tmp_path / "obeyed").exists()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as cluster:
        yield cluster


def hide_from_workers(monkeypatch, *paths):
    from twin.runner import execute

    def hide_files_then_map(*arguments):
        for path in paths:
            path.rename(path.with_name(f"hidden-{path.name}"))
        return map_tasks(*arguments)

    map_tasks = execute.map_tasks
    monkeypatch.setattr(execute, "map_tasks", hide_files_then_map)


def test_a_dask_cluster_that_sees_none_of_our_files_and_loses_a_worker(
    expected, cluster, tmp_path, monkeypatch
):
    hide_from_workers(monkeypatch, tmp_path / "hold.py", tmp_path / "cars.csv")
    (tmp_path / "orders").write_text("die")
    assert tables(sweep(workers=None, scheduler=cluster.scheduler_address)) == tables(expected)
    assert (tmp_path / "obeyed").exists()


def test_a_checkpoint_reaches_the_cluster_with_its_graphs(cluster, tmp_path, monkeypatch):
    shutil.copytree(SHIPPED, tmp_path / "tuned")
    options = {"overrides": SETTINGS | {"drops": 1}, "policies": ["tuned"]}
    local = sweep(out="local", **options)
    hide_from_workers(monkeypatch, tmp_path / "tuned")
    assert tables(sweep(workers=None, scheduler=cluster.scheduler_address, **options)) == tables(local)
    with cluster.get_client() as client:
        (loaded,) = client.run(lambda: {"onnxruntime", "torch"} & sys.modules.keys()).values()
    assert loaded == {"onnxruntime"}


def test_a_worker_with_other_shipped_weights_is_refused(monkeypatch):
    from twin.runner import task

    monkeypatch.setattr(task, "describe", lambda _: SimpleNamespace(sha256="retrained"))
    with pytest.raises(twin.InputError, match="a worker has other weights"):
        sweep(policies=["cat-moeformer"])


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_sweep_goes_on_where_it_was(expected, tmp_path, stop, status):
    psutil = pytest.importorskip("psutil")
    (tmp_path / "orders").write_text("wait")
    command = [
        sys.executable,
        "-m",
        "cli",
        "sweep",
        "highway",
        "--vary=sounding.period_ms=10,20",
        "--out=out",
    ]
    command += ["--workers=2", "--no-report", "--per-slot", *(f"--policy={spec}" for spec in POLICIES)]
    command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(lambda: len(list(tmp_path.glob("out/unfinished/tasks/[0-9]*/" + LEDGER))) == 5)
            with pytest.raises(twin.InputError, match="another twin is writing here"):
                sweep()
            children = psutil.Process(process.pid).children()
            os.kill(process.pid, stop)
            assert process.wait(60) == status
        finally:
            process.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, children)))
    with pytest.raises(twin.InputError, match="unfinished"):
        twin.open_results("out")
    counts = []
    assert tables(sweep(progress=lambda done, _: counts.append(done))) == tables(expected)
    assert counts == [5, 6]


def test_failed_tasks_are_named_the_rest_are_kept_and_nothing_else_is_mixed_in(expected, tmp_path):
    (tmp_path / "orders").write_text("raise")
    with pytest.raises(twin.StudyError) as caught:
        sweep()
    assert "sounding.period_ms=20, drop 2 failed" in str(caught.value)
    assert "3 of 6 tasks failed" in str(caught.value)
    assert len((tmp_path / "out/unfinished/drops.csv").read_text().splitlines()) == 1 + 3 * 2
    (tmp_path / "orders").unlink()

    with pytest.raises(twin.InputError, match="duration_s differs"):
        sweep(SETTINGS | {"duration_s": 0.5})
    for name, cause in (("hold.py", "policy Hold differs"), ("cars.csv", r"traffic\.file differs")):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
        with pytest.raises(twin.InputError, match=cause):
            sweep()
        prepare(tmp_path)

    counts = []
    assert tables(sweep(progress=lambda done, _: counts.append(done))) == tables(expected)
    assert counts == [3, 4, 5, 6]
    with pytest.raises(twin.InputError, match="earlier results"):
        sweep(seed=2)


def test_a_file_edited_during_the_sweep_reaches_no_saved_task(tmp_path):
    def edit(done, _):
        if done == 4:
            (tmp_path / "cars.csv").write_text(TRACKS.replace("45", "145"))

    with pytest.raises(twin.StudyError, match=r"cars\.csv: changed while the study ran"):
        sweep(progress=edit)
    assert len(list(tmp_path.glob("out/unfinished/tasks/*"))) == 4


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({"sounding.period_ms": [10, 15]}, "15 is not a whole number"),
        ({"seed": [1, 1]}, "given twice"),
        ({"drops": [1, 2]}, "fixed value"),
        ({"traffic.ue_share": [0.5, 1]}, "no effect, because it applies only to a traffic.file"),
        ({"traffic.streets.rows": [2, 3]}, "no effect, because traffic.kind is highway"),
        ({"traffic.file": ["cars.csv"], "traffic.ues": [1, 2]}, "traffic.ues: it has no effect"),
        ({"seed": []}, "one or more"),
        ({"seed": range(100), "traffic.ues": range(100)}, "limit"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(tmp_path, vary, cause):
    with pytest.raises(twin.InputError, match=cause):
        twin.sweep("highway", vary, policies=["ssb"], overrides={"drops": 1}, out="out")
    assert not (tmp_path / "out").exists()


def test_a_plugins_files_and_an_object_reach_the_cluster(cluster, tmp_path, monkeypatch):
    code = tmp_path / "code"
    (code / "nets").mkdir(parents=True)
    (code / "nets" / "reader.py").write_text("def read(folder): return int(open(folder + '/in/beam').read())")
    (code / "fixed_beam.py").write_text(
        "import twin\n"
        "from nets.reader import read\n"
        "class Fixed(twin.Policy):\n"
        "    def __init__(self, setup, folder, add): self.beam = read(folder) + add\n"
        "    def decide(self, observation): return observation.ue * 0 + self.beam\n"
    )
    (tmp_path / "weights" / "in").mkdir(parents=True)
    (tmp_path / "weights" / "in" / "beam").write_text("7")
    monkeypatch.syspath_prepend(code)
    instance = importlib.import_module("fixed_beam").Fixed(None, "weights", 2)
    policies = [
        *(f"code/fixed_beam.py:Fixed(folder='weights', add={add})" for add in (0, 1)),
        {"own": instance},
    ]
    hide_from_workers(monkeypatch, code, tmp_path / "weights")
    results = sweep(workers=None, scheduler=cluster.scheduler_address, policies=policies, per_slot=True)
    beams = {row["policy"]: row["beam"] for row in results.table("slots").to_pylist()}
    assert beams == {"Fixed(add=0)": 7, "Fixed(add=1)": 8, "own": 9}
