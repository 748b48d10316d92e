"""How the variables' contributions bear on one another, and whether each is needed beside the rest."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from strongvar.fitting.baseline import expectations
from strongvar.report.samples import Sample

_NEWTON_STEPS = 12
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


def design_effect(sample: Sample) -> float:
    """How much more a sum of the errors varies than it would if no rows shared a group."""
    rows = sample.rows
    if not rows.grouped:
        return 1.0
    errors = (sample.scored.observed - sample.scored.expected) * rows.weight
    groups = rows.group_id
    apart = (errors**2 / (rows.weight if rows.counted else 1)).sum()
    return max(float(sum((np.bincount(groups, row) ** 2).sum() for row in errors) / (apart or 1)), 1.0)


def significance(sample: Sample) -> list[dict[str, Any] | None]:
    """Regresses the target on the contributions: each one's coefficient, robust standard error and Wald p-value."""
    scored, rows, count = sample.scored, sample.rows, len(sample.head.variables)
    regression = sample.head.link == "identity"
    informative = scored.counts.sum()
    if not regression:
        informative -= np.bincount(rows.y.astype(np.intp), scored.counts).max()
    if informative < _LEAST_FOR_EACH * (count + 1):
        return [None] * count
    design = sample.contributions
    if len(scored.margins) == 1:
        design = np.concatenate([design, np.ones((1, 1, len(rows)))])
    sizes = np.abs(design).max(axis=(1, 2))
    units = np.where(sizes > 0, sizes, 1)
    design, change = design / units[:, None, None], np.zeros(len(design))
    for _ in range(_NEWTON_STEPS):
        grads, hessian = _derivatives(sample, design, change)
        inverse = np.linalg.pinv(hessian, hermitian=True)
        step = inverse @ (grads @ rows.weight)
        change += step if regression else step / max(1, np.abs(step).max())
        if np.abs(step / units).max() < 1e-4:
            break
    grads *= np.sqrt(rows.weight) if rows.counted and not rows.grouped else rows.weight
    if rows.grouped:
        groups = rows.group_id
        grads = np.array([np.bincount(groups, grad) for grad in grads])
    errors = np.linalg.norm(inverse @ grads, axis=1) / units
    return [
        {"coefficient": float(b), "error": float(error), "p": float(2 * ndtr(-abs(b) / error))} if error > 0 else None
        for b, error in zip(1 + change / units, errors * (sizes > 0), strict=True)
    ][:count]


def _derivatives(sample: Sample, design: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unweighted gradient for each coefficient, and the Hessian, with the coefficients moved by `change`."""
    scored, weight = sample.scored, sample.rows.weight
    expected = expectations(sample.head, scored.margins + np.tensordot(change, design, 1))
    grads = np.einsum("vkn,kn->vn", design, scored.observed - expected)
    flat = design.reshape(len(design), -1)
    if sample.head.link == "identity":
        return grads, (flat * weight) @ flat.T
    mean = np.einsum("vkn,kn->vn", design, expected)
    return grads, (flat * (expected * weight).ravel()) @ flat.T - (mean * weight) @ mean.T
