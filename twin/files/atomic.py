"""Files and folders that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or make a folder at; on success it becomes `target`.

    A file replaces an earlier file. A folder replaces only an empty folder.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", suffix=".partial", dir=target.parent))
    try:
        yield scratch / target.name
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_whole(target: Path, content: bytes | str) -> None:
    with staged(target) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
