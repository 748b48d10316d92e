"""A card's variables: the search's own, from the formulas whose bins can go into words."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from strongvar import tuning
from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Combined, Grids, Rules, Summaries, Texts
from strongvar.constructors.combined import WhileUseful
from strongvar.constructors.places import Centres
from strongvar.fitting.pipeline import search
from strongvar.formula import (
    Boxes,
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
from strongvar.formula.groups import ordinary_cells
from strongvar.gam.families import Logistic
from strongvar.scorecard.binning import MOST_LEVELS
from strongvar.screeners.evidence import Evidence
from strongvar.search.bans import among
from strongvar.search.settings import Settings
from strongvar.search.stage import Constructor, Stage
from strongvar.search.state import Candidate, State
from strongvar.search.trace import Progress, Trace
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads


@dataclass(frozen=True, eq=False)
class Proposal:
    """One formula to bin, or the two of a cross. Its `parts` stand in for it if no bins within the limits suit it."""

    axes: tuple[Formula, ...]
    round: int = 1
    forced: bool = False
    parts: tuple["Proposal", ...] = ()


@dataclass(frozen=True, eq=False)
class _Simple:
    """A constructor's candidates that a card could hold, in bins of at least this share of the rows."""

    constructor: Constructor
    min_bin_share: float

    def propose(self, state: State) -> list[Candidate]:
        return [
            candidate
            for candidate in self.constructor.propose(state)
            if (axes := _axes(candidate.formula, state))
            and _allowed(candidate, axes, state)
            and state.remember(("binnable", candidate), partial(self._is_binnable, candidate, axes, state))
        ]

    def _is_binnable(self, candidate: Candidate, axes: tuple[Formula, ...], state: State) -> bool:
        """A card sorts a category's levels by their own rates and shrinks none, which is charged here."""
        for axis in axes:
            if isinstance(axis, Source) and state.pool[axis.name].kind == "category" and not candidate.term.forced:
                levels = min(state.levels(axis.name).size - 2, MOST_LEVELS)
                candidate.term.cost += tuning.LEVEL_COST * max(levels - tuning.MANY_LEVELS // 2, 0)
        mass = np.bincount(candidate.codes, state.rows.weight, candidate.cells.size)
        ordinary = mass[: ordinary_cells(candidate.cells)]
        return bool(ordinary.sum() - ordinary.max() >= self.min_bin_share * mass.sum() or ordinary.sum() < mass.sum())


def _allowed(candidate: Candidate, axes: tuple[Formula, ...], state: State) -> bool:
    if state.direction(candidate.cells) is None or not state.settings.allows(candidate.formula):
        return False
    return not among(text_of(axes), state.settings.ban)


def text_of(axes: tuple[Formula, ...]) -> str:
    return axes[0].text() if len(axes) == 1 else f"cross({', '.join(axis.text() for axis in axes)})"


def key(axes: tuple[Formula, ...]) -> frozenset[str]:
    return frozenset(axis.text() for axis in axes)


def propose(
    rows: Rows, settings: Settings, min_bin_share: float, threads: Threads, validation: Rows | None, progress: Progress
) -> tuple[list[Proposal], Trace]:
    """The variables that the search adds to the forced ones."""
    plain = Combined(Columns(), Centres(), Texts(sums=False))
    formulas = Combined(plain, Summaries(), Arithmetic(), WhileUseful(Rules(), 2))
    crosses = Combined(formulas, WhileUseful(CategoryCrosses(order=2)), WhileUseful(Grids(order=2)))
    stages = [Stage(_Simple(part, min_bin_share), Evidence(most=30)) for part in (plain, formulas, crosses)]
    rounds = 1 if settings.columns_only or len(settings.forced) >= settings.max_variables else settings.max_rounds
    settings = replace(settings, stages=stages, retire="formula", max_rounds=rounds)
    found = search(rows, Logistic(), settings, threads, validation, progress)
    behind = {candidate.cells: candidate for candidate in (*found.state.evidence, *found.state.selected)}

    def proposal(candidate: Candidate, round: int) -> Proposal:
        columns = candidate.parts or (
            found.state.column(name) for name in candidate.columns if name in found.state.pool
        )
        parts = tuple(proposal(part, round) for part in columns if len(candidate.columns) > 1)
        return Proposal(_axes(candidate.formula, found.state) or (), round, parts=parts)

    return [proposal(behind[term.cells], term.round) for term in found.terms if not term.forced], found.trace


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
