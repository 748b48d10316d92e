"""An estimator's parameters as plain values, and what they come to once the columns are known."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from strongvar.errors import InputError, prefixed
from strongvar.fitting.base_rate import class_shares
from strongvar.fitting.bins_file import read_bins
from strongvar.fitting.controls import with_known_levels
from strongvar.fitting.manual_bins import manual_cells
from strongvar.formula import Formula, Source
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.identity import identity_of
from strongvar.formula.parsing import as_printed, check_names, looks_like_formula, parse
from strongvar.history.given import History
from strongvar.history.logs import Log
from strongvar.model import Head
from strongvar.model.inference import ABSORBED, has_inferred
from strongvar.model.record import FitSpec
from strongvar.parameters.kinds import built_from
from strongvar.search.bans import among
from strongvar.search.settings import LIMITS, Settings
from strongvar.steps.event_settings import constrained, event_names, is_of_events
from strongvar.table import Column, Frame, Table, Task
from strongvar.table.hints import column_name, column_names, listed
from strongvar.table.text import brief
from strongvar.training.passes import RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows

ROLES = ("group_column", "time_column", "weight_column")
# The parameters that a model keeps as they were given.
_PLAIN = {"weight_kind": str, "form": str, "detail": str, "turns": bool, "min_bin_share": float}
_PLAIN |= dict.fromkeys(("max_levels", "search_rows", "max_bins", "min_bin_events"), int)


@dataclass(frozen=True)
class Options:
    """The checked `values` of an estimator's parameters, and their `defaults`."""

    values: Mapping[str, Any]
    defaults: Mapping[str, Any]
    task: Task
    folds: int

    def __call__(self, name: str) -> Any:
        """None for a parameter that this kind of estimator lacks."""
        return self.values.get(name)

    def but(self, **changes: Any) -> "Options":
        return replace(self, values={**self.values, **changes})

    @property
    def chosen(self) -> tuple[str, ...]:
        defaults = texts_of(self.defaults)
        return tuple(name for name, text in texts_of(self.values).items() if text != defaults.get(name, "None"))

    @property
    def additive(self) -> bool:
        """Whether it fits a model of variables, unlike an encoder or a selector."""
        return "formulas" in self.values

    @property
    def scorecard(self) -> bool:
        return "scale_points" in self.values


def seed_of(random_state: Any) -> int:
    """None is 0: the same data and settings always give the same model."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or (isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63):
        return int(random_state or 0)
    raise InputError(f"random_state must be None, a whole number from 0, or a RandomState, not {brief(random_state)}")


def search_settings(options: Options) -> Settings:
    """Those that do not depend on the table, checked."""
    most = options("max_variables") or LIMITS[options("detail") or Settings.detail].variables
    own: dict[str, Any] = {
        "max_variables": most,
        "monotone": {},
        "places": (),
        "ban": (),
        "recipe": options("stages") is None,
    }
    return built_from(Settings, {**options.values, **own})


def controlled(options: Options, frame: Frame, training: Training, whole: Rows, logs: Mapping[str, Log]) -> Settings:
    """With the constraints and the forced formulas. Manual bins must suit the `whole`, which has any rows set aside."""
    settings, spec = search_settings(options), training.spec
    left_out = training.schema.left_out | {
        n: "it is no feature" for n in spec.roles.names if n not in whole.table.columns
    }

    def formula(text: Any) -> Formula:
        return with_known_levels(parse(text, whole.table.columns, left_out), whole.table, training.source)

    def identity(found: Formula) -> Hashable:
        return identity_of(found.text(), whole.table.columns)

    force = [
        g if is_of_events(g, frame.names, logs) else column_name(frame, g, "force") for g in listed(options("force"))
    ]
    forced = {identity(found): found for found in map(formula, [*force, *listed(options("formulas"))])}
    bins, only = read_bins(options("bins"))
    for key, given in bins.items():
        found = formula(key if isinstance(key, str) else column_name(frame, key, "bins"))
        forced[identity(found)] = manual_cells(found, given, whole, training.source, settings.max_levels)
    most = options("max_variables") or max(settings.max_variables, len(forced))
    bans = tuple(as_printed(text, whole.table.columns) for text in banned(options, frame, logs))
    monotone = directions(options("monotone"), frame, whole.table.columns.values(), logs)
    for text in (*bans, *monotone):
        check_levels(text, whole.table, training.source)
    for asked in (asked for asked in forced.values() if among(asked.text(), bans)):
        raise InputError(f"{asked.text()} is both asked for and banned")
    return replace(
        settings,
        ban=bans,
        aggregates={str(aggregate): aggregate for known in spec.histories for aggregate in known.aggregates},
        calendar=calendar_of(options, frame, training),
        monotone=monotone,
        forced=tuple(forced.values()),
        places=[(column_name(frame, a, "places"), column_name(frame, b, "places")) for a, b in options("places") or ()],
        max_variables=min(len(forced), most) if only else most,
        class_shares=class_shares(options("base_rate"), spec.classes, spec.event),
    )


def check_levels(text: str, table: Table, source: RowSource | None) -> None:
    """A ban or a constraint with a misspelt level would hold for nothing. A ban need not be a formula of this table."""
    try:
        formula = parse(text, table.columns, {})
    except InputError:
        return
    with_known_levels(formula, table, source)


def declared_dates(options: Options, frame: Frame) -> set[str]:
    """The columns that the user wants read as they are, were they dates."""
    named = [
        *listed(options("numeric")),
        *listed(options("force")),
        *listed(options("monotone")),
        *read_bins(options("bins"))[0],
    ]
    return {
        column_name(frame, n, "")
        for n in named
        if n in frame.names or (isinstance(n, Integral) and 0 <= int(n) < len(frame.names))
    }


def calendar_of(options: Options, frame: Frame, training: Training) -> tuple[str, ...]:
    """The row's own date, and then the others, which enter as ages at that one."""
    time, columns = training.spec.roles.as_of, training.rows.table.columns
    if time is None or time not in columns:
        return ()
    as_they_are = {time, *declared_dates(options, frame)}
    return (
        time,
        *sorted(name for name, column in columns.items() if column.kind == "date" and name not in as_they_are),
    )


def delay_text(delay: Any) -> str | None:
    with prefixed("`label_delay`:"):
        span = History(None, "key", "time", delay).span
    return None if span is None else str(span)


def banned(options: Options, frame: Frame, logs: Mapping[str, Log]) -> tuple[str, ...]:
    """A ban may read columns that are left out, and aggregates that no search finds."""

    def checked(text: Any) -> str:
        derived = looks_like_formula(text, frame.names) or is_of_events(text, frame.names, logs)
        if text in frame.names or not (derived or aggregate_named(str(text))):
            return Source((), column_name(frame, text, "ban")).text()
        if text not in (known := [*frame.names, *event_names(text, frame.names, logs, "ban")]):
            with prefixed("`ban`:"):
                check_names(text, known)
        return str(text)

    return tuple(map(checked, listed(options("ban"))))


def directions(monotone: Any, frame: Frame, columns: Iterable[Column], histories: Collection[str]) -> dict[str, int]:
    """A constraint on a history's column holds for each aggregate of it, and there may be none."""
    signs, by_name = dict[str, int](), {column.name: column for column in columns}
    names = [*frame.names, *by_name]
    for given, sign in (monotone or {}).items():
        if not (meant := constrained(given, names) or []) and not is_of_events(given, names, histories):
            if looks_like_formula(given, names):
                meant = [parse(given, by_name, {}).text()]
            else:
                meant = [given if given in by_name else column_name(frame, given, "monotone")]
        signs |= dict.fromkeys(meant, int(sign))
    return {name: sign for name, sign in signs.items() if sign}


def specified(spec: FitSpec, given: Mapping[str, Any], frame: Frame, head: Head) -> FitSpec:
    """With those of these parameters that a model keeps, but for the ones that need the rows."""
    changes = {name: kind(given[name]) for name, kind in _PLAIN.items() if name in given}
    if has_inferred(frame):  # Their own weights hold any others, and any base rate.
        absorbed = frame.origin.notes.get(ABSORBED) or spec.weight_column  # Later rows may have that column again.
        spec = replace(spec, class_shares=(), weight_column=None if absorbed in frame.names else absorbed)
        given = {name: value for name, value in given.items() if name not in ("weight_column", "base_rate")}
    for name in (name for name in ROLES if name in given):
        changes[name] = None if given[name] is None else column_name(frame, given[name], name)
    if "base_rate" in given:
        changes["class_shares"] = class_shares(given["base_rate"], head.classes, head.event)
    if "label_delay" in given:
        changes["label_delay"] = delay_text(given["label_delay"])
    if "random_state" in given:
        changes["random_state"] = seed_of(given["random_state"])
    protected = {*spec.protected, *column_names(frame, given.get("protected"), "protected")}
    return replace(spec, protected=tuple(sorted(protected)), **changes)


def texts_of(given: Mapping[str, Any]) -> dict[str, str]:
    """The same from run to run and by every route: without threads, folders and objects' addresses.

    A dictionary is in the settings that it feeds, and in the model's own.
    """

    def text(name: str, value: Any) -> str:
        if name in ("bins", "wording") and isinstance(value, str | Path):
            value = Path(value).name
        if isinstance(value, tuple | set | frozenset):
            value = list(value) if isinstance(value, tuple) else sorted(value, key=repr)
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))

    return {name: text(name, value) for name, value in sorted(given.items()) if name not in ("n_jobs", "dictionary")}
