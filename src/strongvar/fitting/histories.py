"""The search for a few aggregates over the histories. Those then join the rows, and the fit takes them as columns.

An aggregate competes with the rows' columns. It pays for the number that were tried, for a condition, and for what it
gains merely by being missing. The time itself is in that model, so that no aggregate wins by telling the date.
The search sees the rows that the later fit holds out to know when to stop, but not those that a job measures on.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from strongvar import tuning
from strongvar.constructors import Columns, Combined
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
from strongvar.history.checks import check_types, match_shares
from strongvar.history.given import refuse_weeks
from strongvar.history.learning import Meeting, check_met, checked, holding_back, meet, relationship, with_stamps
from strongvar.history.logs import Events, Log, about, positions
from strongvar.history.moments import Moments
from strongvar.history.opening import under_rule
from strongvar.history.outcomes import Outcomes, find_outcomes
from strongvar.history.relationship import Relationship
from strongvar.model.record import Notice
from strongvar.preprocessing.binning import learn_bins
from strongvar.screeners import Evidence
from strongvar.search.held_out import HeldOut
from strongvar.search.loop import run
from strongvar.search.settings import Settings
from strongvar.search.stage import Stage
from strongvar.search.state import State
from strongvar.table import Hints
from strongvar.table.hints import listed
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
# It picks so many a round.
_PICKS = 4
# Its variables include the columns. The user's stages, form and requirement are for the fit that follows it.
_LOOP: dict[str, Any] = {
    "max_rounds": 8,
    "max_variables": 30,
    "stages": None,
    "form": "single",
    "retire": None,
    "requirement": None,
    "recipe": False,
}
# A thin table gets so many aggregates that were chosen without the target.
_PLAIN = 16
_PLACE = "\0place"


@dataclass(frozen=True)
class EventSettings:
    """What the user's settings say of one history: of its columns, and which aggregates they name.

    `matchable` are the rows' columns that an event may be compared with. Unless the history is `searched`, it gives
    only the `named` aggregates.
    """

    hints: Hints = field(default_factory=Hints)
    held: tuple[str, ...] = ()
    named: tuple[Aggregate, ...] = ()
    matchable: tuple[str, ...] = ()
    searched: bool = True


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


@dataclass(frozen=True, eq=False)
class _Link:
    """A history, with the keys and times of all training rows, and the number of events of each key."""

    known: Relationship
    log: Log
    target_name: str | None
    rows: Moments
    counts: np.ndarray
    twins: tuple[str, ...]

    @classmethod
    def of(cls, name: str, given: Log, training: Training) -> "_Link":
        time = next((column for column in training.spec.columns if column.name == training.spec.roles.as_of), None)
        with about(name):
            known = relationship(name, given, time, training.frame)
            log = under_rule(known, given)
            rows = Moments.of(training.frame, [own for own, _ in known.keys], known.time, known.key_rule)
            if known.time:
                refuse_weeks(known.time, rows.ticks)
            check_types(known, log, rows)
            check_met(log, rows, counts := log.counts(rows.keys))
        return cls(known, log, given.target, rows, counts, rows.twins or log.extent.twins)

    def read(
        self, training: Training, places: np.ndarray, exclude: Collection[str], ids: Collection[str]
    ) -> tuple[Relationship, Events, Outcomes]:
        """The events of these rows' keys, and what of them tells the target."""
        known, sample, known_at = self.known, self.rows.take(places), self.log.history.known_at
        names = [name for name in self.log.names if name not in (*known.event_columns, *exclude) or name == known_at]
        events = self.log.fetch(sample.keys, names)
        known = with_stamps(known, self.log, events, sample)
        # All rows of those keys, since events that share a time can be told apart only by counting.
        codes = np.append(positions(self.rows.keys, sample.keys), -1)[self.rows.codes]
        at = np.flatnonzero(codes >= 0)
        rows = replace(sample, codes=codes[at], ticks=self.rows.ticks[at])
        # What the rows have themselves is known at their time.
        suspects = [name for name in names if name not in (*training.rows.table.columns, *ids, known_at)]
        named = self.target_name if self.target_name in names else None
        target = replace(training.target, values=training.rows.y[at])
        return known, events, find_outcomes(known, events, suspects, rows, target, named)


def implied_label_delay(training: Training, logs: Mapping[str, Log], asked: Mapping[str, EventSettings]) -> str | None:
    """The longest delay of a history that holds the target."""
    spans = []
    for name, log in logs.items():
        if (span := log.history.span) and span.ticks:
            link = _Link.of(name, log, training)
            places = _sample(training.rows, [link], bool(training.spec.classes))[1]
            with about(name):
                if link.read(training, places, listed(asked[name].hints.exclude), _key_names(logs))[2]:
                    spans.append(span)
    return str(max(spans, key=lambda span: span.ticks)) if spans else None


def _key_names(logs: Mapping[str, Log]) -> set[str]:
    return {name for log in logs.values() for pair in log.history.keys for name in pair}


def _meetings(
    links: Mapping[str, _Link], training: Training, places: np.ndarray, asked: Mapping[str, EventSettings]
) -> dict[str, Meeting]:
    """A table that is given under several keys shows its outcomes only under the rows' own, and has them under all."""
    keys, read, meetings = _key_names({name: link.log for name, link in links.items()}), {}, {}
    for name, link in links.items():
        with about(name):
            read[name] = link.read(training, places, listed(asked[name].hints.exclude), keys)
    found = [(links[name].log.names, outcomes) for name, (_, _, outcomes) in read.items()]
    for name, link in links.items():
        known, events, own = read.pop(name)
        alike, barred = [other for names, other in found if names == link.log.names], listed(asked[name].hints.exclude)
        columns = tuple(dict.fromkeys(n for other in alike for n in other.columns if n not in barred))
        ratings = tuple(n for n in columns if any(n in other.ratings for other in alike))
        outcomes = replace(own, columns=columns, ratings=ratings)
        meetings[name] = _meeting(link, (known, events, outcomes), training, places, asked[name], keys)
    return meetings


def _meeting(
    link: _Link,
    read: tuple[Relationship, Events, Outcomes],
    training: Training,
    places: np.ndarray,
    asked: EventSettings,
    keys: Collection[str],
) -> Meeting:
    roles, hints, table = training.spec.roles, asked.hints, training.schema.table
    # A key is an id in every table, unless a setting needs its values or it is a feature of the rows.
    valued = {name for aggregate in asked.named for name in aggregate.valued}
    declared = {*listed(hints.categorical), *listed(hints.numeric)}
    ids = {*keys} - declared - valued - {*training.rows.table.columns}
    coded = [name for name in keys if name in link.log.names and name not in declared]
    dated = roles.as_of is not None and table.columns[roles.as_of].kind == "date"
    as_of = table.numbers(roles.as_of)[places] if roles.as_of and dated else None
    with about(link.known.name):
        known, events, outcomes = read
        hints = replace(hints, categorical=[*listed(hints.categorical), *(n for n in coded if n in events.frame.names)])
        known, doubts = holding_back(known, link.log, outcomes, roles.label_delay)
        meeting = meet(known, link.log, events, link.rows.take(places), training.frame.only(places), hints, ids, as_of)
    if link.twins:
        first, second = map(brief, link.twins)
        doubts.append(f"keys that differ only in their zeros count as one, as {first} and {second} do")
    for aggregate in asked.named:
        try:
            checked(aggregate, meeting)
        except InputError as error:
            raise InputError(f"cannot use {brief(str(aggregate))}: {error}") from None
    return replace(meeting, warnings=[*doubts, *meeting.warnings])


def find_aggregates(
    training: Training,
    logs: Mapping[str, Log],
    asked: Mapping[str, EventSettings],
    settings: Settings,
    threads: Threads,
) -> Findings:
    """The training rows are as they read without any aggregate."""
    settings, spec = replace(settings, **_LOOP), training.spec
    # Beside a column called merchant, count(merchant) is that column's.
    shadowed = {Aggregate("count", name) for name in training.rows.table.columns}
    asked = {name: replace(own, named=tuple(a for a in own.named if a not in shadowed)) for name, own in asked.items()}
    links = {name: _Link.of(name, log, training) for name, log in logs.items()}
    rows, places = _sample(training.rows, list(links.values()), bool(spec.classes))
    meetings = _meetings(links, training, places, asked)
    for name, meeting in meetings.items():
        logs[name].reading = meeting.known, meeting.left_out
    with one_blas_thread():
        objective = Objective.on(rows, family_for(len(spec.classes), spec.roles.loss))
        searched = {name: meeting for name, meeting in meetings.items() if asked[name].searched}
        found = (
            _search(State(rows, objective, settings, threads), searched, asked, spec.roles.names) if searched else []
        )
    histories = []
    for name, meeting in meetings.items():
        known = meeting.known.giving([*asked[name].named, *(a for a in found if a.history == name)])
        matched = {text: round(share, 4) for text, (share, _) in match_shares(known, meeting.windows).items()}
        histories.append(replace(known, usual=replace(known.usual, matched=matched)))
        meeting.windows.forget()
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


def _search(
    state: State, meetings: Mapping[str, Meeting], asked: Mapping[str, EventSettings], roles: Collection[str]
) -> list[Aggregate]:
    """Columns and aggregates compete for an additive model, whose residual says where to look next."""
    amounts = [name for name in state.pool if is_amount(name, state)]
    quantities = [name for name in amounts if state.unit(name) not in ("code", "count", "unknown")]
    spaces = {
        name: Space(
            meeting,
            amounts,
            asked[name].held,
            {*asked[name].matchable} - {*roles, *quantities},
            name in state.rows.table.columns,
        )
        for name, meeting in meetings.items()
    }
    if state.rows.time is not None:
        _add_periods(state)
    aggregates, thin = Aggregates(spaces, state), information(state) < tuning.THIN
    stage = Stage(Combined(Columns(), aggregates), Evidence(most=_PICKS))
    run([stage], state, HeldOut(state.rows.take(np.arange(0)), state), lambda line: None)
    aggregates.refine()
    found = [part for probe in (*aggregates.picks(), *aggregates.runners_up()) for part in parts(probe)]
    if thin:  # No aggregate can prove itself, so the fit's shared prior weighs the plainest.
        found += [aggregate for space in spaces.values() for aggregate in space.plainest()[: _PLAIN // len(spaces)]]
    return found


def _add_periods(state: State) -> None:
    """Aggregates may drift with the times. With the time in the model, none earns a place by telling the date."""
    assert state.rows.time is not None
    time = Source((), _PLACE)
    cells = learn_bins(time, state.rows.time, None, _PERIODS)
    state.add(state.table(time, cells, bin_codes(cells, state.rows.time), -np.inf), 1)


def _sample(rows: Rows, links: Sequence[_Link], classes: bool) -> tuple[Rows, np.ndarray]:
    """The rows to search on, and their positions."""
    rows = replace(rows, table=replace(rows.table, values={**rows.table.values, _PLACE: np.arange(len(rows))}))
    sample = search_split(rows, 0, _ROWS, classes)[0]
    for codes, counts in ((link.rows.codes, link.counts) for link in links):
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
