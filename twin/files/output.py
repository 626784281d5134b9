"""The protocol of every output folder: one writer at a time, saved tasks, and files that appear together.

Work is kept in `unfinished/`, beside a note of all that decides it, until it is published.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from twin.errors import InputError
from twin.files.atomic import real_path, write_whole
from twin.files.ledger import LEDGER, Files, list_files, move_in, read_ledger, write_ledger

UNFINISHED = "unfinished"
_IDENTITY, _LOCK, _TASKS, _STAGED = "study.json", "lock", "tasks", ".staged"


class FolderBusy(InputError):
    """Another process holds the folder's lock."""


@dataclass(frozen=True)
class FolderKind:
    content: str
    """What a finished folder holds, for messages."""
    marker: str
    """The file that makes a folder a finished one."""
    unlisted: Callable[[Path], Files] | None = None
    """Twin's files in a folder that has no ledger. A kind without this is never replaced, and needs none."""
    dated: tuple[str, ...] = ()
    """Files that hold a time. The ledger has no hash of them, so that it repeats exactly."""
    interim: tuple[str, ...] = ()
    """Files that the command leaves beside its saved tasks."""

    def written(self, out: Path) -> Files:
        files = read_ledger(out) or (self.unlisted(out) if self.unlisted else {})
        return files if self.marker in files else {}

    def check_free(self, out: Path, overwrite: bool = False) -> None:
        """Refuses to replace finished output unasked, and to write among a user's files."""
        if real_path(out).is_file():
            raise InputError(f"{out}: this is a file; give a folder as --out")
        begun, marked = _is_begun(out / UNFINISHED), (out / self.marker).exists()
        if self.written(out) or (marked and not self.unlisted):
            if not overwrite and (marked or not begun):
                raise InputError(f"{out}: already exists, and holds {self.content}; {self._mend()}")
        elif not begun and any(out.glob("[!.]*")):
            raise InputError(f"{out}: holds other files; give a new or empty folder as --out")

    def other_work(self, work: Path, cause: str) -> InputError:
        return InputError(
            f"{work}: holds unfinished work from other settings, weights or files ({cause}); "
            f"repeat the earlier command, {self._mend()}"
        )

    def _mend(self) -> str:
        return "give another --out, or " + ("add --overwrite" if self.unlisted else "delete the folder")


class Output:
    """A locked folder's unfinished work."""

    def __init__(self, out: Path, kind: FolderKind, work: Path, overwrite: bool) -> None:
        self.out, self.kind, self.work, self.overwrite = out, kind, work, overwrite
        self.tasks = work / _TASKS
        """What is saved here outlives a kill."""

    def task(self, *key: int) -> Path:
        """The folder of a task's files. Once they are there, `seal` it."""
        return self.tasks / "-".join(map(str, key))

    def seal(self, *key: int) -> None:
        write_ledger(self.task(*key), list_files(self.task(*key)))

    def has_tasks(self) -> bool:
        return any(self.tasks.glob("[!.]*"))

    def discard_tasks(self) -> None:
        """In one step, so that a kill leaves all of them or none."""
        with suppress(FileNotFoundError):
            self.tasks.rename(self.stage() / _TASKS)
        self.stage()

    def stage(self) -> Path:
        """An empty folder to build the output in."""
        shutil.rmtree(self.work / _STAGED, ignore_errors=True)
        (self.work / _STAGED).mkdir()
        return self.work / _STAGED

    def publish(self) -> Path:
        """What was staged takes the place of twin's earlier files."""
        built, out, kind = self.work / _STAGED, self.out, self.kind
        new = list_files(built, kind.dated)
        if out.exists():
            # It may be the working directory or a mount, so the folder itself stays.
            if (out / kind.marker).exists() and not self.overwrite:
                raise InputError(f"{out}: other output appeared here; move it away, and repeat the command")
            move_in(built, new, out, kind.written(out), {}, kind.marker)
        else:
            write_ledger(built, new)
            built.rename(out)
        if not kind.unlisted:
            (out / LEDGER).unlink()
        self.discard_tasks()
        return out

    def _resume(self, identity: Mapping[str, str]) -> None:
        earlier = {}
        with suppress(OSError, ValueError, TypeError):
            earlier = dict(json.loads((self.work / _IDENTITY).read_bytes()))
        if earlier != identity:
            if self.has_tasks() and not self.overwrite:
                changed = next(
                    key for key in {**identity, **earlier} if identity.get(key) != earlier.get(key)
                )
                raise self.kind.other_work(self.work, f"{changed} differs")
            self.discard_tasks()
            write_whole(self.work / _IDENTITY, json.dumps(identity, indent=1))
        self.tasks.mkdir(exist_ok=True)
        for task in self.tasks.iterdir():
            # A task that is half written or damaged is done again.
            if task.is_dir() and not (
                (files := read_ledger(task)) and files.items() <= list_files(task).items()
            ):
                shutil.rmtree(task)

    def _tidy(self) -> None:
        for scratch in (self.work / _STAGED, *self.work.glob(".*.partial")):
            shutil.rmtree(scratch, ignore_errors=True)
        if not self.has_tasks():
            shutil.rmtree(self.tasks, ignore_errors=True)
            with suppress(OSError):
                for name in (*self.kind.interim, _IDENTITY, _LOCK):
                    (self.work / name).unlink(missing_ok=True)


@contextmanager
def open_output(
    out: Path, kind: FolderKind, identity: Mapping[str, str], overwrite: bool = False, hidden: bool = False
) -> Iterator[Output]:
    """Goes on with saved tasks of the same `identity`, which lists all that decides their content.

    With `hidden`, a new `out` does not appear until it is published.
    """
    out = real_path(out)
    kind.check_free(out, overwrite)
    work = out.with_name(f".{out.name}.{UNFINISHED}") if hidden and not out.exists() else out / UNFINISHED
    with _locked(Output(out, kind, work, overwrite)) as output:
        kind.check_free(out, overwrite)  # Another twin may have finished just now.
        output._resume(identity)
        yield output


@contextmanager
def amend_output(out: Path, kind: FolderKind) -> Iterator[Path]:
    """Yields an empty folder. Its files then join those in `out`, or replace twin's of the same name."""
    _is_begun(out / UNFINISHED)
    with _locked(Output(out, kind, out / UNFINISHED, overwrite=True)) as output:
        built = output.stage()
        yield built
        new, old = list_files(built, kind.dated), kind.written(out)
        move_in(built, new, out, old, {name: old[name] for name in old if name not in new}, kind.marker)


def _is_begun(work: Path) -> bool:
    foreign = set(work.glob("*")) - {work / _LOCK, work / _STAGED, *work.glob(".*.partial")}
    if work.is_file() or (foreign and work / _IDENTITY not in foreign):
        raise InputError(f"{work}: not written by twin; move it, or give another --out")
    return work.exists()


@contextmanager
def _locked(output: Output) -> Iterator[Output]:
    """Unless tasks are left to go on from, nothing of the work stays."""
    work = output.work
    made = [work, *(parent for parent in work.parents if not parent.exists())]
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock = FileLock(work / _LOCK, blocking=False).acquire()
    except Timeout:
        raise FolderBusy(
            f"{output.out}: another twin is writing here; wait for it, or give another --out"
        ) from None
    except (PermissionError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"{output.out}: {error.strerror}; give a writable folder as --out") from None
    with ExitStack() as stack:
        stack.callback(_remove_empty, made)
        stack.enter_context(lock)
        stack.callback(output._tidy)
        yield output


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
