"""Whether the effects on a positive target add or multiply."""

from dataclasses import replace

import numpy as np

from strongvar import tuning
from strongvar.fitting.pipeline import one_blas_thread, search
from strongvar.gam.families import Family, Squared, Tweedie
from strongvar.search.settings import Settings
from strongvar.training.passes import RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# The links are compared on so many rows, and on no fewer than that.
_ROWS, _LEAST_ROWS = 3000, 500


def multiplies(training: Training, source: RowSource, settings: Settings, threads: Threads) -> bool:
    """Whether a short search leaves clearly less squared error under a log link than without one.

    A second round reaches ratios and products, which would otherwise pass for a reason to take logarithms.
    """
    rows, spec = training.rows, training.spec
    if len(rows) < _LEAST_ROWS or spec.roles.offset or spec.fence.moves_any or settings.stages:
        return False
    if rows.y.min() < 0 or rows.y.std() <= rows.y.mean() / 4:  # Over a narrow range, the two links are alike.
        return False

    def trial(family: Family, rounds: int) -> tuple[float, int]:
        short = replace(settings, max_rounds=min(settings.max_rounds, rounds), search_rows=_ROWS, requirement=None)
        state = search(rows, family, short, threads).state
        objective, own = state.model.objective, state.rows
        margin = state.model.margins[0] * objective.scale + objective.centre
        squares = (own.y - (np.exp(margin) if family.link == "log" else margin)) ** 2
        return float(squares @ own.exposed(own.weight)), len(state.selected)

    def wins(rounds: int) -> bool:
        """A single variable has nothing to multiply, and twice as many would only be patching a few."""
        (error, variables), (plain_error, plain_variables) = trial(Tweedie(1), rounds), trial(Squared(), rounds)
        return error < tuning.LOG_LINK_SHARE * plain_error and max(variables, 2) < 2 * plain_variables

    with one_blas_thread():
        better = wins(1) and wins(2)
    return better and not source.run([_negatives])[0]


def _negatives(shard: Rows) -> int:
    return int(np.count_nonzero(shard.y < 0))
