import json
from pathlib import Path

import pytest

from twin.errors import InputError
from twin.scenario.bundled import bundled_scenarios
from twin.scenario.explain import known_keys
from twin.scenario.load import load_scenario
from twin.scenario.reference import key_reference
from twin.scenario.starter import copy_scenario


def test_the_docs_hold_the_current_key_reference():
    page = (Path(__file__).parents[2] / "docs/scenarios.md").read_text("utf-8")
    assert page.endswith(key_reference()), "run the command under 'Keys' in docs/scenarios.md"


def test_every_key_is_explained():
    reference = key_reference().replace(".N", "")
    assert [key for key in known_keys() if f"`{'.'.join(key)}`" not in reference] == []
    assert not [line for line in reference.splitlines() if line.endswith("|  |")]


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_copy_has_its_own_data_and_points_editors_to_the_schema(tmp_path, name):
    copy, *_ = copy_scenario(name, tmp_path)
    scenario = load_scenario(copy)
    assert scenario.sites == load_scenario(name).sites
    assert scenario.traffic.file is None or scenario.traffic.file.parent == tmp_path
    schema = tmp_path / copy.read_text("utf-8").splitlines()[0].partition("$schema=")[2]
    assert "duration_s" in json.loads(schema.read_bytes())["properties"]


def test_a_copy_never_replaces_an_edited_one(tmp_path):
    (tmp_path / "highway.yaml").write_text("drops: 2")
    with pytest.raises(InputError, match="already exists"):
        copy_scenario("highway", tmp_path)
    assert (tmp_path / "highway.yaml").read_text() == "drops: 2"
