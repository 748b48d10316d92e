"""The correction for training rows whose classes were sampled at different rates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.model import Head
from strongvar.table.target import in_target_order
from strongvar.table.text import brief
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows


def class_shares(base_rate: Any, classes: tuple[Any, ...], event: int) -> tuple[float, ...]:
    """The population's share of each class, as `Target.values` numbers them."""
    if base_rate is None:
        return ()
    given = base_rate
    if len(classes) == 2 and isinstance(base_rate, Real):
        given = {classes[event]: base_rate, classes[1 - event]: 1 - float(base_rate)}
    order = in_target_order(classes, event)
    complete = isinstance(given, Mapping) and set(given) == set(order)
    shares = [given[label] for label in order] if complete else [0]
    if not all(isinstance(share, Real) and float(share) > 0 for share in shares) or abs(sum(shares) - 1) > 1e-6:
        wanted = "the event's share of the population, between 0 and 1"
        wanted = wanted if len(classes) == 2 else "a mapping from every class to its share, adding up to 1"
        raise InputError(f"base_rate must be {wanted}, not {brief(base_rate)}")
    return tuple(map(float, shares))


def _class_totals(classes: int, shard: Rows) -> np.ndarray:
    return np.bincount(shard.y.astype(np.intp), shard.weight, classes).astype(float)


def base_rate_shift(head: Head, shares: Sequence[float], source: RowSource) -> np.ndarray:
    """Sampling by class multiplies every row's odds by one factor, so only the intercept moves."""
    if not shares:
        return np.zeros(len(head.intercept))
    (sampled,) = source.run([partial(_class_totals, len(shares))])
    if not sampled.all():
        raise InputError("base_rate cannot be applied: a class has no rows")
    shift = np.log(np.divide(shares, sampled))
    return np.asarray(np.diff(shift) if head.binary else shift - shift.mean())


def at_base_rate(head: Head, shares: Sequence[float], source: RowSource) -> Head:
    return replace(head, intercept=head.intercept + base_rate_shift(head, shares, source))
