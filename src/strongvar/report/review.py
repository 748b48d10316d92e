"""What a credit committee asks of a model: where to cut, whether it beats today's score, and whether it is fair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.datasets.sampling import as_dataset, header
from strongvar.errors import InputError
from strongvar.fitting.samples import Sample
from strongvar.gam.alerts import Alerts
from strongvar.gam.metrics import headline_name
from strongvar.history.joining import joined
from strongvar.model import Model
from strongvar.model.record import GIVEN, TRAINING, UNSEEN, VALIDATION, FitSpec
from strongvar.model.storage import as_saved
from strongvar.report.comparison import beside_column, beside_model
from strongvar.report.cutoffs import cutoff_summary
from strongvar.report.groups import group_summary
from strongvar.report.page import Report, model_of, render
from strongvar.steps.alerting import alerts_for, amount_columns, asked_alerts
from strongvar.steps.cutting import check_event
from strongvar.steps.measuring import judged_name, samples_of, whole_sample
from strongvar.steps.rows import ROW_NUMBER, Given, Labelled, read_rows
from strongvar.table import Frame, conform
from strongvar.table.hints import column_name, listed
from strongvar.table.text import brief


@dataclass(frozen=True)
class Review:
    """The columns that a report reads beside the model's, any amounts of a loan's gain and loss, and any alerts."""

    segments: Sequence[str] = ()
    protected: Sequence[str] = ()
    champion: str | None = None
    gain: Any = None
    loss: Any = None
    alerts: Alerts | None = None

    @classmethod
    def of(
        cls, frame: Frame, spec: FitSpec, segments: Any = (), protected: Any = (), champion: Any = None, **alerts: Any
    ) -> "Review":
        """With what the model remembers. `alerts` may hold the settings of those."""
        return cls(
            [column_name(frame, name, "segments") for name in listed(segments)] or spec.segments,
            list(dict.fromkeys([*spec.protected, *(column_name(frame, n, "protected") for n in listed(protected))])),
            spec.champion if champion is None else column_name(frame, champion, "champion"),
            spec.gain,
            spec.loss,
            asked_alerts(frame, **alerts),
        )

    def within(self, sample: Sample) -> "Review":
        """As far as these rows have its columns."""
        columns = sample.rows.table.columns
        stakes = (
            (self.gain, self.loss) if all(x in columns for x in (self.gain, self.loss) if isinstance(x, str)) else ()
        )
        segments, protected = ([name for name in names if name in columns] for names in (self.segments, self.protected))
        review = Review(segments, protected, self.champion if self.champion in columns else None, *stakes)
        return replace(review, alerts=self.alerts)

    @property
    def columns(self) -> list[str]:
        named = (name for name in (self.champion, self.gain, self.loss) if isinstance(name, str))
        return list(dict.fromkeys([*self.segments, *self.protected, *named, *amount_columns(self.alerts)]))

    def summary(self, judged: Sample, training: Sample | None) -> dict[str, Any]:
        return {
            "cutoffs": cutoff_summary(judged, self.gain, self.loss, self.alerts) if judged.head.binary else None,
            "comparison": self.champion and beside_column(judged, self.champion, None, self.alerts, training),
            "fairness": [group_summary(judged, training, name) for name in self.protected],
        }


def cutoffs(
    fitted: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    gain: Any = None,
    loss: Any = None,
    queue: float | None = None,
    false_positive_rate: float | None = None,
    amount_column: str | None = None,
    history: Any = None,
) -> Report:
    """The approval rate, the bad rate and any profit at each cut-off, as a table and a plot.

    `gain` is what a good loan earns and `loss` what a bad one costs: each an amount or a column.
    For rare events the table goes down to the top 0.1% of the rows, with precision and recall, also by any
    `amount_column`. It marks the cut-offs that keep to the `queue` and to the `false_positive_rate`.

    Examples
    --------
    >>> cutoffs(StrongClassifier().fit(X, y), X, y).summary["table"][-1]["approval_rate"]
    1.0
    """
    labelled = _labelled(X, y, sample_weight, history)
    extra = [column_name(header(labelled.X), name, "the review") for name in (gain, loss) if isinstance(name, str)]
    asked = asked_alerts(
        header(labelled.X), queue=queue, false_positive_rate=false_positive_rate, amount_column=amount_column
    )
    given, name, sample = _judged(fitted, labelled, [*extra, *amount_columns(asked)])
    check_event(given.model, given.rows, labelled.settings)
    return _page("cutoffs", cutoff_summary(sample, gain, loss, alerts_for(given.model, asked, sample)), given, name)


def compare(
    fitted: Any,
    champion: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    approval_rate: float | None = None,
    queue: float | None = None,
    false_positive_rate: float | None = None,
    amount_column: str | None = None,
    history: Any = None,
) -> Report:
    """A model beside the `champion`: another model, or the name of a column of scores or of grades in X.

    It gives the difference in AUC with its paired interval, both curves, and the swap sets at one approval rate: this
    one, that of the model's cut-off, or else the share of the rows that are good.
    For rare events, `summary["alerts"]` leads with the gain in average precision and its interval, the recall at the
    `false_positive_rate` and the precision in the `queue`, each also by any `amount_column`.

    Examples
    --------
    >>> plain = StrongClassifier(columns_only=True, max_variables=1).fit(X, y)
    >>> compare(StrongClassifier().fit(X, y), plain, X, y).summary["low"] > 0
    True
    """
    if approval_rate is not None and not (isinstance(approval_rate, float) and 0 < approval_rate < 1):
        raise InputError(f"approval_rate must be a share between 0 and 1, such as 0.8, not {brief(approval_rate)}")
    labelled = _labelled(X, y, sample_weight, history)
    asked = asked_alerts(
        header(labelled.X), queue=queue, false_positive_rate=false_positive_rate, amount_column=amount_column
    )
    if isinstance(champion, str | int):
        column = column_name(header(labelled.X), champion, "champion")
        given, samples = _samples(fitted, labelled, [column, *amount_columns(asked)])
        sample = samples[name := judged_name(samples)]
        alerts = alerts_for(given.model, asked, sample)
        found = beside_column(sample, column, approval_rate, alerts, samples.get(TRAINING))
        return _page("comparison", found, given, name, "challenger")
    if as_dataset(X):
        raise InputError(
            "two models are compared on a table in memory; a streamed or Spark table may hold a champion's scores"
        )
    given, name, sample = _judged(fitted, labelled, amount_columns(asked))
    other = model_of(champion).additive
    defaults = all(head.loss.chosen or head.loss.name == "squared" for head in (other, sample.head))
    if other.classes != sample.head.classes or (other.loss != sample.head.loss and not defaults):
        raise InputError("the two models differ in their classes or their loss, so they cannot be compared")
    rows = labelled.validation if labelled.validation and given.own and name in (VALIDATION, GIVEN) else labelled
    theirs = read_rows(as_saved(model_of(champion)), replace(rows, validation=None))
    numbers, whole = sample.rows.table.numbers(ROW_NUMBER), whole_sample(theirs)
    # Its own measuring head scores these rows, if it has set aside the same ones.
    covering = [
        s
        for n, s in samples_of(theirs, whole).items()
        if n in UNSEEN and np.isin(numbers, s.rows.table.numbers(ROW_NUMBER)).all()
    ]
    frame = joined(header(rows.X), theirs.model.histories, rows.history)
    margins, scorer = theirs.model.margins(frame), covering[0] if covering else whole
    margins[:, scorer.rows.table.numbers(ROW_NUMBER)] = scorer.scored.margins
    exposures = [_exposures(model, frame)[numbers] for model in (given.model, theirs.model)]
    found = beside_model(
        sample, other, margins[:, numbers], exposures, approval_rate, alerts_for(given.model, asked, sample)
    )
    if theirs.novelty[0] and not covering:
        found["notes"].append("The champion has seen these rows, or some of them, which flatters it.")
    return _page("comparison", found, given, name, "challenger")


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
    labelled, spec = _labelled(X, y, sample_weight, history), model_of(fitted).record.spec
    review = Review.of(header(labelled.X), spec, protected=protected)
    given, name, sample = _judged(fitted, labelled, review.protected)
    if not (names := review.within(sample).protected):
        raise InputError("say which of these rows' columns are protected")
    found = {"columns": [group_summary(sample, None, name) for name in names]}
    facts = {"target_type": sample.head.target_type, "headline": headline_name(sample.head)}
    return _page("fairness", found | facts, given, name)


def seen_words(given: Given) -> str:
    if (share := given.novelty[0]) is None:
        return "The given rows are not known to be the model's training rows. Any that its fit saw flatter the model."
    if not share or given.parts:
        return "The model has not seen the given rows."
    return (
        f"{'All' if share == 1 else f'About {share:.0%}'} of the given rows are training rows, which flatter the model."
    )


def _exposures(model: Model, frame: Frame) -> np.ndarray:
    if (exposure := model.additive.exposure) is None:
        return np.ones(frame.rows)
    return conform(frame, [c for c in model.columns if c.name in exposure.columns], model.names).numbers(
        exposure.columns[0]
    )


def _labelled(X: Any, y: Any, weight: Any, history: Any) -> Labelled:
    """The jobs pass their rows ready made, with any settings and validation rows."""
    return X if isinstance(X, Labelled) else Labelled(X, y, weight, history)


def _samples(fitted: Any, labelled: Labelled, extra: Sequence[str]) -> tuple[Given, dict[str, Sample]]:
    given = read_rows(as_saved(model_of(fitted)), labelled, extra)
    return given, samples_of(given, whole_sample(given))


def _judged(fitted: Any, labelled: Labelled, extra: Sequence[str]) -> tuple[Given, str, Sample]:
    """Of the model's own table, the sample that measures it. Of any other, all rows."""
    given, samples = _samples(fitted, labelled, extra)
    return given, (name := judged_name(samples)), samples[name]


def with_note(report: Report, part: str, note: str) -> Report:
    """One of these reports, with a further note on its rows."""
    found = report.summary | {"notes": [*report.summary["notes"], note]}
    return Report(found, render({part: found}, "review.html"))


def _page(part: str, found: dict[str, Any], given: Given, name: str, who: str = "model") -> Report:
    notes = [f"The figures are of the {name} rows, which had no part in fitting the {who}."] if name in UNSEEN else []
    if name == TRAINING:
        notes = [f"These are the {who}'s training rows, which flatter it. Rows that it has not seen are a fairer test."]
    elif name == GIVEN and given.novelty[0]:
        notes = [seen_words(given)]
    if given.inference:
        notes.append("Outcomes are those of accepted applicants alone: inferred ones measure nothing.")
        notes += ["So are the swap sets."] if part == "comparison" else []
    found |= {"sample": name, "notes": [*notes, *found.get("notes", ())]}
    return Report(found, render({part: found}, "review.html"))
