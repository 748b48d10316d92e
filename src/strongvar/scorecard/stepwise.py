"""Choosing a card's variables, forwards and backwards, by what their held-out WOE adds to the others'."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from strongvar.gam.families import Logistic
from strongvar.gam.linear import newton_sums
from strongvar.scorecard.woe import regress
from strongvar.training.rows import Rows


@dataclass(frozen=True, eq=False)
class Choice:
    """`evidence` is each candidate's gain in log-likelihood beside the chosen ones, and `alone` that without them."""

    chosen: list[int]
    evidence: np.ndarray
    alone: np.ndarray
    costs: np.ndarray


def choose(woe: np.ndarray, costs: np.ndarray, gates: np.ndarray, rows: Rows, most: int) -> Choice:
    """`woe` has a row per candidate. One stays while its evidence exceeds its cost, which is -inf to force it in.

    Low costs suit a target that can be predicted at all, so none is added unless some evidence passes its `gates`.
    """
    model = _Regression(woe, rows)
    model.fit(np.flatnonzero(costs == -np.inf).tolist())
    alone, visited = model.evidence(costs), set[frozenset[int]]()
    evidence = alone
    predictable = (alone > gates).any()
    while predictable and frozenset(model.chosen) not in visited and len(visited) < 4 * most:
        visited.add(frozenset(model.chosen))
        surplus = evidence - costs
        surplus[model.chosen] = -np.inf
        if surplus.max() <= 0:
            break
        model.fit([*model.chosen, int(surplus.argmax())])
        while model.chosen:
            surplus = model.held() - costs[model.chosen]
            if surplus.min() > 0 and len(model.chosen) <= most:
                break
            model.fit(np.delete(model.chosen, surplus.argmin()).tolist())
        evidence = model.evidence(costs)
    return Choice(model.chosen, evidence, alone, costs)


class _Regression:
    def __init__(self, woe: np.ndarray, rows: Rows) -> None:
        self.woe, self.rows = woe, rows
        self.chosen: list[int] = []
        self.coefficients = Logistic().start(rows.y, rows.weight)
        # How much more each candidate's score varies than on independent rows of equal weight.
        self.inflation = np.ones(len(woe))

    def fit(self, chosen: list[int]) -> None:
        rows, known = self.rows, dict(zip(self.chosen, self.coefficients[1:], strict=True))
        start = np.array([self.coefficients[0], *(known.get(at, 0.0) for at in chosen)])
        self.chosen, self.design = chosen, np.vstack([np.ones(len(rows)), self.woe[chosen]])
        self.coefficients, hessian = regress(partial(newton_sums, Logistic(), self.design, rows.y, rows.weight), start)
        self.covariance = np.linalg.inv(hessian)

    def held(self) -> np.ndarray:
        """What the likelihood would lose without each chosen variable, by Wald's statistic."""
        return (self.coefficients**2 / np.diag(self.covariance))[1:] / 2 / self.inflation[self.chosen]

    def evidence(self, costs: np.ndarray) -> np.ndarray:
        """By the score statistic for the others, and 0 where the coefficient would be against the WOE."""
        rows, woe = self.rows, self.woe
        (residual,), (curvature,) = Logistic().derivatives(rows.y, (self.coefficients @ self.design)[None])
        curvature = curvature * rows.weight
        shared = woe @ (self.design * curvature).T.astype(np.float32)
        explained = shared @ self.covariance
        own = np.einsum("ij,ij,j->i", woe, woe, curvature.astype(np.float32)) - (explained * shared).sum(axis=1)
        own = own.clip(0) + 1.0
        gains = (woe @ (residual * rows.weight).astype(np.float32)).clip(0) ** 2 / own / 2
        if rows.grouped or not (rows.counted or rows.weight.min() == rows.weight.max()):
            for at in np.flatnonzero(gains > costs):
                if at not in self.chosen:
                    terms = (woe[at] - explained[at] @ self.design) * residual
                    self.inflation[at] = max(rows.sum_variance(terms) / own[at], 1.0)
        gains /= self.inflation
        gains[self.chosen] = self.held()
        return gains
