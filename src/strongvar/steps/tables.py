"""Tables for a model's formulas and bins, and the ending that a fit, an edit and a refit share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from strongvar.errors import InputError
from strongvar.fitting import pipeline
from strongvar.fitting.base_rate import at_base_rate
from strongvar.fitting.baseline import applicants, baseline_of, few_of, has_lookups, margins_of, out_of_fold, population
from strongvar.fitting.by_hand import as_fitted, by_hand
from strongvar.fitting.coverage import covered
from strongvar.fitting.errors import with_errors
from strongvar.fitting.features import value_outputs
from strongvar.fitting.grading import with_shares
from strongvar.fitting.loading import with_loading
from strongvar.fitting.long_run import at_level_of, uncalibrated
from strongvar.fitting.new_levels import Room, with_new_levels
from strongvar.fitting.relearning import Relearner
from strongvar.fitting.resmoothing import learned_field, resmoothed
from strongvar.fitting.samples import Sample
from strongvar.fitting.updating import Update
from strongvar.formula import Cells, Cross, Formula, Levels, Lookup, Source, Words, rewritten, walk
from strongvar.gam.additive import Additive
from strongvar.gam.centring import centred
from strongvar.gam.families import family_of
from strongvar.gam.objective import Objective
from strongvar.gam.reopening import term_of, with_values
from strongvar.model import Head, Model, Variable
from strongvar.model.cutoff import with_marginal
from strongvar.model.record import FitSpec, Notice
from strongvar.scorecard.points import in_points
from strongvar.scorecard.refitting import blended
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# Passes to converge, each time after the smoothing was tuned anew.
_PASSES = (5, 8, 20)
# A longer formula, such as a principal component's, is cut short to serve as a name.
_LONGEST_NAME = 200
# Fewer rows would have hardly any near a cut-off.
_LEAST_APPLICANTS = 200
# A smaller share of new rows is too little to hold a long-run level on.
_LEAST_NEW = 0.1


@dataclass(frozen=True, eq=False)
class Data:
    """Rows to learn from, under these settings. With a `source`, they are a sample of that."""

    rows: Rows
    source: RowSource | None
    spec: FitSpec
    n_jobs: int | None

    def part(self, marks: np.ndarray) -> "Data":
        return Data(self.rows.part(marks), None, self.spec_of(marks), self.n_jobs)

    def spec_of(self, marks: np.ndarray) -> FitSpec:
        """A base rate is the whole table's. A part, such as a bad quarter, has its own."""
        if not self.spec.class_shares:
            return self.spec
        weight = applicants(self.rows, self.spec).weight
        totals = np.bincount(self.rows.y[marks].astype(np.intp), weight[marks], len(self.spec.class_shares))
        return replace(self.spec, class_shares=tuple((totals / totals.sum()).tolist()))

    @cached_property
    def novelty(self) -> tuple[float | None, np.ndarray]:
        """The share of the rows that a model has seen, if that is known, and marks on the new ones."""
        return None, np.ones(len(self.rows), bool)

    @contextmanager
    def passes(self) -> Iterator[RowSource]:
        with Threads(self.n_jobs) as threads, pipeline.one_blas_thread():
            yield self.source or MemorySource(self.rows, threads)


class Tables(NamedTuple):
    """A head with the `evidence` behind it, or 0 if no table was fitted, and the notice of any `loading`.

    Unless it is `renewed`, the rows were too few to describe its population.
    """

    head: Head
    evidence: float
    loading: str | None = None
    renewed: bool = True


def fit_tables(head: Head, data: Data, earlier: float = 0.0) -> Tables:
    """Formulas and bins stay. New levels get cells, and lookups, words and sub-scores are learned out-of-fold.

    The tables are of these rows alone or, where the head's own rest on `earlier` evidence, a blend of the two.
    A head at a long-run rate keeps its level.
    """
    if head.calibration:
        tables = fit_tables(uncalibrated(head), data, earlier)
        after, novel = by_hand(tables.head, data.spec.monotone), data.novelty[1]
        # Lookups spread the scores of the rows that taught them, which would move the level with every refit.
        if not earlier or novel.mean() < _LEAST_NEW:
            head = unflattered(head, data)
        elif has_lookups([variable.cells for variable in head.variables]):
            data = Data(data.rows.take(np.flatnonzero(novel)), None, data.spec, data.n_jobs)
        return tables._replace(head=leveled(head, after, data))
    rows, spec, scale = data.rows, data.spec, head.scale
    if head.classes and rows.y.min() == rows.y.max():
        raise InputError("the target has only one class in these rows, so no table can be refitted")
    if scale and not all(variable.card for variable in head.variables):
        raise InputError("this scorecard lacks the statistics of its bins, so it can only score")
    room = Room(spec.max_levels, spec.max_bins, spec.min_bin_share) if scale else Room(spec.max_levels)
    # Any out-of-fold values are for other rows.
    learned = out_of_fold([v.cells for v in head.variables])
    old = rewritten_head(
        head, {n: {"held_out": None} | ({"tried": ()} if isinstance(n, Words) else {}) for n in learned}
    )
    old = replace(old, variables=tuple(map(as_fitted, old.variables)))
    with data.passes() as source:
        old = covered(with_new_levels(old, rows, source, room), rows, source, room, again=True)
        objective = _objective(old, rows, source)
        lookups = _relearned(old, objective, data, source, rescale=bool(earlier))
        new = rewritten_head(
            old, {node: {f: getattr(x, f) for f in (learned_field(x), "held_out")} for node, x in lookups.items()}
        )
        if scale:
            new, _, weight = in_points(new, scale, source, () if earlier else spec.class_shares)
        else:
            new, objective, weight = _smooth_tables(new, objective, data, source)
        new, loading = with_loading(new, source)
        if not earlier:
            return Tables(new if scale else at_base_rate(new, spec.class_shares, source), weight, loading)
        update = Update.towards(old, new, lookups, weight / (weight + earlier), objective, source, spec.class_shares)
        head = blended(update, scale) if scale else update.head()
        if update.renewed and not scale:
            variables, intercept = centred(head.variables, head.intercept, Objective(objective.family), source)
            head = replace(head, intercept=intercept, variables=tuple(variables), dispersion=new.dispersion)
    return Tables(head, max(weight, earlier), loading, update.renewed)


def leveled(before: Head, after: Head, data: Data) -> Head:
    """The later head, at any long-run level of the one before."""
    if before.calibration is None:
        return after
    rows = population(data.rows, data.spec)
    return at_level_of(*(Sample(head, rows, train=True).scored for head in (before, after)))


def unflattered(head: Head, data: Data) -> Head:
    """The same scores, with out-of-fold values for the rows that taught its lookups. A model file keeps none."""
    cells = [variable.cells for variable in head.variables]
    if out_of_fold(cells) or not has_lookups(cells):
        return head
    with data.passes() as source:
        lookups = _relearned(head, _objective(head, data.rows, source), data, source, rescale=True)
    return rewritten_head(head, {node: {"held_out": new.held_out} for node, new in lookups.items()})


def concluded(model: Model, tables: Tables, data: Data, like: Head | None = None) -> Model:
    """The model with these tables, under its rules, with their errors and the baseline for monitoring.

    Where the rows are not those that describe its population, the baseline stays `like` that of the earlier head.
    """
    head, spec, baseline = named(tables.head), model.record.spec, model.record.baseline
    if tables.renewed and tables.evidence:
        errors = with_errors(uncalibrated(head), data.rows, tables.evidence, data.spec.class_shares)
        head = with_variables(head, errors.variables)
        notices = [notice for notice in model.record.notices if notice.kind != "loading"]
        model = model.recording(notices=(*notices, *([Notice(tables.loading, "loading")] if tables.loading else ())))
    head = with_marginal_applicants(by_hand(head, spec.monotone), data)
    if tables.renewed or baseline is None:
        earlier = (like, baseline) if like and baseline else None
        baseline = baseline_of(head, data.rows, data.spec, earlier, model.histories)
        if head.grades and not earlier:
            scored = Sample(head, applicants(data.rows, data.spec), train=True).scored
            head = replace(head, grades=with_shares(head.grades, scored))
    else:
        sizes = {variable.name: variable.cells.size for variable in head.variables}
        new, seen = (
            side and replace(side, variables={n: x for n, x in side.variables.items() if len(x) == sizes[n]})
            for side in (baseline.new, baseline.seen)
        )
        baseline = replace(baseline, new=new or baseline.new, seen=seen)
        head = replace(head, novelty={n: model.additive.novelty.get(n, share) for n, share in head.novelty.items()})
    model = replace(model, head=head, outputs=value_outputs(head) if model.outputs else ())
    if head.binary and (model.record.event_rate is None or data.spec.class_shares):
        known = population(data.rows, data.spec)
        rate = np.average(known.y, weights=known.weight)
        model = model.recording(event_rate=float(f"{rate:.4g}"))
    return model.reading(model.histories).recording(
        rows=round(tables.evidence or model.record.rows, 3), baseline=baseline
    )


def with_marginal_applicants(head: Head, data: Data) -> Head:
    """With those just above any cut-off, from whom reasons are measured."""
    if head.cutoff is None or len(data.rows) < _LEAST_APPLICANTS:
        return with_marginal(head)
    few = Sample(head, applicants(few_of(data.rows), data.spec), train=True)
    return with_marginal(head, few.contributions[:, 0], few.rows.weight, few.rows.offset)


def named(head: Head) -> Head:
    """A column's table takes the column's name, and any other its formula, numbered where those repeat."""
    taken, variables = {variable.name.casefold() for variable in head.variables}, []
    for variable in head.variables:
        column, formula, name, copies = variable.inputs[0], variable.title, variable.name, 1
        if not name:
            short = formula if len(formula) <= _LONGEST_NAME else f"{formula[:50].rstrip()} ..."
            name = text = column if formula == Source((), column).text() else short
            while name.casefold() in taken:
                copies += 1
                name = f"{text} #{copies}"
            taken.add(name.casefold())
        variables.append(replace(variable, name=name))
    return replace(head, variables=tuple(variables))


def with_variables(head: Head, variables: Sequence[Variable]) -> Head:
    return replace(head, variables=tuple(variables))


def by_importance(head: Head) -> Head:
    return with_variables(head, sorted(head.variables, key=lambda variable: -variable.importance))


def rewritten_head(head: Head, changes: dict[Any, dict[str, Any]]) -> Head:
    cells = rewritten([variable.cells for variable in head.variables], changes)
    return with_variables(head, [replace(variable, cells=cells[variable.cells]) for variable in head.variables])


def _objective(head: Head, rows: Rows, source: RowSource) -> Objective:
    objective = Objective.on(rows, family_of(head))
    return objective.under(*source.run([objective.weigh])) if objective.class_weights else objective


def _relearned(head: Head, objective: Objective, data: Data, source: RowSource, rescale: bool) -> dict[Any, Any]:
    """Each lookup, map, set of words and sub-score as these rows teach it. With `rescale`, counts keep their scale."""
    tables = [variable.cells for variable in head.variables]
    listed: dict[Cells, Cells] = {node: node for node in walk(tables) if isinstance(node, Levels | Cross)}
    relearn = Relearner(data.rows, source, data.spec.max_levels, recut=False, relist=False, wider=listed)
    relearn(tables)
    lookups: dict[Formula, Formula] = {}
    for old, new in relearn.new.items():
        if isinstance(old, Lookup) and isinstance(new, Lookup) and new.held_out is not None:
            scale = np.nansum(old.values) / (np.nansum(new.values) or 1) if rescale and old.kind == "count" else 1
            lookups[old] = replace(new, values=new.values * scale, held_out=new.held_out * scale)
    return lookups | resmoothed(head, objective, data.rows, source, data.spec.monotone)


def _smooth_tables(head: Head, objective: Objective, data: Data, source: RowSource) -> tuple[Head, Objective, float]:
    """From the rows alone, with their weight. The head's own tables are only where the fit starts."""
    terms = [term_of(variable, objective.scale) for variable in head.variables]
    model = Additive(source, objective, terms, (head.intercept - objective.centre) / objective.scale)
    for count in _PASSES:
        model.measure()
        if not head.classes:
            model.redisperse()
            model.measure()
        model.tune()
        if data.spec.form == "cascade" and count == _PASSES[-1]:
            pipeline.fit_in_rounds(model)
        else:
            model.converge(count)
    fitted = {term.cells: (term, totals) for term, totals in zip(model.terms, model.totals, strict=True)}
    variables = [
        with_values(replace(v, shares=np.zeros(0)), *fitted[term.cells])
        for v, term in zip(head.variables, terms, strict=True)
    ]
    variables, intercept = centred(variables, model.intercept, model.objective, source)
    head = replace(head, intercept=intercept, variables=tuple(variables))
    if any(variable.origin is not None for variable in variables):
        # A curve is read back from finer steps, which moves the mean prediction a little.
        ((G, H),) = source.run([partial(_overall_sums, head, model.objective)])
        head = replace(head, intercept=intercept + (G / (H + 1e-9)).clip(-1, 1) * model.objective.scale)
    return head, model.objective, model.weight


def _overall_sums(head: Head, objective: Objective, shard: Rows) -> np.ndarray:
    margins = (margins_of(head, shard, shard.evaluator()) - objective.centre) / objective.scale
    return np.asarray(objective.derivatives(shard, margins)[:2].sum(axis=2))
