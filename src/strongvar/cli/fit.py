"""`strongvar fit`."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from strongvar.cli.histories import Histories
from strongvar.cli.options import DataArgument, Settings, with_options
from strongvar.cli.revising import check_out, echo, path_from
from strongvar.cli.summary import history_lines, outcome_lines, reading_lines
from strongvar.errors import InputError
from strongvar.files import FileOptions, read_batches, read_table, split_target
from strongvar.files.formats import file_format
from strongvar.parameters.table import (
    ADDITIVE,
    ALERTS,
    INPUT,
    JOB,
    LOOP,
    LOSSES,
    SCORECARD,
)
from strongvar.table import Schema
from strongvar.table.origin import Origin


@with_options(INPUT, ADDITIVE, LOOP, LOSSES, JOB, ALERTS, SCORECARD)
def fit(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for model.json and report.html.")],
    validation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit on all of DATA, and measure on these rows.")
    ] = None,
    memory: Annotated[
        int, typer.Option(metavar="MB", help="Parquet that would take more memory than this is streamed within it.")
    ] = 2000,
    *,
    settings: Settings,
    reading: FileOptions,
    histories: Histories,
) -> None:
    """Find a few strong variables, and write the model and its report."""
    check_out(out, data, validation, settings.config, *histories.files)
    target = settings.target()
    with importing():
        from strongvar.kernels.ahead import compile_ahead

        compile_ahead(settings.given.get("n_jobs", -1))
        from strongvar.datasets.sampling import target_sample
        from strongvar.jobs.choosing import estimator_for, job_settings
        from strongvar.jobs.fit import fit_job

    dataset = _streamed(data, memory, reading)
    if dataset and "skip_label" in settings.given:
        raise InputError("--skip-label needs a table in memory: give those rows a weight of 0, or raise --memory")
    table = next(read_batches(data, reading)) if dataset else settings.labelled(read_table(data, reading))
    logs = histories.to_fit(target)
    given = settings.resolve(table.column_names, logs)
    target, job = given.pop("target"), job_settings(given)
    reading = reading.assuming(Origin.of(table.schema).encoding)
    measured_on = split_target(settings.labelled(read_table(validation, reading)), target) if validation else None
    X, y = target_sample(dataset, target) if dataset else split_target(table, target)
    estimator = estimator_for(given, target, X, y)
    told: list[Schema] = []

    def tell(training: Any, units: Mapping[str, str]) -> None:
        told.append(training.schema)
        echo(reading_lines(training, target, units, job.get("champion")))

    job["origin"] = {"skip_label": settings.skipped, "validation": validation and path_from(data, validation)}
    job |= {"target": target, "history": logs, "validation": measured_on}
    X, y = (dataset, target) if dataset else (X, y)
    outcome = fit_job(estimator, X, y, out, understood=tell, progress=partial(typer.echo, err=True), **job)
    echo(history_lines(logs))
    echo(outcome_lines(outcome, told[0].notices))
    typer.echo(f"\nWrote {', '.join(map(str, outcome.files))}")


def _streamed(data: Path, megabytes: int, reading: FileOptions) -> Any:
    """The dataset, or None for a table to read whole."""
    if not data.exists() or file_format(data) != "parquet":
        return None
    from strongvar.datasets.streaming import ParquetDataset

    dataset = ParquetDataset(data, megabytes, reading)
    return dataset if dataset.outgrows_memory else None


@contextmanager
def importing() -> Iterator[None]:
    """Libraries make a million objects that are never garbage. Searching them for it would take a fifth of a fit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
