"""A number's mean within a category's levels, and each row's distance from it."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.constructors.operands import free, ranked
from strongvar.formula import Bins, Divide, Formula, Lookup, Source, Statistic, Subtract
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.preprocessing.encodings import Encoding
from strongvar.search.state import Candidate, State


@documented
@dataclass(frozen=True)
class GroupStatistics(Part):
    """`mean(x by group)` for categories of many levels, and x less it or, for a positive x, over it.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(GroupStatistics(width=3), Evidence())]).fit(X, y)
    """

    most: int = 4
    width: int = 5

    _parameters: ClassVar = {
        "most": whole("The formulas to propose a round.", 1),
        "width": whole("The most useful numbers, and categories, to try.", 1),
    }

    def propose(self, state: State) -> list[Candidate]:
        columns = free(state, ranked(state))
        groups = [c.columns[0] for c in columns if state.pool[c.columns[0]].kind == "category"]
        groups = [name for name in groups if _has_groups(name, state)][: self.width]
        numbers = [
            c for c in columns if isinstance(c.formula, Source) and isinstance(c.cells, Bins) and c.cells.intervals > 8
        ]
        # Later rows' aggregates hold this row's own events, and its outcome.
        numbers = [c for c in numbers if c.columns[0] not in state.settings.aggregates]
        pairs = [(number.columns[0], group) for number in numbers[: self.width] for group in groups]
        tried: set[tuple[str, str, int]] = state.remember("group statistics", set)
        pairs = [pair for pair in pairs if (*pair, state.focus) not in tried]
        tried.update((*pair, state.focus) for pair in pairs)
        scored = [entry for found in state.threads.map(lambda pair: _formulas(*pair, state), pairs) for entry in found]
        state.screened += len(scored)
        cost = tuning.FORM_COST + math.log(len(tried) + 1)
        best = sorted(scored, key=lambda entry: -entry[0])[: self.most]
        return [state.candidate(formula, cost) for score, formula in best if score > cost / 2]


def _has_groups(name: str, state: State) -> bool:
    """Whether a third of the rows have two others in their level, however many rare levels there are besides."""
    levels = state.levels(name)
    sizes = np.bincount(state.evaluate(levels), minlength=levels.size)[:-2]
    return len(sizes) >= tuning.MANY_LEVELS and 3 * sizes[sizes > 2].sum() >= len(state.rows)


def group_mean(name: str, group: str, state: State) -> Lookup:
    """`mean(name by group)`, out-of-fold."""
    request = Encoding(state.levels(group), Statistic("mean", column=name), state.number(name))
    return request.lookup(request.sums(state.rows, state.evaluate), state.rows)


def _formulas(name: str, group: str, state: State) -> list[tuple[float, Formula]]:
    number, mean = state.number(name), group_mean(name, group, state)
    assert mean.held_out is not None
    x, own = state.evaluate(number), mean.held_out[state.rows.fold, state.evaluate(mean.args[0])]
    with np.errstate(all="ignore"):
        relative = (Divide if np.nanmin(x) >= 0 and state.pool[name].kind == "number" else Subtract)((number, mean))
        return [(_score(own, state), mean), (_score(relative.compute(x, own), state), relative)]


def _score(x: np.ndarray, state: State) -> float:
    """The gain from a straight line in the values, with their tails pulled in."""
    finite = np.sort(x[:512][np.isfinite(x[:512])])
    if len(finite) < 20:
        return 0.0
    low, middle, high = finite[[len(finite) // 10, len(finite) // 2, -len(finite) // 10]]
    z = np.nan_to_num(x.clip(low, high) - middle)
    spread = (state.variance * z * z).sum() - (state.variance * z).sum() ** 2 / state.variance.sum()
    return float((state.residual * z).sum() ** 2 / spread / 2) if spread > 0 else 0.0
