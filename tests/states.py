"""A search's state on a table, for trying its parts one at a time."""

from strongvar import StrongFeatures
from strongvar.constructors import Columns
from strongvar.gam.families import family_for
from strongvar.gam.objective import Objective
from strongvar.screeners import Evidence
from strongvar.search.settings import Settings
from strongvar.search.state import State
from strongvar.steps.reading import Reader
from strongvar.training.threads import Threads


def training_of(estimator, X, y, weight=None):
    return Reader(estimator.options(), X, y, weight).training()


def rows_of(X, y, task="auto"):
    training = training_of(StrongFeatures(task=task), X, y)
    return training.rows, family_for(len(training.target.classes))


def state_of(X, y, **settings):
    """Before the first round's proposals."""
    rows, family = rows_of(X, y)
    state = State(rows, Objective.on(rows, family), Settings(**settings), Threads(1))
    state.round = 1
    return state


def after_columns(X, y, **settings):
    """With the single columns in the model, before the second round's proposals."""
    state = state_of(X, y, **settings)
    state.select(Evidence().screen(Columns().propose(state), state))
    state.round = 2
    return state


def surplus(candidate, state):
    """The candidate's evidence on the residual, beyond its cost."""
    return candidate.term.copy().tune(state.model.totals(candidate.codes, candidate.cells.size)) - candidate.term.cost
