"""The fit job of the command and the service: set rows aside, fit, measure, refit on all rows, and write."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError, StrongvarWarning
from strongvar.model import Model
from strongvar.report.metrics import Metrics
from strongvar.report.page import Report, render
from strongvar.report.provenance import hash_of, model_hash
from strongvar.report.samples import labelled, with_segments
from strongvar.report.splitting import TRAINING, VALIDATION, set_aside
from strongvar.report.summary import summarise
from strongvar.scorecard.workbook import write_workbook
from strongvar.search.bins_file import write_bins
from strongvar.statistics.labelling import Labelling, Training
from strongvar.statistics.relearning import refit_labelling
from strongvar.statistics.rows import Rows
from strongvar.table import Frame, atomic_path
from strongvar.table.hints import column_name, column_names, listed

Progress = Callable[[str], object]


@dataclass(frozen=True)
class Outcome:
    """The delivered model, and plain data to print. `note` says which model the `metrics` of each sample are of."""

    model: Model
    variables: list[dict[str, Any]]
    metrics: dict[str, Metrics]
    note: str
    notices: list[str]
    report: Report
    files: list[Path]


def fit_job(
    estimator: Any,
    X: Any,
    y: Any,
    out: str | Path,
    *,
    target: str = "the target",
    validation: tuple[Any, Any] | None = None,
    segments: Sequence[str] = (),
    understood: Callable[[Training], object] = lambda training: None,
    progress: Progress = lambda line: None,
) -> Outcome:
    """Fit a copy of the estimator, and write its files into the folder `out`: see `conclude`.

    With `validation`, an X and a y, no rows are set aside: the model is fitted on all and measured on those.
    `understood` is shown how the whole table reads, before the search starts.
    """
    frame = Frame(X)
    segments = [column_name(frame, name, "segments") for name in listed(segments)]
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The fit gives them again.
        whole: Training = clone(estimator)._training(X, y, None, estimator._task)
    understood(whole)
    parts = {TRAINING: np.ones(len(whole.rows), bool)}
    if validation is None:
        parts = set_aside(whole.rows, bool(whole.target.classes), whole.labelling.seed)
    else:
        validation_rows(whole.labelling, *validation, segments)  # A fault in them should not wait for the fit.
    weights = {name: _weights(whole, marks, frame.rows) for name, marks in parts.items()}
    fitted, samples = _fit(estimator, X, y, weights, whole, progress)
    measured, labelling, delivered = fitted.model_, fitted.labelling_, None
    samples = {
        name: with_segments(rows, frame.only(np.flatnonzero(weights[name])), segments) for name, rows in samples.items()
    }
    if validation is not None:
        samples[VALIDATION] = validation_rows(whole.labelling, *validation, segments)
    if len(parts) > 1:
        progress("refitting the tables on all rows")
        weight = sum(weights.values())
        model = fitted.refit(X, y, weight).model_
        delivered = model, refit_labelling(labelling, model, frame.names).rows(X, y, weight)
    progress("writing the report")
    summary = summarise(
        measured,
        samples,
        target=target,
        trace=fitted.trace_,
        settings={"estimator": type(estimator).__name__} | estimator.get_params(deep=False),
        labelling=labelling,
        segments=segments,
        delivered=delivered,
        data_hash=hash_of([whole.rows]),
    )
    return conclude(summary, fitted.model_, out, estimator.bins)


def conclude(summary: dict[str, Any], model: Model, out: str | Path, bins: Any = None) -> Outcome:
    """Write model.json, report.html, bins.toml and, for a scorecard, scorecard.xlsx: all or none.

    If the fit's `bins` came from that very bins.toml, it is the modeller's work and stays as it is.
    The model keeps its held-out metrics, for monitoring to compare with.
    """
    unseen = {name: figures for name, figures in summary["metrics"].items() if name != TRAINING}
    kept = {name: {key: x and round(x, 6) for key, x in figures.items()} for name, figures in unseen.items()}
    model = replace(model, about=model.about | {"baseline": model.about.get("baseline", {}) | {"metrics": kept}})
    summary = summary | {"model_hash": model_hash(model)}
    report = Report(summary, render(summary))
    writers: dict[Path, Callable[[Path], None]] = {Path(out, "model.json"): model.save}
    writers[Path(out, "report.html")] = report.save
    if summary["scale"]:
        writers[Path(out, "scorecard.xlsx")] = partial(write_workbook, model)
    bins_file = Path(out, "bins.toml")
    if not (isinstance(bins, str | Path) and bins_file.exists() and bins_file.samefile(bins)):
        writers[bins_file] = partial(write_bins, model)
    with ExitStack() as written:
        for path, write in writers.items():
            write(written.enter_context(atomic_path(path)))
    fields = ("name", "formula", "columns", "round", "importance")
    variables = [{name: variable[name] for name in fields} for variable in summary["variables"]]
    return Outcome(model, variables, summary["metrics"], summary["note"], summary["notices"], report, list(writers))


def _weights(whole: Training, marks: np.ndarray, rows: int) -> np.ndarray:
    """A weight for each row of X, and zero outside the part.

    An estimator drops such rows before it types the columns, and its messages still number the rows as X does.
    """
    weight = np.zeros(rows)
    weight[slice(None) if whole.kept is None else whole.kept] = whole.rows.weight * marks
    return weight


def _fit(
    estimator: Any, X: Any, y: Any, weights: Mapping[str, np.ndarray], whole: Training, progress: Progress
) -> tuple[Any, dict[str, Rows]]:
    """A copy of the estimator that is fitted on the training part, and every part's rows on its terms."""
    fitted, frame = clone(estimator), Frame(X)
    if weight_column := whole.labelling.roles.weight:
        fitted.set_params(weight_column=None, exclude=[*column_names(frame, fitted.exclude, ""), weight_column])
    try:
        fitted._fit(X, y, weights[TRAINING], progress=progress, refit_weight=sum(weights.values()))
        if weight_column:
            fitted.trace_.unused[weight_column] = "holds the weights"
        return fitted, {name: fitted.labelling_.rows(X, y, weight) for name, weight in weights.items()}
    except InputError:
        # A column can look like numbers in the training part alone, as when "3+" is rare among 0, 1 and 2.
        texts = {column.name for column in whole.labelling.columns if column.kind == "category"}
        misread = {
            name for name, column in getattr(fitted, "columns_", {}).items() if column.kind != "category"
        } & texts
        if not misread:
            raise
    categorical = sorted(column_names(frame, estimator.categorical, "") | misread)
    return _fit(clone(estimator).set_params(categorical=categorical), X, y, weights, whole, progress)


def validation_rows(labelling: Labelling, X: Any, y: Any, segments: Sequence[str]) -> Rows:
    try:
        return labelled(labelling, X, y, None, segments)
    except InputError as error:
        raise InputError(f"in the validation rows, {error}") from None
