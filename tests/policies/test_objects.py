"""Classes, instances and factories given to the Python API."""

import threading
from functools import partial

import pytest

import twin

TINY = {"drops": 3, "duration_s": 0.05, "traffic.ues": 2}
NOTEBOOK = """
import twin

STEP = 1
made = []

class Counting(twin.Policy):
    calls = 0

    def __init__(self, setup=None, first=0):
        self.beam = first
        made.append(first)

    def decide(self, observation):
        assert self.setup.beams == 32
        Counting.calls += 1
        self.beam += STEP
        return observation.ue * 0 + self.beam + Counting.calls + len(made)
"""


@pytest.fixture
def notebook():
    cells = {"__name__": "__main__"}
    exec(NOTEBOOK, cells)
    return cells


def last_beams(policies, **options):
    """By policy, the beam that it ends each drop on."""
    slots = twin.run("highway", policies=policies, overrides=TINY, per_slot=True, **options).table("slots")
    last = {(row["policy"], row["drop"]): row["beam"] for row in slots.to_pylist()}
    return {name: [last[name, drop] for drop in range(3)] for name, _ in last}


@pytest.mark.parametrize("workers", [1, 2])
def test_every_drop_starts_from_the_same_state(notebook, workers):
    counting = notebook["Counting"]
    instance = counting(first=10)
    policies = [
        counting,
        instance,
        {"own name": partial(counting, first=5)},
        lambda setup: counting(setup, 2),
    ]
    # The fourth decision serves last, and `made` has the instance too.
    assert last_beams(policies, workers=workers) == {
        "Counting": [10] * 3,
        "Counting-2": [19] * 3,
        "own name": [15] * 3,
        "lambda": [12] * 3,
    }
    assert (instance.beam, counting.calls, notebook["made"]) == (10, 0, [10])


def test_a_later_run_sees_the_notebook_as_it_is_then(notebook):
    assert last_beams(notebook["Counting"]) == {"Counting": [9] * 3}
    notebook["STEP"] = 2
    assert last_beams(notebook["Counting"]) == {"Counting": [13] * 3}


def test_what_cannot_be_copied_stays_in_this_process(notebook):
    counting, lock = notebook["Counting"], threading.Lock()

    class Locked(twin.Policy):
        def decide(self, observation):
            with lock:
                return observation.ue * 0 + 4

    assert last_beams([Locked]) == {"Locked": [4] * 3}
    with pytest.raises(twin.InputError, match=r"cannot be copied \(.*lock.*\) to a worker"):
        last_beams([Locked], workers=2)
    instance = counting()
    instance.lock = lock
    with pytest.raises(twin.InputError, match="each drop needs its own; give a function"):
        last_beams([instance])
    with pytest.raises(twin.InputError, match="returned one policy twice"):
        last_beams([lambda setup: instance])


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ([3], "give a subclass of twin.Policy"),
        ([dict], "give a subclass of twin.Policy"),
        ([lambda setup: None], "returned NoneType"),
        ([lambda: None], "failed before slot 0: TypeError"),
        ({"oracle": print}, "the name is taken"),
        ([{"a": print}, {"a": print}], "the name is taken"),
        ({"base": "persistence"}, "only an object can be renamed"),
    ],
)
def test_other_objects_are_refused(policies, message):
    with pytest.raises(twin.InputError, match=message):
        last_beams(policies)


def test_an_objects_work_is_never_taken_as_current(notebook, tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    options = {
        "policies": [notebook["Counting"]],
        "overrides": TINY,
        "out": tmp_path / "out",
        "report": False,
    }
    sweep = partial(twin.sweep, "highway", {"seed": [1]}, **options)
    with pytest.raises(KeyboardInterrupt):
        sweep(progress=stop)
    with pytest.raises(twin.InputError, match="the Python object <Counting>"):
        sweep()
    (setting,) = sweep(overwrite=True).settings
    with pytest.raises(twin.InputError, match="--overwrite"):
        sweep()
    with pytest.raises(twin.InputError, match="<Counting>: this was a Python object"):
        twin.run(setting.scenario)
