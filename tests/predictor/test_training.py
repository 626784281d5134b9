import re

import pytest
import torch

from predictor import devices
from predictor.training.loop import Trainer
from predictor.training.muon import _orthogonalised
from predictor.training.objective import objective
from predictor.training.stages import prepare, rate_factor, stages
from tests.predictor.models import SCENES, examples, recipe, small


def fit(model, plan, path, report=lambda stage, progress: None):
    trainer = Trainer(model, plan, path, type(path).write_bytes)
    trainer.fit(lambda step: examples(model, seed=step), [examples(model, seed=99)], report)
    return trainer.progress


def copied(model):
    """On the CPU, where the model is before and after training, whichever device trains it."""
    return {name: each.to("cpu", copy=True) for name, each in model.state_dict().items()}


def changes_by_stage(model, plan, path):
    before, changed = copied(model), {}

    def note(stage, progress):
        nonlocal before
        if progress.step == stage.steps:
            changed[stage.name] = {
                name for name, each in copied(model).items() if not each.equal(before[name])
            }
            before = copied(model)

    fit(model, plan, path, note)
    return list(changed.values())


@pytest.mark.parametrize(("preset", "muon"), [("paper", False), ("compact", True)])
def test_each_stage_changes_the_printed_tensors_and_no_others(preset, muon, tmp_path):
    model = small(preset)
    first, second, third = changes_by_stage(
        model, recipe(steps=(3, 30, 3), epoch_steps=30, muon=muon), tmp_path / "progress"
    )
    names = set(model.state_dict())
    gate = {name for name in names if name.startswith("gate.")}
    second_layers = {
        f"backbone.h.{block}.mlp.{expert}.c_proj.{part}"
        for block in (1, 2, 3)
        for expert in range(4)
        for part in ("weight", "bias")
    }
    assert first == names - gate
    assert second == gate
    assert third == gate | second_layers | {name for name in names if name.startswith("head.")}


def test_the_depth_study_leaves_the_lower_blocks_frozen(tmp_path):
    model = small("paper", "depth-8")
    changed = set.union(
        *changes_by_stage(model, recipe(epoch_steps=3, frozen_layers=4), tmp_path / "progress")
    )
    assert {int(found[1]) for name in changed if (found := re.match(r"backbone\.h\.(\d+)", name))} == {
        4,
        5,
        6,
        7,
    }


def test_stage_three_has_the_printed_rates():
    model, plan = small("paper"), recipe()
    groups = prepare(model, stages(model.architecture, plan)[2], plan).param_groups
    assert {(group["lr"], group["weight_decay"], len(group["params"])) for group in groups} == {
        (2e-4, 1e-4, 4 + 2),
        (5e-5, 1e-4, 3 * 4 * 2),
    }


@pytest.mark.parametrize("routing", ["scene", "top1"])
def test_an_unselected_expert_and_the_gate_get_no_gradient(routing):
    model = small()
    objective(model, examples(model, [SCENES[2]] * 3), routing)[0].backward()
    selected = 2 if routing == "scene" else int(model.gate_logits(*torch.tensor(SCENES[2]).float()).argmax())
    for block in model.backbone.h[1:]:
        assert [expert.c_fc.weight.grad is not None for expert in block.mlp] == [
            i == selected for i in range(4)
        ]
    assert all(each.grad is None for each in model.gate.parameters())


def test_the_rate_anneals_and_restarts():
    factors = [rate_factor(step, 3000, recipe(restart_steps=1000)) for step in (500, 999, 1000, 1500)]
    assert factors == pytest.approx([0.5, 0, 1, 0.5], abs=1e-4)


def test_muon_evens_out_singular_values():
    matrices = torch.randn(3, 20, 6, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1.5, 6)
    values = torch.linalg.svdvals(_orthogonalised(matrices))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize("killed_at", [3, 4, 9])
def test_a_killed_run_ends_as_an_unbroken_one(killed_at, tmp_path):
    def kill(stage, progress):
        if progress.total_steps == killed_at:
            raise KeyboardInterrupt

    plan, whole, resumed = recipe(steps=(5, 3, 3), muon=True), small(dropout=0.1), small(dropout=0.1)
    history = fit(whole, plan, tmp_path / "whole").history
    with pytest.raises(KeyboardInterrupt):
        fit(small(dropout=0.1), plan, tmp_path / "broken", kill)
    steps = []
    assert (
        fit(resumed, plan, tmp_path / "broken", lambda _, now: steps.append(now.total_steps)).history
        == history
    )
    assert steps[0] >= killed_at
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_a_stage_stops_early_and_keeps_its_best_weights(tmp_path):
    model, seen = small(variant="cnn"), []
    # The examples are noise, so validation soon stops improving.
    plan = recipe(steps=(300, 0, 0), epoch_steps=1, patience=3, learning_rate=0.3)
    losses = [
        each.loss for each in fit(model, plan, tmp_path / "p", lambda *_: seen.append(copied(model))).history
    ]
    best = losses.index(min(losses))
    assert len(losses) == best + 4 < 300
    torch.testing.assert_close(model.state_dict(), seen[best], atol=0, rtol=0)


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_bfloat16_is_used_where_the_cpu_has_it_and_trains_alike(preset, tmp_path, monkeypatch):
    monkeypatch.setenv("TWIN_DEVICE", "cpu")
    losses = {}
    for native in (False, True):
        monkeypatch.setattr(devices.torch.cpu, "get_capabilities", {"avx512_bf16": native}.copy)
        model, plan = (
            small(preset, width=256, layers=2, moe_layers=1),
            recipe(steps=(1, 1, 1), learning_rate=1e-4),
        )
        losses[native] = fit(model, plan, tmp_path / str(native)).history[-1].loss
    assert losses[True] != losses[False]
    assert losses[True] == pytest.approx(losses[False], rel=0.05)
