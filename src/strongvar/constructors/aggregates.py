"""Aggregates over histories as candidates, found by climbing from a few to those that the residual favours."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from strongvar import tuning
from strongvar.constructors.aggregate_space import Probe, Ratio, Space
from strongvar.constructors.yardsticks import against
from strongvar.formula import Bins, Cells, Formula, Ordinary
from strongvar.formula.aggregates import Aggregate
from strongvar.preprocessing.binning import learn_levels, table_bins
from strongvar.search.state import Candidate, State
from strongvar.search.steadiness import holds
from strongvar.table import Categories
from strongvar.training.evaluation import bin_codes

# A probe is kept as a byte a row. The values of this many are kept too, for ratios.
_KEPT_VALUES = 64
_BINS = 32
# Each round climbs so many steps from so many of the best, and tries every condition on the first few.
_STEPS, _CLIMBERS, _NARROWED = 3, 5, 2
_PROPOSED = 12


class Aggregates:
    """It belongs to one search. `tried` has each probe's candidate, or None for one that never varies."""

    def __init__(self, spaces: Mapping[str, Space], state: State) -> None:
        self.spaces, self.state = spaces, state
        self._worthy: list[Probe] = []
        self.tried: dict[Probe, Candidate | None] = {}
        self._values: Any = lru_cache(_KEPT_VALUES)(lambda aggregate: spaces[aggregate.history].windows(aggregate))
        self._try(probe for space in spaces.values() for probe in space.seeds())
        # What the best of so many must show. Neighbours are much alike, so they add little to that.
        self.price = math.log(len(self.tried) + 1)

    def propose(self, state: State) -> list[Candidate]:
        gains: dict[Probe, float] = {}
        for step in range(_STEPS + 1):
            gains |= self._gains(probe for probe in self.tried if probe not in gains)
            best = _varied(sorted(gains, key=lambda probe: -gains[probe]), self.picks())
            for at, probe in enumerate(best[: _CLIMBERS * (step < _STEPS)]):
                if gains[probe] > -self.price:
                    self._try(self._neighbours(probe, not step and at < _NARROWED))
        proposed = {probe: found for probe in best if (found := self.tried[probe]) and holds(found, state)}
        self._worthy += [probe for probe in proposed if gains[probe] > 0]
        for part in (part for probe in proposed for part in parts(probe)):
            state.pool[str(part)] = self.spaces[part.history].known.result(part)
        return list(proposed.values())

    def refine(self) -> None:
        """Let each pick give way to a neighbour that does better beside the others, or as well and is plainer."""
        state = self.state
        for probe, candidate in self.picks().items():
            self._try(others := self._neighbours(probe, False))
            state.remove(candidate)
            state.model.refresh()
            gains = self._gains([probe, *others])
            ranked = (self.tried[other] for other in sorted(gains, key=lambda other: -gains[other]))
            state.add(next(c for c in ranked if c is candidate or (c and holds(c, state))) or candidate)
            state.model.sweep()

    def picks(self) -> dict[Probe, Candidate]:
        """Those in the model, the strongest first."""
        picked = [(probe, c) for probe, c in self.tried.items() if c and c in self.state.selected]
        return dict(sorted(picked, key=lambda pick: -self.state.selected[pick[1]]))

    def runners_up(self) -> list[Probe]:
        """Those that were once worth their cost, and still add something. In a rule or a cross, one may yet win."""
        gains = self._gains(dict.fromkeys(self._worthy))
        near = [probe for probe in gains if gains[probe] + self.price > tuning.FORM_COST]
        return _varied(sorted(near, key=lambda probe: -gains[probe]), self.picks())

    def _neighbours(self, probe: Probe, narrowing: bool) -> list[Probe]:
        return self.spaces[parts(probe)[0].history].neighbours(probe, narrowing)

    def _gains(self, probes: Iterable[Probe]) -> dict[Probe, float]:
        """For those outside the model, the evidence on the residual beyond their cost."""
        gains = {}
        for probe in probes:
            if (candidate := self.tried[probe]) and candidate not in self.state.selected:
                term, totals = candidate.term, self.state.model.totals(candidate.codes, candidate.cells.size)
                if self.state.classes:
                    totals = _tempered(totals)
                term.values = term.values * 0  # It may have been in the model.
                term.cost = self.price + obscurity(probe) + _of_absence(probe, candidate.cells, totals)
                surplus = term.tune(totals) - term.cost
                # On many rows such costs are nothing, so each unit of them also counts as a line, to come first.
                gains[probe] = max(surplus - obscurity(probe) * self.state.line_price, min(surplus, 0))
        return gains

    def _try(self, probes: Iterable[Probe]) -> None:
        """Those that read the same events come together, as those are then prepared once."""
        new = [probe for probe in dict.fromkeys(probes) if probe not in self.tried]
        new.sort(
            key=lambda probe: str([(part.history, part.matches, part.column, part.where) for part in parts(probe)])
        )
        self.tried.update(zip(new, map(self._candidate, new), strict=True))

    def _number(self, name: str) -> Formula:
        state = self.state
        return state.number(name) if name in state.rows.table.columns else Ordinary((state.source(name),))

    def _candidate(self, probe: Probe) -> Candidate | None:
        state = self.state
        formula: Formula
        cells: Cells
        if isinstance(probe, Ratio):
            formula = against(probe.top, probe.bottom, self._number)
            above = state.evaluate(state.number(probe.top)) if isinstance(probe.top, str) else self._values(probe.top)
            below = self._values(probe.bottom)
            if np.count_nonzero(below < 0) > len(below) / 50:
                return None
            values: Any = formula.compute(above - self._values(probe.centre) if probe.centre else above, below)
        else:
            formula, values = state.source(str(probe)), self._values(probe)
        if not state.settings.allows(formula):
            return None
        if isinstance(values, Categories):
            cells = learn_levels(formula, values, state.rows.weight, _BINS)
            codes = cells.compute(values).astype(np.uint8)
        else:
            cells = table_bins(formula, values, state.uneven_weight, _BINS, ())
            codes = bin_codes(cells, values)
        return state.table(formula, cells, codes, 0.0) if codes.min() < codes.max() else None


def parts(probe: Probe) -> list[Aggregate]:
    both = [probe.top, probe.bottom, probe.centre] if isinstance(probe, Ratio) else [probe]
    return [part for part in both if isinstance(part, Aggregate)]


def obscurity(probe: Probe) -> float:
    """What it costs for being harder to explain than a count or a mean, and for the further choices behind it."""
    if isinstance(probe, Ratio):
        return tuning.DERIVED_COST + tuning.CHOICE_COST * bool(probe.centre)
    narrowed = len(probe.conditions) * (tuning.CLEAR if probe.column else tuning.CHOICE_COST)
    narrowed += sum(tuning.CHOICE_COST for test in probe.where if test.relation != "=" and test.value)
    unusual = probe.function in ("spread", "std", "trend", "distinct")
    return narrowed + tuning.CHOICE_COST * bool(probe.last) + tuning.FORM_COST * unusual


def _tempered(totals: np.ndarray) -> np.ndarray:
    """Sums whose quadratic gain is about a cell's true one, as for a Poisson count.

    Where events are rare, the plain ones misjudge a cell that is mostly events, and so the window that finds a burst.
    """
    (G, H, V), size = totals, np.abs(totals[0])
    gain = ((size + H) * np.log1p(size / (H + 1e-12)) - size).clip(0)
    return np.array(
        [np.sign(G) * np.sqrt(2 * H * gain), H, np.minimum(V, H * tuning.MOST_DISTRUST * V.sum() / H.sum())]
    )


def _of_absence(probe: Probe, cells: Cells, totals: np.ndarray) -> float:
    """What it gains merely by being missing where there are no events. A count says that plainly."""
    if isinstance(probe, Aggregate) and (probe.clock or probe.cumulative or probe.function == "value"):
        return 0.0
    G, _, V = totals
    at = -1 if isinstance(cells, Bins) else -2
    absent, mass = V[:, at], V.sum(axis=1)
    return float((G[:, at] ** 2 / (absent * (1 - absent / mass) + 1)).sum() / 2)


def _varied(ranked: list[Probe], picks: Iterable[Probe]) -> list[Probe]:
    """Of each family, the best. A second ratio of one family would only say the same again."""
    barred, best = {_family(pick) for pick in picks if isinstance(pick, Ratio)}, dict[object, Probe]()
    for probe in ranked:
        if len(best) < _PROPOSED and _family(probe) not in barred:
            best.setdefault(_family(probe), probe)
    return list(best.values())


def _family(probe: Probe) -> object:
    """Equal for those that measure much the same thing."""
    part = parts(probe)[0]
    top = isinstance(probe, Ratio) and (probe.top if isinstance(probe.top, str) else True)
    return top, part.history, part.column or part.columns, bool(part.clock), part.function == "active_days"
