"""Parameters as the command and the service take them: as flags, in TOML or in JSON."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from strongvar.errors import InputError
from strongvar.files import FileOptions
from strongvar.parameters.kinds import Parameter
from strongvar.parameters.readers import as_given
from strongvar.parameters.table import FILE
from strongvar.table.hints import listed
from strongvar.table.text import brief, nearest

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_ACCEPTED: dict[Any, tuple[type, ...]] = {float: (int, float), list: (list, dict, str, int, float)}


def offered(*tables: Mapping[str, Parameter]) -> dict[str, Parameter]:
    return {name: parameter for table in tables for name, parameter in table.items() if parameter.kind}


def of_method(method: str, table: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """With the method named in each one's help, for a command that has several."""
    return {name: replace(parameter, help=f"{method}: {parameter.help}") for name, parameter in table.items()}


def check_given(given: Mapping[str, Any], options: Mapping[str, Parameter], source: str) -> None:
    """Refuse unknown names, and values of the wrong type, among options that came as TOML or JSON."""
    for name, value in given.items():
        if name not in options:
            raise InputError(f"{source} sets {brief(name)}, which is no option{nearest(name, options)}")
        kind = options[name].kind
        assert kind is not None
        loose = kind is str and (options[name].read is not as_given or name in ("pos_label", "names", "sheet"))
        if not loose and type(value) not in _ACCEPTED.get(kind, (kind,)):
            raise InputError(f"{source} sets {name} to {brief(value)}, where it takes a value of type {kind.__name__}")


def file_options(given: Mapping[str, Any]) -> FileOptions:
    """From those of the given options that are about the file."""
    chosen = {name: value for name, value in given.items() if name in FILE}
    if "separator" in chosen:
        chosen["separator"] = _SEPARATORS.get(chosen["separator"], chosen["separator"])
    if "sheet" in chosen:
        chosen["sheet"] = str(chosen["sheet"])
    names = chosen.pop("names", None)
    names = tuple(str(name).strip() for name in (names.split(",") if isinstance(names, str) else listed(names)))
    missing = tuple(map(str, listed(chosen.pop("missing", None))))
    return FileOptions(**chosen, names=names, missing=missing)
