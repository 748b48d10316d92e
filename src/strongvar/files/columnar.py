"""Feather, ORC and Delta tables."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files.options import batch_rows, extra

_PLAIN = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def read_feather(path: Path) -> Iterator[pa.Table]:
    with pa.ipc.open_file(path) as file:
        kept = [name for name in file.schema.names if not name.startswith("__index_level_")]
        yield file.schema.empty_table().select(kept)
        yield from (pa.table(file.get_batch(at)).select(kept) for at in range(file.num_record_batches))


def read_orc(path: Path) -> Iterator[pa.Table]:
    from pyarrow.orc import ORCFile

    with pa.OSFile(str(path)) as source:
        file = ORCFile(source)
        yield file.schema.empty_table()
        yield from (pa.table(file.read_stripe(at)) for at in range(file.nstripes))


def read_delta(path: Path) -> Iterator[pa.Table]:
    """Its latest version, as its log has it."""
    library = extra("deltalake", "delta", "a Delta table")
    try:
        table = library.DeltaTable(path)
        # Only a query applies deletion vectors and column mapping. With one partition, its rows have a fixed order.
        settings = {"target_partitions": 1, "batch_size": batch_rows(len(table.schema().fields))}
        query = library.QueryBuilder({f"datafusion.execution.{name}": str(x) for name, x in settings.items()})
        batches = pa.RecordBatchReader.from_stream(query.register("rows", table).execute('SELECT * FROM "rows"'))
        schema = pa.schema((field.name, _PLAIN.get(field.type, field.type)) for field in batches.schema)
        yield schema.empty_table()
        yield from (pa.table(batch).cast(schema) for batch in batches)
    except library.exceptions.DeltaError as error:
        raise InputError(f"this Delta table is not readable: {str(error).splitlines()[0]}") from None
