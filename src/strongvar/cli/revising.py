"""What the commands that take a model and labelled rows share."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from strongvar.cli.histories import Histories
from strongvar.cli.options import Settings, as_at_fit, model_path
from strongvar.cli.summary import outcome_lines
from strongvar.errors import InputError, prefixed
from strongvar.files import FileOptions, read_table, split_target
from strongvar.model import Model, load
from strongvar.table import refuse_overwrite
from strongvar.table.atomic import check_folder

if TYPE_CHECKING:
    from strongvar.jobs.revising import Revision

FolderOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="A folder for the new model and its report.")]
ValidationOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Rows to measure on, from now on. By default any that the model has."),
]


def revision(
    model: Path,
    data: Path,
    validation: Path | None,
    settings: Settings,
    reading: FileOptions,
    histories: Histories,
    *others: Model,
) -> "Revision":
    """The model fills in its target, its skipped labels and its validation file. `others` will score the rows too."""
    from strongvar.jobs.revising import Revision
    from strongvar.steps.rows import Labelled

    scorer = load(model_path(model))
    spec, reading = scorer.record.spec, as_at_fit(reading, scorer)
    settings = replace(settings, given={"target": spec.target, "skip_label": spec.skip_label, **settings.given})
    if settings.given["target"] is None:
        raise InputError("say which column holds the labels, with --target")
    table = settings.labelled(read_table(data, reading))
    logs = histories.to_score([known for each in (scorer, *others) for known in each.histories])
    given = settings.resolve(list(dict.fromkeys([*table.column_names, *scorer.names])), logs)
    rows = Labelled(*split_target(table, given["target"]), history=logs)
    if validation:
        given["validation"] = path_from(data, validation)
    folders = (data.parent, *data.absolute().parent.parents[:1], Path()) if scorer.record.validation else ()
    remembered = (folder / spec.validation for folder in folders if spec.validation)
    if path := validation or next(filter(Path.exists, remembered), None):
        with prefixed(f"in the validation file {path},"):
            X, y = split_target(settings.labelled(read_table(path, reading)), given["target"])
        rows = replace(rows, validation=Labelled(X, y, history=logs, remembered=not validation))
    return Revision.of(scorer, rows, given)


def path_from(data: Path, file: Path) -> str:
    """From the folder of the data, so that the two can move together. On another drive, there is only its name."""
    same_drive = file.resolve().anchor == data.resolve().anchor
    return Path(os.path.relpath(file.absolute(), data.absolute().parent)).as_posix() if same_drive else file.name


def check_out(out: Path, *inputs: Path | None) -> None:
    """The inputs, such as the model that was given, stay as they are."""
    check_folder(out)
    for name in ("model.json", "report.html", "bins.toml", "scorecard.xlsx", "dictionary.csv"):
        refuse_overwrite(out / name, *filter(None, inputs))


def conclude(job: "Revision", out: Path, bins: Any = None) -> None:
    outcome = job.write(out, bins)
    echo(outcome_lines(outcome))
    typer.echo(f"\nWrote {', '.join(map(str, outcome.files))}")


def echo(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)
