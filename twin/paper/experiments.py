"""Which models are trained for which table or figure, at each scale."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from twin.errors import InputError

PARTS = ("tables", "depth", "layers", "pretraining", "paper")
FULL = "full"
BASELINES = {FULL: "CAT-MoEformer", "cnn": "CNN", "cnn-lstm": "CNN+LSTM", "cnn-gpt2": "CNN+GPT-2"}
ABLATIONS = {
    FULL: "CAT-MoEformer",
    "no-moe": "Without MoE",
    "no-context": "Without context",
    "no-se": "Without SE",
    "end-to-end": "End to end",
    "global-pooling": "Classifier, global pooling",
    "kept-position": "Classifier, kept position",
}
DEPTHS = {layers: f"depth-{layers}" for layers in (2, 4, 8, 12)}
MOE_LAYERS = {0: "no-moe", 1: "moe-1", 2: "moe-2", 3: FULL, 4: "depth-4"}
SEEDS = 3

_PAPER_TASK: dict[str, object] = {
    "recipe.irregular": False,
    "recipe.frames": 10,
    "recipe.muon": False,
    "architecture.served_history": False,
}
_BUDGETS: dict[str, dict[str, object]] = {
    "compact": {"recipe.steps": (1800, 60, 90), "recipe.batch": 64, "recipe.epoch_steps": 600},
    "gpt2": {"recipe.steps": (1100, 40, 40), "recipe.batch": 16, "recipe.epoch_steps": 275},
    "paper": {
        "recipe.steps": (100, 10, 10),
        "recipe.batch": 8,
        "recipe.epoch_steps": 100,
        "recipe.validation_sequences": 32,
        "recipe.gate_learning_rate": 0.1,
    },
}


@dataclass(frozen=True)
class Run:
    preset: str
    variant: str = FULL
    seed: int = 0
    pretrained: bool = True
    sampled: bool = False
    """Scored on the first drops of the test split only, being too slow for all."""
    budget: Mapping[str, object] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return f"{self.preset}{'' if self.pretrained else '-random'}_{self.variant}_{self.seed}"

    @property
    def overrides(self) -> dict[str, object]:
        start: dict[str, object] = {} if self.pretrained else {"recipe.pretrained": None}
        return _PAPER_TASK | dict(self.budget) | start | {"recipe.seed": 1_600_000 + self.seed}


def runs_by_part(scale: str, parts: Collection[str]) -> dict[str, list[Run]]:
    """At laptop scale the tables use `compact`. At full scale all is `paper`, with the paper's own recipe."""
    if scale not in ("laptop", "full"):
        raise InputError(f"--scale: {scale!r} is unknown; use laptop or full")
    if unknown := set(parts) - set(PARTS):
        raise InputError(f"--part: {min(unknown)!r} is unknown; use {', '.join(PARTS)}")

    def run(preset: str, variant: str = FULL, seed: int = 0, pretrained: bool = True) -> Run:
        if scale == "full":
            return Run("paper", variant, seed, pretrained)
        return Run(preset, variant, seed, pretrained, preset == "paper", _BUDGETS[preset])

    # The paper's own model is the one with global pooling.
    variants = [each for each in BASELINES | ABLATIONS if (scale, each) != ("full", "global-pooling")]
    everything = {
        "tables": [run("compact", variant, seed) for seed in range(SEEDS) for variant in variants],
        "depth": [run("compact", variant) for variant in DEPTHS.values()],
        "layers": [run("compact", variant) for variant in MOE_LAYERS.values()],
        "pretraining": [run("gpt2", pretrained=pretrained) for pretrained in (True, False)],
        "paper": [run("paper")],
    }
    return {part: runs for part, runs in everything.items() if part in parts or not parts}
