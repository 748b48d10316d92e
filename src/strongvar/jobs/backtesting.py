"""A backtest: a new fit for each period, on what was known as that period began."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from strongvar.errors import InputError, StrongvarWarning, prefixed
from strongvar.estimators.additive import AdditiveEstimator
from strongvar.fitting.baseline import population
from strongvar.fitting.samples import Sample
from strongvar.history.logs import Log, MemoryLog, about
from strongvar.history.moments import read_ticks, time_column
from strongvar.history.opening import open_all
from strongvar.model import Model
from strongvar.model.labels import number_labels
from strongvar.model.storage import as_saved
from strongvar.search.trace import Progress
from strongvar.steps.alerting import alerts_for, amount_columns, asked_alerts, check_alerts
from strongvar.steps.dictionary import with_dictionary
from strongvar.steps.measuring import figures_of
from strongvar.steps.reading import Reader
from strongvar.steps.rows import ROW_NUMBER, Labelled, read_rows
from strongvar.table import Column, Frame, conform
from strongvar.table.frames import Part
from strongvar.table.target import beside
from strongvar.table.text import brief
from strongvar.training.periods import period_starts
from strongvar.training.timing import delay_of, known_times


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` found.

    Attributes
    ----------
    periods
        For each period, its `start`, its model's `training rows` and `variables`, and its figures.
    models
        Each period's `Model`.
    margins
        Each row's margin under its period's model, or NaN before the first period. Several classes have a column each.

    Examples
    --------
    >>> rows = {"day": range(600), "amount": [n * 7 % 100 for n in range(600)]}
    >>> backtest(StrongRegressor(time_column="day"), rows, [x % 50 for x in rows["amount"]], periods=2)
    Backtest(2 periods from 300)
    """

    periods: list[dict[str, Any]]
    models: list[Model]
    margins: np.ndarray

    def to_arrow(self) -> pa.Table:
        """A row for each period."""
        return pa.Table.from_pylist(self.periods)

    def to_pandas(self) -> Any:
        """A row for each period."""
        return self.to_arrow().to_pandas()

    def __repr__(self) -> str:
        return f"Backtest({len(self.periods)} periods from {self.periods[0]['start']})"


def backtest(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    history: Any = None,
    periods: Any = 4,
    queue: float | None = None,
    false_positive_rate: float | None = None,
    amount_column: str | None = None,
    target: str | None = None,
    progress: Progress = lambda line: None,
) -> Backtest:
    """Fit a copy of the estimator for each period, on the rows whose outcomes were in before it began, and score it.

    An outcome is in at its row's time plus the estimator's `label_delay`. A row sees the events known by its own time.
    `periods` is a number or a length such as "30d", to divide the later half of the rows, or a list of their starts.
    `queue`, `false_positive_rate` and `amount_column` are as in `make_report`. `target` is y's name, if it has none.

    Examples
    --------
    >>> rows = {"day": range(600), "amount": [n * 7 % 100 for n in range(600)]}
    >>> late = StrongClassifier(time_column="day", label_delay=30)
    >>> found = backtest(late, rows, [x > 60 for x in rows["amount"]], periods=[400, 500])
    >>> found.to_pandas()["training rows"].tolist()
    [370, 470]
    """
    if not isinstance(estimator, AdditiveEstimator):
        raise InputError(f"a backtest needs a classifier, a scorecard or a regressor, not {type(estimator).__name__}")
    frame = X if isinstance(X, Frame) else Frame(X)
    asked = asked_alerts(frame, queue=queue, false_positive_rate=false_positive_rate, amount_column=amount_column)
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The fits give those that apply.
        reader = Reader(estimator.options(), frame, y, sample_weight, history, target=target)
    check_alerts(asked, reader.plain)
    if not reader.plain.rows.observed.all():
        raise InputError(
            "the card that inferred these outcomes has seen the later periods, which would flatter a backtest: "
            "give the accepted applicants alone, or infer by reweighting"
        )
    column, time = _times(reader)
    delay, starts = delay_of(reader.roles.label_delay, column), period_starts(periods, time, column)
    template = _template(estimator, reader, column, target or getattr(y, "name", None))
    labels, weight = beside(y, frame, "y"), None if sample_weight is None else beside(sample_weight, frame, "weight")
    weighs, ever = reader.plain.places is None or reader.plain.places >= 0, _known(reader.logs, np.inf, np.inf)

    def part(marks: np.ndarray) -> tuple[Frame, Any, Any]:
        rows = np.flatnonzero(marks)
        return Part(frame, rows), labels.take(rows), None if weight is None else weight.take(rows)

    found, models, alerts = list[dict[str, Any]](), list[Model](), None
    margins: np.ndarray = np.empty((frame.rows, 0))
    ends, names = np.append(starts[1:], np.inf), number_labels(starts, column.kind == "date")
    for start, end, name in zip(starts, ends, names, strict=True):
        known = weighs & (time + delay < start) & (reader.plain.spec.folds.known(time) <= start)
        inside = weighs & (time >= start) & (time < end)
        if not inside.any():
            continue
        progress(f"fitting {known.sum():,} rows for the period from {name}")
        with prefixed(f"in the period from {name},"):
            if not known.any():
                raise InputError("no outcome is known yet: start later, with `periods`")
            events = _known(reader.logs, start - delay, start)
            model = clone(template).fit(*part(known), history=events).model_
            labelled = Labelled(*part(inside), ever, {"n_jobs": estimator.n_jobs})
            given = read_rows(as_saved(model), labelled, amount_columns(asked))
        sample = Sample(given.model.additive, population(given.judged, given.spec), train=False)
        scored = sample.scored
        if not models:  # The first model decides whether events are rare, so that all periods have the same figures.
            alerts, margins = alerts_for(model, asked, sample), np.full((frame.rows, len(scored.margins)), np.nan)
        margins[np.flatnonzero(inside)[sample.rows.table.numbers(ROW_NUMBER)]] = scored.margins.T
        facts = {"start": name, "training rows": int(known.sum()), "variables": len(model.variables)}
        means = {} if model.additive.multiclass else {"observed": scored.y, "predicted": scored.expected[0]}
        found.append(facts | figures_of(sample, alerts) | {key: scored.mean(x) for key, x in means.items()})
        models.append(model)
    if not models:
        raise InputError(f"`periods` start at {names[0]}, after the last row")
    return Backtest(found, models, margins if margins.shape[1] > 1 else margins[:, 0])


def _times(reader: Reader) -> tuple[Column, np.ndarray]:
    """The time column, and the times of all rows."""
    if (name := reader.roles.time) is None:
        raise InputError("a backtest goes by each row's time, so name that in `time_column`")
    column = reader.plain.schema.table.columns[name]
    time = known_times(conform(reader.frame, [column]), name)
    if np.isnan(time).any():
        raise InputError(f"{brief(name)} has no time in {reader.frame.row(int(np.isnan(time).argmax()))}")
    return column, time


def _template(estimator: AdditiveEstimator, reader: Reader, time: Column, target: Any) -> Any:
    """With the time and the delay that the whole table implies, and its dictionary, which may list the target."""
    implied = {"time_column": time.name, "label_delay": reader.roles.label_delay}
    settings = {name: x for name, x in implied.items() if getattr(estimator, name) is None}
    read = with_dictionary(own := estimator.options(), reader.frame, reader.logs, target)
    return clone(estimator).set_params(**settings, **{n: x for n, x in read.values.items() if x is not own(n)})


def _known(logs: Mapping[str, Log], happened: float, told: float) -> dict[str, Log]:
    """Only the events from before the one time that were known before the other.

    No row sees a later event, but a fit would still read it to type the columns and to look for the target.
    """
    found: dict[str, Log] = {}
    for name, log in logs.items():
        history, time = log.history, log.extent.time
        if time is None or (happened == np.inf and history.known_at is None):
            found[name] = log
            continue
        with about(name):
            if not isinstance(log, MemoryLog):
                raise InputError("a backtest needs the events in memory: pass a frame, or a smaller file")
            ticks = 1e6 if time.kind == "date" else 1.0
            kept = log.moments.ticks < happened * ticks
            if history.known_at is not None:
                kept &= read_ticks(time_column(history.known_at, log.frame), log.frame) < told * ticks
        found |= open_all({name: replace(history, table=Part(log.frame, np.flatnonzero(kept)))}, log.target)
    return found
