"""The fit job of the command and the service: set rows aside, fit, measure, refit on all rows, and write."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError, StrongvarWarning
from strongvar.estimators.resuming import with_settings
from strongvar.fitting.bins_file import read_bins
from strongvar.fitting.samples import Sample, labelled
from strongvar.gam.families import family_of
from strongvar.gam.metrics import Metrics
from strongvar.history.joining import joined
from strongvar.history.opening import open_all
from strongvar.jobs.folder import write_folder
from strongvar.jobs.parts import MemoryParts, Parts
from strongvar.model import Model
from strongvar.report.page import Report, render
from strongvar.report.provenance import model_hash
from strongvar.report.review import Review
from strongvar.report.summary import summarise
from strongvar.search.trace import Progress
from strongvar.table import Frame
from strongvar.table.hints import column_names, listed
from strongvar.training.preparation import DataSpec, Training
from strongvar.training.rows import Rows
from strongvar.training.splits import GIVEN, HELD_OUT, OUT_OF_TIME, TRAINING, VALIDATION

T = TypeVar("T")

# A search on all rows replaces the measured formulas if it gains this many standard errors, and this share of the loss.
_CLEARLY, _WORTHWHILE = 3, 0.01
# Smoothing leaves a large table no freer than so many cells.
_FREE_CELLS = 20

_SEARCHED = "These figures are of a fit on the training rows alone, which did not see the {aside} rows."
_SEARCHED_AGAIN = (
    " The latest rows hold something that its variables cannot express, so the saved model is a new search on all rows."
)
_GIVEN_BINS = (
    "The given bins may have been chosen with the {aside} rows in view. These figures are of those bins, with tables "
    "from the training rows alone: the same variables do no worse when the training rows cut them afresh."
)
_RECUT_BINS = (
    "The given bins may have been chosen with the {aside} rows in view, which would flatter them. So these figures are "
    "of the same variables, cut afresh on the training rows alone. The saved model has the given bins."
)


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
    history: Any = None,
    validation: tuple[Any, Any] | None = None,
    segments: Sequence[str] = (),
    champion: str | None = None,
    understood: Callable[[Training], object] = lambda training: None,
    progress: Progress = lambda line: None,
) -> Outcome:
    """Fit a copy of the estimator, and write its files into the folder `out`.

    With `validation`, an X and a y, no rows are set aside: the model is fitted on all and measured on those.
    `champion` is a column of scores to compare with, and no feature.
    `understood` is shown how the whole table reads, before the search starts.
    """
    frame, logs = Frame(X), open_all(history, target)
    estimator, review = reviewed(estimator, frame, segments, champion)
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The fit gives them again.
        whole: Training = clone(estimator)._training(X, y, None, estimator._task, estimator._folds, logs, search=False)
    understood(whole)
    parts = MemoryParts(X, y, whole, review.columns, logs, split=validation is None)
    return run_job(estimator, parts, out, target, validation, review, progress)


def reviewed(estimator: Any, frame: Frame, segments: Sequence[str], champion: str | None) -> tuple[Any, Review]:
    review = Review.of(frame, segments, estimator.protected, champion)
    if review.champion:
        estimator = clone(estimator).set_params(
            exclude=sorted({*column_names(frame, estimator.exclude, "exclude"), review.champion})
        )
    return estimator, review


def run_job(
    estimator: Any,
    parts: Parts,
    out: str | Path,
    target: str,
    validation: tuple[Any, Any] | None,
    review: Review,
    progress: Progress,
) -> Outcome:
    """Fit on the training part, measure on the others, fit the tables on all rows, and write."""
    spec, aside = parts.whole.spec, " and ".join(name for name in parts.names if name != TRAINING)
    given = {} if validation is None else {VALIDATION: _validation_rows(spec, *validation, parts.segments)}
    settings = {"estimator": type(estimator).__name__} | estimator.get_params(deep=False)
    if len(spec.classes) == 2:  # Which label is the rarer must not depend on the part.
        estimator = clone(estimator).set_params(pos_label=spec.classes[spec.event])
    fitted, samples = parts.fit(estimator, progress)
    measured, terms, delivered, note, alike = fitted.model_, fitted.spec_, None, None, True
    if aside and estimator.bins:
        progress("measuring with the given bins cut afresh, as the rows set aside may have chosen them")
        other, theirs = _quietly(parts.fit, _unbinned(estimator, fitted.model_))
        note = _GIVEN_BINS.format(aside=aside)
        judged = OUT_OF_TIME if OUT_OF_TIME in samples else HELD_OUT
        if _headline(other.model_, theirs[judged]) < _headline(measured, samples[judged]):
            measured, terms, samples, alike = other.model_, other.spec_, theirs, False
            note = _RECUT_BINS.format(aside=aside)
    if aside:
        progress("refitting the tables on all rows")
        rows, source = parts.everything(fitted)
        fitted._refit(fitted.model_, rows, source, alone=True)
        delivered = fitted.model_, rows
    if delivered and OUT_OF_TIME in parts.names:
        progress("searching all rows, for anything that only the latest ones hold")
        fresh, rows = _quietly(parts.fit_all, estimator)
        if _clearly_better((fresh.model_, rows), delivered, parts.latest):
            fitted, delivered, alike = fresh, (fresh.model_, rows), False
            note = (note or _SEARCHED.format(aside=aside)) + _SEARCHED_AGAIN
    if validation is not None and terms.histories:
        X_val = joined(validation[0], terms.histories, parts.logs)
        given = {VALIDATION: _validation_rows(terms, X_val, validation[1], parts.segments)}
    progress("writing the report")
    # What the whole table shows comes first: the fit on a part never saw the copies, nor every outlier.
    told = parts.whole.schema
    own = [notice for notice in fitted.trace_.notices if notice not in fitted._table_notices]
    notices = [*told.notices[: len(told.leaks)], *own, *parts.notices, *told.notices[len(told.leaks) :]]
    summary = summarise(
        measured,
        samples | given,
        target=target,
        trace=replace(fitted.trace_, notices=notices, leaks=list(told.leaks)),
        settings=settings,
        spec=terms,
        review=review,
        delivered=delivered,
        data_hash=parts.digest(),
        note=note,
        alike=alike,
    )
    return conclude(summary, with_settings(fitted.model_, weight_column=spec.roles.weight), out, estimator.bins)


def conclude(summary: dict[str, Any], model: Model, out: str | Path, bins: Any = None) -> Outcome:
    """Write model.json, report.html, bins.toml and, for a scorecard, scorecard.xlsx: see `write_folder`.

    The model keeps its held-out metrics, for monitoring to compare with. A card keeps its workbook's tables too.
    """
    unseen = {name: figures for name, figures in summary["metrics"].items() if name not in (TRAINING, GIVEN)}
    kept = {name: {key: x and round(x, 6) for key, x in figures.items()} for name, figures in unseen.items()}
    baseline = model.about["baseline"] | {"metrics": kept or model.about["baseline"].get("metrics", {})}
    review = {"review": summary["tables"]} if "points" in model.includes else {}
    model = replace(model, about=model.about | {"baseline": baseline} | review)
    summary = summary | {"model_hash": model_hash(model)}
    report = Report(summary, render(summary))
    files, kept_files = write_folder(Path(out), model, report, bins)
    fields = ("name", "formula", "columns", "round", "importance")
    variables = [{name: variable[name] for name in fields} for variable in summary["variables"]]
    notices = [*summary["notices"], *kept_files]
    return Outcome(model, variables, summary["metrics"], summary["note"], notices, report, files)


def _quietly(fit: Callable[[Any, Progress], T], estimator: Any) -> T:
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The first fit gave them.
        return fit(estimator, lambda line: None)


def _unbinned(estimator: Any, model: Model) -> Any:
    """The estimator with the variables of its manual bins forced in, and their cuts left to the fit."""
    bins, only = read_bins(estimator.bins)
    formulas = [key if isinstance(key, str) else model.names[key] for key in bins]
    most = len(model.variables) if only else estimator.max_variables
    return clone(estimator).set_params(bins=None, formulas=[*listed(estimator.formulas), *formulas], max_variables=most)


def _headline(model: Model, rows: Rows) -> float:
    assert model.head is not None
    return Sample(model.head, rows, train=False).scored.headline or 0.0


def _clearly_better(fresh: tuple[Model, Rows], refitted: tuple[Model, Rows], latest: np.ndarray) -> bool:
    """On the latest rows. Both fitted their tables to those, but the fresh model chose its cuts with them too."""
    new, old = (
        Sample(model.head, rows.take(latest), train=True).scored for model, rows in (fresh, refitted) if model.head
    )
    rows = refitted[1].take(latest, lazily=True)
    # In units of log-likelihood, where a free cell gains about 1 by luck.
    unit = (
        1.0 if old.head.classes else 2 * old.mean(rows.exposed(family_of(old.head).spreads(old.y, old.margins))) or 1.0
    )
    gains = rows.exposed(old.losses - new.losses) / unit
    cells = sum(min(int(np.count_nonzero(variable.shares)), _FREE_CELLS) for variable in new.head.variables)
    luck = cells * rows.weight.sum() / refitted[1].weight.sum()
    error = rows.sum_variance(gains) ** 0.5
    return bool(gains @ rows.weight - luck > max(_CLEARLY * error, _WORTHWHILE * old.loss * rows.weight.sum() / unit))


def _validation_rows(spec: DataSpec, X: Any, y: Any, segments: Sequence[str]) -> Rows:
    try:
        return labelled(spec, X, y, None, segments)
    except InputError as error:
        raise InputError(f"in the validation rows, {error}") from None
