"""What `predict` and `transform` share: a file's rows through a model and into a file, a batch at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import typer

from strongvar.batches import scored
from strongvar.cli.histories import Histories
from strongvar.cli.options import as_at_fit, model_path
from strongvar.files import FileOptions, check_output, read_batches, write_batches
from strongvar.model import Model, load
from strongvar.table import refuse_overwrite

UnseenOption = Annotated[
    str | None,
    typer.Option(metavar="neutral|worst|error", help="For a missing value or a level that training never saw."),
]


def open_model(path: Path, out: Path, unseen: Any) -> Model:
    refuse_overwrite(out, model_path(path))
    return load(model_path(path)).configure(unseen=unseen)


def stream(
    model: Model,
    compute: Callable[..., pa.Table],
    data: Path,
    reading: FileOptions,
    histories: Histories,
    keep: list[str] | None,
    out: Path,
    out_table: str,
) -> None:
    """One row out for each row in, in order: the kept columns as they were, then the outputs."""
    check_output(out, data, reading, out_table)
    histories.check_output(out, out_table)
    logs = histories.to_score(model.histories)
    wanted = {*model.inputs(logs), *(name for item in keep or () for name in item.split(","))}
    sizes = []

    def counted() -> Iterator[pa.Table]:
        for batch in read_batches(data, as_at_fit(reading, model), wanted):
            sizes.append(batch.num_rows)
            yield batch

    write_batches(out, scored(counted(), partial(compute, history=logs), keep), out_table)
    typer.echo(f"Wrote {sum(sizes):,} rows to {out}", err=True)
