"""Named arrays from NumPy's .npz and MATLAB's .mat, with their axes as the user sees them."""

import math
import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.files.inputs import READ_ERRORS, check_size, unreadable

MAX_TRACE_BYTES = 4_000_000_000
"""Of a trace file, and of its arrays once unpacked."""


def read_arrays(path: Path, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    """The arrays named in `wanted`, in whatever case, and the names of all that the file holds."""
    suffix = path.suffix.lower()
    try:
        arrays, names = (_read_npz if suffix == ".npz" else _read_mat)(path, wanted)
    except InputError:
        raise
    except (
        *READ_ERRORS,
        zipfile.BadZipFile,
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise unreadable(path, suffix, error) from error
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
            raise _not_numbers(path, name)
    return arrays, names


def _not_numbers(path: Path, name: str) -> InputError:
    return InputError(
        f"{path}: {name} is not a plain array of numbers, and cells or pickled objects are never loaded; "
        "stack equally long tracks into one array, or use a table"
    )


def _chosen(path: Path, names: Iterable[str], wanted: Collection[str]) -> dict[str, str]:
    """How the file spells each wanted name."""
    chosen: dict[str, str] = {}
    for name in names:
        if name.lower() in chosen:
            raise InputError(f"{path}: holds both {chosen[name.lower()]} and {name}; save only one")
        if name.lower() in wanted:
            chosen[name.lower()] = name
    return chosen


def _read_npz(path: Path, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        members = {key: archive.getinfo(f"{name}.npy") for key, name in _chosen(path, names, wanted).items()}
        check_size(path, sum(member.file_size for member in members.values()), MAX_TRACE_BYTES)
        arrays = {}
        for key, member in members.items():
            with archive.open(member) as stream:
                try:
                    arrays[key] = np.lib.format.read_array(stream, allow_pickle=False)
                except ValueError as error:
                    if "pickle" in str(error):
                        raise _not_numbers(path, key) from None
                    raise
    return arrays, names


def _read_mat(path: Path, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    from scipy.io import matlab

    try:
        if matlab.matfile_version(path)[0] == 2:
            return _read_hdf5(path, wanted)
        listed = {name: (shape, kind) for name, shape, kind in matlab.whosmat(path)}
        chosen = _chosen(path, listed, wanted)
        numeric = [
            name for name, (_, kind) in listed.items() if re.match("double|single|logical|u?int", kind)
        ]
        if others := [name for name in chosen.values() if name not in numeric]:
            raise _not_numbers(path, others[0])
        # The last variable is read too: a file cut off inside it may have lost labels behind it.
        needed = [name for name in numeric if name in chosen.values() or name == next(reversed(listed))]
        check_size(path, sum(8 * math.prod(listed[name][0]) for name in needed), MAX_TRACE_BYTES)
        loaded = matlab.loadmat(path, variable_names=needed)
    except matlab.MatReadError as error:
        raise unreadable(path, ".mat", error) from error
    return {key: loaded[name] for key, name in chosen.items()}, list(listed)


def _read_hdf5(path: Path, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    """MATLAB v7.3, which stores the axes in reverse and complex numbers as pairs."""
    import h5py

    with h5py.File(path, "r") as file:
        names = [name for name in file if not name.startswith("#")]
        stored = {}
        for key, name in _chosen(path, names, wanted).items():
            here = isinstance(file.get(name, getlink=True), h5py.HardLink)
            if (
                not here
                or not isinstance(data := file[name], h5py.Dataset)
                or data.external
                or data.is_virtual
            ):
                raise _not_numbers(path, name)
            if data.attrs.get("MATLAB_class") in (b"char", "char") or data.attrs.get("MATLAB_empty"):
                raise _not_numbers(path, name)
            stored[key] = data
        check_size(path, sum(data.nbytes for data in stored.values()), MAX_TRACE_BYTES)
        arrays = {key: np.asarray(data[()]).T for key, data in stored.items()}
    for key, array in arrays.items():
        if set(array.dtype.names or ()) == {"real", "imag"}:
            arrays[key] = array["real"] + 1j * array["imag"]
    return arrays, names
