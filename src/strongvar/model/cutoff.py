"""A cut-off, as the margin that a model keeps and as the score that people see."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.model.alternatives import typical_values
from strongvar.model.head import Head
from strongvar.table.text import brief

# The share of all applicants who count as only just approved.
_MARGINAL_SHARE = 0.05
# The number of applicants that are made up where there are no rows.
_DRAWS = 20_000


def check_binary(head: Head, what: str) -> None:
    if not head.binary:
        raise InputError(f"{what} needs a binary model, whose event is the bad outcome")


def margin_at(head: Head, score: Any) -> float:
    """On a card it lies between two whole totals, so that no engine's rounding can move a row across it."""
    check_binary(head, "a cut-off")
    number = float(score) if isinstance(score, Real) and not isinstance(score, bool) else math.nan
    if not (scale := head.scale):
        if not 0 < number < 1:
            raise InputError(f"this model's cut-off is a probability between 0 and 1, not {brief(score)}")
        return math.log(number / (1 - number))
    if not abs(number) < 1e9 or 0 < number < 1:
        raise InputError(f"a scorecard's cut-off is the fewest points that are approved, not {brief(score)}")
    return (scale.offset + 0.5 - math.ceil(number)) / scale.factor


def score_at(head: Head, margin: float) -> float:
    if head.scale:
        return math.ceil(head.scale.offset - head.scale.factor * margin)
    return float(f"{(1 + math.tanh(margin / 2)) / 2:.12g}")


def with_marginal(
    head: Head,
    contributions: np.ndarray | None = None,
    weight: np.ndarray | None = None,
    offset: np.ndarray | None = None,
) -> Head:
    """The head with the mean contributions of the approved applicants nearest to its cut-off.

    `contributions` has a row per variable and a column per applicant. Without it, applicants are drawn from the
    variables' shares, as if those were independent. If nobody is approved, each variable's best value stands in.
    """
    if head.cutoff is None or not head.variables:
        return replace(head, marginal={})
    if contributions is None:
        draw = np.random.default_rng(0).choice
        contributions = np.array([draw(typical_values(v), _DRAWS, p=v.shares / v.shares.sum()) for v in head.variables])
    weight = np.ones(contributions.shape[1]) if weight is None else weight
    # Rounded, so that equal points tie whatever the order in which their parts were added.
    room = (head.cutoff - head.intercept[0] - contributions.sum(axis=0) - (0 if offset is None else offset)).round(11)
    means = np.array([v.learned_values.min() for v in head.variables])
    if (approved := (room >= 0) & (weight > 0)).any():
        share = min(_MARGINAL_SHARE * weight.sum() / weight[approved].sum(), 1)
        near = approved & (room <= np.quantile(room[approved], share, weights=weight[approved], method="inverted_cdf"))
        means = np.average(contributions[:, near], axis=1, weights=weight[near])
    return replace(head, marginal={v.name: float(mean) for v, mean in zip(head.variables, means, strict=True)})
