"""How the variables' contributions bear on one another, and whether each is needed beside the rest."""

from dataclasses import replace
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


def losses_without(sample: Sample) -> list[float]:
    """How far the loss rises, as a share of it, where a variable is left out and the others' tables are rescaled.

    So two variables that cancel each other get only what each adds to the other. One Newton step does the rescaling.
    Both losses are at the level of the rows, so neither class weights nor a long-run rate counts as a variable's work.
    """
    scored, count = at_own_level(sample.scored), len(sample.head.variables)
    if not count or not scored.loss > 0:
        return [0.0] * count
    design, units = _design(sample)
    hessian = reweighting_sums(scored, design, np.zeros(len(design)))[2]
    inverse = np.linalg.inv(hessian + np.diag(1e-9 * hessian.diagonal() + 1e-12))

    def rise(at: int) -> float:
        # The step may overshoot where an effect is strong, and leaving the others as they are then does better.
        steps = inverse[at] / inverse[at, at], np.eye(len(design))[at]
        both = (replace(scored, margins=scored.margins - np.tensordot(units[at] * x, design, 1)) for x in steps)
        return max(min(at_own_level(without).loss for without in both) / scored.loss - 1, 0.0)

    return [rise(at) for at in range(count)]


def at_own_level(scored: Scored) -> Scored:
    """With the intercepts that give each class its share of these rows. A number, or one class alone, has no shares."""
    if not scored.head.classes or not np.ptp(scored.y):
        return scored
    start = family_of(scored.head).start(scored.y, scored.weight) - np.average(scored.margins, 1, scored.weight)
    near, design = replace(scored, margins=scored.margins + start[:, None]), intercepts(scored)
    ridge = np.full(len(design), 1e-10 * scored.weight.sum())  # A class may have no rows.
    change, _ = minimise(partial(reweighting_sums, near, design), np.zeros(len(design)), ridge)
    return replace(near, margins=near.margins + np.tensordot(change, design, 1))


def intercepts(scored: Scored) -> np.ndarray:
    """As rows of a design. Of several classes, the last is what the others are measured from."""
    count, rows = scored.margins.shape
    own = np.eye(max(count - 1, 1), count)
    return np.broadcast_to(own[:, :, None], (*own.shape, rows))


def _design(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The contributions and the intercepts, each over its largest size, and those sizes."""
    design = np.concatenate([sample.contributions, intercepts(sample.scored)])
    sizes = np.abs(design).max(axis=(1, 2))
    units = np.where(sizes > 0, sizes, 1)
    return design / units[:, None, None], units


def significance(sample: Sample) -> list[dict[str, Any] | None]:
    """Regresses the target on the contributions: each one's coefficient, robust standard error and Wald p-value."""
    scored, rows, count = at_own_level(sample.scored), sample.rows, len(sample.head.variables)
    informative = scored.counts.sum()
    if sample.head.classes:
        informative -= np.bincount(rows.y.astype(np.intp), scored.counts).max()
    if informative < _LEAST_FOR_EACH * (count + 1):
        return [None] * count
    design, units = _design(sample)
    ridge = np.full(len(design), 1e-10 * rows.weight.sum())  # Contributions may be collinear, or constant.
    change, hessian = minimise(partial(reweighting_sums, scored, design), np.zeros(len(design)), ridge)
    margins = scored.margins + np.tensordot(change, design, 1)
    errors = rows.exposed(family_of(sample.head).derivatives(scored.y, margins)[0])
    grads = rows.independent(np.einsum("vkn,kn->vn", design, errors))
    errors = np.linalg.norm(np.linalg.solve(hessian, grads), axis=1) / units
    return [
        {"coefficient": float(b), "error": float(error), "p": float(2 * ndtr(-abs(b) / error))} if error > 0 else None
        for b, error in zip(1 + change / units, errors * design.any(axis=(1, 2)), strict=True)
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
