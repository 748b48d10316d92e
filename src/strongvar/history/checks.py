"""Whether a history suits the rows. Each of these faults would otherwise pass for customers without events."""

import re
import warnings

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.history.logs import EXAMPLE_KEYS, Log
from strongvar.history.moments import BETWEEN, Moments
from strongvar.history.relationship import Relationship
from strongvar.table import Categories, Table
from strongvar.table.scalars import BadCell, read_date, read_number
from strongvar.table.text import brief

# A few customers may all be new, or all have fallen silent. So many do not.
_MANY_KEYS = 20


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
    if log.matched or len(rows.keys) < _MANY_KEYS or not log.extent.keys:
        return
    if _shapes(rows.keys[:EXAMPLE_KEYS].to_pylist()).isdisjoint(_shapes(log.extent.keys)):
        raise InputError(f"{no_match(log, rows)}. If these rows truly have no events, pass a table without rows")
    warnings.warn(f"history {brief(known.name)}: {no_match(log, rows)}", StrongvarWarning, stacklevel=2)


def _shapes(keys: list[str]) -> set[str]:
    """What is left of each once numbers are all alike, unless zeros pad them."""
    return {re.sub(r"[0-9]+", lambda run: "0" if run[0][0] == "0" else "9", key) for key in keys}


def check_span(known: Relationship, log: Log, first: float, last: float) -> None:
    """For rows from the first to the last of these ticks."""
    extent = log.extent
    if known.time is None or len(extent.keys) < _MANY_KEYS:
        return
    if last - known.lag - (end := end_of(known, log)) > known.patience:
        raise InputError(
            f"it ends at {shown(end, known)}, long before a row at {shown(last, known)}, which would seem to have "
            "had no recent events. Bring it up to date or, if nothing has happened since, say so with until"
        )
    if extent.first - max(known.start, first - known.lag - known.reach) > known.patience:
        message = (
            f"history {brief(known.name)} starts at {shown(extent.first, known)}, but the model looks further back: "
            f"at fit it started at {shown(known.start, known)}"
        )
        warnings.warn(message, StrongvarWarning, stacklevel=2)


def check_levels(known: Relationship, events: Table) -> None:
    """A level that has changed its letter case would count as never having occurred."""
    for condition in (condition for aggregate in known.aggregates for condition in aggregate.where):
        if isinstance(values := events.values[condition.column], Categories) and condition.value not in values.levels:
            for level in (level for level in values.levels if level.casefold() == str(condition.value).casefold()):
                message = f"history {brief(known.name)} has the level {brief(level)}, but the model counts {condition}"
                warnings.warn(message, StrongvarWarning, stacklevel=2)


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
