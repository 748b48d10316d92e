"""New WOE, coefficients and points for a card. Its variables, their bins and shapes, and its scale stay."""

from dataclasses import replace

import numpy as np

from strongvar.fitting.baseline import trained_rows
from strongvar.fitting.pipeline import one_blas_thread
from strongvar.fitting.refitting import Refit
from strongvar.fitting.updating import Update
from strongvar.model import Model, Variable
from strongvar.scorecard.card import scale_of
from strongvar.scorecard.points import in_points
from strongvar.scorecard.woe import in_order


def refit(model: Model, job: Refit) -> Model:
    scale, old = scale_of(model), job.listed(model)
    with one_blas_thread():
        new, _, weight = in_points(old, scale, job.source, job.class_shares if job.alone else None)
        if job.alone:
            return job.finished(model, new, weight)
        share = weight / (weight + trained_rows(model))
        update = Update.towards(old, new, {}, share, job.objective(old), job.source, job.class_shares)
    head = update.head()
    variables = [_with_facts(variable, update, at) for at, variable in enumerate(head.variables)]
    # Each table is centred anew, and the base points take up the difference.
    moved = sum(v.values[0] @ v.shares for v in head.variables)
    sizes = np.array([np.abs(scale.cell_points(v.values[0])) @ v.shares for v in variables])
    variables = [
        replace(v, importance=float(size / (sizes.sum() or 1))) for v, size in zip(variables, sizes, strict=True)
    ]
    head = replace(head, intercept=head.intercept + moved, variables=tuple(variables))
    return job.finished(model, head.in_points(scale), weight, update)


def _with_facts(variable: Variable, update: Update, at: int) -> Variable:
    """WOE, event rates and the coefficient move by the variable's weight, and its table follows from them."""
    old, new, weight = variable.smoothing, update.new.variables[at].smoothing, float(update.weights[at])
    shares, rises = variable.shares, old["rises"]
    woe = in_order(update.mixed(at, np.array(old["woe"]), np.array(new["woe"]), weight), shares, rises)
    rates = np.where(update.new.variables[at].shares > 0, new["event_rate"], old["event_rate"])
    rates = update.mixed(at, np.array(old["event_rate"]), rates, weight, level=False)
    coefficient = old["coefficient"] + weight * (new["coefficient"] - old["coefficient"])
    known = (shares > 0) | np.isin(np.arange(len(woe)), rises)
    centred = np.where(known, woe - woe @ shares, 0)
    # WOE is measured from the overall odds, which new levels and new shares move.
    level = (1 - weight) * (np.array(old["woe"]) @ update.old.variables[at].shares)
    level += weight * (np.array(new["woe"]) @ update.new.variables[at].shares)
    facts = {"coefficient": coefficient, "woe": (centred + level) * known, "event_rate": rates}
    rounded = {name: np.round(fact, 9).tolist() for name, fact in facts.items()}
    return replace(variable, values=coefficient * centred[None], smoothing=old | rounded)
