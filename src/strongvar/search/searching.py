"""The start of a fit: the loop, on rows in memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from strongvar.errors import InputError
from strongvar.search.forcing import force
from strongvar.search.held_out import HeldOut, split
from strongvar.search.loop import run
from strongvar.search.recipe import default_stages
from strongvar.search.settings import Settings
from strongvar.search.state import State
from strongvar.search.trace import Trace
from strongvar.statistics.losses import Loss
from strongvar.statistics.objective import Objective
from strongvar.statistics.rows import Rows
from strongvar.statistics.terms import Term
from strongvar.statistics.threads import Threads

Progress = Callable[[str], object]


@dataclass(frozen=True, eq=False)
class Found:
    """The search's terms, with their tables as its own rows left them."""

    terms: list[Term]
    intercept: np.ndarray
    objective: Objective
    trace: Trace
    state: State


def search(
    sample: Rows,
    loss: Loss,
    settings: Settings,
    threads: Threads,
    validation: Rows | None = None,
    progress: Progress = lambda line: None,
) -> Found:
    """Run the loop on at most `search_rows` of the sample. Without validation rows, it holds out some of its own."""
    _check(sample, loss, settings)
    share = 0 if validation else settings.validation_fraction
    rows, aside = split(sample, share, settings.search_rows, classes=loss.link != "identity")
    state = State(rows, Objective.on(rows, loss), settings, threads)
    force(state)
    held_out = HeldOut(validation or aside, state)
    trace = run(settings.stages or default_stages(), state, held_out, progress)
    return Found(held_out.terms[trace.chosen], held_out.intercepts[trace.chosen], state.model.objective, trace, state)


def _check(sample: Rows, loss: Loss, settings: Settings) -> None:
    for name in (name for name, sign in settings.monotone.items() if sign):
        if loss.link == "softmax":
            raise InputError("monotone constraints need a binary or a numeric target, not several classes")
        if name in sample.table.columns and sample.table.columns[name].kind == "category":
            raise InputError(f"monotone names {name!r}, a category, whose levels have no order")
    for name in (name for formula in settings.forced for name in formula.columns):
        if name not in sample.table.columns:
            raise InputError(f"column {name!r} is forced in, but it is absent or left out")
