"""The settings that a request may give. They are the command line's, but none can name a file."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ConfigDict, create_model

from strongvar.errors import InputError
from strongvar.model.dictionary_file import code_of, entry_fields, read_dictionary
from strongvar.parameters.kinds import Parameter
from strongvar.parameters.options import check_given, file_options, offered
from strongvar.parameters.outcomes import OUTCOMES
from strongvar.parameters.rejects import REJECTS
from strongvar.parameters.screen import READING, SCREEN
from strongvar.parameters.table import (
    ADDITIVE,
    BLANKET,
    COMPOSITE,
    EDIT,
    ENCODER,
    EVENT,
    FILE,
    GRADES,
    INPUT,
    JOB,
    LOFO,
    LONG_RUN,
    LOOP,
    LOSSES,
    SCORECARD,
    SELECTOR,
    STRATEGY,
)
from strongvar.service.records import Dataset, Settings
from strongvar.table.hints import listed
from strongvar.table.text import brief


def _inline(read: Callable[..., Any], value: Any, name: str, names: list[str]) -> Any:
    if not isinstance(found := read(value, name, names), Mapping):
        raise InputError(f"{name} takes an object here: a request cannot name a file on the server")
    return found


def _without_files(options: Mapping[str, Parameter]) -> dict[str, Parameter]:
    return {
        name: replace(
            option,
            metavar=option.metavar.removesuffix("|FILE").replace("FILE", "OBJECT"),
            read=partial(_inline, option.read),
        )
        if option.metavar.endswith("FILE")
        else option
        for name, option in options.items()
    }


def _offered(*tables: Mapping[str, Parameter]) -> dict[str, Parameter]:
    return {name: option for name, option in _without_files(offered(INPUT, *tables)).items() if name != "scorecard"}


_OF_THE_TARGET = ("task", "pos_label", "skip_label", "loss")
# The service gives a selector the target as a rate, and the loss if it can use one.
RATE = {name: LOSSES[name] for name in ("loss", "exposure_column")}
# A job that chooses columns does not see the rows of this period.
PERIOD = {"out_of_time": replace(JOB["out_of_time"], help="Choose on the rows before this time, by the time column.")}
EDIT_OPTIONS = _without_files(EDIT | GRADES | LONG_RUN | EVENT)
METHOD_OPTIONS = {
    "fit": _offered(ADDITIVE, LOOP, LOSSES, JOB),
    "scorecard": _offered(ADDITIVE, JOB, SCORECARD),
    "blanket": _offered(SELECTOR, BLANKET, RATE, PERIOD),
    "lofo": _offered(SELECTOR, LOFO, RATE, PERIOD),
}
ENCODER_OPTIONS = {"strategy": _offered(ENCODER, STRATEGY), "composite": _offered(ENCODER, COMPOSITE)}
# The settings of the jobs that have requests of their own.
STEP_OPTIONS = {"outcomes": offered(OUTCOMES), "screen": _offered(READING, SCREEN, PERIOD), "rejects": offered(REJECTS)}
_ALL_OPTIONS = METHOD_OPTIONS | ENCODER_OPTIONS | STEP_OPTIONS

# What can be said of a dataset, for all jobs on it. A method that cannot use the first columns leaves them out.
_NO_FEATURES = ("protected", "champion", "exposure_column")
DATASET_OPTIONS = INPUT | {
    name: METHOD_OPTIONS["fit"][name] for name in (*_NO_FEATURES, "text", "places", "loss", "dictionary", "out_of_time")
}
# Those that list columns.
_LISTS = ("categorical", "numeric", "exclude", "text", "protected")
_FIELDS: dict[str, Any] = {
    name: (list[str] if option.kind is list else option.kind, None) for name, option in FILE.items()
}
_Reading = create_model("Reading", __config__=ConfigDict(extra="forbid"), **_FIELDS)


def reading_options(given: list[tuple[str, str]]) -> Settings:
    """File options from the texts of a query or a form."""
    texts: dict[str, Any] = dict(given)
    for name in texts.keys() & FILE.keys():
        if FILE[name].kind is list:
            texts[name] = [value for key, value in given if key == name]
    options = _Reading.model_validate(texts).model_dump(exclude_unset=True)
    file_options(options)
    return options


def settled(dataset: Dataset, given: Settings, options: Mapping[str, Parameter]) -> Settings:
    """The dataset's settings under the given ones, as an estimator's parameters. None unsets one."""
    changes = read_settings(given, options, [column.name for column in dataset.columns])
    kept = {name: value for name, value in dataset.settings.items() if name not in given}
    if "target" in given and changes.get("target") != dataset.settings.get("target"):
        kept = {name: value for name, value in kept.items() if name not in _OF_THE_TARGET}
    if changes.get("n_jobs", 0) > (os.cpu_count() or 1):
        changes["n_jobs"] = -1
    return kept | changes


def read_settings(given: Settings, options: Mapping[str, Parameter], names: list[str]) -> Settings:
    """Those that are not null, checked, for a table with these columns."""
    changes = {name: value for name, value in given.items() if value is not None}
    check_given(changes, options, "the request")
    changes = {name: options[name].read(value, name, names) for name, value in changes.items()}
    for name, value in changes.items():
        _check_value(name, value, options[name])
    return changes


def _check_value(name: str, value: Any, option: Parameter) -> None:
    """Settings are stored before any estimator sees them."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise InputError(f"{name} holds NaN, infinity or text that is not valid Unicode") from None
    if name == "pos_label" and isinstance(value, list | dict):
        raise InputError(f"pos_label must be one label, not {brief(value)}")
    if value not in option.choices:
        option.check(name, value)


def in_force(settings: Settings, target: str | None) -> Settings:
    """Without what was said of the target while it was a column like any other. That holds again once it is one."""
    return without_columns(settings, [target])


def without_columns(settings: Settings, gone: Collection[str | None]) -> Settings:
    """Without what they say of these columns."""
    target = {name: settings[name] for name in settings.keys() & {"target", *_OF_THE_TARGET}}
    return renamed(settings, {name: None for name in gone if name is not None}) | target


def without_events(dataset: Dataset, histories: Collection[str]) -> Settings:
    """Its settings without what they say of these histories' columns."""
    said = (dataset.settings.get(setting, ()) for setting in (*_LISTS, "special", "dictionary"))
    named = {name for names in said for name in names if str(name).startswith(tuple(f"{h}." for h in histories))}
    return without_columns(dataset.settings, named - {column.name for column in dataset.columns})


def renamed(settings: Settings, names: Mapping[str, str | None]) -> Settings:
    """For columns that have these new names. What they say of one that has None goes."""

    def kept(columns: Iterable[str]) -> list[str]:
        return [new for column in columns if (new := names.get(column, column)) is not None]

    found = dict(settings)
    for name, said in settings.items():
        if name in _LISTS:
            found[name] = kept(said)
        elif name == "places":
            found[name] = [pair for pair in map(kept, said) if len(pair) == 2]
        elif name in ("special", "dictionary") and isinstance(said, Mapping):
            found[name] = {new: value for column, value in said.items() for new in kept([column])}
        elif name in ("target", "champion") or name.endswith("_column"):
            found[name] = names.get(said, said)
    lost = _OF_THE_TARGET if found.get("target", "") is None else ()
    return {name: value for name, value in found.items() if value is not None and name not in lost}


def with_corrections(settings: Settings, method: str, history: str, events: Dataset) -> Settings:
    """A job's settings, with what was said of the columns of a dataset that it reads as events. Its own go first."""
    names = [column.name for column in events.columns]
    own = renamed(as_hints(events.settings, names), {name: f"{history}.{name}" for name in names})
    own["exclude"] = [*own.get("exclude", ()), *own.get("protected", ())]
    declared = {*settings.get("categorical", ()), *settings.get("numeric", ())}
    settings = dict(settings)
    for name in ("exclude", "categorical", "numeric"):
        said = settings.get(name, ()) if name == "exclude" else declared
        if more := [column for column in own.get(name, ()) if column not in said and column.startswith(f"{history}.")]:
            settings[name] = [*settings.get(name, ()), *dict.fromkeys(more)]
    if codes := {f"{history}.{column.name}": column.special for column in events.columns if column.special}:
        if not isinstance(special := settings.get("special") or {}, Mapping):
            raise InputError(f"{events.name} has special codes of its own, so give the rows' codes column by column")
        settings["special"] = codes | dict(special)
    entries = {
        f"{history}.{name}": words
        for name, row in events.settings.get("dictionary", {}).items()
        if name in names and (words := {field: row[field] for field in row.keys() - {"special", "use"}})
    }
    if entries and "dictionary" in _ALL_OPTIONS[method]:
        settings["dictionary"] = entries | settings.get("dictionary", {})
    return settings


def of_dataset(settings: Settings, names: list[str], histories: Collection[str]) -> Settings:
    """Those that a dataset with these columns can keep. Its dictionary is checked, and spelled in one way."""
    settings = {name: value for name, value in settings.items() if name in DATASET_OPTIONS}
    if "dictionary" in settings:
        if not all(isinstance(row, Mapping | list) for row in settings["dictionary"].values()):
            raise InputError('dictionary takes an object for each column, as in {"paid": {"use": "later"}}')
        of_events = [name for name in settings["dictionary"] if name.startswith(tuple(f"{h}." for h in histories))]
        entries = read_dictionary(settings["dictionary"], list(dict.fromkeys([*names, *of_events])))
        rows = {name: entry_fields(entry) for name, entry in entries.items()}
        settings["dictionary"] = {name: {f: cell for f, cell in row.items() if cell} for name, row in rows.items()}
    return settings


def for_target(settings: Settings, target: str) -> Settings:
    """A dataset's settings, once that column takes the place of its target."""
    return in_force({n: value for n, value in settings.items() if n not in _OF_THE_TARGET}, target) | {"target": target}


def as_hints(settings: Settings, names: Collection[str]) -> Settings:
    """A dataset's settings for what takes no dictionary: its uses go to `exclude`, and its codes to `special`."""
    settings = dict(settings)
    entries = read_dictionary(said, list(said)) if (said := settings.pop("dictionary", None)) else {}
    entries = {name: entry for name, entry in entries.items() if name in names}
    if barred := [name for name, entry in entries.items() if entry.use not in (None, "feature")]:
        settings["exclude"] = list(dict.fromkeys([*settings.get("exclude", ()), *barred]))
    codes = {name: list(map(code_of, entry.special)) for name, entry in entries.items() if entry.special}
    if codes and isinstance(special := settings.get("special", {}), Mapping):
        settings["special"] = codes | dict(special)
    return settings


def job_settings(dataset: Dataset, method: str, given: Settings) -> Settings:
    options = _ALL_OPTIONS[method]
    if "target" not in (settings := settled(dataset, given, options)):
        raise InputError("target is missing: name the column to predict")
    inherited = in_force({name: value for name, value in settings.items() if name not in given}, settings["target"])
    settings = {name: value for name, value in settings.items() if name in given}
    settings = {name: value for name, value in inherited.items() if name in options or name in INPUT} | settings
    if "dictionary" in inherited and "dictionary" not in options:
        settings = as_hints(settings | {"dictionary": inherited["dictionary"]}, [c.name for c in dataset.columns])
    if unusable := [column for name in _NO_FEATURES if name not in options for column in listed(inherited.get(name))]:
        settings["exclude"] = list(dict.fromkeys([*settings.get("exclude", ()), *unusable]))
    return settings
