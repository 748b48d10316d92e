"""New tables for a model's formulas and bins: from some rows alone, or from the old tables and further rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from strongvar.fitting.base_rate import at_base_rate
from strongvar.fitting.baseline import margins_of, trained_rows, with_baseline
from strongvar.fitting.by_hand import by_hand, constraints_of
from strongvar.fitting.coverage import covered
from strongvar.fitting.errors import with_errors
from strongvar.fitting.new_levels import Room, with_new_levels
from strongvar.fitting.pipeline import fit_in_rounds, one_blas_thread
from strongvar.fitting.relearning import Relearner
from strongvar.fitting.resmoothing import resmoothed
from strongvar.fitting.updating import Update
from strongvar.formula import Cells, Cross, Formula, Levels, Lookup, rewritten, walk
from strongvar.gam.additive import Additive
from strongvar.gam.centring import centred
from strongvar.gam.families import family_of
from strongvar.gam.objective import Objective
from strongvar.gam.reopening import keep_pure, term_of, with_values
from strongvar.model import Head, Model, dumps, loads
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# Passes to converge, each time after the smoothing was tuned anew.
_PASSES = (5, 8, 20)


@dataclass(frozen=True, eq=False)
class Refit:
    """`rows` are all of the source's, or a sample. With `alone`, they are known to include all that the model learned
    from, so its old tables have nothing to add. `class_shares` are the population's, where a base rate is given.
    """

    rows: Rows
    source: RowSource
    room: Room
    class_shares: np.ndarray | None
    alone: bool

    def listed(self, model: Model) -> Head:
        """The model's head with these rows' levels, and its record of what is unseen brought up to date."""
        head = loads(dumps(model)).head  # Without the out-of-fold values, which are for the rows of the fit.
        assert head is not None
        return covered(
            with_new_levels(head, self.rows, self.source, self.room), self.rows, self.source, self.room, True
        )

    def objective(self, head: Head) -> Objective:
        objective = Objective.on(self.rows, family_of(head))
        return objective.under(*self.source.run([objective.weigh])) if objective.class_weights else objective

    def finished(self, model: Model, head: Head, weight: float, update: Update | None = None) -> Model:
        """The model under this head, after rows of this weight. A few rows do not replace what describes training."""
        assert model.head is not None
        head = by_hand(head, constraints_of(model))
        about = {
            name: fact for name, fact in model.about.items() if name not in ("fingerprints", "review", "before_refit")
        }
        about["rows"] = round(weight if update is None else max(weight, trained_rows(model)), 3)
        if update is None or update.renewed or "baseline" not in about:
            renewed = with_errors(replace(model, head=head, about=about), self.rows)
            return with_baseline(renewed, self.rows, self.class_shares)
        sizes = {variable.name: variable.cells.size for variable in head.variables}
        baseline = {name: fact for name, fact in about["baseline"].items() if name != "metrics"}
        for side in {"new", "seen"} & baseline.keys():
            kept = {name: shares for name, shares in baseline[side]["variables"].items() if len(shares) == sizes[name]}
            baseline[side] = baseline[side] | {"variables": kept}
        head = replace(
            head, novelty={name: model.head.novelty.get(name, share) for name, share in head.novelty.items()}
        )
        return replace(model, head=head, about=about | {"baseline": baseline})


def refit(model: Model, job: Refit) -> Model:
    """Formulas and bins stay. New levels get cells, and encodings, maps and words are learned out-of-fold."""
    old = job.listed(model)
    with one_blas_thread():
        lookups: dict[Any, Any] = _relearned(old, job) | resmoothed(old, job.objective(old), job.rows, job.source)
    changes = {node: {"values": new.values, "held_out": new.held_out} for node, new in lookups.items()}
    cells = rewritten([variable.cells for variable in old.variables], changes)
    new = replace(old, variables=tuple(replace(v, cells=cells[v.cells], shares=np.zeros(0)) for v in old.variables))
    with one_blas_thread():
        new, fitted = fit_tables(new, job, model.about.get("form") == "cascade")
        if job.alone:
            return job.finished(model, at_base_rate(new, job.class_shares, job.source), fitted.weight)
        share = fitted.weight / (fitted.weight + trained_rows(model))
        update = Update.towards(old, new, lookups, share, fitted.objective, job.source, job.class_shares)
    head = update.head()
    if update.renewed:
        variables, intercept = centred(head.variables, head.intercept, Objective(fitted.objective.family), job.source)
        head = replace(head, intercept=intercept, variables=tuple(variables))
    return job.finished(model, head, fitted.weight, update)


def _relearned(head: Head, job: Refit) -> dict[Lookup, Lookup]:
    """Each lookup as these rows alone teach it. Unless they are all there is, counts are on the scale of the old."""
    tables = [variable.cells for variable in head.variables]
    listed: dict[Cells, Cells] = {node: node for node in walk(tables) if isinstance(node, Levels | Cross)}
    relearn = Relearner(job.rows, job.source, job.room.levels, recut=False, relist=False, wider=listed)
    relearn(tables)
    pairs: dict[Formula, Formula] = relearn.new
    lookups = {old: new for old, new in pairs.items() if isinstance(old, Lookup) and isinstance(new, Lookup)}
    lookups = {old: new for old, new in lookups.items() if new.held_out is not None}
    for old, new in lookups.items():
        if old.kind == "count" and not job.alone and new.held_out is not None and (total := np.nansum(new.values)):
            scale = np.nansum(old.values) / total
            lookups[old] = replace(new, values=new.values * scale, held_out=new.held_out * scale)
    return lookups


def fit_tables(head: Head, job: Refit, cascade: bool) -> tuple[Head, Additive]:
    """Tables for any given variables, from the rows alone. The head's own are only where the fit starts."""
    objective = job.objective(head)
    terms = [term_of(variable, objective.scale) for variable in head.variables]
    model = Additive(job.source, objective, terms, (head.intercept - objective.centre) / objective.scale)
    for count in _PASSES:
        model.measure()
        if not head.classes:
            model.redisperse()
            model.measure()
        model.tune()
        model.terms = [
            keep_pure(term, totals, job.rows) for term, totals in zip(model.terms, model.totals, strict=True)
        ]
        if cascade and count == _PASSES[-1]:
            fit_in_rounds(model)
        else:
            model.converge(count)
    fitted = {term.cells: (term, totals) for term, totals in zip(model.terms, model.totals, strict=True)}
    variables = [with_values(v, *fitted[term.cells]) for v, term in zip(head.variables, terms, strict=True)]
    variables, intercept = centred(variables, model.intercept, model.objective, job.source)
    head = replace(head, intercept=intercept, variables=tuple(variables))
    if any(variable.origin is not None for variable in variables):
        # A curve is read back from finer steps, which moves the mean prediction a little.
        ((G, H),) = job.source.run([partial(_overall_sums, head, model.objective)])
        head = replace(head, intercept=intercept + (G / (H + 1e-9)).clip(-1, 1) * model.objective.scale)
    return head, model


def _overall_sums(head: Head, objective: Objective, shard: Rows) -> np.ndarray:
    margins = (margins_of(head, shard, shard.evaluator()) - objective.centre) / objective.scale
    return np.asarray(objective.derivatives(shard, margins)[:2].sum(axis=2))
