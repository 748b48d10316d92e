"""Outcomes, the screen and reject inference. Each writes its files, and gives the fields of its record."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from strongvar.errors import prefixed, spelled
from strongvar.files import write_table
from strongvar.jobs.screening import write_screen
from strongvar.lending import book, screening
from strongvar.lending.rejects import augmented
from strongvar.model.inference import Inference
from strongvar.report.target import definition_section
from strongvar.search.trace import Progress
from strongvar.service.options import PERIOD, of_dataset, without_columns
from strongvar.service.tasks.fitting import categories, revision
from strongvar.service.tasks.periods import earlier_rows
from strongvar.service.tasks.tables import File, as_at_fit, describe, events, joined_files, labelled, split
from strongvar.table import Frame

_ROWS = "data.parquet"


def outcomes(
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    options: dict[str, Any],
    out: str,
    progress: Progress,
) -> dict[str, Any]:
    progress("reading the loans")
    loans = joined_files(files, settings.get("categorical", ()))
    progress("labelling them")
    found = book.outcomes(loans, history=events(history), **options)
    write_table(Path(out, "excluded.parquet"), found.excluded)
    tables = {name: getattr(found, name).to_pylist() for name in ("waterfall", "vintages", "roll_rates")}
    details = {"definition": asdict(found.definition), "section": definition_section(found.definition), **tables}
    timed = {"time_column": found.definition.time_column} if found.definition.time_column else {}
    return _dataset(found.table, loans.column_names, settings | timed, out) | {"details": details}


def screen(
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    sample: Sequence[File] | None,
    out: str,
    progress: Progress,
) -> dict[str, Any]:
    progress("reading the table")
    logs = events(history, settings["target"])
    X, y, notices = earlier_rows(*labelled(files, settings), settings, logs)
    given = {name: value for name, value in settings.items() if name not in ("skip_label", *PERIOD)}
    if sample:
        with prefixed("in the sample,"):
            alike = [file | {"encoding": Frame(X).origin.encoding} for file in sample]
            further = joined_files(alike, settings.get("categorical", ()))
            has_labels = settings["target"] in further.column_names
            given["X_test"], given["y_test"] = split(further, settings) if has_labels else (further, None)
    progress("screening the columns")
    found = screening.screen(X, y, history=logs, **given)
    found.about["notices"][:0] = notices
    write_screen(found, Path(out))
    for name, table in (("columns", found.to_arrow()), ("bins", found.bin_table()), ("periods", found.period_table())):
        pq.write_table(table, Path(out, f"{name}.parquet"))
    about = {name: value for name, value in found.about.items() if name != "notices"}
    fields = {name: getattr(found, name) for name in ("columns", "suspects", "dictionary")}
    return fields | {"about": about, "notices": list(map(spelled, found.about["notices"]))}


def rejects(
    declined: Sequence[File], options: dict[str, Any], histories: list[str], out: str, progress: Progress, **rows: Any
) -> dict[str, Any]:
    """`histories` names all that the fit was given, of which its dictionary may speak."""
    progress("reading the applicants")
    job, settings = revision(**rows), rows["settings"]
    with prefixed("in the declined rows,"):
        others = joined_files(as_at_fit(declined, job.model), categories(job.model))
    progress("inferring the outcomes of the declined")
    inference = Inference.of(options.get("method", Inference.method), options.get("worse", Inference.worse))
    found = augmented(job.model, job.rows, others, inference)
    names = list(dict.fromkeys([*job.rows.X.column_names, *job.model.names, settings["target"]]))
    # The skipped labels are gone, and the new weights hold any others.
    kept = {name: value for name, value in settings.items() if name not in ("skip_label", "weight_kind")}
    kept = of_dataset(kept, names, histories)
    return _dataset(found.table(settings["target"]), names, kept, out) | {"details": {"comparison": found.section}}


def _dataset(table: pa.Table, before: Sequence[str], settings: dict[str, Any], out: str) -> dict[str, Any]:
    """It keeps the settings about those of the columns `before` that it still has."""
    write_table(path := Path(out, _ROWS), table)
    settings = without_columns(settings, {*before} - {*table.column_names})
    found = describe([{"path": str(path), "name": "the new dataset", "reading": {}}], settings, math.inf, None)
    return found | {"file": _ROWS, "settings": settings}
