"""Questions about a model that a request waits for. Each gives plain figures or, with `page`, HTML."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from strongvar.document.notes import entries_of
from strongvar.document.writing import notes_to_fill, write_document
from strongvar.errors import InputError, StrongvarWarning, prefixed
from strongvar.fitting.bins_file import entry_of
from strongvar.fitting.by_hand import blank_cells, cells_by_hand
from strongvar.formula import Bins, Evaluator, Groups, Levels, Rank
from strongvar.formula.groups import ordinary_cells
from strongvar.jobs.monitoring import monitor_file
from strongvar.jobs.revising import Revision
from strongvar.model import Model, Variable, load
from strongvar.model.labels import cell_labels, is_date, level_groups, number_labels
from strongvar.model.lines import end_cells
from strongvar.model.reasons_file import reason_rows
from strongvar.parameters.readers import amount
from strongvar.report import Monitor, Report, review
from strongvar.report.by_sample import bin_table
from strongvar.report.grades import grades_on
from strongvar.report.page import render
from strongvar.report.sections import Section
from strongvar.report.unlabelled import approval_curve, approval_ratios
from strongvar.service.tasks.fitting import edited, revision, revision_for
from strongvar.service.tasks.outputs import write_rows
from strongvar.service.tasks.tables import File, as_at_fit, events, named, options_of
from strongvar.table import write_text
from strongvar.table.text import brief

_PLACES = 101


def tables(folder: str) -> dict[str, Any]:
    return _tables(load(Path(folder, "model.json")))


def preview(changes: dict[str, Any], **rows: Any) -> dict[str, Any]:
    job = revision_for(changes, rows)
    model = edited(job, changes).model
    return _tables(model) | {"cutoff": model.cutoff, "edits": model.edits[len(job.model.edits) :]}


def scales(**rows: Any) -> dict[str, list[tuple[float, Any]]]:
    job, found = revision(**rows), {}
    evaluate = Evaluator(job.model.read(job.rows.X, job.rows.history))
    for variable in (v for v in job.model.variables if "cuts" in _table(v, job.model)):
        cells = variable.cells
        x = np.sort(evaluate(cells.args[0])[evaluate(cells) < ordinary_cells(cells)])
        dated, x = is_date(cells.args[0], job.model), x[np.isfinite(x)]
        places = x[np.linspace(0, len(x) - 1, _PLACES, dtype=int)] if len(x) else x
        # Near values need more digits to stay apart.
        digits = 3 + int(len(x) and np.log10(1 + np.abs(np.median(x)) / (np.ptp(places[5:-5]) or np.inf)))
        cuts = np.unique(places // 86_400 * 86_400 if dated else [float(f"{place:.{digits}g}") for place in places])
        shares = np.searchsorted(x, cuts) / max(len(x), 1)
        values = number_labels(cuts, True) if dated else cuts.tolist()
        found[variable.name] = [pair for pair in zip(shares.tolist(), values, strict=True) if 0 < pair[0] < 1]
    return found


def cutoffs(
    page: bool, gain: str | None, loss: str | None, score: float | None, alerts: dict[str, Any], **rows: Any
) -> Any:
    job = revision(**rows, judging=True)
    model = job.model.configure(cutoff=score)
    if job.rows.y is None:
        if page:
            raise InputError("these rows have no outcomes, so there is no page: ask for their shares approved as json")
        return approval_curve(model, job.rows) | {"outcomes": False}
    stakes: dict[str, Any] = {
        name: amount(x, name, job.rows.X.column_names) for name, x in (("gain", gain), ("loss", loss)) if x is not None
    }
    report = _noted(review.cutoffs(model, job.rows, None, **stakes, **alerts), "cutoffs", job)
    return report.html if page else report.summary | {"outcomes": True}


def comparison(
    page: bool, column: str | None, other: str | None, approval_rate: float | None, alerts: dict[str, Any], **rows: Any
) -> Any:
    job = revision(**rows, judging=True)
    if job.rows.y is None:
        raise InputError(f"a comparison needs outcomes, and no row has one in {brief(job.settings['target'])}")
    own = column or rows["settings"].get("champion") or job.model.record.spec.champion
    if (champion := own if other is None else load(Path(other, "model.json"))) is None:
        raise InputError("the fit had no champion: give champion, a column of scores or grades, or champion_model")
    report = review.compare(job.model, champion, job.rows, None, approval_rate=approval_rate, **alerts)
    return _answer(_noted(report, "comparison", job), page)


def fairness(page: bool, protected: list[str], **rows: Any) -> Any:
    job = revision(**rows, judging=True)
    if job.rows.y is None:
        return _answer(approval_ratios(job.model, job.rows, protected), page)
    return _answer(_noted(review.fairness(job.model, job.rows, None, protected=protected), "fairness", job), page)


def _noted(report: Report, part: str, job: Revision) -> Report:
    if not (count := job.settings["without_outcome"]):
        return report
    return review.with_note(report, part, f"Rows without an outcome are left out: {count:,}.")


def monitoring(
    page: bool,
    folder: str,
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    time_column: str | None,
    id_column: str | None,
    earlier: Sequence[File],
    validation: Sequence[File] | None,
) -> Any:
    model = load(Path(folder, "model.json"))
    kind, logs = settings.get("weight_kind"), events(history, model=model)
    watcher = Monitor(model, time_column=time_column, id_column=id_column, weight_kind=kind)
    roles = settings["target"], settings.get("weight_column"), time_column
    for at, file in enumerate(as_at_fit([*earlier, *files], model)):
        with named(file):
            monitor_file(
                watcher, file["path"], options_of(file), logs, *roles, optional=True, earlier=at < len(earlier)
            )
    return watcher.report().html if page else watcher.summary()


def grades(**rows: Any) -> Section:
    job = revision(**rows)
    if (found := grades_on(job.model, job.rows)) is None:
        raise InputError("this model has no grades: make a version with grades or a scale among its changes")
    return found


def bins(out: str, samples: dict[str, Sequence[File]], **rows: Any) -> None:
    job, further = revision(**rows), {}
    for name, files in samples.items():
        with prefixed(f"in the sample {brief(name)},"):
            further[name] = revision(rows["folder"], files, rows["settings"], rows["history"], None).rows
    summary = replace(job, settings={**job.settings, "samples": further}).summary()
    if out.endswith(".html"):
        write_text(out, render(summary))
    else:
        write_rows(out, bin_table(summary))


def document(out: str, notes: str | dict[str, str], title: str, **rows: Any) -> None:
    """The notes are never a path. A heading may come twice in Markdown, and then has both texts."""
    written: dict[str, str] = {}
    for heading, text in entries_of(notes, "`notes`") if isinstance(notes, str) else notes.items():
        written[heading] = f"{written.get(heading, '')}\n\n{text}"
    if title and not any(text.strip() for heading, text in written.items() if heading.strip().casefold() == "title"):
        written["Title"] = title
    # What is signed is the very file that is downloaded, which may be of an earlier format.
    digest = hashlib.sha256(Path(rows["folder"], "model.json").read_bytes()).hexdigest()
    report = Report(revision(**rows).summary() | {"model_hash": digest}, "")
    if unwritten := write_document(report, out, notes=written):
        message = f"the notes lack {len(unwritten)} heading(s): {'; '.join(unwritten)}"
        warnings.warn(message, StrongvarWarning, stacklevel=1)


def empty_notes(**rows: Any) -> str:
    return notes_to_fill(Report(revision(**rows).summary(), ""))


def _answer(report: Report, page: bool) -> Any:
    return report.html if page else report.summary


def _tables(model: Model) -> dict[str, Any]:
    head = model.head
    assert head is not None
    return {
        "base": head.scale.base_points(head.intercept[0]) if head.scale else None,
        "variables": [_table(variable, model) for variable in model.variables],
        "reasons": reason_rows(model) if head.binary else [],
    }


def _table(variable: Variable, model: Model) -> dict[str, Any]:
    """`cuts` or `groups` are what `bins` would take, where they can be set by hand."""
    cells, head, blanks, by_hand = variable.cells, model.head, blank_cells(variable), cells_by_hand(variable)
    assert head is not None
    table_values = head.scale.cell_points(variable.values[0]) if head.scale else variable.values[0]
    values = [None] * cells.size if head.multiclass else table_values.tolist()
    bins = [
        {"label": label, "share": share, "value": values[at], "end": values[end]}
        | {"ordinary": at < ordinary_cells(cells), "blank": at in blanks, "by_hand": at in by_hand}
        for at, (label, share, end) in enumerate(
            zip(cell_labels(cells, model), variable.shares.tolist(), end_cells(variable).tolist(), strict=True)
        )
    ]
    found = {"name": variable.name, "formula": variable.formula, "sentence": variable.sentence, "bins": bins}
    table: dict[str, Any] = found | {
        "curve": variable.origin is not None,
        "direction": model.record.spec.monotone.get(variable.name, 0),
    }
    if isinstance(cells.args[0], Rank):
        table["groups"] = level_groups(cells, model)
    elif entry_of(cells) and isinstance(cells, Bins) and not cells.args[0].is_condition:
        table["cuts"] = number_labels(cells.cuts, True) if is_date(cells.args[0], model) else cells.cuts.tolist()
    elif isinstance(cells, Levels):
        table["groups"] = [[level] for level in cells.levels]
    elif isinstance(cells, Groups) and len(cells.args) == 1:
        table["groups"] = list(map(cells.levels_in, range(cells.count)))
    return table
