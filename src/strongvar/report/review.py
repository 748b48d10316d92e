"""What a credit committee asks of a model: where to cut, whether it beats today's score, and whether it is fair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from strongvar.errors import InputError
from strongvar.estimators.labelled import Labelled
from strongvar.estimators.resuming import estimator_of
from strongvar.fitting.samples import Sample
from strongvar.gam.metrics import headline_name
from strongvar.model import Model
from strongvar.report.comparison import beside, beside_column
from strongvar.report.cutoffs import cutoff_summary
from strongvar.report.describing import model_of
from strongvar.report.groups import group_summary
from strongvar.report.page import Report, render
from strongvar.table import Frame
from strongvar.table.hints import column_name, listed
from strongvar.table.text import brief

_FLATTERED = "These are the {}'s training rows, which flatter it. Rows that it has not seen are a fairer test."


@dataclass(frozen=True)
class Review:
    """The columns that a report reads beside the model's, and any amounts of a loan's gain and loss."""

    segments: Sequence[str] = ()
    protected: Sequence[str] = ()
    champion: str | None = None
    gain: Any = None
    loss: Any = None

    @classmethod
    def of(
        cls, frame: Frame, segments: Any = (), protected: Any = (), champion: Any = None, model: Model | None = None
    ) -> "Review":
        """With what the model remembers, as far as the frame has those columns."""
        about = model.about if model else {}
        known = [name for name in about.get("settings", {}).get("protected", ()) if name in frame.names]
        stakes = about.get("stakes", {})
        return cls(
            [column_name(frame, name, "segments") for name in listed(segments)],
            list(dict.fromkeys([*known, *(column_name(frame, name, "protected") for name in listed(protected))])),
            None if champion is None else column_name(frame, champion, "champion"),
            **stakes if all(x in frame.names or not isinstance(x, str) for x in stakes.values()) else {},
        )

    @property
    def columns(self) -> list[str]:
        named = (name for name in (self.champion, self.gain, self.loss) if isinstance(name, str))
        return list(dict.fromkeys([*self.segments, *self.protected, *named]))

    def summary(self, judged: Sample, training: Sample | None) -> dict[str, Any]:
        return {
            "cutoffs": cutoff_summary(judged, self.gain, self.loss) if judged.head.binary else None,
            "comparison": self.champion and beside_column(judged, self.champion),
            "fairness": [group_summary(judged, training, name) for name in self.protected],
        }


def cutoffs(
    fitted: Any, X: Any, y: Any, sample_weight: Any = None, *, gain: Any = None, loss: Any = None, history: Any = None
) -> Report:
    """The approval rate, the bad rate and any profit at each cut-off, as a table and a plot.

    `gain` is what a good loan earns and `loss` what a bad one costs: each an amount or a column.

    Examples
    --------
    >>> cutoffs(StrongClassifier().fit(X, y), X, y).summary["table"][-1]["approval_rate"]
    1.0
    """
    given = _labelled(fitted, X, y, sample_weight, history, Review(gain=gain, loss=loss).columns)
    found = cutoff_summary(given.sample(given.model), gain, loss)
    return _page("cutoffs", found, [_FLATTERED.format("model")] * given.taught)


def compare(
    fitted: Any,
    champion: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    approval_rate: float | None = None,
    history: Any = None,
) -> Report:
    """A model beside the `champion`: another model, or the name of a column of scores in X.

    It gives the difference in AUC with its paired interval, both curves, and the swap sets at one approval rate: this
    one, that of the model's cut-off, or else the share of the rows that are good.

    Examples
    --------
    >>> plain = StrongClassifier(columns_only=True, max_variables=1).fit(X, y)
    >>> compare(StrongClassifier().fit(X, y), plain, X, y).summary["low"] > 0
    True
    """
    if approval_rate is not None and not (isinstance(approval_rate, float) and 0 < approval_rate < 1):
        raise InputError(f"approval_rate must be a share between 0 and 1, such as 0.8, not {brief(approval_rate)}")
    column = isinstance(champion, str | int)
    given = _labelled(
        fitted, X, y, sample_weight, history, Review.of(Frame(X), champion=champion).columns if column else ()
    )
    notes = [_FLATTERED.format("challenger")] * given.taught
    if column:
        return _page("comparison", beside_column(given.sample(given.model), given.extra[0], approval_rate), notes)
    old, sample = model_of(champion), given.sample(given.model)
    assert old.head is not None
    if any(getattr(old.head, part) != getattr(sample.head, part) for part in ("classes", "loss")):
        raise InputError("the two models differ in their classes or their loss, so they cannot be compared")
    theirs = _labelled(champion, X, y, sample_weight, history, ())
    margins = theirs.margins_at(given.positions) * (1 if old.head.event == sample.head.event else -1)
    notes += [_FLATTERED.format("champion")] * theirs.taught
    return _page(
        "comparison", beside(sample, replace(sample.scored, margins=margins), "the other model", approval_rate), notes
    )


def fairness(
    fitted: Any, X: Any, y: Any, sample_weight: Any = None, *, protected: Sequence[str] = (), history: Any = None
) -> Report:
    """How a model treats the groups of each protected column: those that its fit was told of, and these.

    Examples
    --------
    >>> model = StrongClassifier(protected=["income"]).fit(X, y)
    >>> fairness(model, X, y).summary["columns"][0]["column"]
    'income'
    """
    if not (names := Review.of(Frame(X), protected=protected, model=model_of(fitted)).protected):
        raise InputError("say which of these rows' columns are protected")
    given = _labelled(fitted, X, y, sample_weight, history, names)
    sample = given.sample(given.model)
    found = {"columns": [group_summary(sample, None, name) for name in names]}
    facts = {"target_type": sample.head.target_type, "headline": headline_name(sample.head)}
    return _page("fairness", found | facts, [_FLATTERED.format("model")] * given.taught)


def _labelled(fitted: Any, X: Any, y: Any, weight: Any, history: Any, extra: Sequence[str]) -> Labelled:
    model = model_of(fitted)
    return Labelled(estimator_of(fitted), model, Frame(X), y, weight, history, extra)


def _page(part: str, found: dict[str, Any], notes: list[str]) -> Report:
    found["notes"] = [*notes, *found.get("notes", ())]
    return Report(found, render({part: found}, "review.html"))
