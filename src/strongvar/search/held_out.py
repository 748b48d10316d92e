"""The rows that the search does not see, which say when to stop and which round to keep."""

import numpy as np

from strongvar import tuning
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table
from strongvar.search.state import State
from strongvar.training.rows import Rows

# The loop stops so many rounds after its best.
_PATIENCE = 2


class HeldOut:
    """Keeps each round's terms and losses. `rows` may be empty."""

    def __init__(self, rows: Rows, state: State) -> None:
        self.rows, self.state = rows, state
        # Under a delay, the search's latest outcomes are unknown to these rows too.
        self.evaluate = rows.evaluator(training=bool(rows.folds.delay))
        self.terms: list[list[Term]] = []
        self.intercepts: list[np.ndarray] = []
        self.losses: list[np.ndarray] = []

    def measure(self) -> float | None:
        """Record the model as it stands, and return its mean loss."""
        model = self.state.model
        self.terms.append([term.copy() for term in model.codes])
        self.intercepts.append(model.intercept)
        margins = model.objective.margins(self.rows, model.intercept)
        for term in model.codes if len(self.rows) else ():
            add_table(self.evaluate(term.cells).astype(np.uint8), term.values, margins)
        self.losses.append(model.objective.losses(self.rows, margins))
        return float(np.average(self.losses[-1], weights=self.rows.weight)) if len(self.rows) else None

    @property
    def chosen(self) -> int:
        """The last round that did not clearly lose to the best: it had evidence from more rows than these."""
        rounds = reversed(range(len(self.losses)))
        return next(number for number in rounds if self._lead(self._best, number) <= tuning.ROLLBACK_ERRORS)

    @property
    def stalled(self) -> bool:
        return len(self.rows) > 0 and len(self.losses) - 1 - self._best >= _PATIENCE

    @property
    def _best(self) -> int:
        return int(np.argmin([(losses * self.rows.weight).sum() for losses in self.losses]))

    def _lead(self, number: int, other: int) -> float:
        """By how many standard errors a round beats another."""
        gaps = self.losses[other] - self.losses[number]
        gaps = gaps / (np.abs(gaps).max(initial=0) or 1)
        return float(gaps @ self.rows.weight / (self.rows.sum_variance(gaps) ** 0.5 + 1e-300))
