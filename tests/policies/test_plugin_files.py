"""A plug-in's arguments, and the files and modules that belong to it."""

import os
import sys
from pathlib import Path

import pytest

import twin
from twin.files import content
from twin.policies.registry import resolve
from twin.runner.plan import Study, plan_setting

TINY = {"drops": 2, "duration_s": 0.05, "traffic.ues": 2}
KEEP = """import twin
{imports}

class Mine(twin.Policy):
    def __init__(self, setup, **given):
        self.given, self.training = given, given.get("mode") == "train"

    def value(self):
        return {value}

    def decide(self, observation):
        return observation.ue * 0 + self.value()
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def plugin(imports="", value="0"):
    return KEEP.format(imports=imports, value=value)


def planned(*specs):
    return plan_setting(twin.load_scenario("highway", {"policies": list(specs)}))


def built(spec):
    return planned(spec).policies[0].build(None)


def served(results):
    slots = results.table("slots").to_pylist()
    return {row["policy"]: row["beam"] for row in slots}


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("()", {}),
        (" (k = -3, on=True, x=None,)", {"k": -3, "on": True, "x": None}),
        ("(sizes=[1, (2.5, 'a')], by={'a': {1}})", {"sizes": [1, (2.5, "a")], "by": {"a": {1}}}),
        ("(a='x.py:Y(z), \"q\"', b=\"it's\", c='\\'')", {"a": 'x.py:Y(z), "q"', "b": "it's", "c": "'"}),
        ('(device="cuda:0", a="", b=".", c="/")', {"device": "cuda:0", "a": "", "b": ".", "c": "/"}),
        (r'(a="C:\Users\new table.pt")', {"a": r"C:\Users\new table.pt"}),
        (r'(a="C:\\new", b=r"C:\new", c="\\pc\x")', {"a": r"C:\new", "b": r"C:\new", "c": r"\\pc\x"}),
        (f"(long='/{'x' * 5000}', name='Ünï')", {"long": "/" + "x" * 5000, "name": "Ünï"}),
    ],
    ids=range(8),
)
def test_arguments_arrive_as_typed(typed, given):
    write({"my code/mine.py": plugin()})
    (spec,) = planned(f"my code/mine.py:Mine{typed}").scenario.policies
    assert built(spec).given == given


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("(weights=a.pt)", "weights=a.pt is not a literal"),
        ("(k=open('made', 'w'))", "is not a literal"),
        ("(3)", "named arguments"),
        ("(**{'k': 3})", "named arguments"),
        ("(k=3", "outer quotes in a shell or a YAML list"),
        ("(k=1, k=2)", "given twice"),
    ],
)
def test_other_arguments_are_refused(typed, message):
    write({"mine.py": plugin()})
    with pytest.raises(twin.InputError, match=message):
        planned(f"mine.py:Mine{typed}")


def test_a_word_is_a_path_unless_the_plugin_knows_it(tmp_path):
    write({"code/mine.py": plugin(), "code/a.pt": "", "train/x": "", "tables/x": ""})
    policy = built('code/mine.py:Mine(mode="train", a="./train/", b={"tables": ["tables"]}, c="a.pt")')
    assert policy.training
    assert policy.given["a"] == f"{tmp_path / 'train'}/"
    assert policy.given["b"] == {"tables": [str(tmp_path / "tables")]}
    assert policy.given["c"] == str(tmp_path / "code" / "a.pt")


def test_paths_count_from_the_scenario_and_the_saved_scenario_repeats_the_run(monkeypatch):
    write({"study/mine.py": plugin(value="int(open(self.given['file']).read())"), "it's a beam": "9"})
    write({"study/it's a beam": "7", "study/s.yaml": 'policies:\n  - mine.py:Mine(file="it\'s a beam")'})
    results = twin.run("study/s.yaml", overrides=TINY, out="out", per_slot=True, report=False)
    assert served(results) == {"Mine": 7}
    monkeypatch.chdir("out")
    assert served(twin.run("scenario.yaml", per_slot=True)) == {"Mine": 7}


def test_namesakes_are_keyed_by_the_arguments_that_differ():
    write({"mine.py": plugin(), "a/best.pt": "1", "b/best.pt": "2", "b/last.pt": "2"})

    def keys(*calls):
        return planned(*(f"mine.py:Mine{call}" for call in calls)).keys

    assert keys("(k=3, n=1)", "(n=1, k=3)") == ["Mine"]
    assert keys("(k=3, n=1)", "(k=4, n=1)", "(n=1)") == ["Mine(k=3)", "Mine(k=4)", "Mine"]
    assert keys("(w='a/best.pt')", "(w='b/last.pt')") == ["Mine(w=best.pt)", "Mine(w=last.pt)"]
    assert len({*keys("(w='a/best.pt')", "(w='b/best.pt')")}) == len({*keys("(k=1)", "(k='1')")}) == 2


@pytest.mark.parametrize(
    ("imports", "value"),
    [
        ("import helper", "helper.BEAM"),
        ("from .helper import BEAM", "BEAM"),
        ("from . import helper", "helper.BEAM"),
        ("import nets.small.layers", "nets.small.layers.BEAM"),
        ("import nets.small.layers as layers", "layers.BEAM"),
        ("from nets.small import *", "layers.BEAM"),
        ("from plain import inner", "inner.BEAM"),
        ("from importlib import import_module; helper = import_module('helper')", "helper.BEAM"),
        ("import helper, pickle; box = pickle.loads(b'chelper\\nBox\\n.')", "5 * (box is helper.Box)"),
        ("def late():\n    import helper\n    return helper.BEAM", "late()"),
        ("OWN = 5\nimport back", "back.OWN"),
    ],
)
def test_a_plugin_imports_what_lies_beside_it(imports, value):
    write(
        {
            "mine.py": plugin(imports, value),
            "helper.py": "from dataclasses import dataclass\nBEAM = 5\n@dataclass\nclass Box:\n    x: 'int'",
            "back.py": "from mine import OWN",
            "nets/__init__.py": "",
            "nets/base.py": "from helper import BEAM",
            "nets/small/__init__.py": "__all__ = ['layers']",
            "nets/small/layers.py": "from ..base import BEAM",
            "plain/inner.py": "from nets import base\nBEAM = base.BEAM",
        }
    )
    before = set(sys.modules)
    assert built("mine.py:Mine").value() == 5
    assert not {"helper", "nets", "plain", "mine"} & (sys.modules.keys() - before)


def test_each_plugin_and_each_drop_has_its_own_modules_and_an_edit_is_seen():
    counting = "import helper\nhelper.BEAM += 1"
    write({f"{folder}/mine.py": plugin(counting, "helper.BEAM") for folder in "ab"})
    write({"a/helper.py": "BEAM = 3", "b/helper.py": "BEAM = 5"})
    options = {"policies": ["a/mine.py:Mine", "b/mine.py:Mine"], "overrides": TINY, "per_slot": True}
    assert list(served(twin.run("highway", **options)).values()) == [4, 6]
    before = Path("a/helper.py").stat()
    write({"a/helper.py": "BEAM = 8"})
    os.utime("a/helper.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(served(twin.run("highway", **options)).values()) == [9, 6]


def test_a_sibling_hides_nothing_from_twin():
    write(dict.fromkeys(("numpy.py", "json.py", "twin.py", "pyarrow.py"), "1 / 0") | {"scipy/notes.txt": ""})
    write({"predictor.py": "BEAM = 5", "mine.py": plugin("import json, numpy, predictor", "predictor.BEAM")})
    results = twin.run("highway", policies=["mine.py:Mine", "cat-moeformer"], overrides=TINY, per_slot=True)
    assert served(results)["Mine"] == 5


def test_a_fault_in_a_module_names_its_line():
    write({"mine.py": plugin("import helper", "helper.beam()"), "helper.py": "def beam():\n    return 1 / 0"})
    with pytest.raises(twin.InputError, match=r"slot 0: ZeroDivisionError.*line 2 of .*helper\.py"):
        twin.run("highway", policies=["mine.py:Mine"], overrides=TINY)


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ("deep.py", True),
        ("a.pt", True),
        ("tables/in/b.csv", True),
        ("tables/new", True),
        ("unused.py", False),
    ],
)
def test_modules_and_named_files_are_part_of_a_studys_identity(tmp_path, edited, counts):
    files = {"mine.py": plugin("import helper"), "helper.py": "import deep", "deep.py": "", "a.pt": ""}
    write(files | {"tables/in/b.csv": "", "unused.py": ""})

    def study():
        return Study("run", "", [planned("mine.py:Mine(weights='a.pt', folder='tables')")])

    before = study()
    assert before.file_hashes.keys() == {tmp_path / name for name in (*files, "tables")}
    digest = before.digest
    write({edited: "1"})
    assert (study().digest != digest) == counts
    assert (study().settings[0].policies[0].sha256 != before.settings[0].policies[0].sha256) == counts


def test_a_huge_folder_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(content, "MAX_FOLDER_ENTRIES", 2)
    write({"mine.py": plugin()} | {f"many/{number}": "" for number in range(3)})
    with pytest.raises(twin.InputError, match="many: holds more than 2 files"):
        resolve([f"mine.py:Mine(folder='{tmp_path / 'many'}')"])
