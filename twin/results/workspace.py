"""Result folders as output folders: where they go, and which of their files are twin's."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from twin.files.ledger import Files
from twin.files.output import FolderBusy, FolderKind, Output, open_output
from twin.results import layout


def _files_of_first_release(out: Path) -> Files:
    """twin 0.1.0 kept no ledger, but its summary and its reports tell what it wrote."""
    try:
        summary = json.loads((out / layout.SUMMARY).read_bytes())
        kind, _, _ = summary["kind"], summary["format"], summary["provenance"]
        settings = len(summary["settings"]) if kind == "sweep" else 1
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    folders = [layout.setting_folder(out, kind, index) for index in range(settings)]
    own = [layout.SCENARIO, layout.CURVES, layout.TRANSITIONS, layout.REPLAY]
    own += _table_files(layout.EVENT_TABLES, csv=kind != "evaluate")
    paths = [out / name for name in (layout.SUMMARY, *_table_files(("summary", "scenes", "drops"), csv=True))]
    paths += [folder / name for folder in folders for name in own]
    for folder in {out, *folders}:
        paths += folder.glob("slots.parquet")
        with suppress(OSError):
            if " · twin</title>" in (page := (folder / layout.REPORT).read_text("utf-8", "replace")):
                figures = re.findall(r'<a href="(figures/[\w-]+\.pdf)">PDF</a>', page)
                paths += [folder / name for name in (layout.REPORT, *figures)]
    return dict.fromkeys(path.relative_to(out).as_posix() for path in paths)


def _table_files(tables: tuple[str, ...], csv: bool) -> list[str]:
    return [f"{table}.{suffix}" for table in tables for suffix in ("parquet", *["csv"] * csv)]


RESULTS = FolderKind(
    "earlier results",
    layout.SUMMARY,
    _files_of_first_release,
    dated=(layout.SUMMARY, layout.REPORT),
    interim=("drops.csv", "drops.parquet"),
)


@contextmanager
def open_unnamed(name: str, identity: dict[str, str], digest: str, overwrite: bool) -> Iterator[Output]:
    """Output that will get a `new_folder`. If the same study is running already, it takes the next place."""
    with ExitStack() as stack:
        for number in count():
            with suppress(FolderBusy):
                place = Path("results", f"{_plain(name)}-{digest[:12]}-{number}")
                output = stack.enter_context(open_output(place, RESULTS, identity, overwrite, hidden=True))
                break
        yield output


def new_folder(parent: Path, name: str) -> Path:
    stem = f"{_plain(name)}-{datetime.now():%Y%m%d-%H%M%S}"
    candidates = (parent / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in candidates if not folder.exists())


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or "study"
