"""Forward-backward stepwise regression as a screener."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar.parameters.kinds import Part, documented, number, switch, whole
from strongvar.screeners.regression import Fit, Regression, screen
from strongvar.search.state import Candidate, State


@documented
@dataclass(frozen=True)
class Stepwise(Part):
    """Adds the candidate with the best score test, and after each drops those that fail their Wald test.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Stepwise(enter=0.01))]).fit(X, y)
    """

    enter: float = 0.05
    stay: float = 0.1
    most: int = 10
    adjust: bool = True

    _parameters: ClassVar = {
        "enter": number("The p-value that a newcomer must be under.", 1e-100, 1),
        "stay": number("The p-value above which a pick is dropped. It is no less than `enter`.", 1e-100, 1),
        "most": whole("The most new picks a round.", 1),
        "adjust": switch("Whether levels are divided by the number of candidates (Bonferroni)."),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        number("", self.enter, 1).check("Stepwise's stay", self.stay)

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        return screen(candidates, state, self._select, self.most)

    def _select(self, regression: Regression) -> dict[int, float]:
        enter, stay = (regression.critical(level, self.adjust) for level in (self.enter, self.stay))
        fit = regression.eliminate(regression.fit(range(regression.rivals)), stay, self.most)
        # The two tests can disagree, so a step that was tried is not tried again.
        tried: dict[frozenset[int], list[int]] = {}
        while regression.newcomers(fit.active) < self.most:
            z, barred = _score_tests(regression, fit), tried.setdefault(frozenset(fit.active), list(fit.active))
            z[barred] = -np.inf
            if z[best := int(z.argmax())] < enter:
                break
            barred.append(best)
            fit = regression.eliminate(regression.fit([*fit.active, best]), stay, self.most)
        return dict(zip(fit.active, fit.coefficients[1:].tolist(), strict=True))


def _score_tests(regression: Regression, fit: Fit) -> np.ndarray:
    """Each candidate's z, were it to join the fit; negative where the fit already spans it."""
    design, curvature = regression.design(fit.active), fit.curvature.astype(np.float32)
    own = np.einsum("cr,cr,r->c", regression.X, regression.X, curvature)
    shared = regression.X @ (design.astype(np.float32) * curvature).T
    new = own - ((shared @ fit.inverse) * shared).sum(axis=1)
    # The ridge leaves the fitted candidates a small gradient, which a near-copy of one must not inherit.
    grads = regression.useful(regression.grads(fit.residual) - shared @ (fit.inverse @ (design @ fit.residual)))
    return np.where(new > 1e-3 * own, grads / np.sqrt(np.maximum(new, 1e-300) * fit.dispersion), -np.inf)
