"""A progress bar for each stage of training, and a line for each validation."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from twin.progress import progress_bar

if TYPE_CHECKING:
    from predictor.training.loop import Reporter
    from predictor.training.progress import Progress
    from predictor.training.stages import Stage


@contextmanager
def training_log() -> Iterator["Reporter"]:
    with ExitStack() as stack:
        bars = {}

        def report(stage: "Stage", progress: "Progress") -> None:
            if stage.name not in bars:
                stack.close()
                bars[stage.name] = stack.enter_context(progress_bar(stage.name.capitalize()))
            bars[stage.name](progress.step, stage.steps)
            for epoch in progress.history[-1:]:
                if (epoch.stage, epoch.step) == (stage.name, progress.step):
                    print(
                        f"{stage.name.capitalize()}: step {epoch.step}, validation loss {epoch.loss:.4f}, "
                        f"Top-1 {epoch.top1:.1%}, beam loss {epoch.beam_loss_db:.3f} dB",
                        file=sys.stderr,
                    )

        yield report
