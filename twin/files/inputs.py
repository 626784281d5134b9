"""Opening the data files that users bring."""

import gzip
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from twin.errors import InputError

MAX_EXPANSION = 200
"""Of a gzipped file. Floating-car data packs about tenfold."""
READ_ERRORS = (OSError, EOFError, zlib.error)
"""What reading a missing, damaged or cut-off file raises, gzipped or not."""


class Stamp(NamedTuple):
    """Identifies a file's present content, as the key of a cache."""

    path: Path
    resolved: Path
    size: int
    modified_ns: int


def stamp(path: Path, max_bytes: int) -> Stamp:
    """Refuses a file that is missing, empty or too large."""
    if not path.is_file():
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}; check the path")
    status = path.stat()
    if not status.st_size:
        raise InputError(f"{path}: the file is empty; export it again")
    check_size(path, status.st_size, max_bytes)
    return Stamp(path, path.resolve(), status.st_size, status.st_mtime_ns)


def check_size(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(f"{path}: holds more than the limit of {max_bytes / 1e9:g} GB; cut it into parts")


def unreadable(path: Path, kind: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(
        f"{path}: cannot be read as {kind} ({cause}); if it is damaged or cut off, export it again"
    )


def open_input(path: Path, max_bytes: int) -> BinaryIO:
    """A file's bytes, unpacked if its name ends in .gz. Reading fails once they pass the limits."""
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    return cast(BinaryIO, _Unpacked(path, max_bytes))


class _Unpacked(gzip.GzipFile):
    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__(path)
        self._path = path
        self._max_bytes = max_bytes
        self._expanded_bytes = max(10_000_000, MAX_EXPANSION * path.stat().st_size)

    def read(self, size: int | None = -1) -> bytes:
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, data: bytes) -> bytes:
        check_size(self._path, self.tell(), self._max_bytes)
        if self.tell() > self._expanded_bytes:
            raise InputError(f"{self._path}: unpacks to over {MAX_EXPANSION} times its size; unpack it first")
        return data
