import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_every_floor_is_the_version_that_the_tests_run_on():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pins = re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    tested = {canonicalize_name(name): version for name, version in pins}
    extras = [
        each for name, own in project["optional-dependencies"].items() if name != "lint" for each in own
    ]
    for wanted in map(Requirement, project["dependencies"] + extras):
        floors = [each.version for each in wanted.specifier if each.operator == ">="]
        assert floors == [tested[canonicalize_name(wanted.name)]], wanted
