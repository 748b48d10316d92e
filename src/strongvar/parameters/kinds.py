"""What a parameter is, and the base of the classes that have some."""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

from strongvar.errors import InputError
from strongvar.parameters import readers
from strongvar.table.text import brief

T = TypeVar("T")
C = TypeVar("C", bound="type[Configured]")


@dataclass(frozen=True)
class Parameter:
    """`wanted` says in words what `accepts` lets pass. What depends on the table is checked once that is known.

    `kind` is the type of its flag, or None if it has none. A `list` flag may be repeated. `read` gives a flag's value.
    """

    wanted: str
    help: str
    kind: type | None = None
    metavar: str = ""
    read: Callable[[Any, str, list[str]], Any] = readers.as_given
    accepts: Callable[[Any], object] = lambda value: True
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise InputError(f"{name} must be {self.wanted}, not {brief(value)}")

    def also(self, other: str | None, **changes: Any) -> "Parameter":
        """Accepting this word, or None, as well."""

        def accepts(value: Any) -> object:
            return (isinstance(value, type(other)) and value == other) or self.accepts(value)

        return replace(self, wanted=f"{self.wanted}, or {other!r}", accepts=accepts, **changes)


def number(help: str, low: float = -math.inf, high: float = math.inf, kind: type = float) -> Parameter:
    """Both bounds are included."""
    bounds = f" from {low:,} to {high:,}" if high < math.inf else f" of at least {low:,}" * (low > -math.inf)

    def accepts(value: Any) -> bool:
        numeric = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        return numeric and low <= value <= high

    return Parameter(f"a {'whole ' * (kind is int)}number{bounds}", help, kind, "NX"[kind is float], accepts=accepts)


def whole(help: str, low: int, high: float = math.inf) -> Parameter:
    return number(help, low, high, int)


def choice(help: str, *words: str) -> Parameter:
    def accepts(value: Any) -> bool:
        return isinstance(value, str) and value in words

    return Parameter(f"one of {', '.join(words)}", help, str, "|".join(words), accepts=accepts, choices=words)


def switch(help: str) -> Parameter:
    return Parameter("True or False", help, bool, accepts=lambda value: value in (True, False))


def column(help: str) -> Parameter:
    return Parameter("a column's name or position", help, str, "COLUMN", readers.one_column)


def columns(help: str) -> Parameter:
    return Parameter("a list of columns", help, list, "COLUMNS", readers.columns)


class Configured:
    """A dataclass whose fields are all in `_parameters`. `_attributes` describes what each class adds by a fit."""

    _parameters: ClassVar[Mapping[str, Parameter]] = {}
    _attributes: ClassVar[Mapping[str, str]] = {}

    def _check_parameters(self, prefix: str = "") -> None:
        for field in fields(self):  # type: ignore[arg-type]
            if field.name in self._parameters:
                self._parameters[field.name].check(prefix + field.name, getattr(self, field.name))

    def _as(self, settings: type[T], **others: Any) -> T:
        """A method's own dataclass of settings, from the parameters of the same names and these others."""
        return built_from(settings, {name: x for name, x in vars(self).items() if name in self._parameters} | others)


def built_from(kind: type[T], values: Mapping[str, Any]) -> T:
    """A dataclass from those of the values that it has fields for."""
    return kind(**{name: values[name] for name in inspect.signature(kind).parameters if name in values})


class Part(Configured):
    """A constructor or a screener. Unlike an estimator, it checks its parameters at once."""

    def __post_init__(self) -> None:
        self._check_parameters(f"{type(self).__name__}'s ")


def documented(cls: C) -> C:
    """Adds the parameters and the attributes to a class's docstring, before its examples."""
    parameters = {}
    for name, given in inspect.signature(cls).parameters.items():
        default = "" if given.default is given.empty else f", default={given.default!r}"
        parameters[f"{name} : {cls._parameters[name].wanted}{default}"] = cls._parameters[name].help
    attributes = {name: text for base in cls.__mro__ for name, text in vars(base).get("_attributes", {}).items()}
    summary, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition("Examples\n")
    for title, entries in (("Parameters", parameters), ("Attributes", attributes)):
        lines = (f"{head}\n{textwrap.indent(textwrap.fill(text, 100), '    ')}" for head, text in entries.items())
        summary += "\n".join([title, "-" * len(title), *lines, "", ""]) if entries else ""
    cls.__doc__ = summary + heading + examples
    return cls
