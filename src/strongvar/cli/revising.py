"""What the commands that take a model and labelled rows share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from strongvar.cli.histories import Histories
from strongvar.cli.options import Settings, as_at_fit, model_path
from strongvar.cli.summary import outcome_lines
from strongvar.errors import InputError
from strongvar.files import FileOptions, read_table, split_target
from strongvar.model import Model, load
from strongvar.table import refuse_overwrite
from strongvar.table.atomic import check_folder

if TYPE_CHECKING:
    from strongvar.jobs.revising import Revision

FolderOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="A folder for the new model and its report.")]


def revision(
    model: Path, data: Path, settings: Settings, reading: FileOptions, histories: Histories, *others: Model
) -> "Revision":
    """`others` are further models that will score the rows."""
    scorer = load(model_path(model))
    if "target" not in settings.given:
        raise InputError("say which column holds the labels, with --target")
    table = settings.labelled(read_table(data, as_at_fit(reading, scorer)))
    logs = histories.to_score([known for each in (scorer, *others) for known in each.histories])
    given = settings.resolve(list(dict.fromkeys([*table.column_names, *scorer.names])), logs)

    from strongvar.jobs.revising import Revision

    return Revision(scorer, *split_target(table, given["target"]), given, logs)


def check_out(out: Path, model: Path, *inputs: Path | None) -> None:
    """The model that was given stays as it is."""
    check_folder(out)
    for name in ("model.json", "report.html", "bins.toml", "scorecard.xlsx"):
        refuse_overwrite(out / name, model_path(model), *filter(None, inputs))


def conclude(job: "Revision", out: Path, bins: Any = None) -> None:
    outcome = job.write(out, bins)
    echo(outcome_lines(outcome))
    typer.echo(f"\nWrote {', '.join(map(str, outcome.files))}")


def echo(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)
