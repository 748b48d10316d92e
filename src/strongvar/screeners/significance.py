"""Significance tests of coefficients as a screener."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from strongvar.screeners.regression import Regression, screen
from strongvar.search.parts import check_number
from strongvar.search.state import Candidate, State

# One regression takes at most this many candidates, and one per so many rows.
_MOST_FITTED = 200
_ROWS_EACH = 20


@dataclass(frozen=True)
class Significance:
    """Fits all candidates together, and drops the least significant until every Wald p-value is under `alpha` and at
    most `most` are new. Of more candidates than one regression can bear, it starts from the strongest on their own.

    With `adjust`, `alpha` is divided by the number of candidates (Bonferroni).
    """

    alpha: float = 0.05
    most: int = 10
    adjust: bool = True

    def __post_init__(self) -> None:
        check_number(self, "alpha", 1e-100, 1)
        check_number(self, "most", 1, whole=True)

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        return screen(candidates, state, self._select, self.most)

    def _select(self, regression: Regression) -> dict[int, float]:
        rivals = range(regression.rivals)
        strength = regression.useful(regression.grads(regression.fit(rivals).residual))[len(rivals) :]
        room = max(min(_MOST_FITTED, int(regression.weight.sum()) // _ROWS_EACH), self.most)
        strongest = np.argsort(-strength, kind="stable")[:room] + len(rivals)
        critical = regression.critical(self.alpha, self.adjust)
        fit = regression.eliminate(regression.fit([*rivals, *strongest.tolist()]), critical, self.most)
        return dict(zip(fit.active, fit.coefficients[1:].tolist(), strict=True))
