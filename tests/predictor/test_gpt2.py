import pytest
import torch
from huggingface_hub import hf_hub_download
from transformers import GPT2Config, GPT2Model

from predictor.config import GPT2, PRESETS
from predictor.errors import ModelError
from predictor.model.backbones import Gpt2
from predictor.model.experts import Route
from predictor.weights import load_gpt2
from tests.predictor.models import small


def assert_same_states(backbone, source):
    load_gpt2(backbone, source)
    theirs = GPT2Model.from_pretrained(source, n_layer=4).eval()
    tokens = torch.randn(4, 10, backbone.architecture.width, generator=torch.Generator().manual_seed(0))
    route = Route.one_each(torch.arange(4).repeat_interleave(10))
    with torch.no_grad():
        ours = backbone.eval().window(tokens, torch.ones(4, 10), route)
        torch.testing.assert_close(ours, theirs(inputs_embeds=tokens).last_hidden_state, atol=1e-3, rtol=1e-4)


def test_every_expert_gives_the_hidden_states_of_pretrained_gpt2():
    try:
        hf_hub_download(GPT2, "config.json")
    except OSError:
        pytest.skip(f"{GPT2} cannot be downloaded")
    assert_same_states(Gpt2(PRESETS["paper"][0]), GPT2)


def test_a_gpt2_in_a_folder_loads_only_if_it_fits(tmp_path):
    config = GPT2Config(n_embd=16, n_head=2, n_layer=5, vocab_size=8, initializer_range=0.3)
    GPT2Model(config).save_pretrained(tmp_path / "gpt2")
    assert_same_states(small("paper").backbone, str(tmp_path / "gpt2"))
    with pytest.raises(ModelError, match="width 32"):
        load_gpt2(small("paper", width=32).backbone, str(tmp_path / "gpt2"))
    with pytest.raises(ModelError, match="cannot be loaded"):
        load_gpt2(small("paper").backbone, str(tmp_path))
