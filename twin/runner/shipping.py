"""The files that scenarios name, for workers that may share no disk with the caller."""

import tempfile
import threading
import uuid
import zlib
from collections.abc import Iterable
from pathlib import Path

from twin.errors import InputError
from twin.files.content import files_hash, files_in
from twin.policies.plugin.modules import module_files
from twin.scenario.files import is_argument, move_paths, named_paths
from twin.scenario.schema import Scenario

MAX_SHIPPED_BYTES = 2**31
_FOLDER_FILES = ("config.json", "model.safetensors", "*.onnx", "*.onnx.data", "[!.]*.npz")
"""A checkpoint's, or path maps. Exported graphs count: they run on a back end that rounds differently."""

_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}
_unpacking = threading.Lock()


class Shipment:
    """Make one where the files are, put it in the function for `map_tasks`, and call `localise` there."""

    def __init__(self, scenarios: Iterable[Scenario], remote: bool) -> None:
        self._id = uuid.uuid4().hex
        named = named_files(scenarios)
        # The name is kept: it tells a file's format, and is a checkpoint's key in the results.
        self._places = {path: Path(str(number), path.name) for number, path in enumerate(named)}
        self._stamps = {file: _stamp(file) for files in named.values() for file in files}
        self._content: dict[str, bytes] | None = None
        if remote:
            if sum(size for size, _ in self._stamps.values()) > MAX_SHIPPED_BYTES:
                raise InputError("--scheduler: the study's files pass 2 GiB; cut them down, or use --workers")
            self._content = {
                str(self._places[path].parent / file.relative_to(path.parent)): zlib.compress(
                    file.read_bytes(), 1
                )
                for path, files in named.items()
                for file in files
            }

    def localise(self, scenario: Scenario) -> Scenario:
        """The scenario with paths that hold on this worker."""
        if not self._content:
            return scenario
        with _unpacking:
            if self._id not in _unpacked:
                scratch = tempfile.TemporaryDirectory(prefix="twin-")
                for name, content in self._content.items():
                    file = Path(scratch.name, name)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(zlib.decompress(content))
                _unpacked[self._id] = scratch
        root = _unpacked[self._id].name
        return move_paths(scenario, {path: root / place for path, place in self._places.items()})

    def check_unchanged(self) -> None:
        """Local workers read the files in place, where an edit would reach only the later tasks."""
        if self._content is None:
            for file, stamp in self._stamps.items():
                if _stamp(file) != stamp:
                    raise InputError(f"{file}: changed while the study ran; put it back, or start afresh")


def named_files(scenarios: Iterable[Scenario]) -> dict[Path, list[Path]]:
    """For each path that the scenarios name, the files that count: a plug-in brings its modules."""
    named: dict[Path, set[Path]] = {}
    for key, path in {pair for scenario in scenarios for pair in named_paths(scenario).items()}:
        if is_argument(key):
            files = files_in(path)
        else:
            files = module_files(path) if key[0] == "policies" and path.is_file() else _files(path)
        named.setdefault(path, set()).update(files)
    return {path: sorted(named[path]) for path in sorted(named)}


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of a checkpoint's files."""
    return files_hash(path, _files(path))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for pattern in _FOLDER_FILES for file in sorted(path.glob(pattern))]


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
