"""Fits and refits. Each writes a model and its report, and gives the fields of their record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.history.logs import Log
from strongvar.jobs.choosing import estimator_for
from strongvar.jobs.fit import Outcome, conclude, fit_job
from strongvar.model import load
from strongvar.report import make_report
from strongvar.search.trace import Progress
from strongvar.service.tasks.tables import STAND_IN, File, column_facts, events, labelled, outcome_of
from strongvar.table import Frame
from strongvar.table.conforming import locate


def check(kind: str, settings: dict[str, Any]) -> None:
    """Refuse settings that would suit no table."""
    _estimator(kind, {name: value for name, value in settings.items() if name != "pos_label"}, *STAND_IN)._settings()


def fit(
    files: Sequence[File], settings: dict[str, Any], history: dict[str, Any], kind: str, out: str, progress: Progress
) -> dict[str, Any]:
    progress("reading the table")
    X, y = labelled(files, settings)
    estimator, segments = _estimator(kind, settings, X, y), settings.get("segment", ())
    logs = events(history)
    outcome = fit_job(
        estimator, X, y, out, target=settings["target"], history=logs, segments=segments, progress=progress
    )
    return _record(outcome, X, logs)


def refit(
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    kind: str,
    out: str,
    folder: str,
    progress: Progress,
) -> dict[str, Any]:
    progress("reading the table")
    model = load(Path(folder, "model.json"))
    assert model.head is not None
    # Without the model's own types, codes that it takes for a category might be read as numbers, and respelled.
    X, y = labelled(files, settings | {"categorical": [c.name for c in model.needed if c.kind == "category"]})
    logs = events(history)
    task = outcome_of(model.head.classes, model.head.event)["task"]
    progress("refitting the tables on all rows")
    estimator = _estimator(kind, settings | {"task": task}, X, y).refit(X, y, model=model, history=logs)
    progress("writing the report")
    report = make_report(estimator, X, y, history=logs, segments=settings.get("segment", ()), target=settings["target"])
    return _record(conclude(report.summary | {"notices": list(estimator.notices_)}, estimator.model_, out), X, logs)


def _estimator(kind: str, settings: dict[str, Any], X: Any, y: Any) -> Any:
    given = {name: value for name, value in settings.items() if name not in ("target", "segment")}
    return estimator_for(given | {"scorecard": kind == "scorecard"}, settings["target"], X, y)


def _record(outcome: Outcome, X: pa.Table, logs: dict[str, Log]) -> dict[str, Any]:
    model, head = outcome.model, outcome.model.head
    assert head is not None
    made = model.aggregates(X, history=logs)
    X = pa.table([*X.columns, *made.columns], [*X.column_names, *made.column_names])
    positions = locate(Frame(X), [column.name for column in model.needed])
    return {
        "rows": X.num_rows,
        "outcome": outcome_of(head.classes, head.event),
        "columns": [
            column_facts(column.name, X.column(at)) | {"kind": column.kind, "special": column.special}
            for column, at in zip(model.needed, positions, strict=True)
        ],
        "events": {
            known.name: {"record": known.row_columns, "event": known.event_columns, "aggregates": known.formulas}
            for known in model.histories
        },
        "variables": outcome.variables,
        "includes": ["contributions" if name == "variables" else name for name in model.includes],
        "exports": ["sql", "python", "pmml", *["excel"] * bool(head.scale)],
        "metrics": outcome.metrics,
        "note": outcome.note,
        "notices": outcome.notices,
    }
