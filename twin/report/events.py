"""The event tables, a batch at a time: a long run has millions of rows."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twin.results.read import Setting


def table_batches(setting: Setting, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """In order of drop."""
    with pq.ParquetFile(setting.folder / f"{table}.parquet") as file:
        yield from map(pa.table, file.iter_batches(columns=columns, use_threads=False))


def event_batches(setting: Setting, table: str, columns: Sequence[str], **equal: str) -> Iterator[pa.Table]:
    """The rows that have all of `columns`, and the given values in others."""
    wanted = pc.scalar(True)
    for column, value in equal.items():
        wanted &= pc.field(column) == value
    for batch in table_batches(setting, table, [*columns, *equal]):
        if len(rows := batch.filter(wanted).drop_null()):
            yield rows
