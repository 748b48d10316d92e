"""Principal components of the columns that are least like those in use."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.linalg import eigh

from strongvar.constructors.woe import COST, Woe
from strongvar.formula import Bins, Curve, Formula, Linear
from strongvar.formula.lookups import LARGEST
from strongvar.parameters.kinds import Part, choice, documented, number, whole
from strongvar.search.state import Candidate, State

# Correlations come from this many rows at most.
_ROWS = 20_000
# Blanks, or a special code, carry a signal where their mean target is this many standard errors from the overall one.
_TELLING = 3.0


@documented
@dataclass(frozen=True)
class DecorrelatedPCA(Part):
    """Principal components of unused columns, encoded and standardised, that correlate least with the used ones.

    While none is used, it takes those most correlated with the target. Columns under a monotone constraint stay out.
    It encodes categories, and numbers whose blanks or special codes tell about the target. Other blanks count as the
    mean. A formula writes a standardised column as `z(column)`.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(DecorrelatedPCA(m=5), Lasso())]).fit(X, y)
    """

    m: int = 20
    delta: float | None = None
    components: int = 20
    correlation: Literal["pearson", "spearman"] = "pearson"

    _parameters: ClassVar = {
        "m": whole("The columns to take.", 1),
        "delta": number("Take instead all that correlate less than this with the used ones.", 0, 1).also(None),
        "components": whole("The most components to propose.", 1),
        "correlation": choice("The kind of correlation.", "pearson", "spearman"),
    }

    def propose(self, state: State) -> list[Candidate]:
        names = self.columns(state)
        if not names:
            return []
        unit = _unit_rows(_sampled(names, state), state)
        leading = (max(len(names) - self.components, 0), len(names) - 1)
        variances, loadings = eigh((unit @ unit.T).astype(np.float64), subset_by_index=leading)
        scores = tuple(_score(name, state) for name in names)
        candidates = []
        for loading in loadings.T[variances > 1e-4][::-1]:
            # A component's sign is arbitrary, and more digits than these are noise that a reader would have to skip.
            weights = np.round(loading * np.sign(loading[np.abs(loading).round(4).argmax()]), 4)
            order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
            formula = Linear(tuple(scores[i] for i in order), tuple(weights[order].tolist()))
            candidates.append(state.candidate(formula, COST))
        return candidates

    def columns(self, state: State) -> list[str]:
        """The columns whose components are this round's candidates."""
        read = {name for candidate in state.selected for name in candidate.columns}
        used = sorted(name for name in state.rows.table.columns if name in read or name not in state.pool)
        unused = [
            name
            for name in state.pool
            if name not in (*read, *state.settings.calendar) and not state.settings.monotone.get(name)
        ]
        if not unused:
            return []
        from scipy.stats import rankdata  # Slow to import, and the default recipe does without it.

        others = _sampled(used, state) if used else _target(state)[None, :_ROWS]
        ours, theirs = (
            _unit_rows(rankdata(values, axis=1) if self.correlation == "spearman" else values, state)
            for values in (_sampled(unused, state), others)
        )
        largest, varies = np.abs(ours @ theirs.T).max(axis=1), np.ptp(ours, axis=1) > 0
        order = np.argsort(largest if used else -largest, kind="stable")
        order = order[varies[order]]
        kept = order[largest[order] < self.delta] if used and self.delta is not None else order[: self.m]
        return [unused[i] for i in np.sort(kept)]


def _score(name: str, state: State) -> Formula:
    """A column's standard score, flat beyond the training range and 0 for missing."""

    def make() -> Formula:
        number = _as_number(name, state)
        x = state.evaluate(number).clip(-LARGEST, LARGEST)
        x, weight = x[~np.isnan(x)], state.rows.weight[~np.isnan(x)]
        ends, heights = np.array([0.0, 1.0]), np.zeros(3)
        if len(x) and x.min() < x.max():
            ends = np.array([x.min(), x.max()])
            share = (x - ends[0]) / (ends[1] - ends[0])
            mean = np.average(share, weights=weight)
            heights[:2] = np.array([-mean, 1 - mean]) / np.sqrt(np.average((share - mean) ** 2, weights=weight))
        return Curve((number, Bins((number,), ends[1:])), float(ends[0]), heights, "z")

    return state.remember(("z", name, state.focus), make)


def _as_number(name: str, state: State) -> Formula:
    """A category's encoding. A number as it is, unless the mean would hide what its blanks or special codes tell."""
    if state.rows.table.columns[name].kind == "category":
        return state.encoding(state.levels(name))
    if not np.isnan(state.evaluate(state.number(name))).any():
        return state.number(name)
    encoded = Woe().of_number(name, state)
    y, weight, bins = _target(state), state.rows.weight, encoded.cells
    assert isinstance(bins, Bins)
    cell = state.evaluate(bins)
    centred = y - np.average(y, weights=weight)
    sums, masses = (np.bincount(cell, values)[bins.intervals :] for values in (centred * weight, weight))
    variances = masses * (1 - masses / weight.sum()) * np.average(centred**2, weights=weight)
    return encoded if (sums**2 > _TELLING**2 * variances).any() else state.number(name)


def _target(state: State) -> np.ndarray:
    return np.asarray(state.rows.y == state.focus if state.classes > 2 else state.rows.y, float)


def _sampled(names: list[str], state: State) -> np.ndarray:
    """A row of standard scores per column."""
    return np.array([state.evaluate(_score(name, state))[:_ROWS] for name in names], np.float32)


def _unit_rows(values: np.ndarray, state: State) -> np.ndarray:
    """Scaled so that the product of two rows is their weighted correlation. A constant row is all 0."""
    weight = state.rows.weight[:_ROWS].astype(values.dtype)
    centred = (values - (values @ weight / weight.sum())[:, None]) * np.sqrt(weight)
    lengths = np.where(np.ptp(values, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
    return np.asarray(centred / lengths[:, None], np.float32)
