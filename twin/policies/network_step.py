"""Runs a step of a network on the state that a table holds for each UE."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from predictor.runtime import Arrays, OnnxRuntime, Runtime
from twin.policies.network_inputs import Fields, as_inputs
from twin.ue_table import UeTable


class PinnedTable(UeTable):
    """Its arrays stay in place for as long as the number of UEs does."""

    def _follow(self, ue: np.ndarray) -> None:
        pinned = dict(self._arrays) if len(ue) == len(self.ue) else {}
        super()._follow(ue)
        for name, array in pinned.items():
            array[...] = self[name]
            self[name] = array


class NetworkStep:
    """Reads the table's arrays `reads`. Outputs that the table names, with or without `next_`, go into it.

    Handing thirty arrays to ONNX Runtime takes a fifth of one UE's decision. So the arrays stay bound to
    the graph, and nobody else may replace them in the table.
    """

    def __init__(
        self, runtime: Runtime, step: Literal["observe", "predict"], table: PinnedTable, reads: list[str]
    ) -> None:
        self._runtime, self._step, self._table, self._reads = runtime, step, table, reads
        self._last_read: np.ndarray | None = None
        self._bound: Callable[[Fields], Arrays] | None = None

    def run(self, fields: Fields) -> Arrays:
        """For all UEs. Gives the outputs that the table does not keep."""
        first = self._table[self._reads[0]]
        stayed, self._last_read = first is self._last_read, first
        if stayed and self._bound is not None:
            return self._bound(fields)
        given = as_inputs(fields)
        outputs = getattr(self._runtime, self._step)(given | self._state())
        # Binding pays only if the number of UEs does not change in every slot.
        self._bound = self._bind(given, outputs) if stayed else None
        return self._keep(outputs, slice(None))

    def run_rows(self, given: Arrays, rows: np.ndarray) -> None:
        """For these rows of the table and of `given`."""
        inputs = {name: each.take(rows, axis=0) for name, each in (given | self._state()).items()}
        self._keep(getattr(self._runtime, self._step)(inputs), rows)

    def _state(self) -> Arrays:
        return {name: self._table[name] for name in self._reads}

    def _homes(self, outputs: Arrays) -> Arrays:
        """The table's array for each output that it keeps."""
        kept = set(self._table.names)
        return {name: self._table[own] for name in outputs if (own := name.removeprefix("next_")) in kept}

    def _keep(self, outputs: Arrays, rows: np.ndarray | slice) -> Arrays:
        for name, home in self._homes(outputs).items():
            home[rows] = outputs.pop(name)
        return outputs

    def _bind(self, given: Arrays, examples: Arrays) -> Callable[[Fields], Arrays] | None:
        """`run` on arrays that stay in place, shaped as the inputs and outputs of an earlier call."""
        if not isinstance(self._runtime, OnnxRuntime):
            return None
        inputs, outputs = ({name: each.copy() for name, each in own.items()} for own in (given, examples))
        homes = self._homes(outputs)
        others = [name for name in outputs if name not in homes]
        # A graph may read its state after it has written the next, so that one takes a detour.
        detours = [(homes.pop(name), outputs[name]) for name in list(homes) if name.startswith("next_")]
        call = self._runtime.bind(self._step, inputs | self._state(), outputs | homes)

        def run(fields: Fields) -> Arrays:
            for name, values in fields.items():
                inputs[name][...] = values
            call()
            for home, values in detours:
                home[...] = values
            return {name: outputs[name].copy() for name in others}

        return run
