"""The settings that a request may give. They are the command line's, but none can name a file."""

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, create_model

from strongvar.errors import InputError
from strongvar.service.records import Dataset, Settings
from strongvar.settings import (
    BLANKET_SETTINGS,
    FILE_OPTIONS,
    INPUT_SETTINGS,
    JOB_SETTINGS,
    LOFO_SETTINGS,
    MODEL_SETTINGS,
    SCORECARD_SETTINGS,
    Option,
    check_given,
    file_options,
)
from strongvar.table.text import brief


def _inline(value: Any, name: str, names: list[str]) -> Any:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} takes an object here: a request cannot name a file on the server")
    return value


def _offered(*tables: Mapping[str, Option], without: Collection[str] = ()) -> dict[str, Option]:
    return {
        name: replace(option, metavar="OBJECT", read=_inline) if option.metavar == "FILE" else option
        for table in tables
        for name, option in table.items()
        if name not in without
    }


_NOT_FOR_CARDS = ("scorecard", "offset_column", "max_rounds", "stages", "form", "retire", "requirement")

METHOD_OPTIONS = {
    "fit": _offered(INPUT_SETTINGS, MODEL_SETTINGS, JOB_SETTINGS, without=["scorecard"]),
    "scorecard": _offered(INPUT_SETTINGS, MODEL_SETTINGS, JOB_SETTINGS, SCORECARD_SETTINGS, without=_NOT_FOR_CARDS),
    "blanket": _offered(INPUT_SETTINGS, BLANKET_SETTINGS),
    "lofo": _offered(INPUT_SETTINGS, LOFO_SETTINGS),
}

_FIELDS: dict[str, Any] = {
    name: (list[str] if option.kind is list else option.kind, None) for name, option in FILE_OPTIONS.items()
}
_Reading = create_model("Reading", __config__=ConfigDict(extra="forbid"), **_FIELDS)


def choices_of(option: Option) -> list[str]:
    """The words of an option that takes one of a few."""
    return option.metavar.split("|") if re.fullmatch(r"[a-z\d]+(\|[a-z\d]+)+", option.metavar) else []


def reading_options(given: list[tuple[str, str]]) -> Settings:
    """File options from the texts of a query or a form."""
    texts: dict[str, Any] = dict(given)
    for name in texts.keys() & FILE_OPTIONS.keys():
        if FILE_OPTIONS[name].kind is list:
            texts[name] = [value for key, value in given if key == name]
    options = _Reading.model_validate(texts).model_dump(exclude_unset=True)
    file_options(options)
    return options


def settled(dataset: Dataset, given: Settings, options: Mapping[str, Option]) -> Settings:
    """The dataset's settings under the given ones, as an estimator's parameters. None unsets one."""
    names = [column.name for column in dataset.columns]
    changes = {name: value for name, value in given.items() if value is not None}
    check_given(changes, options, "the request")
    changes = {name: options[name].read(value, name, names) for name, value in changes.items()}
    for name, value in changes.items():
        _check_value(name, value, options[name])
    kept = {name: value for name, value in dataset.settings.items() if name not in given}
    if "target" in given and (target := changes.get("target")) != dataset.settings.get("target"):
        kept = _for_another_target(kept, target)
    if changes.get("n_jobs", 0) > (os.cpu_count() or 1):
        changes["n_jobs"] = -1
    return kept | changes


def _check_value(name: str, value: Any, option: Option) -> None:
    """Settings are stored before any estimator sees them."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise InputError(f"{name} holds NaN, infinity or text that is not valid Unicode") from None
    if name == "pos_label" and isinstance(value, list | dict):
        raise InputError(f"pos_label must be one label, not {brief(value)}")
    if (choices := choices_of(option)) and value not in (*choices, "auto"):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {brief(value)}")


def _for_another_target(settings: Settings, target: str | None) -> Settings:
    """Without what was said of the former target, and of the new one while it was a column like any other."""
    stale = ["task", "pos_label", *(name for name in settings if name.endswith("_column") and settings[name] == target)]
    lists = settings.keys() & {"categorical", "numeric", "exclude"}
    settings = settings | {name: [column for column in settings[name] if column != target] for name in lists}
    if isinstance(special := settings.get("special"), Mapping):
        settings["special"] = {column: codes for column, codes in special.items() if column != target}
    return {name: value for name, value in settings.items() if name not in stale}


def job_settings(dataset: Dataset, method: str, given: Settings) -> Settings:
    settings = settled(dataset, given, METHOD_OPTIONS[method])
    if "target" not in settings:
        raise InputError("target is missing: name the column to predict")
    return settings
