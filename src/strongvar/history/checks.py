"""Whether a history suits the rows. Each of these faults would otherwise pass for customers without events."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.history.logs import EXAMPLE_KEYS, Events, Log, Sight
from strongvar.history.moments import BETWEEN, Moments, read_ticks
from strongvar.history.relationship import Relationship, Usual
from strongvar.history.stamp_guessing import PARTLY, bare_share, stamp_of
from strongvar.history.stamps import HOUR, PERIOD_DAYS, PERIOD_MONTHS
from strongvar.history.windows import Windows
from strongvar.table import Categories, Column, Values, conform
from strongvar.table.dates import moment
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.scalars import BadCell, read_date, read_number
from strongvar.table.text import brief

# A few customers may all be new, or all have fallen silent. So many do not.
_MANY_KEYS = 20
# Fewer times may all start a day or a month by chance.
_MANY_STAMPS = 3
# A share has fallen if it has lost this part of itself, and so many standard errors beside.
_FALL, _ERRORS = 0.1, 4
# What held for this share at fit is expected of every key's events.
_ALWAYS = 0.99
# A category of more levels is an id, and new ones are no surprise.
_FEW_LEVELS = 30
# What has less than this chance is a fault.
_HARDLY_EVER = 1e-4
# An event that is known only so many ticks later, over thirty years, has a placeholder for never.
_LONGEST_WAIT = 1e15
_UNLIKE = "unlike those at fit, so a row would see the rest of its own {}: write them as at fit, or fit again"


def check_types(known: Relationship, log: Log, rows: Moments) -> None:
    extent = log.extent
    for (name, theirs), own, other in zip(known.keys, rows.types, extent.types, strict=True):
        if own and other and own != other:
            raise InputError(
                f"the rows' key {brief(name)} holds {own}, but the events' {brief(theirs)} holds {other}: "
                "convert one to the other's type"
            )
    if known.time and known.event_time and None not in (rows.zoned, extent.zoned) and rows.zoned != extent.zoned:
        sides = [f"the rows' {brief(known.time.name)}", f"the events' {brief(known.event_time.name)}"]
        zoned, plain = sides if rows.zoned else sides[::-1]
        raise InputError(f"{zoned} has a time zone, and {plain} has none: give both a zone, or neither")


def no_match(log: Log, rows: Moments) -> str:
    own, theirs = (brief(key.replace(BETWEEN, ", ")) for key in (rows.keys[0].as_py(), log.extent.keys[0]))
    return f"no row's key is among the events': the rows have keys such as {own}, and the events such as {theirs}"


def check_matches(known: Relationship, log: Log, rows: Moments, counts: np.ndarray) -> None:
    """Keys that match nothing are written otherwise, or belong to new customers."""
    log.matched |= bool(counts.any())
    if log.matched or len(rows.keys) < _MANY_KEYS:
        return
    if not log.extent.keys:  # An extract that failed leaves only its header.
        if _has_fallen(0, known.usual.met, len(rows.keys)):
            _warn(known, f"it has no events, where {known.usual.met:.0%} of the rows' keys had some at fit")
        return
    if _shapes(rows.keys[:EXAMPLE_KEYS].to_pylist()).isdisjoint(_shapes(log.extent.keys)):
        raise InputError(f"{no_match(log, rows)}. If these rows truly have no events, pass a table without rows")
    _warn(known, no_match(log, rows))


def check_share_met(known: Relationship, counts: np.ndarray) -> None:
    """An extract that stopped at a limit on its rows leaves many keys without events."""
    met = float(np.mean(counts > 0)) if len(counts) >= _MANY_KEYS else 0.0
    if met and _has_fallen(met, known.usual.met, len(counts)):
        shares = f"{met:.0%} of the rows' keys have events, against {known.usual.met:.0%} at fit"
        _warn(known, f"only {shares}: it may have been cut short")


def _shapes(keys: list[str]) -> set[str]:
    """What is left of each once numbers are all alike, unless zeros pad them."""
    return {re.sub(r"[0-9]+", lambda run: "0" if run[0][0] == "0" else "9", key) for key in keys}


def check_span(known: Relationship, log: Log, first: float, last: float) -> None:
    """For rows from the first to the last of these ticks."""
    extent = log.extent
    if known.time is None or len(extent.keys) < _MANY_KEYS:
        return
    if known.view_end(last, known.lag()) - (end := end_of(known, log)) > known.patience:
        raise InputError(
            f"it ends at {shown(end, known)}, long before a row at {shown(last, known)}, which would seem to have "
            "had no recent events. Bring it up to date or, if nothing has happened since, say so with until"
        )
    if extent.first - max(known.start, first - known.longest_lag - known.reach) > known.patience:
        message = (
            f"history {brief(known.name)} starts at {shown(extent.first, known)}, but the model looks further back: "
            f"at fit it started at {shown(known.start, known)}"
        )
        warnings.warn(message, StrongvarWarning, stacklevel=2)


def check_stamps(known: Relationship, events: Events) -> None:
    """Of events in the order of their keys."""
    for doubt in _coarser(known, events.ticks, many := _keys(events) >= _MANY_KEYS):
        if many:
            raise InputError(doubt)
        _warn(known, doubt)


def stamp_doubts(known: Relationship, ticks: np.ndarray, many: bool) -> list[str]:
    """Of the times of `many` keys, or of a few."""
    return [f"history {brief(known.name)}: {doubt}" for doubt in _coarser(known, ticks, many)]


def _coarser(known: Relationship, ticks: np.ndarray, many: bool) -> Iterator[str]:
    """Times that name a longer period than they did at fit would show a row the rest of its own."""
    if not known.dated or known.known_at or not known.usual.met:
        return
    ticks, days = known.as_written(ticks), PERIOD_DAYS["day" if known.stamps.midnights else known.stamp]
    if PERIOD_DAYS[(of_events := stamp_of(ticks)).period] <= days:
        if not days and (share := bare_share(ticks)) > PARTLY:
            yield f"{share:.0%} of its times start a day, {_UNLIKE.format('day')}"
        return
    # Most events may fall on the first of a month, or most of the times, but hardly both.
    times = np.unique(ticks)
    found = min(stamp_of(times), of_events, key=lambda stamps: PERIOD_DAYS[stamps.period])
    longer = PERIOD_DAYS[stamp := found.period] > days
    if not many and longer:  # A few keys' months may mostly start a quarter by chance.
        least = 2 * _MANY_STAMPS * (known.stamp in PERIOD_MONTHS)
        longer = len(times) >= least and bool(np.ptp(times - found.start(times + found.early)) <= HOUR)
    if len(times) >= _MANY_STAMPS and longer and (found.zone in (0, known.stamps.zone) or known.stamp != "instant"):
        yield f"its times each start a {stamp}, {_UNLIKE.format(stamp)}"


def usual_events(known: Relationship, sight: Sight, keys: int, private: tuple[str, ...]) -> Usual:
    """For the training rows, which have so many keys."""
    levels, columns = {}, _columns(known, sight)
    for name, values in columns.items():
        if isinstance(values, Categories) and name not in private and len(values.levels) <= _FEW_LEVELS:
            counts = np.bincount(values.codes + 1, minlength=len(values.levels) + 1)[1:]
            if counts[counts >= LEAST_NAMED_ROWS].sum() >= _ALWAYS * counts.sum():
                levels[name] = tuple(
                    sorted(values.levels[at] for at in np.flatnonzero(counts >= LEAST_NAMED_ROWS).tolist())
                )
    filled = {name: round(_filled(values), 4) for name, values in columns.items()}
    usual = Usual(round(_keys(sight.seen) / keys, 4), round(float(_odd(sight.seen).mean()), 4), filled, levels)
    numbers = (column.name for column in known.columns if column.kind == "number")
    usual = replace(usual, quantities=tuple(name for name in numbers if (sight.table.numbers(name) > 1).any()))
    if known.known_at in (None, known.event_time):
        return usual
    earlier = sight.earlier
    waits = read_ticks(known.known_at, earlier.frame) - earlier.ticks
    wait = float(np.quantile(waits[waits < _LONGEST_WAIT].clip(0), _ALWAYS))
    return replace(usual, wait=wait, told=round(_filled(waits[earlier.ticks < sight.now - wait]), 4))


def doubts(known: Relationship, sight: Sight) -> list[str]:
    """A blank column or a renamed level would count as never having occurred, and a copy as a further event."""
    checks = (_untold, _doubled, _unusual)
    return [f"history {brief(known.name)}: {doubt}" for check in checks for doubt in check(known, sight)]


def stream_doubts(known: Relationship, events: Events) -> list[str]:
    """Of some events in the order of their keys, whose outcomes are yet to come, and whose repeats are known by id."""
    prompt = conform(events.frame, [column for column in known.columns if column.name not in known.outcomes])
    return [
        f"history {brief(known.name)}: {doubt}" for doubt in _unusual(known, Sight(events, events, prompt, math.inf))
    ]


def match_shares(known: Relationship, windows: Windows) -> dict[str, tuple[float, int]]:
    """For each aggregate that compares events with the row: of the rows with any event in its window, the share that
    has a match, and their number.
    """
    found = {}
    for aggregate in (aggregate for aggregate in known.aggregates if aggregate.matches):
        asked = replace(aggregate, function="share", column=None, where=())
        shares = np.asarray(windows(asked))
        if rows := int(np.count_nonzero(~np.isnan(shares))):
            found[str(aggregate)] = int(np.count_nonzero(shares > 0)) / rows, rows
    return found


def unmatched(known: Relationship, windows: Windows) -> Iterator[str]:
    """A compared column that is blank, or written otherwise on one side, would make every value new."""
    for text, (share, rows) in match_shares(known, windows).items():
        before = known.usual.matched.get(text, 0.0)
        if rows >= _MANY_KEYS and share < before / 2 and _has_fallen(share, before, rows):
            how = f"{share:.0%} of the rows match an earlier event in {text}, against {before:.0%} at fit"
            yield f"history {brief(known.name)}: {how}: the compared column may be blank, or written otherwise"


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, StrongvarWarning, stacklevel=3)


def _untold(known: Relationship, sight: Sight) -> Iterator[str]:
    """Events that do not say when they became known are not even seen."""
    column, usual = known.known_at, known.usual
    if column is None or not usual.told or not len((earlier := sight.earlier).codes):
        return
    told, due = read_ticks(column, earlier.frame), earlier.ticks < sight.now - usual.wait
    yield from _stood_in(column, earlier, told)
    yield from _blank(column.name, told[due], usual.told, len(np.unique(earlier.codes[due])))
    last = np.fmax.reduce(told, initial=-np.inf)
    if (1 - min(usual.told, _ALWAYS)) ** len(np.unique(earlier.codes[due & (earlier.ticks > last)])) < _HARDLY_EVER:
        since = f"ends at {shown(last, known)}" if last > -np.inf else "is blank"
        yield f"column {brief(column.name)} {since}, so later events count as not yet known: bring it up to date"


def _doubled(known: Relationship, sight: Sight) -> Iterator[str]:
    if sight.table.rows and _is_lacking(float(_odd(sight.seen).mean()), known.usual.odd, _keys(sight.seen)):
        yield "many more events than at fit share their key and time with another: it may hold them twice"


def _unusual(known: Relationship, sight: Sight) -> Iterator[str]:
    usual, keys, columns = known.usual, _keys(sight.seen), _columns(known, sight)
    if not sight.table.rows:
        return
    conditions = dict.fromkeys(condition for aggregate in known.aggregates for condition in aggregate.where)
    for name, values in columns.items():
        yield from _blank(name, values, usual.filled.get(name, 0.0), keys)
        if not isinstance(values, Categories):
            yield from _stood_in(known.column(name), sight.seen, sight.table.numbers(name))
            continue
        absent = [c for c in conditions if c.column == name and known.level(c) not in values.levels]
        recased = [(level, c) for c in absent for level in values.levels if level.casefold() == str(c.value).casefold()]
        yield from (f"it has the level {brief(level)}, but the model counts {c}" for level, c in recased)
        new = [at for at, level in enumerate(values.levels) if name in usual.levels and level not in usual.levels[name]]
        share = float(np.isin(values.codes, new).mean()) if len(values) else 0.0
        if new and not recased and ((absent and share > 1 - _ALWAYS) or _is_lacking(1 - share, 1, keys)):
            which = f"a level that the fit never saw, such as {brief(values.levels[new[0]])}"
            yield f"in {share:.0%} of the events, {brief(name)} has {which}"


def _columns(known: Relationship, sight: Sight) -> dict[str, Values]:
    """Without the outcomes that are not due yet."""
    due = sight.seen.ticks < known.view_end(sight.now, known.outcome_delay.ticks)
    return {name: values[due] if name in known.outcomes else values for name, values in sight.table.values.items()}


def _blank(name: str, values: Values, before: float, keys: int) -> Iterator[str]:
    if len(values) and _is_lacking(share := _filled(values), before, keys):
        yield f"column {brief(name)} is blank in {1 - share:.0%} of the events, against {1 - before:.0%} at fit"


def _stood_in(column: Column, events: Events, values: np.ndarray) -> Iterator[str]:
    if column.stand_ins and (blank := np.isnan(values)).any():
        given = conform(events.frame.only(np.flatnonzero(blank)), [replace(column, stand_ins=())]).numbers(column.name)
        if len(given := given[~np.isnan(given)]):
            value = moment(given[0]) if column.kind == "date" else f"{given[0]:.10g}"
            where = f"in {len(given):,} of {len(values):,} events"
            yield f"{where}, {brief(column.name)} has an impossible value such as {value}, which counts as blank"


def _is_lacking(share: float, before: float, keys: int) -> bool:
    """A few keys may well have habits of their own."""
    return (keys >= _MANY_KEYS or before >= _ALWAYS) and _has_fallen(share, before, keys)


def _has_fallen(share: float, before: float, count: int) -> bool:
    return share < (1 - _FALL) * before - _ERRORS * math.sqrt(max(before * (1 - before), 0) / count)


def _filled(values: Values) -> float:
    return np.count_nonzero(values.codes >= 0 if isinstance(values, Categories) else ~np.isnan(values)) / (
        len(values) or 1
    )


def _keys(events: Events) -> int:
    return int(np.count_nonzero(np.diff(events.codes))) + 1


def _odd(events: Events) -> np.ndarray:
    """For each key and time, whether its events are odd in number."""
    ends = np.flatnonzero((np.diff(events.codes) != 0) | (np.diff(events.ticks) != 0)) + 1
    return np.diff(ends, prepend=0, append=len(events.codes)) % 2


def _warn(known: Relationship, doubt: str) -> None:
    warnings.warn(f"history {brief(known.name)}: {doubt}", StrongvarWarning, stacklevel=3)


def end_of(known: Relationship, log: Log) -> float:
    if (until := log.history.until) is None:
        return log.extent.last
    try:
        return max(log.extent.last, read_date(until) * 1e6 if known.dated else read_number(until))
    except BadCell as fault:
        raise InputError(f"until={brief(until)} {fault.problem}") from None


def shown(ticks: float, known: Relationship) -> str:
    if not known.dated:
        return f"{ticks:.10g}"
    return str(np.datetime64(int(ticks // 1e6), "s")).replace("T", " ").removesuffix(" 00:00:00")
