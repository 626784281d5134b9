import csv

import numpy as np
import pytest

import twin
from predictor import timing
from twin.paper import experiments
from twin.paper.run import Reproduction
from twin.training.train import train

TINY_PAPER = {
    "architecture.width": 16,
    "architecture.heads": 2,
    "architecture.channels": [2, 2, 16],
    "recipe.pretrained": None,
    "recipe.batch": 3,
    "drops": 2,
    "traffic.ues": 8,
}
SHORT = {"drops": 1, "duration_s": 0.14, "traffic.ues": 3, "procedures.enabled": False}


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return train(tmp_path_factory.mktemp("paper") / "model", "paper", max_steps=2, overrides=TINY_PAPER)


def test_two_steps_run_all_three_stages_and_give_a_policy(paper):
    assert [(epoch["stage"][:7], epoch["step"]) for epoch in paper.config.history] == [
        (f"stage {number}", 2) for number in (1, 2, 3)
    ]
    assert sorted(path.name for path in paper.folder.iterdir()) == ["config.json", "model.safetensors"]
    figures = twin.run("highway", policies=[paper.folder], overrides=SHORT).summary["policies"]["model"]
    assert figures["label"].startswith("CAT-MoEformer (paper)")
    assert figures["pilot_overhead"] == pytest.approx(3 * 4 / 1120)


def test_a_checkpoint_is_never_overwritten(paper):
    with pytest.raises(twin.InputError, match="already exists"):
        train(paper.folder, "paper", max_steps=2, overrides=TINY_PAPER)


def test_another_radio_is_refused_in_service_and_allowed_in_fine_tuning(tmp_path):
    radio = {"radio.m": 1}
    with pytest.raises(twin.InputError, match="trained for m = 2, not 1"):
        twin.run("highway", policies=["cat-moeformer"], overrides=SHORT | radio)
    tuned = train(
        tmp_path / "m1", data="highway", start="cat-moeformer", max_steps=1, overrides=SHORT | radio
    )
    overrides = SHORT | radio | {"channel.los": "los"}
    # One step cannot teach this: it comes with the weights.
    assert (
        twin.run("highway", policies=[tuned.folder], overrides=overrides).summary["policies"]["m1"]["top3"]
        > 0.9
    )


def test_a_table_of_any_beams_is_learnt_and_scored_on_held_out_tracks(tmp_path):
    random = np.random.default_rng(0)
    with (tmp_path / "passes.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["track", *(f"beam_{beam}" for beam in range(20))])
        for track in range(20):
            for slot in range(16):
                lobe = 1e-9 / (1 + (np.arange(20) - slot - track % 4) ** 2)
                writer.writerow([track, *(lobe * random.uniform(0.9, 1.1, 20))])
    overrides = {"recipe.steps": [40, 1, 1], "recipe.batch": 8}
    model = train(tmp_path / "model", data=tmp_path / "passes.csv", overrides=overrides)
    scores = twin.evaluate(
        tmp_path / "passes.csv", split="test", policies=["persistence", model.folder], workers=1
    )
    assert scores.summary["ue_slots"] == 3 * 16
    assert scores.summary["policies"]["persistence"]["top1"] == 0
    assert scores.summary["policies"]["model"]["top1"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"preset": "papre"}, "use paper"),
        ({"variant": "lstm"}, "cnn-lstm"),
        ({"max_steps": 0}, "at least 1"),
        ({"overrides": {"recipe.bach": 3}}, "use batch"),
        ({"overrides": {"architecture.heads": 5}}, "heads must divide"),
        ({"data": "missing.csv"}, "missing.csv"),
        ({"start": "cat-moeformer", "preset": "paper"}, "fixes the model"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, arguments, message):
    with pytest.raises(twin.InputError, match=message):
        train(tmp_path / "model", **arguments)
    assert not list(tmp_path.iterdir())


def test_reproduce_writes_every_table_and_figure_and_repeats_no_work(tmp_path, monkeypatch):
    monkeypatch.setitem(experiments.SEEDS, "laptop", 1)
    monkeypatch.setattr(timing.latency_ms, "__defaults__", (2,))
    settings = {"drops": 2, "traffic.ues": 20, "recipe.steps": [1, 1, 1], "recipe.batch": 4}
    reproduction = Reproduction(tmp_path, "laptop", ["tables", "layers"], settings, workers=1)
    assert reproduction.estimate().startswith("13 of 13 models")
    tables = reproduction.carry_out(lambda done, total: None)
    with (tmp_path / "tables.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows if row["table"].startswith("Table III")] == [
        *("CAT-MoEformer", "CNN", "CNN+LSTM", "CNN+GPT-2", "Persistence", "Tracker", "Genie")
    ]
    direct = twin.evaluate(tmp_path / "data", policies=["persistence"], workers=1).summary["policies"]
    assert {float(row["top1"]) for row in rows if row["model"] == "Persistence"} == {
        direct["persistence"]["top1"]
    }
    assert {path.name for path in (tmp_path / "figures").glob("*.pdf")} == {"gates.pdf", "layers.pdf"}

    assert reproduction.estimate().startswith("0 of 13 models")
    assert reproduction.carry_out(lambda done, total: pytest.fail("a run was repeated")) == tables
    with pytest.raises(twin.InputError, match="other settings"):
        Reproduction(tmp_path, "full", [], settings, workers=1)
