"""A card that has moved towards further rows. Its variables, their bins and shapes, and its scale stay."""

from dataclasses import replace

import numpy as np

from strongvar.fitting.updating import Update
from strongvar.model import Head, Scale, Variable
from strongvar.scorecard.card import stats_of, with_stats
from strongvar.scorecard.woe import in_order


def blended(update: Update, scale: Scale) -> Head:
    head = update.head()
    variables = [_blended(variable, update, at) for at, variable in enumerate(head.variables)]
    # Each table is centred anew, and the base points take up the difference.
    moved = sum(v.values[0] @ v.shares for v in head.variables)
    sizes = np.array([np.abs(scale.cell_points(v.values[0])) @ v.shares for v in variables])
    variables = [
        replace(v, importance=float(size / (sizes.sum() or 1))) for v, size in zip(variables, sizes, strict=True)
    ]
    return replace(head, intercept=head.intercept + moved, variables=tuple(variables)).in_points(scale)


def _blended(variable: Variable, update: Update, at: int) -> Variable:
    """WOE, event rates and the coefficient move by the variable's weight, and its table follows from them."""
    before, after = update.old.variables[at], update.new.variables[at]
    old, new, weight, shares = stats_of(before), stats_of(after), float(update.weights[at]), variable.shares
    woe = in_order(update.mixed(at, np.array(old.woe), np.array(new.woe), weight), shares, old.rises)
    rates = np.where(after.shares > 0, new.event_rate, old.event_rate)
    rates = update.mixed(at, np.array(old.event_rate), rates, weight, level=False)
    coefficient = old.coefficient + weight * (new.coefficient - old.coefficient)
    known = (shares > 0) | np.isin(np.arange(len(woe)), old.rises)
    centred = np.where(known, woe - woe @ shares, 0)
    # WOE is measured from the overall odds, which new levels and new shares move.
    level = (1 - weight) * (before.shares @ old.woe) + weight * (after.shares @ new.woe)
    return replace(
        with_stats(variable, coefficient, (centred + level) * known, rates), values=coefficient * centred[None]
    )
