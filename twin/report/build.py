"""Writes `report.html`, `figures/*.pdf` and `tables/*.tex`, from a result folder alone."""

import gc
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from twin.errors import InputError
from twin.files.atomic import real_path, write_whole
from twin.files.output import amend_output
from twin.report.contents import Contents
from twin.results import layout
from twin.results.names import find_reference
from twin.results.read import Results, open_results
from twin.results.summary import summary_text, take_reference, write_breakdowns
from twin.results.workspace import RESULTS


def build_report(folder: str | Path, reference: object = None) -> Path:
    """Returns the report's path. Given `settings/N` of a sweep, it reports on that one setting, there.

    With a `reference`, the summary and its tables take their differences from that policy from now on.
    """
    rebuild(Path(folder), reference)
    return Path(folder).expanduser() / layout.REPORT


@contextmanager
def _without_collection() -> Iterator[None]:
    """Python's collector would walk through a large summary again and again, which doubles the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            # Together these make everything old, or it would all be walked through at once.
            gc.freeze()
            gc.unfreeze()
            gc.enable()


@_without_collection()
def rebuild(folder: Path, reference: object = None, page: bool = True) -> Contents:
    """Without `page`, only the tables are written. Returns what the report says."""
    whole, part = _split(folder)
    with amend_output(whole, RESULTS) as built:
        results = open_results(whole)
        only = _setting_at(results, part)
        changed = reference is not None and _change_reference(results, reference, built)
        # A sweep's own page must not go on with another reference than its CSV files.
        for index in dict.fromkeys([*[None] * changed, only]):
            contents = Contents(results, index)
            own = built if index is None else layout.setting_folder(built, results.kind, index)
            for name, content in report_files(contents, page).items():
                write_whole(own / name, content)
        if changed:
            # Replaced in one step: moving files in would leave the folder without its summary for a moment.
            write_whole(results.folder / layout.SUMMARY, summary_text(results.summary))
    return contents


def _change_reference(results: Results, given: object, built: Path) -> bool:
    specs = {key: own["spec"] for key, own in results.summary["provenance"]["policies"].items()}
    policies = (pair for setting in results.settings for pair in setting.policies.items())
    reference = find_reference(given, {key: (own["label"], specs.get(key, key)) for key, own in policies})
    if reference == results.summary.get("reference"):
        return False
    take_reference(results, reference)
    write_breakdowns(results, built)
    return True


@_without_collection()
def report_files(contents: Contents, page: bool = True) -> dict[str, bytes]:
    """The LaTeX tables and, with `page`, the page and its figures, by relative path."""
    try:
        files = contents.latex_files()
        if page:
            from twin.report.document import page_files  # It loads matplotlib, which is slow.

            files |= page_files(contents)
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{contents.results.folder}: no report could be made of these results ({error!r:.200}); "
            "if a file is missing or damaged, restore it or run the study again"
        ) from error
    return files


def _split(folder: Path) -> tuple[Path, Path | None]:
    """The result folder, and the folder of a setting if that was given."""
    own = real_path(folder)
    whole = own.parent.parent
    inside = own.parent == layout.setting_folder(whole, "sweep", 0).parent
    if inside and (whole / layout.SUMMARY).is_file() and not (own / layout.SUMMARY).exists():
        return whole, own
    if not (own / layout.SUMMARY).is_file():
        open_results(folder)  # It says what is wrong, before a lock is put there.
    return own, None


def _setting_at(results: Results, folder: Path | None) -> int | None:
    folders = [setting.folder for setting in results.settings]
    if folder and folder not in folders:
        raise InputError(f"{folder}: no such setting; give one from 0 to {len(folders) - 1}")
    return folders.index(folder) if folder else None
