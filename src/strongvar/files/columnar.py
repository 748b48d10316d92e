"""Feather, ORC and Delta tables."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files.options import batch_rows, extra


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
        dataset = library.DeltaTable(path).to_pyarrow_dataset()
        yield dataset.schema.empty_table()
        for part in sorted(dataset.get_fragments(), key=lambda part: part.path):
            yield from map(pa.table, part.to_batches(dataset.schema, batch_size=batch_rows(len(dataset.schema))))
    except library.exceptions.DeltaError as error:
        raise InputError(f"this Delta table is not readable: {str(error).splitlines()[0]}") from None
