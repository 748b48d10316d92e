"""The fit job of the command and the service: a measured fit, its report, and their folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from strongvar.datasets.sampling import header
from strongvar.datasets.streaming import ParquetDataset
from strongvar.fitting.baseline import population
from strongvar.fitting.samples import Sample
from strongvar.history.opening import open_all
from strongvar.jobs.folder import BINS, DICTIONARY, write_folder
from strongvar.model import Model
from strongvar.model.record import Figures, FitSpec
from strongvar.report.page import Report, render
from strongvar.report.provenance import model_hash
from strongvar.report.review import Review
from strongvar.report.summary import summarise
from strongvar.search.trace import Progress
from strongvar.steps.alerting import check_alerts
from strongvar.steps.developing import develop
from strongvar.steps.dictionary import completed, units_in, with_dictionary
from strongvar.steps.reading import Reader
from strongvar.steps.rows import Labelled
from strongvar.table.hints import column_names
from strongvar.training.preparation import Training


@dataclass(frozen=True)
class Outcome:
    """The delivered model, and plain data to print. `note` says which model the `metrics` of each sample are of."""

    model: Model
    variables: list[dict[str, Any]]
    metrics: dict[str, Figures]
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
    target: str | None = None,
    history: Any = None,
    validation: tuple[Any, Any] | None = None,
    out_of_time: Any = None,
    segments: Sequence[str] = (),
    champion: str | None = None,
    queue: float | None = None,
    false_positive_rate: float | None = None,
    amount_column: str | None = None,
    origin: Mapping[str, Any] | None = None,
    understood: Callable[[Training, Mapping[str, str]], object] = lambda training, units: None,
    progress: Progress = lambda line: None,
) -> Outcome:
    """Fit a model with the estimator's parameters, and write its files into the folder `out`.

    With `validation`, an X and a y, no rows are set aside: the model is fitted on all and measured on those.
    `out_of_time` is the time from which rows are set aside. `champion` is a column of scores to compare with, and no
    feature. `origin` has what the model is to remember of its files: `skip_label`, and the path of the `validation`.
    `queue`, `false_positive_rate` and `amount_column` are as in `make_report`.
    `understood` is shown how the whole table reads, and its columns' units, before the search starts.
    """
    options, frame = estimator.options(), header(X, y)
    files = {BINS: options("bins"), DICTIONARY: options("dictionary")}
    name = target or (y if isinstance(y, str) else getattr(y, "name", None))
    options = with_dictionary(options, frame, history := open_all(history, name), name)
    alerts = {"queue": queue, "false_positive_rate": false_positive_rate, "amount_column": amount_column}
    review = Review.of(frame, FitSpec(), segments, options("protected"), champion, **alerts)
    if review.champion:
        options = options.but(exclude=sorted({*column_names(frame, options("exclude"), "exclude"), review.champion}))
    reader = Reader(options, X, y, None, history, review.columns, target)
    check_alerts(review.alerts, reader.plain)
    understood(reader.plain, units_in(completed(reader.options, frame, reader.plain)))
    rows = Labelled(*validation, history=reader.logs, settings={"n_jobs": options("n_jobs")}) if validation else None
    found = develop(reader, rows, out_of_time, progress)
    progress("writing the report")
    model = found.given.model
    spec = replace(model.record.spec, target=target, segments=tuple(review.segments), champion=review.champion)
    given = replace(found.given, model=model.recording(spec=replace(spec, **origin or {})))
    whole = Sample(model.additive, population(given.rows, given.spec), train=True)
    summary = summarise(
        given,
        found.samples,
        whole,
        found.measuring,
        found.alike,
        review,
        target or model.record.target or "the target",
        found.trace,
    )
    if isinstance(X, ParquetDataset):
        summary["data_hash"] = X.digest()
    return conclude(summary, given.model, out, files)


def conclude(summary: dict[str, Any], model: Model, out: str | Path, read: Mapping[str, Any]) -> Outcome:
    """Write the model's folder. A card keeps the tables of its review, for its workbook. See `write_folder`."""
    model = model.recording(review=summary["tables"]) if model.additive.scale else model
    summary = summary | {"model_hash": model_hash(model)}
    report = Report(summary, render(summary))
    files, kept_files = write_folder(Path(out), model, report, read)
    fields = ("name", "formula", "title", "columns", "round", "importance")
    ranked = sorted(summary["variables"], key=lambda variable: -variable["importance"])
    variables = [{name: variable[name] for name in fields} for variable in ranked]
    notices = [*summary["notices"], *kept_files]
    return Outcome(model, variables, summary["metrics"], summary["note"], notices, report, files)
