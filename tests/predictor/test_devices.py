"""What a GPU needs, as far as it can be checked without one."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from predictor.config import PRESETS
from predictor.devices import device_for
from predictor.errors import ModelError
from predictor.model.experts import Route
from predictor.timing import window_pass
from tests.predictor.models import frames, last_scores, small


@pytest.mark.parametrize(
    ("gpus", "asked", "narrow", "wide"),
    [
        (0, "", "cpu", "cpu"),
        (2, "", "cpu", "cuda"),
        (2, "cpu", "cpu", "cpu"),
        (2, "cuda:1", "cuda:1", "cuda:1"),
    ],
)
def test_only_a_wide_model_takes_a_gpu_unasked(monkeypatch, gpus, asked, narrow, wide):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setenv("TWIN_DEVICE", asked)
    assert [str(device_for(PRESETS[name][0])) for name in ("compact", "paper")] == [narrow, wide]

    monkeypatch.setenv("TWIN_DEVICE", f"cuda:{gpus}")
    with pytest.raises(ModelError, match=f"has no 'cuda:{gpus}' here; use cpu"):
        device_for(PRESETS["paper"][0])


class NothingFromTheHost(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ not in ("tensor", "as_tensor", "asarray", "new_tensor")
        assert not any(isinstance(each, torch.Tensor) and each.is_cpu for each in args), function
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("variant", [None, "kept-position", "cnn-lstm", "end-to-end"])
def test_a_decision_of_the_papers_model_neither_waits_for_the_host_nor_reads_from_it(variant):
    """Meta tensors hold no values, so whatever would wait for one on a GPU fails on them."""
    decide = window_pass(small("paper", variant, classes=(1, 4, 5)).to("meta"), half=False)
    with NothingFromTheHost():
        assert decide().is_meta


def test_routing_without_the_host_gives_the_same_scores(monkeypatch):
    model = small("paper")
    given = frames(model)
    grouped, _ = last_scores(model, given)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    with torch.no_grad():
        assert Route.one_each(torch.arange(4)).weights.equal(torch.eye(4))
    torch.testing.assert_close(last_scores(model, given)[0], grouped)


def test_half_precision_chooses_the_same_beam():
    beams = [window_pass(small("paper"), half)() for half in (False, True)]
    assert beams[0] == beams[1]
