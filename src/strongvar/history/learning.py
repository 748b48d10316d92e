"""Settling, at fit, how a history meets the rows. Only events that some training row can see have a say."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.formula.aggregates import Aggregate, Span
from strongvar.history.checks import end_of, no_match, shown, usual_events
from strongvar.history.given import checked_delay
from strongvar.history.joining import in_view, windows_of
from strongvar.history.logs import Events, Log
from strongvar.history.moments import KeyRule, Moments, read_ticks, time_column, zone_name
from strongvar.history.outcomes import Outcomes
from strongvar.history.relationship import LARGEST, MOST_DECIMALS, Relationship
from strongvar.history.stamp_guessing import PARTLY, bare_share, month_share, on_any_calendar, stamp_of
from strongvar.history.stamps import DAY, Stamps
from strongvar.history.summer_time import with_summers, zones_of
from strongvar.history.windows import Windows
from strongvar.table import Categories, Column, Frame, Hints, Table, conform, infer_schema
from strongvar.table.conforming import locate
from strongvar.table.dates import moment, placeholders, stand_ins
from strongvar.table.hints import listed
from strongvar.table.levels import are_few
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.names import names_birth, names_ids
from strongvar.table.text import brief, nearest

_TYPED_EVENTS = 100_000
# A typical number keeps so many digits in a sum: far more than data has, and few enough for the sum to be exact.
_DIGITS = 13
_ALL_TOLD = 0.99
_DATE = "a date, which may lie after the row's time"


@dataclass(frozen=True, eq=False)
class Meeting:
    """A history on the search's rows. `private` are its columns whose values no model may hold."""

    known: Relationship
    windows: Windows
    private: tuple[str, ...]
    left_out: dict[str, str]
    notices: list[str]
    warnings: list[str]


def relationship(name: str, log: Log, time: Column | None, frame: Frame) -> Relationship:
    """Without its columns. `time` is the rows', and `frame` has those."""
    history, theirs = log.history, log.extent.time
    rows = Moments.of(frame, [own for own, _ in history.keys], None, KeyRule())
    # Where both tables tell 007 from 7, neither has lost its zeros. Among codes such as EU and AS, NA is one too.
    codes = bool(len(rows.keys)) and _are_codes(log.extent.keys)
    rule = KeyRule(log.rule.zeros or bool(rows.twins and log.extent.twins), codes)
    legacy = (e for e in (log.encoding, frame.origin.encoding) if e and not e.startswith("utf"))
    known = Relationship(name, history.keys, key_rule=rule, encoding=next(legacy, ""))
    if theirs is None:
        return known
    if time is None:
        raise InputError("its events have times, so the rows need one too: name their column in time_column")
    if theirs.digits and time.kind == "number":
        time = Column(time.name, "date", digits=theirs.digits, missing=time.missing)
    if theirs.kind != time.kind and log.extent.keys:
        raise InputError(f"{brief(time.name)} holds {time.kind}s, but the events' {brief(theirs.name)} {theirs.kind}s")
    delay = str(checked_delay(history.span, time, "the delay"))
    theirs = _guarded(theirs, np.array([log.extent.first, log.extent.last]))
    return replace(known, time=time, event_time=theirs, delay=delay, start=log.extent.first)


def _are_codes(texts: Iterable[str]) -> bool:
    return all(re.fullmatch("[A-Z]{2}", text) for text in texts)


def _guarded(time: Column, ticks: np.ndarray) -> Column:
    """A placeholder that only scoring brings is no time."""
    return replace(time, stand_ins=stand_ins(ticks / 1e6)) if time.kind == "date" else time


def check_met(log: Log, rows: Moments, counts: np.ndarray) -> None:
    if not log.extent.keys or not len(rows.keys):
        raise InputError("it has no event with a key" if len(rows.keys) else "no row has a key")
    if not counts.any():
        raise InputError(no_match(log, rows))
    log.matched = True


def with_stamps(known: Relationship, log: Log, events: Events, rows: Moments) -> Relationship:
    """With the column that says when each event is known, and the period that such a time names."""
    name, ticks = log.history.known_at, events.ticks
    if known.time is None or known.event_time is None:
        return known
    if name == known.event_time.name:  # The user's word that these times are exact.
        return replace(known, known_at=known.event_time)
    if name is not None:
        ticks = read_ticks(column := time_column(name, events.frame), events.frame)
        known = replace(known, known_at=_guarded(column, ticks))
        if np.isnan(ticks).all():
            raise InputError(f"{brief(name)} is blank, so no event is ever known")
        if column.kind != known.time.kind:  # type: ignore[union-attr]
            raise InputError(f"{brief(name)} holds {column.kind}s, unlike the events' times")
        if column.kind == "date" and (early := [x for x in placeholders(ticks / 1e6) if x < np.nanmedian(ticks) / 1e6]):
            raise InputError(f"{brief(name)} has {moment(early[0])} in place of a date: leave it blank while unknown")
    if not known.dated:
        return known
    earlier = ticks < rows.ticks.max()
    ticks, keys = ticks[earlier], events.codes[earlier]
    stamps = stamp_of(ticks, None if name else keys)
    place = zone_name(known.known_at, events.frame) if known.known_at else log.extent.place
    # A nightly load runs at a round hour, which is no midnight of some other zone.
    if name and stamps.zone and (not log.extent.zoned or (place and stamps.zone not in zones_of(place, ticks))):
        return known
    if stamps.period == "instant":
        return replace(known, stamps=Stamps(midnights=_midnights(ticks, place)))
    stamps = with_summers(stamps, ticks, place, log.extent.zoned)
    return replace(known, stamps=stamps if name else on_any_calendar(stamps, ticks, keys))


def _midnights(ticks: np.ndarray, place: str | None) -> tuple[float, ...]:
    """The times of day at which these exact times are bare dates: in UTC, or in the place that their type names."""
    local = {-zone % DAY for zone in zones_of(place, ticks)} if place and len(ticks) else {0.0}
    return tuple(sorted({x for own in ({0.0}, local) if bare_share(ticks, own) for x in own}))


def holding_back(
    known: Relationship, log: Log, found: Outcomes, label_delay: str | None
) -> tuple[Relationship, list[str]]:
    """With the outcomes among its events as late as they are known, and warnings. An error if nothing says when."""
    if not found:
        return known, []
    told = log.history.delay is not None or log.history.known_at not in (None, log.history.time)
    if found.selected and log.history.known_at not in (None, log.history.time):
        return known, []  # Each event is an outcome, and says itself when it became known.
    if known.time and (told or label_delay is not None):
        late = checked_delay(None if label_delay is None else Span.read(label_delay), known.time, "`label_delay`")
        return replace(known, outcomes=() if found.selected else found.columns, label_delay=str(late)), []
    advice = "say how long after an event its outcome is known, with a `label_delay` such as 90d (0d for at once)"
    if found.selected and found.columns == found.ratings:
        raise InputError(f"its events occur only for one outcome of the row at their time: {advice}")
    remedy = f"{advice}, or exclude" if known.time else "without a time each row would see its own outcome, so exclude"
    for name in (name for name in found.columns if name not in found.ratings):
        raise InputError(f"it holds the target, as {brief(name)}: {remedy} {brief(f'{known.name}.{name}')}")
    # A rating that the target is cut from is the event itself, and so is usually public at once.
    doubt = "tells the target, and is a suspected leak: unless it is known at once,"
    return known, [f"{brief(name)} {doubt} {remedy} {brief(f'{known.name}.{name}')}" for name in found.ratings]


def meet(
    known: Relationship,
    log: Log,
    fetched: Events,
    rows: Moments,
    frame: Frame,
    hints: Hints,
    ids: Collection[str],
    as_of: np.ndarray | None,
) -> Meeting:
    """`hints` name the events' columns, and `ids` those that are other histories' keys.

    `frame` has the rows' columns, and `as_of` their dates.
    """
    terms = {log.names[at] for at in locate(Frame(dict.fromkeys(log.names, ())), known.event_columns)}
    names = [name for name in log.names if name not in (*terms, *listed(hints.exclude))]
    sight = in_view(known, fetched, len(rows.keys), rows.codes, rows.ticks, rows.zoned)
    if not len((events := sight.seen).codes):
        first, last = shown(log.extent.first, known), shown(rows.ticks.max(), known)
        raise InputError(
            f"no row has an event before its time: the first event is at {first}, and the last row at {last}"
        )
    some = events.frame.only(np.arange(0, events.frame.rows, events.frame.rows // _TYPED_EVENTS + 1))
    typed, private, left_out, notices = _columns(some, names, hints, ids)
    if known.known_at and log.target and left_out.get(log.target) == "constant":
        left_out[log.target] = f"constant among the events that have a {brief(known.known_at.name)}"
    dates = [column for column in typed if column.kind == "date"]
    # Without a time, dates are held against the rows' own. Only a birth is sure to lie before that.
    left_out |= {c.name: _DATE for c in dates if known.time or (as_of is None and not names_birth(c.name))}
    columns = tuple(column for column in typed if column.name not in left_out)
    sight = replace(sight, table=conform(events.frame, columns))
    columns = tuple(_as_flag(c, sight.table) if c.name in (*known.outcomes, log.target) else c for c in columns)
    typical = conform(some, columns)
    coded = [name for name, x in typical.values.items() if isinstance(x, Categories) and _are_codes(x.levels)]
    rule = replace(known.key_rule, codes=tuple(coded))
    known = replace(known, columns=columns, decimals=_decimals(typical), centres=_centres(typical), key_rule=rule)
    known = replace(known, capitals=_capitals(sight.table, private))
    windows = windows_of(known, sight, rows.codes, rows.ticks, frame)
    known = replace(known, usual=usual_events(known, sight, len(rows.keys), private))
    if known.time is None:
        return Meeting(known, windows, private, left_out, notices, _later_dates(known, dates, events, rows, as_of))
    notices += _of_lateness(known, log)
    patience, doubts = _timing(known, log, events, rows, windows)
    if known.stamp == "day" and not known.known_at and (share := month_share(events.ticks)) > PARTLY:
        doubts.append(
            f"{share:.0%} of its times start a month, and are taken as they are: if they name the whole month, "
            "a row sees the rest of its own, so give a column `known_at`"
        )
    return Meeting(replace(known, patience=patience), windows, private, left_out, notices, doubts)


def _of_lateness(known: Relationship, log: Log) -> Iterator[str]:
    """Notices of events that count later than one might think."""
    told = None if known.known_at == known.event_time else known.known_at
    zone, place = known.stamps.zone, log.extent.place
    named = told or (place and zone in zones_of(place, np.array([log.extent.last])))
    midnight = not known.stamps.early or (log.extent.zoned and (named or not (zone or place)))
    if known.stamp not in ("instant", "day") or not midnight:
        times, remedy = f"times in {brief(told.name)}" if told else "times", "give their column as `known_at` too"
        yield (
            f"its {times} each start a {known.stamp}, so an event is known when that ends; "
            f"if the times are exact, {'add their time of day' if told else remedy}"
        )
    if known.stamps.midnights:
        times, remedy = ("", "give their column as `known_at` too") if not told else (f" in {brief(told.name)}", "")
        yield (
            f"many of its times{times} are midnight, and are taken for dates, so those events are known when their day "
            f"ends; if they are exact, {remedy or 'add a second to them'}"
        )
    if told and 0 < known.usual.told < _ALL_TOLD:
        yield f"{1 - known.usual.told:.0%} of its older events have no {brief(told.name)}, and never count"
    if told and known.outcomes:
        yield (
            f"whole events wait for their {brief(told.name)}; if only the outcome does, "
            "give the events again as a second history, without these two columns"
        )


def _as_flag(column: Column, table: Table) -> Column:
    """An outcome of two whole numbers can have no third: a -1 or a 9 stands in for one that is unknown."""
    if column.kind != "number":
        return column
    values = np.unique(table.numbers(column.name))
    values = values[np.isfinite(values) & ~np.isin(values, column.special)]
    if len(values) != 2 or (values % 1).any():
        return column
    return replace(column, stand_ins=(-LARGEST, float(values[0]) - 0.5, float(values[1]) + 0.5, LARGEST))


def _later_dates(
    known: Relationship, dates: Sequence[Column], events: Events, rows: Moments, as_of: np.ndarray | None
) -> list[str]:
    """Refuse a history without a time whose dates lie after a row's. Where the rows have none, only warn."""
    if as_of is None:
        names = [date.name for date in dates if not names_birth(date.name)]
        return [f"it has dates in {brief(name)} but no time, so a row sees even later events" for name in names[:1]]
    earliest = np.full(len(rows.keys) + 1, np.inf)
    np.minimum.at(earliest, rows.codes, as_of)
    for date in dates:
        seconds = conform(events.frame, [date]).numbers(date.name)
        if (later := (seconds > earliest[events.codes]) & ~np.isin(seconds, date.special)).any():
            row, name = events.frame.row(int(later.argmax())), brief(f"{known.name}.{date.name}")
            raise InputError(
                f"it has no time, but {brief(date.name)} lies after the row's time in {row}: "
                f"name that column as its time or, if such dates are known ahead, exclude {name}"
            )
    return []


def _columns(
    frame: Frame, names: Sequence[str], hints: Hints, ids: Collection[str]
) -> tuple[tuple[Column, ...], tuple[str, ...], dict[str, str], list[str]]:
    """Those that can be read, the private among those, why the others are not, and notices."""
    if not names or frame.rows < 2:
        return (), (), dict.fromkeys(names, "too few events"), []
    ids = [name for name in names if name in ids]
    schema = infer_schema(
        frame, replace(hints, exclude=[name for name in frame.names if name not in names or name in ids])
    )
    private = (*schema.personal, *ids)
    left_out = {name: why for name, why in schema.left_out.items() if name in names and name not in private}
    columns = [Column(name, "category") for name in private]
    for column in schema.table.columns.values():
        if isinstance(values := schema.table.values[column.name], Categories) and _mostly_rare(values):
            columns.append(replace(column, spelling=replace(column.spelling, kept=())))  # That would list ids.
        else:
            columns.append(column)
    notices = [notice for notice in schema.notices if not notice.startswith(tuple(map(brief, schema.personal)))]
    return tuple(columns), private, left_out, notices


def _mostly_rare(values: Categories) -> bool:
    return len(values.levels) * LEAST_NAMED_ROWS > len(values) and len(values.levels) > 100


def _capitals(table: Table, private: Collection[str]) -> dict[str, str]:
    """Of the categories that have letters, and are no ids."""
    found = {}
    for name, values in table.values.items():
        if isinstance(values, Categories) and name not in private and not table.columns[name].order:
            letters = {*"".join(values.levels).upper(), *"".join(values.levels)}
            capitals = sorted(letter for letter in letters if letter.isupper() and len(letter.lower()) == 1)
            if capitals and (not names_ids(name) or are_few(pa.array(values.levels))):
                found[name] = "".join(letter for letter in capitals if not letter.isascii())
    return found


def _decimals(table: Table) -> dict[str, int]:
    decimals = {}
    for name in (name for name, column in table.columns.items() if column.kind == "number"):
        sizes = np.abs(table.numbers(name))
        sizes = sizes[(sizes > 0) & (sizes < LARGEST) & ~np.isin(table.numbers(name), table.columns[name].special)]
        digits = math.floor(math.log10(np.median(sizes))) + 1 if len(sizes) else 1
        decimals[name] = min(_DIGITS - digits, MOST_DECIMALS)
    return decimals


def _centres(table: Table) -> dict[str, float]:
    """The middle of each number that varies little beside its size, as a time or a latitude does."""
    centres = {}
    for name in (name for name, column in table.columns.items() if column.kind == "number"):
        x = table.numbers(name)
        if len(x := x[(np.abs(x) < LARGEST) & ~np.isin(x, table.columns[name].special)]):
            low, high = np.quantile(x, [0.01, 0.99])
            if 0 < high - low < abs(low) / 10:
                centres[name] = round(float(low + high) / 2, -math.floor(math.log10(high - low)))
    return centres


def _timing(known: Relationship, log: Log, events: Events, rows: Moments, windows: Windows) -> tuple[float, list[str]]:
    """The longest silence that is ordinary, and warnings."""
    times, end, doubts = np.unique(events.ticks), float(known.view_end(rows.ticks.max(), known.lag())), []
    pause = float(np.diff(times[len(times) // 2 :]).max(initial=0))
    since = Aggregate("seconds_since" if known.dated else "time_since", known.name)
    usual = float(np.nanmedian(np.asarray(windows(since)))) * known.scale(since) - known.lag()
    if end - end_of(known, log) > max(2 * pause, np.ptp(times) / 10):
        doubts.append(
            f"it ends at {shown(log.extent.last, known)}, long before a row at {shown(rows.ticks.max(), known)}"
        )
    return max(2 * pause, 2 * (end - float(times[-1])), usual), doubts


def checked(aggregate: Aggregate, meeting: Meeting) -> None:
    """Refuse one of the user's own aggregates, if it is not for these events or names a level that none has."""
    known = meeting.known
    for name in aggregate.columns:
        if name in meeting.left_out:
            raise InputError(f"column {brief(name)} is left out ({meeting.left_out[name]})")
        if name in meeting.private and name in aggregate.valued:
            raise InputError(
                f"column {brief(name)} holds ids or personal data, so only distinct can read it, or `this`"
            )
    known.check(aggregate)
    for condition in aggregate.where:
        values = meeting.windows.events.values[condition.column]
        if isinstance(values, Categories) and known.level(condition) not in values.levels:
            raise InputError(f"{brief(condition.value)} is no level{nearest(str(condition.value), values.levels)}")
