"""One record's aggregates in plain Python. `predict_record` calls this, and the Python export copies it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from math import fsum
from typing import Any

from strongvar.table.scalars import BadCell, has_zone, key_text, loosely


def with_aggregates(
    record: Any, history: Mapping[str, Any] | None, histories: Sequence[dict[str, Any]], check: Any = None
) -> Any:
    """Events are a list under the history's name, in `history` or in the record. Without any list, the record must
    have the aggregates ready made. `check` is shown a history's name, the record's events, their times and its own.
    """
    if not hasattr(record, "keys"):
        return record
    record = dict(record)
    for terms in histories:
        name = terms["name"]
        events = history[name] if history and name in history else record.get(name)
        if isinstance(events, list | tuple):
            try:
                record |= _aggregates(record, events, terms, check)
            except ValueError as error:
                raise ValueError(f"history {name!r}: {error}") from None
        elif absent := [text for text in terms["aggregates"] if text not in record]:
            raise ValueError(
                f"the history {name!r} is missing: the model reads {absent[0]}. Give a list of the events under that "
                "name, which may be empty, or each aggregate's value"
            )
    return record


def _aggregates(record: dict[str, Any], events: Sequence[Any], terms: dict[str, Any], check: Any) -> dict[str, Any]:
    row, seen, own, times = terms["read_row"](record), [], [], []
    now = row.get("time")
    start = row.get("start", now)
    matches = {match for aggregate in terms["aggregates"].values() for match in aggregate["matches"]}
    wanted = {match: matched_value(record, match[0], terms["compared"][match[1]]) for match in sorted(matches)}
    for number, event in enumerate(events, 1):
        try:
            if not hasattr(event, "keys"):
                raise ValueError("it must map each column's name to one value")
            if not _is_own(event, record, terms["keys"], terms["key_rule"]):
                continue
            read = terms["read_event"](event)
            own.append(event)
            times.append(read.get("time", 0.0))
            # An event without the time at which it became known is not known yet.
            if "known" in read and read["known"] is None:
                continue
            if any(has_zone(record[terms["times"][0]]) != has_zone(event[name]) for name in terms["times"][1:]):
                raise ValueError("only one of its time and the record's has a zone: give both one, or neither")
            if "known" not in read or read["known"] < start:
                asked = ((m, x, terms["compared"][m[1]]) for m, x in wanted.items() if x is not None)
                same = {m for m, x, rule in asked if x == matched_value(event, m[1], rule)}
                seen.append((read.get("time", 0.0), read, same))
        except ValueError as error:
            raise ValueError(f"event {number}: {error}") from None
    if check and own:
        check(terms["name"], own, times, now or 0.0)
    tallies = {}
    for text, aggregate in terms["aggregates"].items():
        end = window_end(row, aggregate["lag"])
        first, middle = end - aggregate["length"], end - aggregate["length"] / 2
        window = [event for event in seen if first <= event[0] < end]
        if aggregate["last"] and len(window) > aggregate["last"]:
            first = sorted(event[0] for event in window)[-aggregate["last"]]
            window = [event for event in window if first <= event[0]]
        needed = {*aggregate["matches"]}
        pairs = [(time, read[text]) for time, read, same in window if read[text] is not None and needed <= same]
        for name, (kind, part) in aggregate["tallies"].items():
            these = [pair for pair in pairs if (pair[0] >= middle) == (part == "later")] if part else pairs
            tallies[name] = len(window) if part == "all" else _tally(kind, these)
    return finished(tallies, now, terms)


def window_end(row: Mapping[str, float], lag: float) -> float:
    """Without times, every event lies at 0 and before the row."""
    return row.get("due" if lag else "start", row["time"] - lag) if row else 1.0


def finished(tallies: dict[str, Any], now: float | None, terms: dict[str, Any]) -> dict[str, Any]:
    """A history's aggregates, from their tallies."""
    found = terms["finish"](tallies | {"now": now})
    for text, aggregate in terms["aggregates"].items():
        if text not in found:
            found[text] = tallies[next(iter(aggregate["tallies"]))]
    for text in terms["dates"]:
        found[text] = None if found[text] is None else datetime(1970, 1, 1) + timedelta(seconds=found[text])
    return dict(found)


def matched_value(record: Any, name: str, rule: tuple[bool, bool, Any]) -> str | None:
    """What a record or an event is compared by, in this column."""
    if name not in record:
        raise ValueError(f"column {name!r} is missing; give None for no value")
    try:
        return loosely(key_text(record[name], *rule[:2]), rule[2])
    except BadCell as fault:
        raise ValueError(f"column {name!r} {fault.problem}") from None


def _is_own(event: Any, record: dict[str, Any], keys: Sequence[tuple[str, str]], rule: dict[str, bool]) -> bool:
    """An event that leaves out its key is the record's."""
    for own, theirs in keys:
        if theirs not in event:
            continue
        if own not in record:
            raise ValueError(f"it has the key {theirs!r}, so the record needs its {own!r}")
        try:
            first, second = key_text(record[own], **rule), key_text(event[theirs], **rule)
        except BadCell as fault:
            raise ValueError(f"its key or the record's {fault.problem}") from None
        if first is None or first != second:
            return False
    return True


def _tally(kind: str, pairs: list[tuple[float, Any]]) -> Any:
    """Of the events' times and values."""
    values = [value for _, value in pairs]
    if kind in ("count", "distinct"):
        return len(values if kind == "count" else set(values))
    if kind in ("total", "squares"):
        return fsum(values if kind == "total" else (value * value for value in values))
    if not pairs:
        return None
    if kind in ("least", "greatest"):
        return min(values) if kind == "least" else max(values)
    return min(pairs)[0] if kind == "earliest" else max(pairs)[kind == "last"]
