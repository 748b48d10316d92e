"""The search for a few aggregates over the histories. Those then join the rows, and the fit takes them as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from strongvar import tuning
from strongvar.constructors import Columns
from strongvar.constructors.aggregate_space import Space
from strongvar.constructors.aggregates import Aggregates, parts
from strongvar.constructors.likeness import is_amount
from strongvar.constructors.pooling import information
from strongvar.errors import InputError
from strongvar.fitting.pipeline import one_blas_thread
from strongvar.formula import Source
from strongvar.formula.aggregates import Aggregate
from strongvar.gam.families import family_for
from strongvar.gam.objective import Objective
from strongvar.history.checks import check_types
from strongvar.history.learning import Meeting, check_met, checked, meet, relationship
from strongvar.history.logs import Log, about
from strongvar.history.moments import Moments
from strongvar.history.relationship import Relationship
from strongvar.model.record import Notice
from strongvar.preprocessing.binning import learn_bins
from strongvar.screeners import Evidence
from strongvar.search.settings import Settings
from strongvar.search.state import State
from strongvar.table import Hints
from strongvar.table.text import brief
from strongvar.training.evaluation import bin_codes
from strongvar.training.folds import draws
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.splits import search_split
from strongvar.training.threads import Threads

# The search sees at most so many rows. Where their keys have more events than that, it sees some of the keys, but
# enough for the least rows.
_ROWS, _EVENTS, _LEAST_ROWS = 50_000, 3_000_000, 5_000
_PERIODS = 32
_PLACE = "\0place"


@dataclass(frozen=True)
class EventSettings:
    """What the user's settings say of one history: of its columns, and which aggregates they name."""

    hints: Hints = field(default_factory=Hints)
    held: tuple[str, ...] = ()
    named: tuple[Aggregate, ...] = ()


@dataclass(frozen=True)
class Findings:
    """`left_out` has the reason for each of the histories' columns that no aggregate could read."""

    histories: tuple[Relationship, ...]
    left_out: dict[str, str]
    notices: list[str]
    warnings: list[Notice]

    def typing(self, hints: Hints) -> Hints:
        """With the aggregates' kinds, which are known. The user's special codes are the events', and none of theirs."""
        results = [known.result(aggregate) for known in self.histories for aggregate in known.aggregates]
        return replace(hints, typed=results)

    def noted(self, training: Training) -> Training:
        schema, spec = training.schema, replace(training.spec, histories=self.histories)
        notices = (*schema.notices, *(warning.text for warning in self.warnings), *self.notices)
        schema = replace(schema, left_out=schema.left_out | self.left_out, notices=notices)
        return replace(training, spec=spec, schema=schema, warnings=(*training.warnings, *self.warnings))


def find_aggregates(
    training: Training,
    logs: Mapping[str, Log],
    asked: Mapping[str, EventSettings],
    settings: Settings,
    threads: Threads,
) -> Findings:
    """The training rows are as they read without any aggregate."""
    settings = replace(settings, max_variables=tuning.MOST_AGGREGATES)
    spec, known, moments, sizes = training.spec, {}, {}, []
    time = next((column for column in spec.columns if column.name == spec.roles.as_of), None)
    for name, log in logs.items():
        with about(name):
            known[name] = relationship(name, log, time)
            moments[name] = Moments.of(training.frame, [own for own, _ in known[name].keys], known[name].time)
            check_types(known[name], log, moments[name])
            check_met(log, moments[name], counts := log.counts(moments[name].keys))
            sizes.append((moments[name].codes, counts))
    rows, places = _sample(training.rows, sizes, bool(spec.classes))
    target, meetings = replace(training.target, values=rows.y), {}
    for name, log in logs.items():
        with about(name):
            meetings[name] = meet(known[name], log, moments[name].take(places), asked[name].hints, target)
        for aggregate in asked[name].named:
            try:
                checked(aggregate, meetings[name])
            except InputError as error:
                raise InputError(f"cannot use {brief(str(aggregate))}: {error}") from None
    with one_blas_thread():
        objective = Objective.on(rows, family_for(len(spec.classes), spec.roles.loss))
        found = _search(State(rows, objective, settings, threads), meetings, asked)
    for meeting in meetings.values():
        meeting.windows.forget()
    histories = (
        m.known.giving([*asked[name].named, *(a for a in found if a.history == name)]) for name, m in meetings.items()
    )
    return Findings(
        tuple(history for history in histories if history.formulas),
        {f"{name}.{column}": why for name, m in meetings.items() for column, why in m.left_out.items()},
        [f"history {brief(name)}: {notice}" for name, m in meetings.items() for notice in m.notices],
        [
            Notice(f"history {brief(name)}: {doubt}", "history", name)
            for name, m in meetings.items()
            for doubt in m.warnings
        ],
    )


def _search(state: State, meetings: Mapping[str, Meeting], asked: Mapping[str, EventSettings]) -> list[Aggregate]:
    """Columns and aggregates compete for an additive model, whose residual says where to look next."""
    amounts = [name for name in state.pool if is_amount(name, state)]
    spaces = {name: Space(meeting, amounts, asked[name].held) for name, meeting in meetings.items()}
    if state.rows.time is not None:
        _add_periods(state)
    aggregates, thin = Aggregates(spaces, state), information(state) < tuning.THIN
    for state.round in range(1, tuning.AGGREGATE_ROUNDS + 1):
        state.focus, before = (state.round - 1) % len(state.model.margins), set(state.selected)
        columns = [c for c in Columns().propose(state) if c not in state.selected and state.settings.allows(c.formula)]
        state.select(Evidence(most=tuning.AGGREGATES_A_ROUND).screen([*columns, *aggregates.propose(state)], state))
        if before >= set(state.selected) and state.round >= len(state.model.margins):
            break
    aggregates.refine()
    found = [part for probe in aggregates.picks() for part in parts(probe)]
    if thin:  # No aggregate can prove itself, so the fit's shared prior weighs the plainest.
        found += [
            aggregate
            for space in spaces.values()
            for aggregate in space.plainest()[: tuning.PLAIN_AGGREGATES // len(spaces)]
        ]
    return found


def _add_periods(state: State) -> None:
    """Many aggregates drift as the log grows. With the time in the model, none earns a place by telling the date."""
    assert state.rows.time is not None
    time = Source((), _PLACE)
    cells = learn_bins(time, state.rows.time, None, _PERIODS)
    state.add(state.table(time, cells, bin_codes(cells, state.rows.time), -np.inf), 1)


def _sample(rows: Rows, sizes: Sequence[tuple[np.ndarray, np.ndarray]], classes: bool) -> tuple[Rows, np.ndarray]:
    """The rows to search on, and their positions. `sizes` has each history's keys for the rows, and their events."""
    rows = replace(rows, table=replace(rows.table, values={**rows.table.values, _PLACE: np.arange(len(rows))}))
    sample = search_split(rows, 0, _ROWS, classes)[0]
    for codes, counts in sizes:
        searched = np.unique(codes[sample.table.numbers(_PLACE)])
        if counts[searched[searched >= 0]].sum() > _EVENTS:
            rows = rows.take(
                _of_some_keys(rows, codes[rows.table.numbers(_PLACE)] + 1, np.append(0, counts)), lazily=True
            )
            sample = search_split(rows, 0, _ROWS, classes)[0]
    return sample, sample.table.numbers(_PLACE)


def _of_some_keys(rows: Rows, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Keys are drawn at random, but one that would take much of the room comes last."""
    lowest = np.ones(len(counts))
    np.minimum.at(lowest, codes, rows.draw)
    members = np.bincount(codes, minlength=len(counts))
    order = np.lexsort((draws(lowest.view(np.uint64), 0), counts > _EVENTS / 4, members == 0))
    taken = (counts[order].cumsum() <= _EVENTS) | (members[order].cumsum() - members[order] < _LEAST_ROWS)
    return np.flatnonzero(np.isin(codes, order[taken]))
