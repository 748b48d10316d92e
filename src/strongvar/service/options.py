"""The settings that a request may give. They are the command line's, but none can name a file."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ConfigDict, create_model

from strongvar.errors import InputError
from strongvar.parameters.kinds import Parameter
from strongvar.parameters.options import check_given, file_options, offered
from strongvar.parameters.table import (
    ADDITIVE,
    BLANKET,
    EDIT,
    FILE,
    INPUT,
    JOB,
    LOFO,
    LOOP,
    LOSSES,
    SCORECARD,
    SELECTOR,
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
EDIT_OPTIONS = _without_files(EDIT)
METHOD_OPTIONS = {
    "fit": _offered(ADDITIVE, LOOP, LOSSES, JOB),
    "scorecard": _offered(ADDITIVE, JOB, SCORECARD),
    "blanket": _offered(SELECTOR, BLANKET),
    "lofo": _offered(SELECTOR, LOFO),
}

# What can be said of a dataset, for all jobs on it. A method that cannot use the first columns leaves them out.
_NO_FEATURES = ("protected", "champion", "exposure_column")
DATASET_OPTIONS = INPUT | {name: METHOD_OPTIONS["fit"][name] for name in (*_NO_FEATURES, "text", "places", "loss")}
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
    lists = settings.keys() & {"categorical", "numeric", "exclude", "text", "protected"}
    settings = settings | {name: [column for column in settings[name] if column != target] for name in lists}
    if isinstance(special := settings.get("special"), Mapping):
        settings["special"] = {column: codes for column, codes in special.items() if column != target}
    roles = [name for name in settings if name.endswith("_column") or name == "champion"]
    return {name: value for name, value in settings.items() if not (name in roles and value == target)}


def job_settings(dataset: Dataset, method: str, given: Settings) -> Settings:
    options = METHOD_OPTIONS[method]
    if "target" not in (settings := settled(dataset, given, options)):
        raise InputError("target is missing: name the column to predict")
    inherited = in_force({name: value for name, value in settings.items() if name not in given}, settings["target"])
    settings = {name: value for name, value in settings.items() if name in given}
    settings = {name: value for name, value in inherited.items() if name in options or name in INPUT} | settings
    if unusable := [column for name in _NO_FEATURES if name not in options for column in listed(inherited.get(name))]:
        settings["exclude"] = list(dict.fromkeys([*settings.get("exclude", ()), *unusable]))
    return settings
