"""The one reader of a result folder."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twin.errors import InputError
from twin.files.output import UNFINISHED
from twin.results import layout, tidy
from twin.results.pairs import SettingPairs
from twin.results.reference import default_reference
from twin.results.sums import read_sums, restored_sums
from twin.scenario.schema import Scenario
from twin.scenario.yaml_text import read_document


@dataclass(frozen=True)
class Setting:
    """One point of a sweep, or the whole of a run or an evaluation."""

    folder: Path
    values: dict[str, Any]
    """The varied keys; empty unless this is a sweep."""
    drops: int
    """For traces, the groups of tracks that stand in for drops."""
    ue_slots: int
    slot_s: float
    """A trace may bring its own, so this is not always the scenario's."""
    required_snr_db: float
    policies: dict[str, dict[str, Any]] = field(repr=False)
    """By policy key, as in `summary.json`: `label`, `idealised`, figures, `ci95`, `versus` and the rest."""
    scratch: object = field(default=None, repr=False)
    """Keeps a temporary folder alive."""
    stated_context: str | None = field(default=None, repr=False)
    """As the summary has it. That of twin 0.1.0 had none."""

    @cached_property
    def scenario(self) -> Scenario:
        """As it was run. The files that it names need not exist any more."""
        with _reading(self.folder / layout.SCENARIO) as path:
            return Scenario.model_validate(read_document(path).data)

    @cached_property
    def curves(self) -> dict[str, dict[str, Any]]:
        """By policy key, then scene (`all`, `los`, ...). Each has lists of equal length, None if undefined:

        `continuity`: `threshold_db`, `share`, `low`, `high`; `beam_loss`: `loss_db`, `share_at_most`;
        `outage`, `dwell` and `stay`: `length_s`, `count`.
        """
        with _reading(self.folder / layout.CURVES) as path:
            return json.loads(path.read_bytes())["policies"]

    @property
    def context(self) -> str:
        return self.stated_context or self.scenario.context

    @property
    def has_sums(self) -> bool:
        """Those of twin 0.1.0 have none."""
        return (self.folder / layout.SUMS).exists()

    @property
    def has_cell_pairs(self) -> bool:
        return (self.folder / f"{layout.CELL_PAIRS}.parquet").exists()

    @property
    def horizons(self) -> list[str]:
        """The keys of each policy's `by_horizon`, rising."""
        return list(next(iter(self.policies.values())).get("by_horizon", ()))

    @property
    def predicts_as_3gpp(self) -> bool:
        """Whether TR 38.843's figures are shown beside the usual ones."""
        return bool(self.horizons) or self.scenario.sounding.report == "rsrp"

    def table(self, name: str, columns: Sequence[str] | None = None, filters: object = None) -> pa.Table:
        """`handovers`, `failures`, `outages`, `cell_pairs` or `slots`; `filters` as in `pq.read_table`."""
        return _read_table(self.folder, name, columns, filters)

    def sums(self, scene: str = "all") -> dict[str, np.ndarray] | None:
        """The sums behind the figures, as [drop, policy]."""
        with _reading(self.folder / layout.SUMS) as path:
            return read_sums(path, scene) if self.has_sums else None

    def collected(self, drop: int) -> dict[str, bytes]:
        """The files that the report's collector made of one drop; none if no report was asked for."""
        return next((files for _, files in self.all_collected([drop])), {})

    def all_collected(self, drops: Sequence[int] | None = None) -> Iterator[tuple[int, dict[str, bytes]]]:
        """The same for each drop that has any, one at a time."""
        with _reading(self.folder / layout.REPLAY) as path, zipfile.ZipFile(path) as archive:
            names: dict[int, list[str]] = {}
            for name in archive.namelist():
                names.setdefault(int(name.partition("/")[0]), []).append(name)
            for drop, own in names.items():
                if drops is None or drop in drops:
                    yield drop, {name.partition("/")[2]: archive.read(name) for name in own}


@dataclass(frozen=True)
class Results:
    """A run, an evaluation or a sweep."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)
    """The content of `summary.json`."""
    settings: list[Setting] = field(repr=False)

    @property
    def kind(self) -> str:
        """`run`, `evaluate` or `sweep`."""
        return self.summary["kind"]

    @property
    def name(self) -> str:
        return self.summary["name"]

    @property
    def varied(self) -> list[str]:
        """The keys of a sweep."""
        return list(self.settings[0].values)

    @property
    def reference(self) -> str:
        """The key of the policy that differences are taken from."""
        return self.summary.get("reference") or default_reference([own.policies for own in self.settings])

    @cached_property
    def pairs(self) -> SettingPairs:
        sums = [setting.sums() or {} for setting in self.settings]
        if not all(sums):
            drops = self.table("drops")
            ends = np.cumsum([setting.drops * len(setting.policies) for setting in self.settings]).tolist()
            sums = [
                restored_sums(drops[start:end], len(setting.policies))
                for setting, start, end in zip(self.settings, [0, *ends], ends, strict=False)
            ]
        policies, slot_s = zip(*((own.policies, own.slot_s) for own in self.settings), strict=True)
        return SettingPairs(policies, sums, slot_s)

    def versus_setting(self, setting: int) -> pa.Table:
        """Each policy's paired differences from itself in one setting of a sweep, as in `pairs.csv`."""
        if not self.varied:
            raise InputError(f"{self.folder}: only the results of a sweep have settings to compare")
        if setting not in range(len(self.settings)):
            raise InputError(f"there is no setting {setting!r}; give one from 0 to {len(self.settings) - 1}")
        return self.pairs.table([own.values for own in self.settings], [setting])

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """`summary`, `scenes`, `horizons`, `drops`, `pairs`, or one of `Setting.table` over all settings."""
        if name == "pairs" and not (self.folder / "pairs.parquet").exists():
            return self.versus_setting(0).select(columns) if columns else self.versus_setting(0)
        if name in layout.STUDY_TABLES:
            return _read_table(self.folder, name, columns, None)
        tables = {index: setting.table(name, columns) for index, setting in enumerate(self.settings)}
        return tidy.with_settings(tables, [setting.values for setting in self.settings])


def open_results(folder: str | Path, scratch: object = None) -> Results:
    """`scratch` is kept alive as long as the results are: the owner of a temporary folder."""
    folder = Path(folder).expanduser().absolute()
    if not (folder / layout.SUMMARY).is_file():
        if (folder / UNFINISHED).is_dir():
            raise InputError(f"{folder}: this study is unfinished; repeat its command to go on with it")
        raise InputError(f"{folder}: no {layout.SUMMARY} here; give a folder that twin wrote results to")
    with _reading(folder / layout.SUMMARY) as path:
        summary = json.loads(path.read_bytes())
        if summary["format"] > layout.FORMAT:
            raise InputError(
                f"{path}: format {summary['format']} is newer than this twin reads ({layout.FORMAT}); "
                "upgrade twin"
            )
        return results_of(folder, summary, scratch)


def results_of(folder: Path, summary: dict[str, Any], scratch: object = None) -> Results:
    kind = summary["kind"]
    settings = [
        Setting(
            layout.setting_folder(folder, kind, index),
            own.get("values", {}),
            own["drops"],
            own["ue_slots"],
            own["slot_s"],
            own["required_snr_db"],
            own["policies"],
            scratch,
            own.get("context"),
        )
        for index, own in enumerate(summary["settings"] if kind == "sweep" else [summary])
    ]
    _check_shape(summary, settings)
    return Results(folder, summary, settings)


def _check_shape(summary: dict[str, Any], settings: list[Setting]) -> None:
    policies = [policy for setting in settings for policy in setting.policies.values()]
    needed = {"label", "idealised", "beam_loss_db", "continuity", "ci95", "versus", "by_scene"}
    if not (
        {"name", "provenance"} <= summary.keys() and policies and all(needed <= p.keys() for p in policies)
    ):
        raise KeyError


def _read_table(folder: Path, name: str, columns: Sequence[str] | None, filters: object) -> pa.Table:
    tables = (*layout.STUDY_TABLES, *layout.EVENT_TABLES, layout.CELL_PAIRS, "slots")
    if name not in tables:
        raise InputError(f"there is no table {name!r}; use one of {', '.join(tables)}")
    if name == "slots" and not (folder / "slots.parquet").exists():
        raise InputError(f"{folder}: per-slot records were not kept; run with --per-slot (per_slot=True)")
    if name == layout.CELL_PAIRS and not (folder / f"{name}.parquet").exists():
        raise InputError(f"{folder}: these results have no pairs of cells; run a scenario with handovers")
    if name == "horizons" and not (folder / "horizons.parquet").exists():
        raise InputError(f"{folder}: these results have no horizons; evaluate with evaluation.horizons_ms")
    with _reading(folder / f"{name}.parquet") as path:
        if filters is not None:
            return pq.read_table(path, columns=columns, filters=filters)
        with pq.ParquetFile(path) as file:
            return file.read(columns)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: missing from the results; restore it, or run the study again") from error
    except (
        OSError,
        ValueError,
        EOFError,
        LookupError,
        TypeError,
        AttributeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: damaged, or not written by twin; run the study again") from error
