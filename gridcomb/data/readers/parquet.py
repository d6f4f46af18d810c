"""Parquet files, whole or in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gridcomb.data.limits import check_shape, within
from gridcomb.data.readers.files import unreadable
from gridcomb.data.table import Table
from gridcomb.errors import InputError

BATCH_VALUES = 2**21


def read_parquet(path: Path) -> Table:
    with _opened(path) as (file, declared):
        return _table(file.read(), path, declared, 0)


def parquet_batches(path: Path) -> Iterator[Table]:
    with _opened(path) as (file, declared):
        done = 0
        for batch in file.iter_batches(max(1, BATCH_VALUES // max(1, file.metadata.num_columns))):
            yield _table(batch, path, declared, done)
            done += len(batch)
        if not done:
            yield _table(file.read(), path, declared, 0)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, set[str]]]:
    """The file, once its footer shows it to be within the limits; and its categorical columns."""
    try:
        within(path, bytes=path.stat().st_size)
        footer = pq.read_metadata(path)
        check_shape(path, footer.num_rows, footer.num_columns)
        groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
        chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
        within(path, bytes=sum(chunk.total_uncompressed_size for chunk in chunks))
        within(path, values=sum(chunk.num_values for chunk in chunks))
        schema = footer.schema.to_arrow_schema()
        # Read as a dictionary, a long text that recurs takes its memory once.
        texts = [one.name for one in schema if one.type in (pa.string(), pa.large_string())]
        written = (schema.pandas_metadata or {}).get("columns", [])
        declared = {str(one["name"]) for one in written if one["pandas_type"] == "categorical"}
        with pq.ParquetFile(path, metadata=footer, read_dictionary=texts) as file:
            yield file, declared | {one.name for one in schema if pa.types.is_dictionary(one.type)}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise unreadable(path, error) from None


def _table(rows: pa.Table | pa.RecordBatch, path: Path, declared: set[str], done: int) -> Table:
    table = Table.from_frame(rows.to_pandas(), str(path))
    nominal = frozenset(i for i, name in enumerate(table.names or []) if name in declared)
    return replace(table, nominal=nominal, lines=np.arange(done, done + len(table)) + 1)
