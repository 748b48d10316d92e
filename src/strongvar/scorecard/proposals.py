"""What a card chooses from: the columns, summaries, ratios, differences and crosses of two that are proposed."""

from dataclasses import dataclass, field, replace

from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Combined, Grids, Summaries, Texts
from strongvar.constructors.likeness import Likeness
from strongvar.constructors.places import Centres
from strongvar.fitting.pipeline import search
from strongvar.formula import (
    Add,
    Boxes,
    Cross,
    Distance,
    Formula,
    Levels,
    Lookup,
    Multiply,
    Ordinary,
    Rank,
    Source,
    Subtract,
    Summary,
    Trend,
    walk,
)
from strongvar.gam.families import Logistic
from strongvar.screeners.evidence import Evidence
from strongvar.search.bans import among
from strongvar.search.settings import Settings
from strongvar.search.stage import Constructor, Stage
from strongvar.search.state import Candidate, State
from strongvar.search.steadiness import holds
from strongvar.search.trace import Progress, Trace
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

_ROUNDS = 3
# Of a wide table's columns, this many of the most promising are binned.
_MOST_SINGLES = 200
# Where most columns matter the search asks next to nothing of one, but a place on a card is never free.
_LEAST_COST = 1.5


@dataclass(frozen=True, eq=False)
class Proposal:
    """One formula to bin, or the two of a cross. `cost` is the evidence that the search asked of it."""

    axes: tuple[Formula, ...]
    cost: float
    round: int


@dataclass(frozen=True, eq=False)
class _Simple:
    """A constructor's candidates that a card could hold, which it notes in `seen`."""

    constructor: Constructor
    seen: dict[frozenset[str], Proposal] = field(default_factory=dict)

    def propose(self, state: State) -> list[Candidate]:
        kept = []
        for candidate in self.constructor.propose(state):
            axes = _axes(candidate.formula, state)
            if axes and _allowed(candidate, axes, state) and _steady(candidate, state):
                kept.append(candidate)
                self.seen.setdefault(key(axes), Proposal(axes, max(candidate.term.cost, _LEAST_COST), state.round))
        return kept


def _allowed(candidate: Candidate, axes: tuple[Formula, ...], state: State) -> bool:
    if state.direction(candidate.cells) is None or not state.settings.allows(candidate.formula):
        return False
    return not among(text_of(axes), state.settings.ban)


def text_of(axes: tuple[Formula, ...]) -> str:
    return axes[0].text() if len(axes) == 1 else f"cross({', '.join(axis.text() for axis in axes)})"


def _steady(candidate: Candidate, state: State) -> bool:
    if len(candidate.columns) == 1:
        return True
    candidate.term.tune(state.model.totals(candidate.codes, candidate.cells.size))
    return holds(candidate, state)


def key(axes: tuple[Formula, ...]) -> frozenset[str]:
    return frozenset(axis.text() for axis in axes)


def propose(
    rows: Rows, settings: Settings, threads: Threads, validation: Rows | None, progress: Progress
) -> tuple[list[Proposal], Trace]:
    """Each round of the search proposes what the smooth model so far still gets wrong."""
    pairs = Combined(Arithmetic(most=12), CategoryCrosses(order=2), Grids(order=2))
    singles, derived = _Simple(Combined(Columns(), Summaries(), Centres(), Texts(sums=False))), _Simple(pairs)
    settings = replace(
        settings,
        stages=[Stage(singles, Evidence(most=2 * settings.max_variables)), Stage(derived, Evidence())],
        retire="formula",
        max_rounds=_ROUNDS if len(settings.forced) < settings.max_variables and not settings.columns_only else 1,
        max_variables=2 * settings.max_variables,
    )
    trace = search(rows, Logistic(), settings, threads, validation, progress).trace
    return [*list(singles.seen.values())[:_MOST_SINGLES], *derived.seen.values()], trace


def _axes(formula: Formula, state: State) -> tuple[Formula, ...] | None:
    """The operands to bin afresh, or None for a formula that no card could put into words."""
    if isinstance(formula, Rank):
        return (formula,)
    # A rectangle's side could join levels that are no neighbours.
    if any(state.rows.table.columns[name].order for name in formula.columns):
        return None
    formula = _uncoded(formula)
    axes = tuple(_uncoded(axis.args[0]) for axis in formula.args) if isinstance(formula, Cross | Boxes) else (formula,)
    if isinstance(formula, Summary | Trend | Distance):
        return axes
    if len(formula.columns) > 2 or len(axes) > 2 or any(isinstance(node, Lookup) for node in walk(axes)):
        return None
    if isinstance(formula, Add | Multiply):  # They may fit, but they explain nothing that a cross would not.
        return None
    if isinstance(formula, Subtract) and all(isinstance(arg, Ordinary) for arg in formula.args):
        return axes if len([*Likeness.of(state).by_unit(formula.columns)]) == 1 else None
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
