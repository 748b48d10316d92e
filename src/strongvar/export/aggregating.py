"""One record's aggregates in plain Python. `predict_record` calls this, and the Python export copies it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from math import fsum
from typing import Any

from strongvar.table.scalars import BadCell, has_zone, key_text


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
        elif absent := [text for text, *_ in terms["aggregates"] if text not in record]:
            raise ValueError(
                f"the history {name!r} is missing: the model reads {absent[0]}. Give a list of the events under that "
                "name, which may be empty, or each aggregate's value"
            )
    return record


def _aggregates(record: dict[str, Any], events: Sequence[Any], terms: dict[str, Any], check: Any) -> dict[str, Any]:
    row, seen, own, times = terms["read_row"](record), [], [], []
    now = row.get("time")
    start = row.get("start", now)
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
                seen.append(read)
        except ValueError as error:
            raise ValueError(f"event {number}: {error}") from None
    if check and own:
        check(terms["name"], own, times, now or 0.0)
    found = {}
    for text, function, lag, length, scale in terms["aggregates"]:
        # Without times, every event lies at 0 and before the row.
        end = 1.0 if now is None else min(now - lag, start)
        pairs = [(event.get("time", 0.0), event[text]) for event in seen if event[text] is not None]
        pairs = [(time, value) for time, value in pairs if end - length <= time < end]
        found[text] = _aggregate(function, pairs, now, end - length / 2, scale)
        if text in terms["dates"] and found[text] is not None:
            found[text] = datetime(1970, 1, 1) + timedelta(seconds=found[text])
    return found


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


def _aggregate(function: str, pairs: list[tuple[float, Any]], now: Any, middle: float, scale: float) -> Any:
    values = [value for _, value in pairs]
    if function in ("count", "sum", "distinct", "active_days"):
        return fsum(values) / scale if function == "sum" else len(values if function == "count" else set(values))
    if not pairs:
        return None
    if "_since" in function:
        return (now - (min if function.endswith("_first") else max)(pairs)[0]) / scale
    if function == "trend":
        earlier, later = ([value for time, value in pairs if (time >= middle) == late] for late in (False, True))
        return (fsum(later) / len(later) - fsum(earlier) / len(earlier)) / scale if earlier and later else None
    if function in ("mean", "share"):
        return fsum(values) / len(values) / scale
    if function in ("last", "value"):
        return max(pairs)[1]
    return max(values) - min(values) if function == "spread" else (min if function == "min" else max)(values)
