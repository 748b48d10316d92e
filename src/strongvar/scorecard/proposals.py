"""A card's variables: the search's own, from the formulas whose bins can go into words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from strongvar import tuning
from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Combined, Grids, Rules, Summaries, Texts
from strongvar.constructors.combined import WhileUseful
from strongvar.constructors.places import Centres
from strongvar.constructors.singles import singles
from strongvar.fitting.pipeline import search
from strongvar.formula import (
    Boxes,
    Cells,
    Cross,
    Formula,
    Levels,
    Lookup,
    Rank,
    Source,
    SubScore,
    Words,
    walk,
)
from strongvar.gam.families import Logistic
from strongvar.scorecard.binning import MOST_LEVELS, UNBINNABLE, Binner
from strongvar.screeners.evidence import Evidence
from strongvar.search.bans import among
from strongvar.search.settings import Settings
from strongvar.search.stage import Constructor, Stage
from strongvar.search.state import Candidate, State
from strongvar.search.trace import Progress, Trace, Trial
from strongvar.table import Column, Table, Target
from strongvar.table.leaks import find_leaks
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads


@dataclass(frozen=True, eq=False)
class _Simple:
    """A constructor's candidates that a card could put into words."""

    constructor: Constructor

    def propose(self, state: State) -> list[Candidate]:
        found = [c for c in self.constructor.propose(state) if _allowed(c, state) and _lasts(c, state)]
        for candidate in found:
            if not all(_lasts(part, state) for part in candidate.parts):
                candidate.parts = ()
        # Any column may enter in place of a formula. No shared prior holds many levels, which a card does not shrink.
        for candidate in (*singles(state), *found):
            if (term := candidate.term).cost < (least := _least_cost(candidate, state)):
                term.cost, term.pooled, term.thin = least, 0.0, False
        return found


@dataclass(frozen=True, eq=False)
class _Binnable:
    """The default screener's picks, among those that the card's rules give bins. `bins` has those, or None."""

    binner: Binner
    bins: dict[Candidate, Cells | None] = field(default_factory=dict)

    def screen(self, candidates: Sequence[Candidate], state: State) -> Mapping[Candidate, float]:
        def binned(pick: Candidate) -> Cells | None:
            axes = _axes(pick.formula, state)
            return self.binner.best(axes, forced=False) if axes else None

        while True:
            refused = {candidate for candidate, cells in self.bins.items() if cells is None}
            for rival in state.rivals:
                rival.parts = rival.parts if refused.isdisjoint(rival.parts) else ()
            picks = Evidence(most=30).screen([c for c in candidates if c not in refused], state)
            new = [pick for pick in picks if pick not in self.bins and not pick.term.forced]
            self.bins.update(zip(new, state.threads.map(binned, new), strict=True))
            if all(self.bins[pick] for pick in new):
                return picks


def _categories(candidate: Candidate, state: State) -> list[Cells]:
    """The levels of those among its axes."""
    names = (axis.name for axis in _axes(candidate.formula, state) or () if isinstance(axis, Source))
    return [state.levels(name) for name in names if state.rows.table.columns[name].kind == "category"]


def _least_cost(candidate: Candidate, state: State) -> float:
    """A card sorts a category's levels by their own rates and shrinks none, so many levels add to its first cost.

    Its table's complexity has paid about half of that.
    """

    def charged() -> float:
        counts = (min(levels.size - 2, MOST_LEVELS) for levels in _categories(candidate, state))
        charge = tuning.LEVEL_COST / 2 * sum(max(count - tuning.MANY_LEVELS // 2, 0) for count in counts)
        return candidate.term.cost + charge if charge else -math.inf

    return state.remember(("least cost", candidate), charged)


def _lasts(candidate: Candidate, state: State) -> bool:
    """Whether later rows have the levels of its categories."""
    encodings = map(state.encoding, () if state.rows.time is None else _categories(candidate, state))
    return state.remember(
        ("lasts", candidate), lambda: all(np.isnan(state.evaluate(encoding)).mean() <= 0.5 for encoding in encodings)
    )


def _allowed(candidate: Candidate, state: State) -> bool:
    axes = _axes(candidate.formula, state)
    return axes is not None and state.admits(candidate) and not among(text_of(axes), state.settings.ban)


def text_of(axes: tuple[Formula, ...]) -> str:
    return axes[0].text() if len(axes) == 1 else f"cross({', '.join(axis.text() for axis in axes)})"


def key(axes: tuple[Formula, ...]) -> frozenset[str]:
    return frozenset(axis.text() for axis in axes)


def propose(
    rows: Rows, settings: Settings, binner: Binner, threads: Threads, validation: Rows | None, progress: Progress
) -> tuple[dict[Cells, int], Trace, list[str]]:
    """The bins of the variables that the search adds to the forced ones, each with its round.

    Last come the columns of any formula that has no bins because it gives the target away.
    """
    plain = Combined(Columns(), Summaries(), Centres(), Texts(sums=False))
    formulas = Combined(plain, Arithmetic(), WhileUseful(Rules(), 2))
    crosses = Combined(formulas, WhileUseful(CategoryCrosses(order=2)), WhileUseful(Grids(order=2)))
    screener = _Binnable(binner)
    rounds = 1 if len(settings.forced) >= settings.max_variables else settings.max_rounds
    stages = [
        Stage(_Simple(part), screener) for part in ([plain] if settings.columns_only else [plain, formulas, crosses])
    ]
    # Of an id, the search must see no more than its bins will, or it would seem to do the work of other columns.
    levels = min(settings.max_levels, MOST_LEVELS)
    settings = replace(settings, stages=stages, retire="formula", max_rounds=rounds, max_levels=levels)
    found = search(rows, Logistic(), settings, threads, validation, progress)
    bins = {candidate.cells: cells for candidate, cells in screener.bins.items() if cells}
    found.trace.unconfirmed += [
        Trial(c.text, c.columns, False, UNBINNABLE) for c in screener.bins if c.cells not in bins
    ]
    # A card shrinks no table, so its weak variables need one among them that shows the target can be predicted at all.
    terms = found.terms if any(term.evidence > tuning.DERIVED_COST for term in found.terms) else []
    refused = {c.text: c for c in screener.bins if c.cells not in bins and c.reads and len(c.columns) > 1}
    values, state = {text: found.state.evaluate(c.formula) for text, c in refused.items()}, found.state
    table = Table({text: Column(text, "number") for text in values}, values, len(state.rows))
    leaks = [name for text in find_leaks(table, Target(state.rows.y, (0, 1))) for name in refused[text].columns]
    return {bins[term.cells]: term.round for term in terms if not term.forced}, found.trace, leaks


def _axes(formula: Formula, state: State) -> tuple[Formula, ...] | None:
    """The operands to bin afresh, or None for a formula that no card could put into words."""
    if isinstance(formula, Rank):
        return (formula,)
    # A rectangle's side could join levels that are no neighbours.
    if any(state.rows.table.columns[name].order for name in formula.columns):
        return None
    formula = _uncoded(formula)
    axes = tuple(_uncoded(axis.args[0]) for axis in formula.args) if isinstance(formula, Cross | Boxes) else (formula,)
    if len(axes) > 2 or any(isinstance(node, Lookup | Words | SubScore) for node in walk(axes)):
        return None
    if len(axes) == 2 and any(len(axis.columns) > 1 for axis in axes):
        return None
    return None if crosses_a_date(axes, state.rows) else axes


def crosses_a_date(axes: tuple[Formula, ...], rows: Rows) -> bool:
    """A rectangle's words would give the date in seconds."""
    dates = {Source((), name).text() for name, column in rows.table.columns.items() if column.kind == "date"}
    return len(axes) == 2 and not dates.isdisjoint(key(axes))


def _uncoded(formula: Formula) -> Formula:
    """The category or cross under an encoding: a card groups its levels by itself."""
    if isinstance(formula, Lookup) and formula.kind in ("woe", "order"):
        formula = formula.args[0]
    return formula.args[0] if isinstance(formula, Levels) else formula
