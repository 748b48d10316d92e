"""A regression's level and noise on its training rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from strongvar.fitting.baseline import margins_of
from strongvar.model import Head
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# A loading nearer to 1 than this is not worth a notice.
_LEAST_NOTICED = 0.01


def with_loading(head: Head, source: RowSource) -> tuple[Head, str | None]:
    """The head with its `dispersion` and, under a log link, with the source's own total. Then a notice, if any.

    The gamma and Tweedie losses balance relative errors, so they can miss the total of a long tail.
    """
    if head.classes:
        return head, None
    ((actual, predicted, spread, weight),) = source.run([partial(_sums, head)])
    loading = float(actual / predicted) if head.link == "log" and actual else 1.0
    dispersion = float(spread / weight / loading**head.loss.variance_power)
    head = replace(head, intercept=head.intercept + np.log(loading), dispersion=dispersion)
    notice = f"predictions added up to {1 / loading:.0%} of the target's total: a loading of {loading:.3f} restores it"
    return head, notice if abs(loading - 1) >= _LEAST_NOTICED else None


def _sums(head: Head, shard: Rows) -> np.ndarray:
    (mean,) = head.expected(margins_of(head, shard, shard.evaluator(training=False)))
    weight = shard.exposed(shard.weight)
    spreads = (shard.y - mean) ** 2 / head.loss.variance(mean).clip(1e-300)
    return np.array([(weight * shard.y).sum(), (weight * mean).sum(), (weight * spreads).sum(), shard.weight.sum()])
