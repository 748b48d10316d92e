"""From a user's table to training rows: its columns typed once, and the histories' best aggregates beside them."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from strongvar.datasets.joined import joined
from strongvar.datasets.sampling import SEARCH_ROWS, Sample, as_dataset, header, in_memory, target_name
from strongvar.datasets.survey import Sampler
from strongvar.errors import InputError, StrongvarWarning
from strongvar.fitting.baseline import population
from strongvar.fitting.histories import find_aggregates, implied_label_delay
from strongvar.formula.parsing import looks_like_formula
from strongvar.history.logs import Log
from strongvar.history.opening import open_all
from strongvar.model.inference import has_inferred
from strongvar.model.record import FitSpec, Notice
from strongvar.search.settings import Settings
from strongvar.steps.dictionary import causes, retyped, with_dictionary
from strongvar.steps.event_settings import event_settings, of_rows
from strongvar.steps.lineage import opening_in
from strongvar.steps.options import Options, banned, calendar_of, declared_dates, delay_text
from strongvar.table import Frame, Hints, Target, conform_target, read_target
from strongvar.table.engines import is_spark, spark
from strongvar.table.hints import column_name, column_names, listed
from strongvar.table.losses import Loss, suggestion
from strongvar.table.names import names_protected
from strongvar.table.target import in_target_order, names_harm, position_of
from strongvar.table.text import brief
from strongvar.training.preparation import Roles, Training, prepare, retimed, weighted
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads
from strongvar.training.timing import immaturity, own_date, snapshot_date

# An event of more than this share of at least so many rows is more likely the good outcome than the bad one.
_MAJORITY, _LEAST_ROWS = 2 / 3, 100


class Reader:
    """Of a Spark DataFrame or a streamed table, where y names the target, the rows are a sample.

    That sample also has the `extra` columns, whether or not they are excluded. `target` is y's name.
    """

    def __init__(
        self,
        options: Options,
        X: Any,
        y: Any,
        weight: Any = None,
        history: Any = None,
        extra: Sequence[str] = (),
        target: str | None = None,
    ) -> None:
        self.options, self.y, self.weight, self.extra, self.frame = options, y, weight, extra, header(X, y)
        self.logs = open_all(history, target := target or (y if isinstance(y, str) else getattr(y, "name", None)))
        # Events with times cannot be joined without the row's, so a book's opening is as good as named.
        timed, opening = any(log.history.time for log in self.logs.values()), opening_in(self.frame, y)
        if timed and options.additive and options("time_column") is None and opening in self.frame.names:
            options = options.but(time_column=opening)
        self.options = options = with_dictionary(options, self.frame, self.logs, target)
        if getattr(y, "shape", ())[1:] == (1,):
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected; its one column is the target."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        self.hints, self.roles = _hints(options, self.frame, self.logs), _roles(options, self.frame, self.logs)
        if has_inferred(self.frame) and options("base_rate") is not None:
            raise InputError(
                "`base_rate` would overrule the inferred outcomes: leave it out, as that of the card which inferred "
                "them is in these rows' weights"
            )
        self.class_weights: tuple[float, ...] = ()
        self.pos_label = options("pos_label")
        if options("class_weight") is not None:
            frame, own = _rows_to_weigh(X, weight, self.roles)
            labels = read_target(y, frame, "classification", self.pos_label, own)
            self.weight, self.class_weights = _class_weighted(options("class_weight"), frame, own, labels)
            # Which label is the rarer must not depend on these weights.
            self.pos_label = labels.classes[labels.event] if len(labels.classes) == 2 else None
        self.X = X if as_dataset(X) else self.frame
        if is_spark(X) and not history:  # Events are matched by their instants, which no clock change reorders.
            self.X = spark("columns").wall_clock(X, X.columns)
        self._found: tuple[Notice, ...] = ()
        typed = self._typed(self.X, self.hints)
        if (corrected := retyped(options, self.frame, typed)) is not options:
            self.options, self.hints = corrected, _hints(corrected, self.frame, self.logs)
            typed = self._typed(self.X, self.hints)
        if options.additive and self.roles.time is None and not timed:
            typed = self._find_the_time(typed)
        barred = listed(self.roles.weight)
        self._asked = event_settings(options.values, self.frame, self.hints, barred, self.logs) if self.logs else {}
        if self.roles.label_delay is None and (delay := implied_label_delay(typed, self.logs, self._asked)):
            typed = self._under(typed, label_delay=delay)
        self.plain = self._noted(typed, self.X)
        if self.roles.label_delay and self.roles.time is None and not self.logs:
            raise InputError("`label_delay` counts from each row's time, so name that in `time_column`")
        # A base rate or a direction is said of the event, so with one of those only the user can choose another.
        if options.scorecard and all(options(name) is None for name in ("pos_label", "base_rate", "monotone")):
            self._turn_to_the_rarer()
        self.weighted = bool(self.roles.weight or (weight is not None and np.ptp(weighted(X, weight, Roles())[1])))
        if has_inferred(self.frame):
            own = population(self.plain.rows, FitSpec(class_weights=self.class_weights)).weight
            self.weighted = bool(np.ptp(own) > 1e-6 * own.max())

    def training(self, searched: Training | None = None) -> Training:
        """All rows, with the aggregates that a search of these finds, by default of all. It warns of any leak."""
        training, options = self.plain, self.options
        if self.logs:
            limits = Settings(ban=banned(options, self.frame, self.logs), columns_only=bool(options("columns_only")))
            limits = replace(limits, calendar=calendar_of(options, self.frame, training))
            with Threads(options("n_jobs")) as threads:
                found = find_aggregates(searched or training, self.logs, self._asked, limits, threads)
            if found.histories:
                training = self._labelled(joined(self.X, found.histories, self.logs), found.typing(self.hints))
            training = found.noted(training)
        for notice in training.warnings:
            warnings.warn(notice.text, StrongvarWarning, stacklevel=4)
        return training

    def _find_the_time(self, typed: Training) -> Training:
        declared = declared_dates(self.options, self.frame)
        name = opening_in(self.frame, self.y)
        if name not in typed.rows.table.columns or name in (*declared, *self.hints.numeric, *self.hints.categorical):
            name = own_date(typed.rows.table, self.frame.names, declared)
        if not (name := name or snapshot_date(typed.schema, typed.frame, declared)):
            return typed
        words = "is taken for the row's time, and is no variable: name another `time_column`, or make it `numeric`"
        self._found += (Notice(f"{brief(name)} {words}"),)
        return self._under(typed, time=name, as_of=name, every_time=False)

    def _under(self, typed: Training, **timing: Any) -> Training:
        self.roles = replace(self.roles, **timing)
        return retimed(typed, self.roles) or self._typed(self.X, self.hints)

    def _turn_to_the_rarer(self) -> None:
        classes, event = self.plain.target.classes, self.plain.target.event
        rows = population(self.plain.rows, FitSpec(class_weights=self.class_weights))
        if len(classes) == 2 and (doubt := which_is_bad(classes[event], rows)):
            self.pos_label, self.class_weights = classes[1 - event], self.class_weights[::-1]
            words = (
                f"{doubt}, so the card takes {brief(self.pos_label)} for bad. Give either as `pos_label` to say which"
            )
            self._found += (Notice(words, "event"),)
            self.plain = self._labelled(self.X, self.hints)

    def further(self, training: Training, X: Any, y: Any, weight: Any) -> Rows:
        """Other rows on the same terms, or a sample of them, with their targets as they are."""
        terms, options = training.spec.as_given(), self.options
        X, names = (
            joined(X, terms.histories, self.logs),
            [column.name for column in (*terms.columns, *terms.repeats.columns)],
        )
        sampling = bool(terms.classes), terms.seed, options("search_rows"), options("n_jobs")
        frame, y, sample = in_memory(X, y, weight, names, terms.roles, *sampling)
        if self.class_weights:
            weight, _ = reweighted(self.class_weights, frame, y, weight, terms.roles, terms.classes, terms.event)
        return sample.under(terms)[1] if sample else terms.rows(frame, y, weight)

    def _labelled(self, X: Any, hints: Hints) -> Training:
        return self._noted(self._typed(X, hints), X)

    def _typed(self, X: Any, hints: Hints) -> Training:
        options, roles, seed = self.options, self.roles, self.options("random_state")
        terms = (options.task, self.pos_label, hints, roles, options.folds, seed)
        if (dataset := as_dataset(X)) is None:
            return prepare(X, self.y, self.weight, *terms, options("n_jobs"))
        sampler = Sampler(target_name(dataset, self.y, self.weight), roles, options.task != "regression", seed)
        features = {*dataset.names} - {*hints.exclude} | {*self.extra}
        sample = Sample.draw(dataset, sampler, features, options("search_rows") or SEARCH_ROWS, options("n_jobs"))
        return sample.labelled(*terms)

    def _noted(self, training: Training, X: Any) -> Training:
        options, roles, schema, found = self.options, self.roles, training.schema, self._found
        if options.additive and len(training.target.classes) == 2:
            rows = population(training.rows, FitSpec(class_weights=self.class_weights))
            if words := immaturity(rows):
                found += (Notice(f"by {brief(roles.time)}, {words}", "time"),)
        notices = [notice.text for notice in found]
        if options("loss") in ("auto", "squared"):
            notices.append(suggestion(training.rows.y))
        if "protected" in options.values and len(training.target.classes) == 2:
            notices.append(_unprotected(training))
        reasons = dict.fromkeys(listed(roles.weight), "holds the weights") | causes(options)
        reasons |= dict.fromkeys(column_names(self.frame, options("protected"), "protected"), "protected")
        schema = replace(schema, notices=(*schema.notices, *filter(None, notices)), left_out=schema.left_out | reasons)
        leaks = tuple(Notice(text, "leak", name) for name, text in zip(schema.leaks, schema.notices, strict=False))
        return replace(
            training, schema=schema, joined=X, warnings=(*leaks, *(notice for notice in found if notice.warns))
        )


def which_is_bad(event: Any, applicants: Rows) -> str | None:
    """The question, where the event is the clear majority and its label does not say that it is bad."""
    share, enough = (
        np.average(applicants.y, weights=applicants.weight),
        applicants.counted or len(applicants) >= _LEAST_ROWS,
    )
    if share > _MAJORITY and enough and not names_harm(event):
        return f"which class is bad? {share:.0%} of the rows are {brief(event)}"
    return None


def _rows_to_weigh(X: Any, weight: Any, roles: Roles) -> tuple[Frame, np.ndarray]:
    if as_dataset(X) or roles.weight is not None:
        raise InputError("class_weight needs a table in memory and no weight_column: put it into that column")
    return weighted(X, weight, roles)


def reweighted(
    given: Any, X: Any, y: Any, weight: Any, roles: Roles, classes: tuple[Any, ...], event: int
) -> tuple[np.ndarray, tuple[float, ...]]:
    """As `_class_weighted`, under classes that are already fixed."""
    frame, weight = _rows_to_weigh(X, weight, roles)
    return _class_weighted(given, frame, weight, Target(conform_target(y, frame, classes, event), classes, event))


def _class_weighted(
    given: Any, frame: Frame, weight: np.ndarray, target: Target
) -> tuple[np.ndarray, tuple[float, ...]]:
    """A weight for each row of X, and the classes' factors. `given` is "balanced", a mapping, or those factors."""
    order, classes = in_target_order(target.classes, target.event), target.values.astype(np.intp)
    if isinstance(given, Mapping):
        factors = {(position_of(label, order)): factor for label, factor in given.items()}
        if None in factors or not all(isinstance(x, Real) and 0 <= float(x) < np.inf for x in factors.values()):
            raise InputError(
                f"class_weight must give weights from 0 to any of {brief(list(target.classes))}, not {brief(given)}"
            )
        given = [factors.get(at, 1) for at in range(len(order))]
    elif given == "balanced":
        given = weight.sum() / len(order) / np.bincount(classes, weight, len(order)).clip(weight.min())
    everywhere = np.zeros(frame.all_rows)
    everywhere[frame.row_numbers] = weight * np.take(given, classes)
    return everywhere, tuple(map(float, given))


def _hints(options: Options, frame: Frame, histories: Collection[str]) -> Hints:
    setting = of_rows(options.values, frame.names, histories).get
    categorical, numeric, exclude = (
        column_names(frame, setting(name), name) for name in ("categorical", "numeric", "exclude")
    )
    directed: set[str] = set()
    if isinstance(monotone := setting("monotone"), Mapping):
        held = [name for name in monotone if not looks_like_formula(name, frame.names)]
        directed = column_names(frame, held, "monotone") - categorical - numeric
        numeric |= directed
    exclude |= column_names(frame, setting("protected"), "protected")
    numeric |= column_names(frame, [name for pair in setting("places") or () for name in pair], "places")
    text = sorted(column_names(frame, setting("text"), "text")) if "text" in options.values else None
    special = setting("special")
    special = () if special is None else special
    return Hints(sorted(categorical), special, sorted(exclude), sorted(numeric), text=text, directed=sorted(directed))


def _roles(options: Options, frame: Frame, logs: Mapping[str, Log]) -> Roles:
    """A history's key is a feature only where the user declares it one."""
    given = {
        name: options(name)
        for name in ("group_column", "time_column", "offset_column", "weight_column", "exposure_column")
    }
    if has_inferred(frame) and given["weight_column"] not in frame.names:  # Reject inference has taken it in.
        given["weight_column"] = None
    group, time, offset, weight, exposure = (
        None if c is None else column_name(frame, c, name) for name, c in given.items()
    )
    keys = [
        column_name(frame, own, f"the key of the history {brief(name)}")
        for name, log in logs.items()
        for own, _ in log.history.keys
    ]
    declared = [group, time, *(key for name in ("categorical", "numeric", "force") for key in listed(options(name)))]
    undeclared = tuple(key for key in dict.fromkeys(keys) if key not in declared)
    chosen: Any = "squared" if options("loss") in (None, "auto") else options("loss")
    loss, counted = Loss(chosen, float(options("power") or Loss.power)), options("weight_kind") == "count"
    roles = Roles(group, time, offset, weight, counted, undeclared, time, exposure, loss)
    return replace(roles, label_delay=delay_text(options("label_delay")), calendar=options.additive)


def _unprotected(training: Training) -> str:
    names = ", ".join(map(brief, filter(names_protected, training.rows.table.columns)))
    advice = "if you declare a column protected, it feeds no variable, and the report compares its groups"
    return names and f"by name, {names} may be protected in lending: {advice}"
