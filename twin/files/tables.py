"""Tables as people save them, in CSV or Parquet, read in batches."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from twin.errors import InputError
from twin.files.inputs import READ_ERRORS, check_size, open_input, unreadable

MAX_TITLE_LINES = 50
_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class Texts:
    """A column of text as indices into its values, in which all kinds of space are one plain space."""

    values: list[str]
    index: np.ndarray

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """[row] whether the text passes `test`."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.index]


@dataclass(frozen=True)
class Rows:
    """A batch of rows. An empty cell is NaN or an empty text."""

    line: np.ndarray
    """[row] the line of a CSV file, or the row of a Parquet file, counted from one."""
    numbers: dict[str, np.ndarray]
    texts: dict[str, Texts]


class TableFile:
    """A table whose header is the first line that `is_header` accepts.

    Column names are compared in lower case with underscores: "Time (s)" is `time_s`.
    """

    def __init__(
        self, path: Path, max_bytes: int, is_header: Callable[[list[str]], bool], needs: str
    ) -> None:
        self.path = path
        self._max_bytes = max_bytes
        self._parquet = path.suffix.lower() in (".parquet", ".pq")
        self._decimal_marks: set[str] = set()
        try:
            headers = self._parquet_header() if self._parquet else self._csv_headers()
        except (*READ_ERRORS, pa.ArrowException, csv.Error) as error:
            raise unreadable(path, "a table", error) from error
        for header in headers:
            self._header_line, self._delimiter, self._spelt = header
            self.columns = [re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") for name in self._spelt]
            if is_header(self.columns):
                return
        start = max(headers[:3], key=lambda header: len(header[2]))[2] if headers else []
        raise InputError(
            f"{path}: no header with {needs}, in a file that starts with {', '.join(start)[:60]!r}; "
            f"name the columns so{'' if self._parquet else ', and save as UTF-8 CSV'}"
        )

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, {'row' if self._parquet else 'line'} {line}: {message}")

    def require(self, rows: Rows, name: str, among: np.ndarray | bool = True) -> np.ndarray:
        """A column of numbers, which must be finite in the rows `among`."""
        if (bad := ~np.isfinite(rows.numbers[name]) & among).any():
            raise self.error(
                rows.line[bad][0], f"{name} is empty, NaN or infinite; fill it in or drop the row"
            )
        return rows.numbers[name]

    def batches(self, numbers: Sequence[str], texts: Sequence[str]) -> Iterator[Rows]:
        """The named columns, without the rows in which all of them are empty."""
        names = [*numbers, *texts]
        count = Counter(self.columns)
        if twice := [name for name in names if count[name] > 1]:
            raise InputError(f"{self.path}: the column {twice[0]} appears twice; remove or rename one")
        wanted = [self.columns.index(name) for name in names]
        try:
            for line, batch in self._parquet_batches(wanted) if self._parquet else self._csv_batches(wanted):
                cells = dict(zip(names, map(_trimmed, batch.columns), strict=True))
                used = np.logical_or.reduce([np.asarray(column.is_valid()) for column in cells.values()])
                if not used.all():
                    line, cells = line[used], {name: column.filter(used) for name, column in cells.items()}
                if len(line):
                    yield Rows(
                        line,
                        {name: self._numbers(name, cells[name], line) for name in numbers},
                        {name: _texts(cells[name]) for name in texts},
                    )
        except (*READ_ERRORS, pa.ArrowException) as error:
            raise unreadable(self.path, "Parquet" if self._parquet else "UTF-8 CSV", error) from error

    def _parquet_header(self) -> list[tuple[int, str, list[str]]]:
        return [(0, "", pyarrow.parquet.read_schema(self.path).names)]

    def _csv_headers(self) -> list[tuple[int, str, list[str]]]:
        """Each of the first lines, split in each way: its number, the delimiter and the cells."""
        with open_input(self.path, self._max_bytes) as stream:
            head = stream.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
        lines = io.StringIO(head, newline=None).readlines()[: MAX_TITLE_LINES + 1]
        return [
            (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            for number, line in enumerate(lines, start=1)
            for delimiter in ",;\t"
        ]

    def _parquet_batches(self, wanted: list[int]) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        names = [self._spelt[index] for index in wanted]
        with pyarrow.parquet.ParquetFile(self.path) as file:
            check_size(self.path, 8 * len(names) * file.metadata.num_rows, self._max_bytes)
            done = 0
            for batch in file.iter_batches(columns=names, use_threads=False):
                yield done + 1 + np.arange(len(batch)), batch.select(names)
                done += len(batch)

    def _csv_batches(self, wanted: list[int]) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        blank: list[int] = []
        uneven: list[pyarrow.csv.InvalidRow] = []

        def on_uneven(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.strip(" \t,;"):
                uneven.append(row)
                return "error"
            blank.append(row.number)
            return "skip"

        names = [str(index) for index in wanted]
        read = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=1 << 22,
            # The header is left in as the first row, so that there always is one.
            skip_rows=self._header_line - 1,
            column_names=[str(index) for index in range(len(self.columns))],
        )
        parse = pyarrow.csv.ParseOptions(
            delimiter=self._delimiter, ignore_empty_lines=False, invalid_row_handler=on_uneven
        )
        convert = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=names
        )
        done = 0
        try:
            with open_input(self.path, self._max_bytes) as stream:
                for batch in pyarrow.csv.open_csv(stream, read, parse, convert):
                    line = self._header_line + done + np.arange(len(batch))
                    line += np.searchsorted(np.array(blank) - np.arange(len(blank)), line, side="right")
                    header_rows = int(done == 0)
                    done += len(batch)
                    yield line[header_rows:], batch.slice(header_rows)
        except pa.ArrowInvalid:
            if not uneven:
                raise
            raise self.error(
                uneven[0].number,
                f"has {uneven[0].actual_columns} cells where the header has {len(self.columns)}; "
                "mend the line, or export the file again if it was cut off",
            ) from None

    def _numbers(self, name: str, cells: pa.Array, line: np.ndarray) -> np.ndarray:
        if not pa.types.is_string(cells.type):
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise self.error(line[0], f"{name} has the type {cells.type}; store plain numbers")
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        text = cells if self._delimiter == "," else self._with_decimal_points(name, cells, line)
        try:
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            row = pc.index(
                pc.match_substring_regex(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"), False
            ).as_py()
            raise self.error(
                line[row], f"{name} is {cells[row].as_py()[:40]!r}; write a plain number, such as 1234.5"
            ) from None

    def _with_decimal_points(self, name: str, cells: pa.Array, line: np.ndarray) -> pa.Array:
        for mark in ",.":
            if (
                mark not in self._decimal_marks
                and (row := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0
            ):
                self._decimal_marks.add(mark)
                if len(self._decimal_marks) > 1:
                    raise self.error(
                        line[row],
                        f"{name} is {cells[row].as_py()[:40]!r}, and the file's numbers hold both commas and "
                        "points; use one decimal mark and no thousands separator",
                    )
        return pc.replace_substring(cells, ",", ".") if "," in self._decimal_marks else cells


def _trimmed(cells: pa.Array) -> pa.Array:
    """Text without the spaces around it, and null where nothing is left."""
    if pa.types.is_dictionary(cells.type) or pa.types.is_large_string(cells.type):
        cells = cells.cast(pa.string())
    if not pa.types.is_string(cells.type):
        return cells
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(text, ""), None, text)


def _texts(cells: pa.Array) -> Texts:
    coded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    return Texts(
        [" ".join(value.split()) for value in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    )
