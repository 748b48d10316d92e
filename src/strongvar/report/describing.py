"""The report of a model that is already fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Formula, Levels, rewritten, walk
from strongvar.history.given import named_histories
from strongvar.history.joining import joined
from strongvar.history.opening import open_for
from strongvar.model import Model
from strongvar.report.page import Report, render
from strongvar.table import Frame
from strongvar.table.limits import LEAST_NAMED_ROWS

if TYPE_CHECKING:
    from strongvar.training.rows import Rows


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
    target: str | None = None,
) -> Report:
    """The report of a fitted estimator or a loaded model. It shows in a notebook, and has `save(path)`.

    X and y are its training rows, and `X_test` and `y_test` rows that the fit never saw. If X is not what the model
    was fitted on, the report says so, and calls those rows "given". `protected` adds to the columns whose groups it
    compares, and `champion` is a column of scores to compare with.
    """
    # Late, as monitoring shares this package and needs none of the kernels.
    from strongvar.fitting.relearning import refit_spec
    from strongvar.fitting.samples import labelled, with_segments
    from strongvar.report.provenance import model_hash
    from strongvar.report.review import Review
    from strongvar.report.summary import summarise
    from strongvar.training.folds import Folds
    from strongvar.training.preparation import DataSpec, Roles
    from strongvar.training.splits import GIVEN, HELD_OUT, TRAINING

    model = model_of(fitted)
    head = model.head
    assert head is not None
    if (X_test is None) != (y_test is None):
        raise InputError("X_test and y_test go together: pass both or neither")
    review = Review.of(Frame(X if X_test is None else X_test), segments, protected, champion, model)
    segments = [name for name in review.columns if name in Frame(X).names]
    roles = Roles().under(head)
    bare = DataSpec(model.names, model.needed, head.classes, head.event, roles, Folds(), 0, histories=model.histories)
    spec = getattr(fitted, "spec_", bare)
    # An estimator's terms have all the aggregates that its search was offered.
    histories = (
        spec.histories if {known.name for known in spec.histories} <= {*named_histories(history)} else model.histories
    )
    offered = {text for known in spec.histories for text in known.formulas} - {
        t for known in histories for t in known.formulas
    }
    spec, logs = spec.only([c.name for c in spec.columns if c.name not in offered]), open_for(histories, history)
    X, X_test = (rows if rows is None else joined(Frame(rows), histories, logs) for rows in (X, X_test))
    # A refit deals its folds by the model's own columns alone.
    for terms in (spec, refit_spec(spec, model, X.names)):
        terms, frame, rows, _ = terms.again(X, y, sample_weight, model.columns)
        if _taught(model, rows):
            samples, spec = {TRAINING: with_segments(rows, frame, segments)}, terms
            break
    else:
        samples = {GIVEN: labelled(spec, X, y, sample_weight, segments)}
    if X_test is not None:
        samples[HELD_OUT] = labelled(spec, X_test, y_test, sample_weight_test, review.columns)
    if "rows" not in model.about:
        model = _with_rare_levels(model, next(iter(samples.values())))
    summary = summarise(
        model,
        samples,
        target=target or str(getattr(y, "name", None) or "the target"),
        trace=getattr(fitted, "trace_", None),
        settings=None
        if isinstance(fitted, Model)
        else {"estimator": type(fitted).__name__} | fitted.get_params(deep=False),
        spec=spec,
        review=review,
    )
    summary["model_hash"] = model_hash(model_of(fitted))
    return Report(summary, render(summary))


def model_of(fitted: Any) -> Model:
    model = getattr(fitted, "model_", fitted)
    if not isinstance(model, Model):
        raise InputError(f"this {type(fitted).__name__} is neither a fitted strongvar estimator nor a loaded model")
    if model.head is None:
        raise InputError("this model is an encoder: it has no score to measure")
    return model


def _with_rare_levels(model: Model, rows: "Rows") -> Model:
    """A file of format 1 does not mark them, so these rows decide."""
    assert model.head is not None
    evaluate, counts = rows.evaluator(), rows.weight if rows.counted else None
    marks: dict[Formula, Any] = {
        node: {
            "rare": tuple(
                np.flatnonzero(np.bincount(evaluate(node), counts, node.size)[:-2] < LEAST_NAMED_ROWS).tolist()
            )
        }
        for node in walk(model.formulas)
        if isinstance(node, Levels)
    }
    new = rewritten(model.formulas, marks)
    return replace(
        model, head=replace(model.head, variables=tuple(replace(v, cells=new[v.cells]) for v in model.variables))
    )


def _taught(model: Model, rows: "Rows") -> bool:
    """Only the training rows fill every variable's cells in just the shares that the model records."""
    evaluate, weight = rows.evaluator(), rows.weight / rows.weight.sum()
    return all(
        np.allclose(np.bincount(evaluate(v.cells), weight, v.cells.size), v.shares, 0, 1e-7) for v in model.variables
    )
