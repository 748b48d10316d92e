"""Naming a DataFrame's columns, giving its rows keys, and bringing a few of them to the driver."""

from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField


def numbered(frame: DataFrame) -> DataFrame:
    """With the columns called c0, c1 and so on: Spark reads dots and quotes in a name, and ignores its case."""
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))


def positions(frame: DataFrame, names: Sequence[str]) -> list[Column]:
    """The `numbered` frame's columns for these names."""
    where = {name: at for at, name in enumerate(frame.columns)}
    return [F.col(f"c{where[name]}") for name in names]


def selected(frame: DataFrame, kept: Sequence[int]) -> DataFrame:
    return numbered(frame).select([f"c{at}" for at in kept]).toDF(*(frame.columns[at] for at in kept))


def keyed(frame: DataFrame, names: Sequence[str], partitions: int | None = None) -> DataFrame:
    """The `numbered` frame, with `content`, a hash of these columns, and `copy`, which numbers the rows that share it.

    It takes one shuffle. After it, no row's key, partition or place depends on how the frame was laid out.
    """
    # Spark's hash skips a null, so that (1, null) and (null, 1) would be taken for copies.
    content = F.xxhash64(*(part for column in positions(frame, names) for part in (column.isNull(), column)))
    hashed = numbered(frame).withColumn("content", content)
    if partitions is not None:
        hashed = hashed.repartition(partitions, "content")
    return hashed.withColumn("copy", F.row_number().over(Window.partitionBy("content").orderBy("content")))


def row_keys(content: pa.Array, copy: pa.Array) -> np.ndarray:
    return np.asarray(content).view(np.uint64) + np.asarray(copy).astype(np.uint64)


def holds_values(field: StructField) -> bool:
    return not field.dataType.simpleString().startswith(("array", "map", "struct", "vec"))


def wall_clock(frame: DataFrame, names: Container[str]) -> DataFrame:
    """With those of these columns that are a TIMESTAMP as the session shows them, which `toPandas` gives too."""
    columns = [
        F.col(f"c{at}").cast("timestamp_ntz") if field.name in names and kind == "timestamp" else F.col(f"c{at}")
        for at, (field, (_, kind)) in enumerate(zip(frame.schema, frame.dtypes, strict=True))
    ]
    return numbered(frame).select(columns).toDF(*frame.columns)


def collected(frame: DataFrame) -> pa.Table:
    """Spark has `toArrow` only from version 4."""
    parts = [pa.ipc.open_stream(bytes(row.part)).read_all() for row in frame.mapInArrow(_sent, "part binary").collect()]
    return pa.concat_tables(parts) if parts else to_arrow_schema(frame.schema).empty_table()


def _sent(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch({"part": [batch.schema.serialize().to_pybytes() + batch.serialize().to_pybytes()]})
