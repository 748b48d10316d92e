"""The fast path for linear models: one fit per fold, then a Newton step from its Hessian for each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from strongvar.selection.design import Matrix
from strongvar.selection.lofo.aggregator import Report
from strongvar.selection.lofo.descent import Effort, Solver, descend, together
from strongvar.selection.lofo.general import GeneralLearner
from strongvar.selection.lofo.linear_sums import Derivatives, LinearScorer, Standardised
from strongvar.selection.lofo.plan import Plan, Resources
from strongvar.selection.predictor import steps
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

_MOST_COEFFICIENTS = 2500
# One Newton step is trusted while it moves the log-odds by less than this, in root mean square.
_LONGEST_STEP = 0.25
_FIT, _REFIT = Effort(1e-9, 28, 7), Effort(1e-6, 24, 4)


@dataclass(frozen=True)
class LinearLearner:
    """The estimator's problem, solved exactly. `penalty` is the weight of half the squared coefficients."""

    estimator: Any
    penalty: float
    scaled: bool

    @classmethod
    def of(cls, estimator: Any) -> "LinearLearner | None":
        """For least squares, ridge, and logistic regression without an L1 penalty, perhaps after a StandardScaler."""
        *before, last = steps(estimator)
        if any(type(step) is not StandardScaler for step in before) or (penalty := _penalty(last)) is None:
            return None
        return cls(estimator, penalty, any(step.with_std for step in before))

    def reports(self, sample: Rows, source: RowSource, plan: Plan, resources: Resources) -> Iterator[Report]:
        matrix = Matrix.learn(sample, plan.columns)
        if plan.problem.family.margins * len(matrix.typical) > _MOST_COEFFICIENTS:
            return GeneralLearner(self.estimator).reports(sample, source, plan, resources)
        fits = _Fits(self, matrix, sample, source, plan)
        return plan.reports(LinearScorer(fits.features, fits.coefficients()), source)


def _penalty(model: Any) -> float | None:
    if type(model) not in (LogisticRegression, Ridge, LinearRegression) or not model.fit_intercept:
        return None
    if type(model) is not LogisticRegression:
        alpha = getattr(model, "alpha", 0.0)
        return float(alpha) if not model.positive and np.ndim(alpha) == 0 and alpha >= 0 else None
    kind = getattr(model, "penalty", "deprecated")
    ridge = kind in ("l2", None) or (kind == "deprecated" and not model.l1_ratio)
    # liblinear penalises the intercept too.
    if not ridge or model.solver == "liblinear" or not model.C > 0:
        return None
    return 0.0 if kind is None else 1 / model.C


class _Fits:
    """A model's coefficients are flat here: each margin's features and intercept in turn."""

    def __init__(self, learner: LinearLearner, matrix: Matrix, sample: Rows, source: RowSource, plan: Plan) -> None:
        self.source, self.plan, self.family = source, plan, plan.problem.family
        self.shape = self.family.margins, len(matrix.typical) + 1
        centred, parts = matrix.read(sample.table).T, plan.splits.parts(sample)
        centred -= matrix.typical[:, None]
        shares = plan.splits.training[:, parts] / np.maximum(plan.splits.training[:, parts].sum(axis=1)[:, None], 1)
        means = shares @ centred.T
        squares = np.square(centred, out=centred)
        scale = np.sqrt(squares.mean(axis=1))
        self.features = Standardised(matrix, np.where(scale > 0, scale, 1.0), plan.splits)
        variances = shares @ squares.T - means**2
        units = np.where(variances > 1e-12 * scale**2, variances, 1.0) if learner.scaled else np.ones_like(means)
        penalties = np.pad(learner.penalty * units / self.features.scale**2, ((0, 0), (0, 1)))
        self.penalties = np.tile(penalties, self.family.margins)
        labels = replace(sample, table=sample.table.select(plan.splits.columns))
        training = [plan.training_rows(labels, fold) for fold in range(len(plan.splits))]
        self.balance = _balance(steps(learner.estimator)[-1], training, plan)
        self.starts = np.zeros((len(training), *self.shape))
        for fold, rows in enumerate(training):
            factors = 1 if self.balance is None else self.balance[fold, rows.y.astype(np.intp)]
            self.starts[fold, :, -1] = self.family.start(rows.y, rows.weight * factors)
        self.spreads: dict[int, np.ndarray] = {}

    def coefficients(self) -> np.ndarray:
        """For each fold and model."""
        plan, folds = self.plan, range(len(self.starts))
        gone = [self._positions(absent) for absent in plan.absent]
        fits = [descend(start.ravel(), None, _FIT) for start in self.starts]
        whole = np.array(together(fits, lambda asked: self._answer(asked, [(fold, gone[0]) for fold in folds])))
        found = np.repeat(whole[:, None], len(gone), axis=1)
        if plan.fitted > 1:
            hessians = self._sums(np.array(folds), whole, list(folds))[2]
            inverses = [_inverse(hessian) for hessian in hessians]
            for fold, model in np.ndindex(len(folds), plan.fitted):
                found[fold, model] -= _release(inverses[fold], gone[model], whole[fold])
        for model, positions in enumerate(gone):
            found[:, model, positions] = 0
        if plan.fitted > 1 and plan.problem.classes:
            moves = found[:, : plan.fitted] - whole[:, None]
            lengths = np.array([np.vecdot(moves[fold] @ self.spreads[fold], moves[fold]) for fold in folds])
            far = np.argwhere(lengths > _LONGEST_STEP**2).tolist()
            fits = [descend(found[f, m].copy(), _solver(inverses[f], gone[m]), _REFIT) for f, m in far]
            refitted = together(fits, lambda asked: self._answer(asked, [(f, gone[m]) for f, m in far]))
            for (fold, model), coefficients in zip(far, refitted, strict=True):
                found[fold, model] = coefficients
        return found.reshape(*found.shape[:2], *self.shape)

    def _positions(self, absent: frozenset[str]) -> np.ndarray:
        margins, width = self.shape
        return (np.arange(margins)[:, None] * width + self.features.matrix.positions(absent)).ravel()

    def _sums(self, folds: np.ndarray, points: np.ndarray, curved: list[int]) -> tuple[np.ndarray, ...]:
        """Penalised losses, gradients and Hessians, from one pass."""
        request = Derivatives(self.features, self.family, self.balance, folds, points.reshape(-1, *self.shape), curved)
        ((losses, gradients, hessians),) = self.source.run([request])
        for hessian, fold in zip(hessians, folds[curved].tolist(), strict=True):
            # A fold's first Hessian weighs all rows alike, so it also tells how far a step moves their margins.
            self.spreads.setdefault(fold, hessian / hessian[-1, -1])
            hessian += np.diag(self.penalties[fold])
        forces = self.penalties[folds] * points
        return losses + np.vecdot(forces, points) / 2, gradients.reshape(points.shape) + forces, hessians

    def _answer(self, asked: dict[int, tuple[np.ndarray, bool]], models: list[tuple[int, np.ndarray]]) -> list[Any]:
        folds, gone = zip(*(models[fit] for fit in asked), strict=True)
        curved = [at for at, (_, wanted) in enumerate(asked.values()) if wanted]
        losses, gradients, hessians = self._sums(np.array(folds), np.array([p for p, _ in asked.values()]), curved)
        solvers = {at: _solver(_inverse(hessian), gone[at]) for at, hessian in zip(curved, hessians, strict=True)}
        return [(losses[at], gradients[at], solvers.get(at)) for at in range(len(asked))]


def _balance(model: Any, training: Sequence[Rows], plan: Plan) -> np.ndarray | None:
    """Each fold's class weights."""
    wanted, labels = getattr(model, "class_weight", None), plan.problem.labels.tolist()
    if wanted is None:
        return None
    if wanted != "balanced":
        return np.tile([float(wanted.get(label, 1.0)) for label in labels], (len(training), 1))
    masses = np.array([np.bincount(rows.y.astype(np.intp), rows.weight, len(labels)) for rows in training])
    return masses.mean(axis=1, keepdims=True) / np.where(masses > 0, masses, np.inf)


def _inverse(hessian: np.ndarray) -> np.ndarray:
    """With a trace of ridge, as one-hot columns and the classes' intercepts are collinear."""
    diagonal = np.diag(hessian)
    return np.linalg.inv(hessian + np.diag(1e-9 * diagonal + 1e-14 * diagonal.max() + 1e-100))


def _release(inverse: np.ndarray, gone: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The move of least cost, by the Hessian, that takes away the point's values at these positions."""
    return inverse[:, gone] @ np.linalg.solve(inverse[np.ix_(gone, gone)], point[gone])


def _solver(inverse: np.ndarray, gone: np.ndarray) -> Solver:
    """Applies the inverse of the Hessian without these rows and columns."""

    def solve(gradient: np.ndarray) -> np.ndarray:
        free = gradient.copy()
        free[gone] = 0
        step = inverse @ free
        step -= _release(inverse, gone, step)
        step[gone] = 0
        return step

    return solve
