"""What `predict` and `transform` share: a file's rows through a model and into a file, a batch at a time."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import typer

from strongvar.cli.options import column_list, model_path
from strongvar.errors import StrongvarWarning
from strongvar.model import Model, load
from strongvar.table import refuse_overwrite
from strongvar.table.files import FileOptions, check_output, read_batches, write_batches

UnseenOption = Annotated[
    str | None,
    typer.Option(metavar="neutral|worst|error", help="For a missing value or a level that training never saw."),
]


def open_model(path: Path, out: Path, unseen: Any) -> Model:
    refuse_overwrite(out, model_path(path))
    return load(model_path(path)).configure(unseen=unseen)


def stream(
    model: Model,
    compute: Callable[[pa.Table], pa.Table],
    data: Path,
    reading: FileOptions,
    keep: list[str] | None,
    out: Path,
    out_table: str,
) -> None:
    """One row out for each row in, in order: the kept columns as they were, then the outputs."""
    check_output(out, data, reading, out_table)
    wanted = {*(column.name for column in model.needed), *(name for item in keep or () for name in item.split(","))}
    rows = 0
    doubts: list[str] = []

    def results() -> Iterator[pa.Table]:
        nonlocal rows
        for batch in read_batches(data, reading, wanted):
            kept = column_list(keep, "--keep", batch.column_names)
            with warnings.catch_warnings(record=True, action="always", category=StrongvarWarning) as caught:
                outputs = compute(batch)
            doubts.extend(f"data rows {rows + 1:,} to {rows + batch.num_rows:,}: {w.message}" for w in caught)
            rows += batch.num_rows
            names = [*(apart(name, kept, outputs.column_names) for name in kept), *outputs.column_names]
            yield pa.table([*(batch[name] for name in kept), *outputs.columns], names=names)

    write_batches(out, results(), out_table)
    if doubts:
        more = f" (and {len(doubts) - 1} more like it)" if doubts[1:] else ""
        warnings.warn(doubts[0] + more, StrongvarWarning, stacklevel=2)
    typer.echo(f"Wrote {rows:,} rows to {out}", err=True)


def apart(name: str, kept: list[str], outputs: list[str]) -> str:
    """A kept column that is named like an output gives way to it."""
    if name in outputs:
        while name in outputs or name in kept:
            name += "_input"
    return name
