"""`strongvar fit`."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from strongvar.cli.options import DataArgument, Settings, with_options
from strongvar.cli.summary import outcome_lines, reading_lines
from strongvar.errors import InputError, StrongvarWarning
from strongvar.model import Model
from strongvar.settings import INPUT_SETTINGS, JOB_SETTINGS, MODEL_SETTINGS, SCORECARD_SETTINGS
from strongvar.table import refuse_overwrite
from strongvar.table.atomic import check_folder
from strongvar.table.files import FileOptions, read_table, split_target

_MODEL, _REPORT, _BINS, _CARD = "model.json", "report.html", "bins.toml", "scorecard.xlsx"


@with_options(INPUT_SETTINGS, MODEL_SETTINGS, JOB_SETTINGS, SCORECARD_SETTINGS)
def fit(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for model.json and report.html.")],
    validation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit on all of DATA, and measure on these rows.")
    ] = None,
    *,
    settings: Settings,
    reading: FileOptions,
) -> None:
    """Find a few strong variables, and write the model and its report."""
    check_folder(out)
    inputs = [path for path in (data, validation, settings.config) if path]
    for name in (_MODEL, _REPORT, _BINS, _CARD):
        refuse_overwrite(out / name, *inputs)
    if "target" not in settings.given:
        raise InputError("say which column to predict, with --target")
    table = read_table(data, reading)
    given = settings.resolve(table.column_names)
    target, segments = given.pop("target"), given.pop("segment", [])
    X, y = split_target(table, target)
    measured_on = split_target(read_table(validation, reading), target) if validation else None

    from strongvar.estimators.choosing import estimator_for
    from strongvar.report.job import fit_job

    estimator = estimator_for(given, target, X, y)
    with warnings.catch_warnings(action="ignore"):  # The fit gives them again.
        training = estimator._training(X, y, None, estimator._task)
    _print(reading_lines(training, target))
    progress = partial(typer.echo, err=True)
    outcome = fit_job(estimator, X, y, out, target=target, validation=measured_on, segments=segments, progress=progress)
    written = [_MODEL, _REPORT, *_write_editable(outcome.model, out, given.get("bins"))]
    _print(outcome_lines(outcome, training.understanding))
    typer.echo(f"\nWrote {', '.join(str(out / name) for name in written)}")


def _write_editable(model: Model, out: Path, bins: Any) -> Iterator[str]:
    """The files that a modeller works with. A bins file that was the input holds their edits, and stays."""
    from strongvar.scorecard.workbook import write_workbook
    from strongvar.search.bins_file import write_bins

    if not (isinstance(bins, str) and (out / _BINS).exists() and (out / _BINS).samefile(bins)):
        write_bins(model, out / _BINS)
        yield _BINS
    if "points" in model.includes:
        write_workbook(model, out / _CARD)
        yield _CARD
    elif (out / _CARD).exists():
        warnings.warn(f"{out / _CARD} is from an earlier fit, and not this model's", StrongvarWarning, stacklevel=2)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)
