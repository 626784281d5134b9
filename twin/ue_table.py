"""Per-UE state that follows UEs as they come and go."""

import numpy as np


class UeTable:
    """Named arrays with a row for each current UE. A newcomer's row starts as the blank one."""

    def __init__(self, **blank: np.ndarray | float) -> None:
        self._blank = {name: np.asarray(value) for name, value in blank.items()}
        self._arrays = {name: np.empty((0, *row.shape), row.dtype) for name, row in self._blank.items()}
        self.ue: np.ndarray = np.empty(0, np.int64)

    @property
    def names(self) -> list[str]:
        return list(self._arrays)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def __setitem__(self, name: str, rows: np.ndarray) -> None:
        self._arrays[name] = rows

    def align(self, ue: np.ndarray, reset: np.ndarray | None = None) -> None:
        """Make the rows those of the rising ids `ue`, and blank the ones marked in `reset`."""
        if not np.array_equal(ue, self.ue):
            _, old, kept = np.intersect1d(self.ue, ue, assume_unique=True, return_indices=True)
            for name, blank in self._blank.items():
                rows = np.repeat(blank[None], len(ue), axis=0)
                rows[kept] = self._arrays[name][old]
                self._arrays[name] = rows
            self.ue = np.array(ue)
        if reset is not None and reset.any():
            for name, blank in self._blank.items():
                self._arrays[name][reset] = blank
