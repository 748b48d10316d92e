"""Fits and refits. Each writes a model and its report, and gives the fields of their record."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError, prefixed
from strongvar.history.logs import Log
from strongvar.jobs.choosing import estimator_for, job_settings
from strongvar.jobs.exporting import formats_for
from strongvar.jobs.fit import Outcome, fit_job
from strongvar.jobs.revising import Revision
from strongvar.model import Model, load
from strongvar.parameters.table import EVENT, GRADES, SIGNED
from strongvar.search.trace import Progress
from strongvar.service.tasks.tables import (
    STAND_IN,
    File,
    as_at_fit,
    column_facts,
    events,
    joined_files,
    labelled,
    outcome_of,
    split,
    typed_facts,
    with_outcomes,
)
from strongvar.steps.grading import asked_grades
from strongvar.steps.rows import Labelled
from strongvar.table import Frame
from strongvar.table.conforming import locate
from strongvar.table.hints import listed
from strongvar.table.text import brief


def check(kind: str, settings: dict[str, Any]) -> None:
    """Refuse settings that would suit no table."""
    _estimator(kind, {name: value for name, value in settings.items() if name != "pos_label"}, *STAND_IN)[0].options()


def fit(
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    validation: Sequence[File] | None,
    kind: str,
    out: str,
    progress: Progress,
) -> dict[str, Any]:
    progress("reading the table")
    X, y = labelled(files, settings)
    (estimator, job), logs = _estimator(kind, settings, X, y), events(history)
    job["origin"] = {"skip_label": tuple(map(str, listed(settings.get("skip_label"))))}
    with prefixed("in the validation rows,"):
        further = [file | {"encoding": Frame(X).origin.encoding} for file in validation or ()]
        job["validation"] = labelled(further, settings) if further else None
    outcome = fit_job(estimator, X, y, out, target=settings["target"], history=logs, progress=progress, **job)
    return _record(outcome, X, logs)


def revision(
    folder: str,
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    validation: Sequence[File] | None,
    judging: bool = False,
) -> Revision:
    """Rows that are only for `judging` may lack outcomes. Those are left out or, if all do, `y` is None."""
    model = load(Path(folder, "model.json"))
    typed = settings | {"categorical": categories(model)}
    logs = events(history, model=model)
    table = joined_files(as_at_fit(files, model), typed["categorical"])
    X, y, left_out = with_outcomes(table, typed, model) if judging else (*split(table, typed), 0)
    with prefixed("in the validation rows,"):
        further = None
        if validation:
            every_log = logs | events(history, model=model, ready_made=True)
            further = Labelled(*labelled(as_at_fit(validation, model), typed), history=every_log)
    # Later rows need not have the columns that the first report went by.
    present = {
        name: [c for c in listed(settings.get(name)) if c in X.column_names] for name in ("segment", "protected")
    }
    champion = settings.get("champion") if settings.get("champion") in X.column_names else None
    found = present | {"champion": champion, "without_outcome": left_out}
    return Revision.of(model, Labelled(X, y, history=logs, validation=further), settings | found)


def categories(model: Model) -> list[str]:
    """Without the model's own types, codes that it takes for a category might be read as numbers, and respelled."""
    return [column.name for column in model.needed if column.kind == "category"]


def revise(out: str, changes: dict[str, Any], progress: Progress, **rows: Any) -> dict[str, Any]:
    """An edit or, without `changes`, a refit."""
    progress("reading the table")
    job = revision_for(changes, rows)
    progress("making the changes" if changes else "refitting the tables on all rows")
    job = edited(job, changes) if changes else job.refit()
    progress("writing the report")
    return _record(job.write(out), job.rows.X, job.rows.history)


def revision_for(changes: dict[str, Any], rows: dict[str, Any]) -> Revision:
    """A cut-off learns no table from its rows, so those without an outcome can be left out."""
    judging = "cutoff" in changes and changes.keys() <= {"cutoff", *EVENT, *SIGNED}
    job = revision(**rows, judging=judging)
    if job.rows.y is None:
        raise InputError(f"no row has an outcome in {brief(job.settings['target'])}: choose a file that has some")
    return job


def edited(job: Revision, changes: dict[str, Any]) -> Revision:
    """`changes` are in the request's words, which are those of the commands."""
    changes = dict(changes)
    if changes.keys() & GRADES.keys():
        changes["grades"] = asked_grades(changes.get("grades"), changes.pop("scale", None))
    if "rate" in changes:
        changes["long_run_rate"] = changes.pop("rate")
    if "pos_label" in changes:
        job = Revision.of(job.model, job.rows, {**job.settings, "pos_label": changes.pop("pos_label")})
    return job.edit(changes)


def _estimator(kind: str, settings: dict[str, Any], X: Any, y: Any) -> tuple[Any, dict[str, Any]]:
    """With the job's own settings."""
    given = {name: value for name, value in settings.items() if name not in ("target", "skip_label")}
    job = job_settings(given)
    return estimator_for(given | {"scorecard": kind == "scorecard"}, settings["target"], X, y), job


def _record(outcome: Outcome, X: pa.Table, logs: dict[str, Log]) -> dict[str, Any]:
    model, head, inference = outcome.model, outcome.model.additive, outcome.model.record.inference
    made = model.aggregates(X, history=logs)
    X = X.drop_columns([name for name in made.column_names if name in X.column_names])
    X = pa.table([*X.columns, *made.columns], [*X.column_names, *made.column_names])
    positions, read = locate(Frame(X), [column.name for column in model.needed]), model.read(X)
    return {
        "rows": X.num_rows,
        "outcome": outcome_of(head.classes, head.event),
        "columns": [
            column_facts(column.name, X.column(at)) | typed_facts(read, column.name)
            for column, at in zip(model.needed, positions, strict=True)
        ],
        "events": {
            known.name: {"record": known.row_columns, "event": known.event_columns, "aggregates": known.formulas}
            for known in model.histories
        },
        "variables": outcome.variables,
        "includes": ["contributions" if name == "variables" else name for name in model.includes],
        "exports": formats_for(model.includes),
        "flags": [flag["text"] for flag in outcome.report.summary["flags"]],
        "edits": model.edits,
        "cutoff": model.cutoff,
        "grades": model.master_scale,
        "long_run_rate": head.calibration and head.calibration.rate,
        "definition": model.record.definition and asdict(model.record.definition),
        "inference": inference and {"method": inference.method, "worse": inference.worse},
        "before_refit": model.record.before_refit,
        "metrics": outcome.metrics,
        "earlier_metrics": model.record.earlier,
        "note": outcome.note,
        "notices": outcome.notices,
    }
