"""Adding a model's outputs to a DataFrame, lazily and on its workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from strongvar.model import Model, Output
from strongvar.spark.columns import keyed, numbered, positions, row_keys
from strongvar.table import Frame
from strongvar.table.conforming import locate
from strongvar.table.frames import Unnumbered, arrow_table

if TYPE_CHECKING:
    from strongvar.datasets.sampling import Labeller

Compute = Callable[[Sequence[pa.Array]], Mapping[str, np.ndarray]]


def scored(given: DataFrame, frame: DataFrame, model: Model, outputs: Sequence[Output]) -> DataFrame:
    """The given columns, then the outputs. The frame has those columns, and any aggregates."""
    names = [column.name for column in model.needed]
    header = Frame(pa.table([pa.nulls(0)] * len(frame.columns), frame.columns))
    found = locate(header, names, model.names)
    for at in found:
        header.cells(at)  # Refuses a name that two columns share.

    def compute(cells: Sequence[pa.Array]) -> dict[str, np.ndarray]:
        return model.evaluate(Unnumbered(pa.table(cells, ["", *names]).select(range(1, len(cells)))), outputs)

    # The first one gives the number of rows to a model that reads no column.
    local = {
        at
        for at, column in zip(found, model.needed, strict=True)
        if column.local and frame.dtypes[at][1] == "timestamp"
    }
    inputs = [F.lit(0), *(F.col(f"c{at}").cast("timestamp_ntz") if at in local else F.col(f"c{at}") for at in found)]
    schema = arrow_table(compute([pa.nulls(0)] * len(inputs)), 0).schema
    return _beside(given, frame, numbered(frame), inputs, compute, schema)


def out_of_fold(
    given: DataFrame, frame: DataFrame, labeller: "Labeller", outputs: Sequence[Output], frozen: Sequence[Output]
) -> DataFrame:
    """The same for the frame that was fitted on, whose rows get the keys, and so the folds, that they had then."""
    from strongvar.datasets.stores import Batch

    def compute(cells: Sequence[pa.Array]) -> dict[str, np.ndarray]:
        batch = Batch(pa.table(cells[2:], labeller.columns), row_keys(*cells[:2]))
        return labeller.out_of_fold(outputs, frozen, batch)

    inputs = [F.col("content"), F.col("copy"), *positions(frame, labeller.columns)]
    schema = pa.schema([(output.name, pa.float64()) for output in outputs])
    return _beside(given, frame, keyed(frame, labeller.columns), inputs, compute, schema)


def _beside(
    given: DataFrame, frame: DataFrame, rows: DataFrame, inputs: list[Column], compute: Compute, schema: pa.Schema
) -> DataFrame:
    """`rows` has the frame's columns, `numbered`. From Spark 4.1 on, only the inputs go to Python."""
    if not len(schema):
        return given
    fields = [field.with_name(f"o{at}") for at, field in enumerate(schema)]

    def outputs(*cells: pa.Array) -> pa.Array:
        values = zip(compute(cells).values(), fields, strict=True)
        return pa.StructArray.from_arrays(
            [pa.array(x, field.type, from_pandas=True) for x, field in values], None, fields
        )

    own = {f"c{at}": name for at, name in enumerate(frame.columns) if name in given.columns}
    added, names = from_arrow_schema(pa.schema(fields)), _apart([*own.values()], schema.names)
    if hasattr(F, "arrow_udf"):
        computed = F.arrow_udf(outputs, added)(*inputs).alias("outputs")  # type: ignore[call-overload]
        return rows.select(*own, computed).select(*own, "outputs.*").toDF(*names)

    def extended(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            columns = [*batch.columns[: len(own)], *outputs(*batch.columns[len(own) :]).flatten()]
            yield pa.record_batch(columns, [*own, *added.names])

    sent = rows.select(*own, *(column.alias(f"i{at}") for at, column in enumerate(inputs)))
    return sent.mapInArrow(extended, StructType([*sent.schema.fields[: len(own)], *added])).toDF(*names)


def _apart(columns: list[str], outputs: list[str]) -> list[str]:
    """A column that is named like an output gives way to it, as in `strongvar predict`. Spark ignores letter case."""
    fixed = {name.lower() for name in outputs}
    taken, names = fixed | {name.lower() for name in columns}, []
    for name in columns:
        if name.lower() in fixed:
            while name.lower() in taken:
                name += "_input"
        names.append(name)
    return names + outputs
