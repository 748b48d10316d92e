"""Significance tests of coefficients as a screener."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar.parameters.kinds import Part, documented, number, switch, whole
from strongvar.screeners.regression import Regression, screen
from strongvar.search.state import Candidate, State

# One regression takes at most this many candidates, and one per so many rows.
_MOST_FITTED = 200
_ROWS_EACH = 20


@documented
@dataclass(frozen=True)
class Significance(Part):
    """Fits all candidates together, and drops the least significant one by one.

    Of more candidates than one regression can bear, it starts from the strongest on their own.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Significance(alpha=0.01))]).fit(X, y)
    """

    alpha: float = 0.05
    most: int = 10
    adjust: bool = True

    _parameters: ClassVar = {
        "alpha": number("The level that every Wald p-value must be under.", 1e-100, 1),
        "most": whole("The most new picks a round.", 1),
        "adjust": switch("Whether levels are divided by the number of candidates (Bonferroni)."),
    }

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
