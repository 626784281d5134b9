"""A checkpoint as two ONNX graphs."""

import logging
import warnings
from pathlib import Path

import torch

from predictor.atomic import staged
from predictor.checkpoint import SHIPPED, describe, find_checkpoint
from predictor.errors import InputError
from predictor.runtime import GRAPHS
from predictor.steps import Observe, Predict
from predictor.weights import load_model


def export_checkpoint(name: str | Path, folder: Path | None = None) -> list[Path]:
    """Write `observe.onnx` and `predict.onnx`, for any number of UEs, marked with the weights' hash.

    They go beside the weights by default, except that nothing is written into the installed package.
    """
    checkpoint = describe(find_checkpoint(name))
    folder = folder or (Path("cat-moeformer-onnx") if checkpoint.folder == SHIPPED else checkpoint.folder)
    if folder.is_file() or (folder != checkpoint.folder and any((folder / each).exists() for each in GRAPHS)):
        raise InputError(f"{folder}: is a file, or already holds an export; choose another folder as --out")
    model = load_model(checkpoint)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    steps: list[Observe | Predict] = [Observe(model), Predict(model)]
    for step, file in zip(steps, GRAPHS, strict=True):
        example = step.example(3)
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                step.eval(),
                (example, {}),
                input_names=list(example),
                output_names=list(step(example)),
                dynamic_shapes=({key: {0: "ue"} for key in example},),
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        graph = program.model.graph
        # The exporter notes each node's source line, with the paths of the machine that it ran on.
        values = (*graph.inputs, *graph.outputs, *graph.initializers.values())
        for notes in (
            graph.metadata_props,
            *(node.metadata_props for node in graph.all_nodes()),
            *(value.metadata_props for value in values),
        ):
            notes.clear()
        program.model.metadata_props["weights_sha256"] = checkpoint.sha256
        with staged(folder / file) as scratch:
            program.save(scratch, external_data=False)
    return [folder / file for file in GRAPHS]
