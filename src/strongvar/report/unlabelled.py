"""What can be said of cut-offs and of fairness on rows without outcomes: who is approved."""

from collections.abc import Mapping, Sequence
from typing import Any

from strongvar.errors import InputError
from strongvar.fitting.samples import Sample
from strongvar.gam.metrics import headline_name
from strongvar.model import Model
from strongvar.model.cutoff import check_binary
from strongvar.model.record import GIVEN
from strongvar.model.storage import as_saved
from strongvar.report.cutoffs import cutoff_summary
from strongvar.report.groups import approval_summary
from strongvar.report.page import Report, render
from strongvar.report.review import Review
from strongvar.steps.rows import Labelled, read_rows
from strongvar.table import Frame

_NOTE = "These rows have no outcomes, so only the shares approved are given."


def approval_curve(model: Model, rows: Labelled) -> dict[str, Any]:
    """The summary of `cutoffs`, with None for each figure that needs outcomes."""
    found = cutoff_summary(_sample(model, rows, ()))
    for row in (*found["table"], *found["curve"]):
        row |= {"bad_rate": None, "declined_bad_rate": None}
    return found | {"sample": GIVEN, "notes": [_NOTE]}


def approval_ratios(model: Model, rows: Labelled, protected: Sequence[str]) -> Report:
    """The report of `fairness`, with each group's approval rate and its ratio alone."""
    review = Review.of(Frame(rows.X), model.record.spec, protected=protected)
    sample = _sample(model, rows, review.protected)
    if not (names := review.within(sample).protected):
        raise InputError("say which of these rows' columns are protected")
    found: Mapping[str, Any] = {
        "columns": [approval_summary(sample, name) for name in names],
        "target_type": sample.head.target_type,
        "headline": headline_name(sample.head),
        "sample": GIVEN,
        "notes": [_NOTE],
    }
    return Report(dict(found), render({"fairness": found}, "review.html"))


def _sample(model: Model, rows: Labelled, extra: Sequence[str]) -> Sample:
    """Rows are read with a target, so all get the same one. No weight then depends on it."""
    head = model.additive
    check_binary(head, "a share approved")
    alike = Labelled(rows.X, [head.classes[1 - head.event]] * Frame(rows.X).rows, None, rows.history, rows.settings)
    return Sample(head, read_rows(as_saved(model), alike, extra).judged, train=False)
