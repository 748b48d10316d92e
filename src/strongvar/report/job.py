"""The fit job of the command and the service: set rows aside, fit, measure, refit on all rows, and write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError
from strongvar.model import Model
from strongvar.report.metrics import Metrics
from strongvar.report.page import render
from strongvar.report.splitting import TRAINING, VALIDATION, set_aside
from strongvar.report.summary import summarise
from strongvar.table import Frame, atomic_path
from strongvar.table.hints import column_name, column_names


@dataclass(frozen=True)
class Outcome:
    """The delivered model, and plain data to print. `note` says which model the `metrics` of each sample are of."""

    model: Model
    variables: list[dict[str, Any]]
    metrics: dict[str, Metrics]
    note: str
    notices: list[str]


def fit_job(
    estimator: Any,
    X: Any,
    y: Any,
    out: str | Path,
    *,
    target: str = "the target",
    validation: tuple[Any, Any] | None = None,
    segments: Sequence[str] = (),
    progress: Callable[[str], object] = lambda line: None,
) -> Outcome:
    """Fit a copy of the estimator, and write `model.json` and `report.html` into `out`, both or neither.

    With `validation`, an X and a y, no rows are set aside: the model is fitted on all and measured on those.
    """
    whole = clone(estimator)
    training = whole._training(X, y, None, estimator._task)
    kept = np.arange(len(training.rows)) if training.kept is None else training.kept
    frame = Frame(X)
    parts = {TRAINING: np.ones(len(kept), bool)}
    if validation is None:
        parts = set_aside(training.rows, bool(training.target.classes), training.labelling.seed)
    weight = np.zeros(frame.rows)
    weight[kept] = training.rows.weight
    weights = {name: np.zeros(frame.rows) for name in parts}
    for name, marks in parts.items():
        weights[name][kept[marks]] = training.rows.weight[marks]
    fitted = clone(whole)
    if fitted.weight_column is not None:
        exclude = {*column_names(frame, fitted.exclude, "exclude"), column_name(frame, fitted.weight_column, "")}
        fitted.set_params(weight_column=None, exclude=sorted(exclude))
    fitted.fit(X, y, weights[TRAINING], progress=progress)
    measured, labelling = fitted.model_, fitted.labelling_
    samples = {name: labelling.rows(X, y, part) for name, part in weights.items()}
    if validation is not None:
        try:
            samples[VALIDATION] = labelling.rows(*validation)
        except InputError as error:
            raise InputError(f"in the validation rows, {error}") from None
    if len(parts) > 1:
        progress("refitting the tables on all rows")
        fitted.refit(X, y, weight)
    progress("writing the report")
    summary = summarise(measured, samples, target=target)
    save(fitted.model_, render(summary), out)
    fields = ("name", "formula", "columns", "round", "importance")
    variables = [{name: getattr(v, name) for name in fields} for v in fitted.model_.variables]
    return Outcome(fitted.model_, variables, summary["metrics"], summary["note"], list(fitted.trace_.notices))


def save(model: Model, page: str, out: str | Path) -> None:
    """Write both files, or neither."""
    with atomic_path(Path(out, "model.json")) as model_file, atomic_path(Path(out, "report.html")) as page_file:
        model.save(model_file)
        page_file.write_text(page, encoding="utf-8", newline="\n")
