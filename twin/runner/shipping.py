"""The files that scenarios name, for workers that may share no disk with the caller."""

import hashlib
import tempfile
import threading
import uuid
import zlib
from collections.abc import Iterable
from pathlib import Path

from twin.errors import InputError
from twin.files.hashes import file_sha256
from twin.scenario.files import map_paths, named_paths
from twin.scenario.schema import Scenario

MAX_SHIPPED_BYTES = 2**31
_CHECKPOINT_FILES = ("config.json", "model.safetensors", "*.onnx", "*.onnx.data")
"""Exported graphs count too: with them a checkpoint runs on another back end, which rounds differently."""

_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}
_unpacking = threading.Lock()


class Shipment:
    """Make one where the files are, put it in the function for `map_tasks`, and call `localise` there."""

    def __init__(self, scenarios: Iterable[Scenario], remote: bool) -> None:
        self._id = uuid.uuid4().hex
        self._paths = sorted({path for scenario in scenarios for path in named_paths(scenario).values()})
        self._stamps = {file: _stamp(file) for path in self._paths for file in _files(path)}
        self._content: dict[str, bytes] | None = None
        if remote:
            if sum(size for size, _ in self._stamps.values()) > MAX_SHIPPED_BYTES:
                raise InputError("--scheduler: the study's files pass 2 GiB; cut them down, or use --workers")
            self._content = {
                str(self._place(path) / file.relative_to(path)): zlib.compress(file.read_bytes(), 1)
                for path in self._paths
                for file in _files(path)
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
        return map_paths(scenario, lambda _, path: _unpacked[self._id].name / self._place(path))

    def check_unchanged(self) -> None:
        """Local workers read the files in place, where an edit would reach only the later tasks."""
        if self._content is None:
            for file, stamp in self._stamps.items():
                if _stamp(file) != stamp:
                    raise InputError(f"{file}: changed while the study ran; put it back, or start afresh")

    def _place(self, path: Path) -> Path:
        # The name is kept: it tells a file's format, and is a checkpoint's key in the results.
        return Path(str(self._paths.index(path)), path.name)


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of the hashes of a checkpoint's files."""
    hashes = [file_sha256(file) for file in _files(path)]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for pattern in _CHECKPOINT_FILES for file in sorted(path.glob(pattern))]


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
