"""How the variables' contributions bear on one another, and whether each is needed beside the rest."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from strongvar.fitting.samples import Sample
from strongvar.gam.families import family_of
from strongvar.gam.linear import Newton, minimise, newton_sums
from strongvar.gam.metrics import Scored

# With fewer rows, or rows of the rarer class, for each coefficient than this, a Wald test says nothing.
_LEAST_FOR_EACH = 2


def correlations(sample: Sample) -> tuple[np.ndarray, list[float | None]]:
    """The contributions' correlations, and their variance inflation factors: None where one is constant."""
    weight, parts = sample.rows.weight / sample.rows.weight.sum(), sample.contributions
    centred = ((parts - (parts @ weight)[:, :, None]) * np.sqrt(weight)).reshape(len(parts), -1)
    sizes = np.linalg.norm(centred, axis=1)
    varies = sizes > 1e-9 * sizes.max()
    scaled = centred / np.where(varies, sizes, np.inf)[:, None]
    matrix = scaled @ scaled.T
    np.fill_diagonal(matrix, 1)
    inflation = np.linalg.inv(matrix + 1e-9 * np.eye(len(matrix))).diagonal()
    return matrix, [float(factor) if known else None for factor, known in zip(inflation, varies, strict=True)]


def significance(sample: Sample) -> list[dict[str, Any] | None]:
    """Regresses the target on the contributions: each one's coefficient, robust standard error and Wald p-value."""
    scored, rows, count = sample.scored, sample.rows, len(sample.head.variables)
    informative = scored.counts.sum()
    if sample.head.classes:
        informative -= np.bincount(rows.y.astype(np.intp), scored.counts).max()
    if informative < _LEAST_FOR_EACH * (count + 1):
        return [None] * count
    design = sample.contributions
    if len(scored.margins) == 1:
        design = np.concatenate([design, np.ones((1, 1, len(rows)))])
    sizes = np.abs(design).max(axis=(1, 2))
    units = np.where(sizes > 0, sizes, 1)
    design = design / units[:, None, None]
    ridge = np.full(len(design), 1e-10 * rows.weight.sum())  # Contributions may be collinear, or constant.
    change, hessian = minimise(partial(reweighting_sums, scored, design), np.zeros(len(design)), ridge)
    margins = scored.margins + np.tensordot(change, design, 1)
    errors = rows.exposed(family_of(sample.head).derivatives(scored.y, margins)[0])
    grads = rows.independent(np.einsum("vkn,kn->vn", design, errors))
    errors = np.linalg.norm(np.linalg.solve(hessian, grads), axis=1) / units
    return [
        {"coefficient": float(b), "error": float(error), "p": float(2 * ndtr(-abs(b) / error))} if error > 0 else None
        for b, error in zip(1 + change / units, errors * (sizes > 0), strict=True)
    ][:count]


def reweighting_sums(scored: Scored, design: np.ndarray, change: np.ndarray) -> Newton:
    """With the coefficients moved by `change`. `design` has each one's contribution to each margin."""
    weight, family = scored.weight, family_of(scored.head)
    if not scored.head.multiclass:
        return newton_sums(family, design[:, 0], scored.y, weight, change, scored.margins[0])
    margins = scored.margins + np.tensordot(change, design, 1)
    expected, flat = scored.head.expected(margins), design.reshape(len(design), -1)
    mean = np.einsum("vkn,kn->vn", design, expected)
    hessian = (flat * (expected * weight).ravel()) @ flat.T - (mean * weight) @ mean.T
    loss = float(family.values(scored.y, margins) @ weight)
    return loss, flat @ ((scored.observed - expected) * weight).ravel(), hessian
