"""What every estimator of an additive model shares: the modeller's control, refitting, and scoring."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.joined import joined
from strongvar.datasets.sampling import further_rows, header, rows_to_refit
from strongvar.errors import InputError, StrongvarWarning
from strongvar.estimators.base import TableEstimator, seed_of
from strongvar.estimators.editing import Editor, Edits
from strongvar.estimators.labelled import Labelled
from strongvar.estimators.resuming import remembering
from strongvar.estimators.stages import read_stages
from strongvar.estimators.wishes import constrained, is_of_events
from strongvar.fitting.baseline import at_shares
from strongvar.fitting.bins_file import read_bins, write_bins
from strongvar.fitting.by_hand import constraints_of
from strongvar.fitting.controls import check_constraints
from strongvar.fitting.manual_bins import manual_cells
from strongvar.fitting.new_levels import Room
from strongvar.fitting.refitting import Refit
from strongvar.fitting.relearning import refit_spec
from strongvar.fitting.samples import is_taught, measured
from strongvar.formula import Formula, Source
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.parsing import looks_like_formula, parse
from strongvar.gam.families import family_for
from strongvar.history.opening import open_all
from strongvar.kernels.ahead import compile_ahead
from strongvar.model import Head, Model, Variable
from strongvar.model.display import model_html
from strongvar.model.unseen import Policy
from strongvar.search.bans import among
from strongvar.search.settings import LIMITS, Settings
from strongvar.search.trace import Progress, Trace
from strongvar.table import Column, Hints, Task
from strongvar.table.hints import column_among, listed
from strongvar.table.text import brief
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import DataSpec, Training
from strongvar.training.repeats import Repeats
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

_FEW_ROWS = 50


@dataclass(frozen=True, eq=False)
class Problem:
    """What a fit starts from. `whole` has the training rows and any that a refit is going to add."""

    training: Training
    source: RowSource
    settings: Settings
    validation: Rows | None
    whole: Rows
    threads: Threads
    progress: Progress


@dataclass(eq=False, repr=False)
class AdditiveEstimator(TableEstimator):
    """A subclass says how its model is fitted and refitted."""

    max_variables: int | None = None
    _: KW_ONLY
    max_levels: int = Settings.max_levels
    search_rows: int = Settings.search_rows
    validation_fraction: float = Settings.validation_fraction
    monotone: Mapping[Any, int] | None = None
    force: Sequence[Any] | None = None
    formulas: Sequence[str] | None = None
    bins: Mapping[Any, Any] | str | Path | None = None
    unseen: Policy = "neutral"
    text: Sequence[Any] | None = None
    places: Sequence[tuple[Any, Any]] | None = None
    protected: Sequence[Any] | None = None
    ban: Sequence[str] | None = None
    columns_only: bool = False

    _task: ClassVar[Task]

    _attributes: ClassVar = {
        "variables_": "The most important first. Each has a name, formula, columns, importance and table.",
        "intercept_": "The margin before any variable's contribution.",
        "trace_": "What each round tried, and why each unused column feeds no variable.",
        "model_": "The `Model`, which `save` writes.",
    }
    if TYPE_CHECKING:
        trace_: Trace = field(init=False)
    _folds: ClassVar[int] = 10

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        history: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """`X_val` and `y_val` take the place of the rows that the search would hold out; no table is fitted on them.

        `progress` is called with a line of text after each round. X may be a Spark DataFrame, and y its target's name.
        `history` maps names to a `History` each, whose best aggregates join the columns.
        """
        self._fit(X, y, sample_weight, X_val, y_val, sample_weight_val, progress, history=history)
        return self

    def refit(
        self, X: Any, y: Any, sample_weight: Any = None, *, model: Model | None = None, history: Any = None
    ) -> Self:
        """Learn from these rows too: new ones, the training rows again, or a mix. The formulas and their bins stay.

        New levels get effects of their own, and each table moves as far as the rows warrant.
        `before_refit_` then has the old model's metrics on these rows, unless they are its training rows.
        With `model`, that one is refitted, as loaded from its file, and the estimator need not have been fitted.
        """
        self._check_parameters()
        if own := model is None:
            check_is_fitted(self)
        model = model or self.model_
        X, sample_weight = joined(X, model.histories, history), self._weights(X, y, sample_weight)
        spec = self.spec_ if own and hasattr(self, "spec_") else self._spec_of(model, X, y, sample_weight)
        needed = refit_spec(spec, model, header(X, y).names)
        others = [column for column in model.columns if column.name not in listed(self.exclude)]
        _, rows, source, notices = rows_to_refit(needed, others, X, y, sample_weight, *self._sampling())
        before = (
            None
            if is_taught(model, rows)
            else measured(model, at_shares(rows, self._class_shares(spec.classes, spec.event)))
        )
        self._refit(model, rows, source, alone=False)
        self.spec_, self.notices_, self.before_refit_ = spec, tuple(notices), before
        if before:
            self._adopt(replace(self.model_, about=self.model_.about | {"before_refit": before}))
        return self

    def edit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        drop: Sequence[str] | None = None,
        add: Sequence[str] | None = None,
        bins: Mapping[str, Any] | str | Path | None = None,
        monotone: Mapping[str, int] | None = None,
        points: Mapping[str, Any] | None = None,
        blanks: Literal["neutral", "capped", "worst"] | None = None,
        model: Model | None = None,
        history: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Change the fitted model, or `model`, with its training rows. `model_.edits` logs each change with its cost.

        `drop` and `add` take variables, `bins` is as in a fit, and `monotone` maps columns or variables to 1 or -1.
        These refit the tables, and keep the other variables' bins. `points` maps a variable to what some of its bins
        get: `{"age": {"missing": "neutral", "[25, 40)": 12, "at most": 30}}`, and `blanks` does so for every missing
        value and special code. Those change nothing else. If any change cannot be made, none is.
        """
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together: pass both or neither")
        given, validation = self._labelled(model, X, y, sample_weight, history), None
        if X_val is not None:
            validation = Labelled(self, given.model, X_val, y_val, sample_weight_val, history).judged
        self._adopt(Editor(given, validation).edited(Edits(drop, add, bins, monotone, points, blanks)))
        return self

    def _labelled(
        self, model: Model | None, X: Any, y: Any, weight: Any, history: Any, extra: Sequence[Any] = ()
    ) -> Labelled:
        self._check_parameters()
        if model is None:
            check_is_fitted(self)
        return Labelled(self, model or self.model_, X, y, weight, history, extra)

    def _refit(self, model: Model, rows: Rows, source: RowSource | None, alone: bool) -> None:
        """For `alone`, see `Refit`."""
        head = model.head
        assert head is not None
        if head.classes and rows.y.min() == rows.y.max():
            raise InputError("the target has only one class in these rows, so no table can be refitted")
        shares = self._class_shares(head.classes, head.event)
        with Threads(self.n_jobs) as threads:
            model = self._refitted(
                model, Refit(rows, source or MemorySource(rows, threads), self._room(), shares, alone)
            )
        barred = [given for given in (*listed(self.exclude), *listed(self.protected)) if isinstance(given, str)]
        check_constraints(model, self._monotone(model.names, model.columns) | constraints_of(model), barred)
        self._adopt(model)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each training column's share of the importance of the variables that read it."""
        check_is_fitted(self)
        shares = self.model_.column_importances
        return np.array([shares.get(name, 0.0) for name in self.model_.names[: getattr(self, "n_features_in_", None)]])

    def contributions(self, X: Any, *, history: Any = None) -> Any:
        """A column per variable, or per variable and class. With `intercept_` they add up to the margin."""
        check_is_fitted(self)
        return self.model_.contributions(X, history=history)

    def margin(self, X: Any, *, history: Any = None) -> Any:
        """The log-odds of the event class, or the value; for several classes, a column each."""
        check_is_fitted(self)
        return self.model_.margin(X, history=history)

    def save(self, path: str | Path) -> None:
        """Write the model file, which `load` reads."""
        check_is_fitted(self)
        self.model_.save(path)

    def write_bins(self, path: str | Path) -> None:
        """A file to edit, and to fit again with as `bins`."""
        check_is_fitted(self)
        write_bins(self.model_, path)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted estimator shows its variables."""
        if not hasattr(self, "model_"):
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": repr(self), "text/html": model_html(repr(self), self.variables_)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        progress: Progress | None = None,
        refit_weight: Any = None,
        history: Any = None,
    ) -> tuple[Training, Any]:
        """`refit_weight` has the weights that a refit on X is going to use, so that the bins can suit those too."""
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together: pass both or neither")
        settings = self._settings()
        compile_ahead(self.n_jobs)
        logs = open_all(history)
        training = self._training(X, y, sample_weight, self._task, self._folds, logs)
        self._histories = tuple(logs)
        spec, target = training.spec, training.target
        validation = None
        if X_val is not None:
            X_val = joined(X_val, spec.histories, logs)
            validation, _ = further_rows(spec.as_given(), X_val, y_val, sample_weight_val, *self._sampling())
        whole = training.rows if refit_weight is None else spec.rows(training.joined, y, refit_weight)
        settings = self._controlled(settings, training, whole)
        # Settings that apply only once the model is there are tried first on an empty one.
        head = Head(family_for(len(target.classes)).link, np.zeros(1), (), target.classes, target.event)
        configured = self._configured(Model(spec.names, (), head))
        self._class_shares(target.classes, target.event)
        with Threads(self.n_jobs) as threads:
            source = training.source or MemorySource(training.rows, threads)
            problem = Problem(training, source, settings, validation, whole, threads, progress or (lambda line: None))
            model, details = self._fitted(problem)
        self.trace_.leaks, self._table_notices = list(training.schema.leaks), training.schema.notices
        if keys := [column.name for column in spec.repeats.columns if column.name in self.left_out_]:
            model = replace(model, about=model.about | {"group": keys[0]})
        weighted = bool(spec.roles.weight or np.ptp(training.rows.weight)) or None
        encoding = None if (own := training.frame.origin.encoding).startswith("utf") else own
        model = remembering(model, self, weighted=weighted, encoding=encoding).reading(spec.histories)
        self._adopt(
            model.configure(configured.unseen, configured.wording, configured.reference, codes=configured.codes)
        )
        if not model.variables:
            notice = _why_empty(training)
            self.notices_ = (*self.notices_, notice)
            self.trace_.notices.append(notice)
            warnings.warn(notice, StrongvarWarning, stacklevel=3)
        return training, details

    def _fitted(self, problem: Problem) -> tuple[Model, Any]:
        """The model, and whatever else a subclass wants from `_fit`. Sets `trace_`."""
        raise NotImplementedError

    def _fitted_with(self, training: Training, source: RowSource, settings: Settings, threads: Threads) -> Model:
        return self._fitted(Problem(training, source, settings, None, training.rows, threads, lambda line: None))[0]

    def _refitted(self, model: Model, job: Refit) -> Model:
        raise NotImplementedError

    def _room(self) -> Room:
        return Room(self.max_levels)

    def _settings(self) -> Settings:
        """Those that do not depend on the table, checked."""
        self._check_parameters()
        most = self.max_variables or LIMITS[getattr(self, "detail", Settings.detail)].variables
        stages = read_stages(getattr(self, "stages", None))
        return self._as(
            Settings,
            max_variables=most,
            stages=stages,
            monotone=self.monotone or {},
            places=(),
            recipe=stages is None,
            ban=(),
        )

    def _controlled(self, settings: Settings, training: Training, whole: Rows) -> Settings:
        """With the constraints and the forced formulas, now that the columns are known."""
        names, roles = training.spec.names, training.spec.roles
        left_out = training.schema.left_out | dict.fromkeys(roles.names, "it is no feature")

        def formula(text: Any) -> Formula:
            return parse(text, whole.table.columns, left_out)

        force = [
            g if is_of_events(g, names, self._histories) else self._column(g, names, "force")
            for g in listed(self.force)
        ]
        asked = [*force, *listed(self.formulas)]
        forced = {found.text(): found for found in map(formula, asked)}
        bins, only = read_bins(self.bins)
        if only and not bins:
            raise InputError(f"the bins file {self.bins} has only = true, but lists no variable")
        for key, given in bins.items():
            found = formula(key if isinstance(key, str) else self._column(key, names, "bins"))
            forced[found.text()] = manual_cells(found, given, whole, settings.max_levels)
        most = self.max_variables or max(settings.max_variables, len(forced))
        bans = [
            text
            if looks_like_formula(text, names) or aggregate_named(str(text))
            else Source((), self._column(text, names, "ban")).text()
            for text in listed(self.ban)
        ]
        for text in (text for text in forced if among(text, bans)):
            raise InputError(f"{text} is both asked for and banned")
        return replace(
            settings,
            ban=bans,
            monotone=self._monotone(names, whole.table.columns.values()),
            forced=tuple(forced.values()),
            places=[(self._column(a, names, "places"), self._column(b, names, "places")) for a, b in self.places or ()],
            max_variables=min(len(forced), most) if only else most,
        )

    def _monotone(self, names: Sequence[str], columns: Iterable[Column]) -> dict[str, int]:
        """A constraint on a history's column holds for each aggregate of it, and there may be none."""
        signs, by_name = dict[str, int](), {column.name: column for column in columns}
        for given, sign in (self.monotone or {}).items():
            of_events = is_of_events(given, names, getattr(self, "_histories", ()))
            if not (meant := constrained(given, names) or []) and not of_events:
                formula = looks_like_formula(given, names)
                meant = [parse(given, by_name, {}).text() if formula else self._column(given, names, "monotone")]
            signs |= dict.fromkeys(meant, int(sign))
        return signs

    def _column(self, given: Any, names: Sequence[str], setting: str) -> str:
        """The training column that a setting gives by name or by position, as a later X may lack it."""
        return column_among(names, hasattr(self, "feature_names_in_"), given, setting)

    def _configured(self, model: Model) -> Model:
        return replace(model, unseen=self.unseen)

    def _class_shares(self, classes: tuple[Any, ...], event: int) -> np.ndarray | None:
        return None

    def _spec_of(self, model: Model, X: Any, y: Any, sample_weight: Any) -> DataSpec:
        """A saved model's columns and classes, with this estimator's group, time and weight columns."""
        head = model.head
        if head is None or self._task not in ("auto", "classification" if head.classes else "regression"):
            raise InputError(f"a {type(self).__name__} cannot refit this model, which is of another kind")
        frame = header(X, y)
        roles = self._roles(frame).under(head)
        keys = [own for known in model.histories for own, _ in known.keys if own in frame.names]
        roles = replace(
            roles, keys=tuple(key for key in keys if key not in (*roles.names, *(c.name for c in model.columns)))
        )
        roles = replace(roles, as_of=roles.time if model.histories else None)
        hints = Hints(exclude=[name for name in frame.names if name not in (*roles.names, *roles.keys)])
        task: Task = "classification" if head.classes else "regression"
        seed = seed_of(self.random_state)
        bare = self._label(X, y, sample_weight, task, None, hints, roles, self._folds, seed).spec
        columns = {column.name: column for column in (*bare.columns, *model.needed)}
        key = (Column(model.about["group"], "category"),) if "group" in model.about else ()
        spec = replace(bare, names=model.names, columns=tuple(columns.values()), repeats=Repeats(key))
        return replace(spec, classes=head.classes, event=head.event, histories=model.histories)

    def _adopt(self, model: Model) -> None:
        assert model.head is not None
        self.model_ = model
        self.variables_: list[Variable] = list(model.variables)
        self.intercept_ = model.head.intercept if model.head.multiclass else float(model.head.intercept[0])
        if model.head.classes:
            self.classes_ = np.array(model.head.classes)


def _why_empty(training: Training) -> str:
    rows, classes = training.rows, len(training.target.classes)
    evidence = float(rows.weight.sum())
    rarest = int(np.bincount(rows.y.astype(np.intp)).min()) if classes else len(rows)
    if not rows.table.columns:
        reasons = list(training.schema.left_out.items())
        why = "every column is left out (" + "; ".join(f"{brief(n)}: {reason}" for n, reason in reasons[:3]) + ")"
    elif not classes and rows.y.min() == rows.y.max():
        why = "the target never varies"
    elif not rows.counted and rows.weight.min() < rows.weight.max():
        why = (
            f"as sampling weights, the weights leave the evidence of {evidence:,.0f} rows, and no column stands out in "
            "those. If a weight is the number of rows that its row stands for, set weight_kind to 'count'"
        )
    elif not rows.counted and rarest < _FEW_ROWS:
        of = f", {rarest} of them in the rarest class," if classes else ""
        why = f"{len(rows):,} rows{of} are too few for any column to stand out from chance"
    else:
        why = "no column, ratio or cross predicts the target better than chance"
    return f"the model is empty, and gives every row the same score: {why}"
