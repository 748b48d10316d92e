"""A cut-off, as the margin that a model keeps and as the score that people see."""

import math
from numbers import Real
from typing import Any

from strongvar.errors import InputError
from strongvar.model.head import Head
from strongvar.table.text import brief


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
