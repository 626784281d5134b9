"""Where a study keeps its finished tasks, and how its results then appear: whole, or not at all."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from twin.errors import InputError
from twin.files.atomic import staged
from twin.results import layout

_IDENTITY = "study.json"
_LOCK = "lock"


class Workspace:
    """A folder of finished tasks that all belong to one study, used by one process at a time."""

    def __init__(self, folder: Path, out: Path | None, name: str, overwrite: bool) -> None:
        self.folder = folder
        self._out = out
        self._name = name
        self._overwrite = overwrite
        self.spent = False
        """Set when nothing in it is worth keeping."""

    def task_folder(self, setting: int, drop: int) -> Path:
        """Exists only once the task is finished."""
        return self.folder / "tasks" / f"{setting}-{drop}"

    def has_tasks(self) -> bool:
        return any(self.folder.glob("tasks/[0-9]*"))

    def stage(self) -> Path:
        """An empty folder to build the results in."""
        shutil.rmtree(self.folder / ".staged", ignore_errors=True)
        (self.folder / ".staged").mkdir()
        return self.folder / ".staged"

    def publish(self) -> Path:
        built = self.folder / ".staged"
        out = self._out or _new_folder(self.folder.parent, self._name)
        if out.exists():
            self._move_into(built, out)
        else:
            built.rename(out)
        self.spent = True
        return out

    def _move_into(self, built: Path, out: Path) -> None:
        """`out` may be the working directory or a mount, so it stays, as do the user's own files in it."""
        earlier = _holds_results(out)
        if earlier and not self._overwrite:
            raise InputError(f"{out}: other results appeared here; move them away, and repeat the command")
        replaced = self.folder / ".replaced"
        shutil.rmtree(replaced, ignore_errors=True)
        replaced.mkdir()
        # Only with its summary does a folder pass for a result: the old one leaves first, the new comes last.
        for name in layout.NAMES:
            if (out / name).exists() and (earlier or (built / name).exists()):
                (out / name).rename(replaced / name)
        for path in sorted(built.iterdir(), key=lambda path: path.name == layout.SUMMARY):
            path.replace(out / path.name)


@contextmanager
def open_workspace(
    out: Path | None, name: str, identity: dict[str, str], digest: str, overwrite: bool
) -> Iterator[Workspace]:
    """Refuses, before any work is done, to replace results or to mix studies.

    `identity` lists all that decides the numbers. Without `out`, results get a new folder under `results/`.
    """
    name = re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or "study"
    if out is None:
        # The same study may be running already, and this one then takes the next folder.
        stem = Path("results", f".{name}-{digest[:12]}").absolute()
        choices = [Path(f"{stem}-{number}.{layout.UNFINISHED}") for number in range(64)]
    else:
        choices = [_folder_for(out, overwrite, inside=identity["kind"] == "sweep")]
    made = [parent for parent in choices[0].parents if not parent.exists()]
    folder, lock = _lock_first(choices, shown=out or choices[0].parent)
    workspace = Workspace(folder, out, name, overwrite)
    try:
        with lock:
            _claim(workspace, identity, overwrite)
            yield workspace
    finally:
        if workspace.spent or not workspace.has_tasks():
            # The tasks go first: without their identity they could not be told from another study's.
            shutil.rmtree(folder / "tasks", ignore_errors=True)
            shutil.rmtree(folder, ignore_errors=True)
            for parent in made:
                with suppress(OSError):
                    parent.rmdir()


def _lock_first(choices: list[Path], shown: Path) -> tuple[Path, AbstractContextManager[object]]:
    for folder in choices:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            return folder, FileLock(folder / _LOCK, blocking=False).acquire()
        except Timeout:
            continue
        except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
            raise InputError(f"{shown}: {error.strerror}; give a writable folder as --out") from None
    raise InputError(f"{shown}: another twin is writing here; wait for it, or give another --out")


def _folder_for(out: Path, overwrite: bool, inside: bool) -> Path:
    beside = out.parent / f".{out.name}.{layout.UNFINISHED}"
    if not out.exists():
        return out / layout.UNFINISHED if inside else beside
    if not out.is_dir():
        raise InputError(f"{out}: this is a file; give a folder as --out")
    within = out / layout.UNFINISHED
    ours = (within / _IDENTITY).exists() or (within.is_dir() and set(within.iterdir()) <= {within / _LOCK})
    if within.exists() and not ours:
        raise InputError(f"{within}: not written by twin; move it, or give another --out")
    if _holds_results(out):
        if not overwrite:
            raise InputError(f"{out}: holds earlier results; give another --out, or add --overwrite")
    elif not ours and any(out.iterdir()):
        raise InputError(f"{out}: not empty, and not a result folder; give a new or empty folder as --out")
    return within


def _holds_results(out: Path) -> bool:
    try:
        return {"format", "kind", "provenance"} <= set(json.loads((out / layout.SUMMARY).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _claim(workspace: Workspace, identity: dict[str, str], overwrite: bool) -> None:
    file, tasks = workspace.folder / _IDENTITY, workspace.folder / "tasks"
    try:
        earlier = dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        earlier = {}
    if earlier != identity:
        if workspace.has_tasks() and not overwrite:
            changed = next(key for key in identity | earlier if identity.get(key) != earlier.get(key))
            raise InputError(
                f"{workspace.folder}: holds unfinished work from other settings, weights or files ({changed} "
                "differs); repeat the earlier command, give another --out, or add --overwrite to start afresh"
            )
        shutil.rmtree(tasks, ignore_errors=True)
        with staged(file) as draft:
            draft.write_text(json.dumps(identity, indent=1), "utf-8")
    tasks.mkdir(exist_ok=True)
    for half_written in tasks.glob(".*"):
        shutil.rmtree(half_written, ignore_errors=True)


def _new_folder(parent: Path, name: str) -> Path:
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    candidates = (parent / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in candidates if not folder.exists())
