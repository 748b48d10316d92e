"""The sums over rows that fit linear models. Coefficients have a row per margin, and the intercept last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from strongvar.gam.families import Family
from strongvar.selection.design import Matrix
from strongvar.table import Table
from strongvar.training.rows import Rows
from strongvar.training.splits import Splits

# Rows per block: small enough that a block's margins for all models stay in the processor's cache.
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Standardised:
    """The matrix with a row per feature, centred and scaled, and then a row of ones."""

    matrix: Matrix
    scale: np.ndarray
    splits: Splits

    def read(self, table: Table) -> np.ndarray:
        features = np.ones((len(self.scale) + 1, table.rows))
        np.subtract(self.matrix.read(table).T, self.matrix.typical[:, None], out=features[:-1])
        features[:-1] /= self.scale[:, None]
        return features

    def blocks(self, shard: Rows) -> list[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Rows of one part at a time: the part, their features, targets and weights."""
        if self not in shard.cache:
            parts, features = self.splits.parts(shard), self.read(shard.table)
            order = np.argsort(parts, kind="stable")
            runs = np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)
            blocks = [run[start : start + _BLOCK] for run in runs for start in range(0, len(run), _BLOCK)]
            shard.cache[self] = [
                (parts[at[0]], features.take(at, axis=1), shard.y[at], shard.weight[at]) for at in blocks
            ]
        return shard.cache[self]


@dataclass(frozen=True, eq=False)
class Derivatives:
    """A request for each model's loss and gradient on its fold's training rows, and the Hessians of the `curved` ones.

    `balance[fold, class]` multiplies the weights.
    """

    features: Standardised
    family: Family
    balance: np.ndarray | None
    folds: np.ndarray
    coefficients: np.ndarray
    curved: list[int]

    def __call__(self, shard: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        models, margins, width = self.coefficients.shape
        losses, gradients = np.zeros(models), np.zeros_like(self.coefficients)
        hessians = np.zeros((len(self.curved), margins, width, margins, width))
        for part, features, y, weight in self.features.blocks(shard):
            train = np.flatnonzero(self.features.splits.training[self.folds, part])
            if not len(train):
                continue
            weights = weight * (1.0 if self.balance is None else self.balance[self.folds[train]][:, y.astype(np.intp)])
            weights = np.broadcast_to(weights, (len(train), len(y)))
            # All models' rows side by side, as if they were the rows of one.
            stacked = (self.coefficients[train].transpose(1, 0, 2).reshape(-1, width) @ features).reshape(margins, -1)
            targets = np.tile(y, len(train))
            residual, curvature = (
                x.reshape(margins, len(train), -1) for x in self.family.derivatives(targets, stacked)
            )
            losses[train] += np.vecdot(self.family.values(targets, stacked).reshape(weights.shape), weights)
            grads = (residual * weights).reshape(-1, len(y)) @ features.T
            gradients[train] -= grads.reshape(margins, -1, width).transpose(1, 0, 2)
            for hessian, model in zip(hessians, self.curved, strict=True):
                for at in np.flatnonzero(train == model):
                    _add_hessian(hessian, features, y, weights[at], residual[:, at], curvature[:, at])
        return losses, gradients, hessians.reshape(-1, margins * width, margins * width)


def _add_hessian(
    hessian: np.ndarray,
    features: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> None:
    if len(residual) == 1:
        scaled = features * np.sqrt(weight * curvature[0])
        hessian[0, :, 0] += scaled @ scaled.T
        return
    probabilities = np.maximum((y == np.arange(len(residual))[:, None]) - residual, 0)
    for k, own in enumerate(probabilities):
        scaled = features * np.sqrt(weight * own)
        hessian[k, :, k] += scaled @ scaled.T
    coupled = (features * (probabilities * np.sqrt(weight))[:, None]).reshape(-1, len(y))
    hessian -= (coupled @ coupled.T).reshape(hessian.shape)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """`coefficients[fold, model]` are one model's."""

    features: Standardised
    coefficients: np.ndarray

    def __call__(self, held: Rows, fold: int, models: Sequence[int]) -> Iterator[np.ndarray]:
        chosen = self.coefficients[fold, list(models)]
        margins = chosen.reshape(-1, chosen.shape[2]) @ self.features.read(held.table)
        return iter(margins.reshape(*chosen.shape[:2], -1))
