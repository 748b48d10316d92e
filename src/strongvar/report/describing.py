"""The report of a model that is already fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from strongvar.datasets.sampling import header
from strongvar.errors import InputError
from strongvar.formula import Formula, Levels, walk
from strongvar.model import Model
from strongvar.model.record import GIVEN, HELD_OUT, VALIDATION
from strongvar.model.storage import as_saved
from strongvar.report.by_sample import further_samples, named_samples
from strongvar.report.page import Report, model_of, render
from strongvar.report.provenance import model_hash
from strongvar.report.review import Review
from strongvar.report.summary import summarise
from strongvar.steps.measuring import samples_of, validation_sample, whole_sample
from strongvar.steps.rows import Given, Labelled, read_rows
from strongvar.steps.tables import rewritten_head
from strongvar.table.limits import LEAST_NAMED_ROWS


def make_report(
    fitted: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    history: Any = None,
    sample_weight: Any = None,
    sample_weight_test: Any = None,
    segments: Sequence[str] = (),
    protected: Sequence[str] = (),
    champion: str | None = None,
    queue: float | None = None,
    false_positive_rate: float | None = None,
    amount_column: str | None = None,
    target: str | None = None,
    samples: Mapping[str, tuple[Any, ...]] | None = None,
) -> Report:
    """The report of a fitted estimator or a loaded model. It shows in a notebook, and has `save(path)`.

    X and y are its training rows, and `X_test` and `y_test` rows that the fit never saw. If X is not what the model
    was fitted on, the report says so, and calls those rows "given". `protected` adds to the columns whose groups it
    compares, and `champion` is a column of scores to compare with. For rare events it leads with average precision,
    the recall at the `false_positive_rate` and the precision in the `queue`, each also by any `amount_column`.
    `samples` maps names to further rows, as (X, y) or (X, y, sample_weight), to show each variable's bins on.
    """
    if (X_test is None) != (y_test is None):
        raise InputError("X_test and y_test go together: pass both or neither")
    model, labelled = model_of(fitted), Labelled(X, y, sample_weight, history)
    alerts = {"queue": queue, "false_positive_rate": false_positive_rate, "amount_column": amount_column}
    frame = header(X if X_test is None else X_test)
    review = Review.of(frame, model.record.spec, segments, protected, champion, **alerts)
    given = read_rows(as_saved(model), labelled.validated_by(X_test, y_test, sample_weight_test), review.columns)
    target = target or model.record.target or str(getattr(y, "name", None) or "the target")
    further = None if samples is None else named_samples(samples, labelled)
    summary = described(given, review, target, getattr(fitted, "trace_", None), tested=True, further=further)
    return Report(summary, render(summary))


def described(
    given: Given,
    review: Review,
    target: str,
    trace: Any = None,
    tested: bool = False,
    further: Mapping[str, Labelled] | None = None,
) -> dict[str, Any]:
    """Validation rows that are not the model's own are a further sample: with `tested`, one called held-out.

    The `further` samples get bin tables, and measure nothing.
    """
    saved, record = given.model, given.model.record
    if not record.marks_rare_levels:
        given = replace(given, model=_with_rare_levels(given))
    whole = whole_sample(given)
    samples = samples_of(replace(given, validation=None), whole)
    for name, sample in validation_sample(given).items() if tested or given.own else ():
        if name == VALIDATION and given.validation and not given.is_validation(given.validation.rows):
            name = next((name for name in (HELD_OUT, VALIDATION)[not tested :] if name not in record.figures), GIVEN)
        samples.setdefault(name, sample)
    measuring = given.measuring if given.parts else None
    alike = not measuring or bool(record.split and record.split.alike)
    summary = summarise(given, samples, whole, measuring, alike, review, target, trace)
    tables = summary.get("by_sample", {}) | further_samples(summary, given, further or {})
    return summary | {"by_sample": tables, "model_hash": model_hash(saved)}


def _with_rare_levels(given: Given) -> Model:
    """A file of format 1 does not mark them, so these rows decide."""
    model, rows = given.model, given.rows
    evaluate, counts = rows.evaluator(), rows.weight if rows.counted else None
    marks: dict[Formula, Any] = {}
    for node in (node for node in walk(model.formulas) if isinstance(node, Levels)):
        rare = np.bincount(evaluate(node), counts, node.size)[:-2] < LEAST_NAMED_ROWS
        marks[node] = {"rare": tuple(np.flatnonzero(rare).tolist())}
    return replace(model, head=rewritten_head(model.additive, marks))
